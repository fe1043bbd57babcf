cores: 4 GB/s
channels:
  - {name: camera, need: 200 MB/s}
  - {name: downlink, need: 800 Mbit/s}
