# SPDX-License-Identifier: MIT
"""A reader of the soft DSU's buffers and frames that shares no code with the host's."""
import collections
import struct
import zlib

ANCHOR, NOTE, THREAD = 0xfffff020, 0xffffe008, 0xffffd000
FRAME_HEAD = 64

Record = collections.namedtuple("Record", "tag counter payload")
Anchor = collections.namedtuple("Anchor", "time epoch thread dropped stalled events unprivileged")


def records(data, closed=True):
    """Those of a closed buffer must fill it exactly."""
    at = 0
    while at < len(data) and (closed or data[at + 3] & 0x80):
        tag, counter = struct.unpack_from("<II", data, at)
        end = at + 8 + ((tag & 0xfff) + 3) // 4 * 4
        assert tag >> 31 and end <= len(data) and (at or tag == ANCHOR)
        yield Record(tag, counter, data[at + 8:end])
        at = end


def anchor(record):
    return Anchor(*struct.unpack("<Q6I", record.payload))


def strings(measures, tail):
    """@tail is what follows the fields, from the next word on. Around each string it must be cleared."""
    for measure in measures:
        length, lead = divmod(measure, 4)
        size = (lead + length + 3) & ~3
        assert not any(tail[:lead] + tail[lead + length:size])
        yield tail[lead:lead + length].decode()
        tail = tail[size:]


def streams(reports):
    """Each core's records, from the reports of firmware/board/bare."""
    found, sequences, core = collections.defaultdict(list), {}, 0
    for name, data in reports.all:
        if name == "core":
            core, = struct.unpack("<I", data)
        elif name in ("open", "closed"):
            found[core] += records(data, closed=name == "closed")
        elif name == "frame":
            size_and_core, sequence, _, _, records_crc, head_crc = struct.unpack_from("<6I", data, 40)
            assert data[:4] == b"DSUF" and size_and_core >> 8 == len(data) - FRAME_HEAD
            assert (zlib.crc32(data[:FRAME_HEAD - 4]), zlib.crc32(data[FRAME_HEAD:])) == (head_crc, records_crc)
            core = size_and_core & 0xff
            assert (sequence - sequences.get(core, sequence - 1)) % 2 ** 32 == 1
            sequences[core] = sequence
            found[core] += records(data[FRAME_HEAD:])
    return found
