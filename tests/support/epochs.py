# SPDX-License-Identifier: MIT
"""Captures with any number of clock epochs, in which every event's true time is known."""
import struct

from .capture import ARRIVAL, BLOCK, CATALOG, END, HEADER, SAMPLE, SAMPLE_LAYOUT, Chunk, read_chunks, write_chunks

# Any recording of this serves as the model. Each event's field is the number of its epoch.
FIRMWARE = "DSU_DECLARE_TRACEPOINT(t, e, (DSU_DEC_FIELD(uint32_t, n)))\nint main(void) { dsu_tracepoint(t, e, 0); }"
INFO_AT, CORE_STREAMS, AFTER_GAP, CONTROL = 56, 4, 1, 0xfff00
BLOCK_LAYOUT = struct.Struct("<4sIHHIQQQQIIQ")
# The clock counts nanoseconds. It is awake for the first half of each period, and the event is in the middle of that.
START_NS, PERIOD_NS, AWAKE_NS = 10**12, 10**6, 5 * 10**5


def true_time(epoch):
    """On CLOCK_MONOTONIC."""
    return START_NS + epoch * PERIOD_NS + AWAKE_NS // 2


def event_of(chunks):
    """The generation and the tag of the model's event."""
    block = next(chunk for chunk in chunks if chunk.events).payload
    at = BLOCK_LAYOUT.size
    while (tag := struct.unpack_from("<I", block, at)[0]) >> 12 >= CONTROL:
        at += 8 + ((tag & 0xfff) + 3) // 4 * 4
    return BLOCK_LAYOUT.unpack_from(block)[4], tag


def with_epochs(model, path, count, clusters=None, restarts=False, held_from=None):
    """
    A card, or with `clusters` the last cluster of such a board. Its count goes on after each sleep, unless it
    `restarts`. With `held_from`, a flight recorder writes the blocks from that epoch on, and only at the end.
    """
    model = read_chunks(model)
    generation, tag = event_of(model)
    header, clocks = bytearray(model[0].payload), clusters or 1
    struct.pack_into("<I4x4H", header, INFO_AT + 8, CORE_STREAMS if clusters else 0, clocks, 1, 0, 0)
    struct.pack_into("<3Q", header, INFO_AT + 48, 10**9, 10**9, 10**9)
    chunks = [Chunk(HEADER, bytes(header)), next(chunk for chunk in model if chunk.kind == CATALOG)]
    held, stream = [], 2 * (clocks - 1)
    for epoch in range(count):
        number = epoch % (65536 // clocks) * clocks + clocks - 1
        woke, ns = 1000 if restarts else epoch * AWAKE_NS, START_NS + epoch * PERIOD_NS
        early, cycles, late = woke + 1, woke + AWAKE_NS // 2, woke + AWAKE_NS - 1
        samples = [Chunk(SAMPLE, SAMPLE_LAYOUT.pack(ns + at - woke, at, ns + at - woke, number, 0))
                   for at in (early, late)]
        arrival = Chunk(ARRIVAL, SAMPLE_LAYOUT.pack(ns + AWAKE_NS, cycles, ns + AWAKE_NS, number, 0))
        head = BLOCK_LAYOUT.pack(b"DSUB", BLOCK_LAYOUT.size + 12, stream, number, generation, cycles, cycles, epoch,
                                 0, 1, 0, 0)
        block = Chunk(BLOCK, head + struct.pack("<3I", tag, cycles << 8 & 0xffffffff, epoch),
                      AFTER_GAP if epoch == held_from else 0)
        chunks += [samples[0], arrival, *([block] if held_from is None else []), samples[1]]
        if held_from is not None and epoch >= held_from:
            held.append(block)
    return write_chunks(path, [*chunks, *held, Chunk(END, bytes(16))])
