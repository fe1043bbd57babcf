# SPDX-License-Identifier: MIT
# barectf at its best on RV32: aligned words, and 32 bits for the id and the time together.
--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml]
    native-byte-order: little-endian
    clock-types: {default: {$c-type: uint32_t, frequency: 400000000}}
    data-stream-types:
      default:
        $is-default: true
        $default-clock-type-name: default
        $features:
          event-record: {type-id-field-type: uint16, timestamp-field-type: uint16}
        event-record-types:
          with0: {}
          with1: {payload-field-type: {class: structure, members: [a: uint32]}}
          with4: {payload-field-type: {class: structure, members: [a: uint32, b: uint32, c: uint32, d: uint32]}}
