# SPDX-License-Identifier: MIT
# The counter is 0.5% slower than this says.
--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml, stdmisc.yaml, stdreal.yaml]
    native-byte-order: little-endian
    clock-types: {default: {$c-type: uint64_t, frequency: 10050000}}
    data-stream-types:
      default:
        $is-default: true
        $default-clock-type-name: default
        event-record-types:
          tick:
            payload-field-type:
              class: structure
              members:
                - before: uint32
                - n: int32
                - real: float
                - text: string
                - list: {field-type: {class: dynamic-array, element-field-type: uint8}}
          after: {payload-field-type: {class: structure, members: [after: uint32]}}
