# SPDX-License-Identifier: MIT
"""Events of one time have one order, wherever a reading begins."""
import collections
import random
import struct

import pytest

from support import ctf
from support.capture import read_chunks, write_chunks
from support.read import everything, merged

STREAMS, SEEKS = 7, 25


def crowded_ctf(folder):
    """A few times are shared by all streams. Each event's n is 10,000 times its stream, plus its place there."""
    chance = random.Random(1)

    def stream(cpu):
        times = sorted(1000 + 10 * chance.randrange(60) for _ in range(100))
        ticks = [ctf.event(time, struct.pack("<II", 10_000 * cpu + n, 0)) for n, time in enumerate(times)]
        return b"".join(ctf.packet(ticks[20 * n:20 * n + 20], ctf.counters(n, cpu=cpu)) for n in range(5))

    return ctf.write(folder, ctf.metadata(), *map(stream, range(STREAMS)))


def assert_seeks_keep_the_order(*paths):
    whole, sources = everything(*paths), collections.defaultdict(set)
    for event in whole:
        sources[event["ts"]].add(event["source"].split("/core")[0])
    shared = [ts for ts, there in sources.items() if len(there) > 1]
    assert len(shared) >= SEEKS
    for ts in random.Random(2).sample(shared, SEEKS):
        assert everything("--begin", f"@{ts}", *paths) == [event for event in whole if event["ts"] >= ts]


@pytest.mark.slow
def test_streams_of_ctf_take_turns_in_one_order(work):
    path = crowded_ctf(work / "crowded")
    order = [(event["ts"], event["fields"]["n"]) for event in everything(path)]
    assert order == sorted(order) and len(order) == 100 * STREAMS
    assert_seeks_keep_the_order(path)


@pytest.mark.slow
def test_clusters_keep_their_order_after_a_seek_and_when_merged(record, build, work):
    path = record("-e", "app:*", f"{build.firmware('lockstep')}@0-15")
    assert_seeks_keep_the_order(path)
    assert_seeks_keep_the_order(merged(work / "merged", path))


@pytest.mark.slow
def test_a_seek_keeps_the_note_of_a_gap(record, build, work):
    image = build.firmware("counter", COUNT=40_000, ONE_CORE=1)
    chunks = read_chunks(record("-e", "test:*", image) / "card0.dsu")
    gone = [chunk for chunk in chunks if chunk.events][-3]
    path = write_chunks(work / "gap.dsu", [chunk for chunk in chunks if chunk is not gone])
    whole = everything(path, status=None)
    loss, = (event for event in whole if event["name"] == "dsu:lost")
    assert loss["fields"]["count"] == gone.events
    assert everything("--begin", f"@{loss['ts']}", path, status=None) == whole[whole.index(loss):]
