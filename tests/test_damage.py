# SPDX-License-Identifier: MIT
"""The capture file: damage stays local."""
import json
import random

import pytest

from support.capture import BLOCK, Chunk, read_chunks, stretched, write_chunks
from support.read import check, dsutrace, events, faults, info, refusal
from support.viewer import Viewer

pytestmark = pytest.mark.lengthy


@pytest.fixture
def capture(build, record):
    return record("--buffer-size", "16k", "-e", "test:count",
                  f"{build.firmware('counter', COUNT=1500, ONE_CORE=1)}@0-2") / "card0.dsu"


def essence(traced):
    return {(e["source"], e["cycles"], e["name"], *e["fields"].values()) for e in traced}


def test_of_a_cut_file_all_whole_chunks_are_read(capture, work):
    data, chunks, whole, rng = capture.read_bytes(), read_chunks(capture), essence(events(capture)), random.Random(1)
    first_block = next(chunk for chunk in chunks if chunk.kind == BLOCK)
    for size in [chunk.offset for chunk in chunks[chunks.index(first_block):]] + rng.sample(
            range(first_block.offset, len(data)), 15):
        (work / "cut.dsu").write_bytes(data[:size])
        kept = essence(events(work / "cut.dsu", status=3))
        assert kept <= whole and len(kept) == sum(chunk.events for chunk in chunks if chunk.end <= size)
    assert "cut.dsu" in dsutrace("info", work / "cut.dsu", status=3).stderr


def test_a_file_cut_before_its_first_block_has_no_events_or_is_refused(capture, work):
    data, chunks = capture.read_bytes(), read_chunks(capture)
    for chunk in chunks[:[chunk.kind for chunk in chunks].index(BLOCK)]:
        for size in (chunk.offset + 1, chunk.end - 1, chunk.end):
            (work / "cut.dsu").write_bytes(data[:size])
            if size < chunks[0].end:
                assert "cut.dsu" in refusal("print", work / "cut.dsu")
            else:
                assert events(work / "cut.dsu", status=3) == []


def test_many_flipped_bits_and_a_hole_give_no_reader_a_wrong_event(capture, work):
    data, chunks, whole, rng = capture.read_bytes(), read_chunks(capture), essence(events(capture)), random.Random(4)
    # With both copies of the header or of the catalogue gone, there would be nothing to compare.
    start = next(chunk.offset for chunk in chunks if chunk.kind == BLOCK)
    for attempt in range(4):
        garbled, hole = bytearray(data), rng.randrange(start, len(data) - 512)
        garbled[hole:hole + 512] = bytes(512)
        for at in rng.sample(range(start, len(data)), 5):
            garbled[at] ^= 1 << rng.randrange(8)
        (work / "bad.dsu").write_bytes(garbled)
        sound = sum(chunk.events for chunk in chunks if garbled[chunk.offset:chunk.end] == data[chunk.offset:chunk.end])
        kept = essence(events(work / "bad.dsu", status=3))
        assert kept <= whole and len(kept) == sound
        for command in ("stats", "export -o /dev/null", f"merge -o {work}/merged{attempt}"):
            dsutrace(*command.split(), work / "bad.dsu", status=3)
        assert len(events(work / f"merged{attempt}", status=None)) == sound


@pytest.mark.lengthy
def test_a_garbled_chunk_takes_nothing_else_with_it(capture, work):
    data, whole, rng = capture.read_bytes(), essence(events(capture)), random.Random(2)
    for chunk in read_chunks(capture):
        for at in (chunk.offset + rng.randrange(24), rng.randrange(chunk.offset + 24, chunk.end)):
            garbled = bytearray(data)
            garbled[at] ^= 1 << rng.randrange(8)
            (work / "bad.dsu").write_bytes(garbled)
            kept = essence(events(work / "bad.dsu", status=3))
            assert kept <= whole and len(kept) == len(whole) - chunk.events
            assert info(work / "bad.dsu", status=3)["damaged_bytes"] == chunk.end - chunk.offset
    assert "damage" in faults(check(work / "bad.dsu", status=1))


def test_a_card_that_sends_nonsense_under_good_checksums_crashes_no_reader(capture, work):
    rng = random.Random(3)
    for _ in range(40):
        chunks = read_chunks(capture)
        for chunk in rng.sample(chunks, 3):
            payload = bytearray(chunk.payload)
            payload[rng.randrange(min(len(payload), rng.choice([128, 10**6])))] = rng.choice([0, 0x80, 0xff])
            chunk.payload = bytes(payload)
        write_chunks(work / "odd.dsu", chunks)
        for command in (["print", "--json"], ["check"], ["stats"], ["export", "-o", "/dev/null"]):
            done = dsutrace(*command, work / "odd.dsu", status=None)
            assert done.returncode in (0, 1, 3) and "Sanitizer" not in done.stderr


def test_a_later_releases_additions_are_passed_over(capture, work):
    chunks = read_chunks(capture)
    for chunk in chunks:
        chunk.payload += b"more to come...." * (chunk.kind in (1, 3, 8))
    chunks.insert(3, Chunk(999, b"unknown" * 11))
    assert events(write_chunks(work / "card0.dsu", chunks)) == events(capture)


def test_a_later_format_version_is_refused_by_name(capture):
    chunks = read_chunks(capture)
    for chunk in chunks:
        if chunk.kind == 1:
            chunk.payload = b"\x63" + chunk.payload[1:]
    assert "99" in refusal("print", write_chunks(capture, chunks))


@pytest.mark.parametrize("contents", [b"", b"some text\n", None])
def test_what_is_no_trace_is_named(work, contents):
    path = work / "thing.dsu"
    path.mkdir() if contents is None else path.write_bytes(contents)
    assert str(path) in refusal("info", path)


FIRING_ON_ALL_CORES = """#include <dsutrace/tasks.h>
DSU_DECLARE_TASK(work)
static void work(void *unused) {
    char byte = unused != NULL;
    dsu_hook_task_begin(work, 0, fw_core());
    dsu_hook_send_begin(0); fw_sleep_us(20); dsu_hook_send_end(0, fw_core());
    if (!fw_core()) { fw_send(fw_cluster() ^ 1, &byte, 1); fw_receive(NULL, &byte, 1); }
    for (volatile int n = 0; n < 2000; n++) {}
    dsu_hook_task_end(work);
}
int main(void) { fw_parallel(work, NULL); }"""


def test_times_that_are_too_long_to_add_up_stay_at_the_largest(build, record, host, work):
    recording = record("--profile=5us", "--counters", "-e", "*", f"{build.snippet(FIRING_ON_ALL_CORES)}@0-3")
    both = [stretched(recording / "card0.dsu", work / f"{offset}.dsu", offset) for offset in (2**63 - 1, -2**63)]
    for paths in (both[:1], both):
        for command in ("print", "info", "check", "stats", "stats --locks", "profile", "profile --folded",
                        "why --of task:work", "why --frames", "why --firing work,0", "export -o /dev/null",
                        "export -f chrome -o /dev/null", "export -f paje -o /dev/null",
                        "export -f sqlite -o /dev/null",
                        "stats --tree --by-source", "stats --folded", f"merge -o {work}/merged{len(paths)}"):
            done = dsutrace(*command.split(), *paths, status=None)
            assert done.returncode in (0, 1) and "runtime error" not in done.stderr, done.stderr
        Viewer(host, work, *paths).stop()
    dsutrace("diff", both[0], both[0])
    rows = [row for table in ("--spans", "--tasks")
            for row in json.loads(dsutrace("stats", "--json", table, both[0]).stdout)]
    times = [value for row in rows for key, value in row.items() if key.endswith("_ns") and value]
    assert min(times) > 0 and max(times) == 2**63 - 1
