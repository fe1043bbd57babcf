# SPDX-License-Identifier: MIT
"""The capture file's chunks, read and written from docs/capture-format.md alone."""
import ctypes
import dataclasses
import struct

HEAD = struct.Struct("<4sIQIHH")
SAMPLE_LAYOUT = struct.Struct("<QQQII")
HEADER, CATALOG, SAMPLE, ARRIVAL, RATE, BLOCK, GARBAGE, END = range(1, 9)
BOOT_ID_AT, EPOCH_OFFSET_AT, BLOCK_TIMES_AT, BLOCK_EVENTS_AT = 16, 32, 16, 48
HOST_TIMES_AT = 0, 16, 32, 40

xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
xxh3.restype, xxh3.argtypes = ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_size_t]


@dataclasses.dataclass
class Chunk:
    kind: int
    payload: bytes
    flags: int = 0
    offset: int = 0

    @property
    def end(self):
        return self.offset + HEAD.size + len(self.payload)

    @property
    def events(self):
        return struct.unpack_from("<I", self.payload, BLOCK_EVENTS_AT)[0] if self.kind == BLOCK else 0

    def pack(self):
        rest = HEAD.pack(b"", 0, xxh3(self.payload, len(self.payload)), len(self.payload), self.kind,
                         self.flags)[8:]
        covered = rest + self.payload[:64]
        return b"DSUK" + struct.pack("<I", xxh3(covered, len(covered)) & 0xffffffff) + rest + self.payload


def read_chunks(path):
    data, chunks, offset = path.read_bytes(), [], 0
    while offset + HEAD.size <= len(data):
        magic, _, _, size, kind, flags = HEAD.unpack_from(data, offset)
        assert magic == b"DSUK"
        chunks.append(Chunk(kind, data[offset + HEAD.size:offset + HEAD.size + size], flags, offset))
        offset = chunks[-1].end
    return chunks


def write_chunks(path, chunks):
    path.write_bytes(b"".join(chunk.pack() for chunk in chunks))
    return path


def epoch_offset(path):
    return struct.unpack_from("<q", read_chunks(path)[0].payload, EPOCH_OFFSET_AT)[0]


def retimed(payload, moved):
    """A sample of a host whose clocks, the raw one too, read moved(ns) instead of ns."""
    payload = bytearray(payload)
    for at in HOST_TIMES_AT:
        struct.pack_into("<Q", payload, at, moved(*struct.unpack_from("<Q", payload, at)))
    return bytes(payload)


def shift_samples(path, ns):
    chunks = read_chunks(path)
    for chunk in chunks:
        if chunk.kind == SAMPLE:
            chunk.payload = retimed(chunk.payload, lambda time: time + ns)
    write_chunks(path, chunks)


def stretched(path, to, offset):
    """Two clock samples that spread the events over decades, which no sum of times has room for."""
    chunks = [chunk for chunk in read_chunks(path) if chunk.kind != SAMPLE]
    times = [struct.unpack_from("<QQ", chunk.payload, BLOCK_TIMES_AT) for chunk in chunks if chunk.events]
    first, last = min(times)[0], max(end for _, end in times)
    header = bytearray(chunks[0].payload)
    struct.pack_into("<q", header, EPOCH_OFFSET_AT, offset)
    struct.pack_into("<B", header, BOOT_ID_AT, offset < 0)
    samples = [Chunk(SAMPLE, SAMPLE_LAYOUT.pack(ns, first + (last - first) * third // 3, ns, 0, 0))
               for third, ns in ((1, 0), (2, 2**59 - 1))]
    return write_chunks(to, [Chunk(HEADER, bytes(header)), *samples, *chunks[1:]])
