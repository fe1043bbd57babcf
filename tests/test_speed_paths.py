# SPDX-License-Identifier: MIT
"""What makes reading quick must not change what is read; and the test pattern, which times the capture."""
import os
import pty
import random
import struct
import subprocess
import time

import pytest

from support import DSU_CC, DSUTRACE, ROOT
from support.capture import BLOCK, read_chunks, write_chunks
from support.read import check, dsutrace, everything, faults, info, refusal

PATTERN_STEP, PATTERN_ID, BLOCK_HEAD = 0x9e3779b97f4a7c15, 0xfff07, 64


@pytest.fixture
def busy(build, record):
    """Enough events for the second thread, in many blocks of several streams."""
    image = build.compile(DSU_CC, "receiver.elf", ROOT / "bench/firmware/receiver.c", "-DFRAMES=150")
    return record("-e", "rx:*", "--buffer-size", "16k", f"{image}@0-2", sim="link-rate=1e12,total-rate=1e14")


def garble(path, seed):
    data, chance = bytearray(path.read_bytes()), random.Random(seed)
    for _ in range(5):
        data[chance.randrange(len(data) // 10, len(data) * 9 // 10)] ^= 0x10
    path.write_bytes(data)


@pytest.mark.parametrize("damaged", [False, True])
def test_one_processor_reads_what_two_do(host, busy, damaged):
    if damaged:
        garble(busy / "card0.dsu", 6)
    for command in (["print"], ["check"], ["export", "-o", "-"]):
        both, one = (host.run(*prefix, DSUTRACE, *command, busy, status=None)
                     for prefix in ([], ["taskset", "-c", min(os.sched_getaffinity(0))]))
        assert (both.out_path.read_bytes(), both.err, both.status) == (one.out_path.read_bytes(), one.err, one.status)
        assert bool(both.status) == damaged


def test_a_window_is_that_part_of_the_whole(busy):
    def ordered(items):
        return sorted(items, key=lambda e: (e["ts"], e["source"]))

    whole, chance = everything(busy), random.Random(7)
    for _ in range(6):
        first = chance.randrange(len(whole) - 500)
        begin, end = whole[first]["ts"], whole[first + 499]["ts"]
        assert ordered(everything("--begin", f"@{begin}", "--end", f"@{end}", busy)) == \
            ordered(e for e in whole if begin <= e["ts"] <= end)


def test_a_window_does_not_decode_what_comes_before(busy):
    path, whole = busy / "card0.dsu", everything(busy)
    data = bytearray(path.read_bytes())
    blocks = [chunk for chunk in read_chunks(path) if chunk.events]
    for chunk in blocks[12:len(blocks) // 3]:
        data[chunk.end - 1] ^= 1
    path.write_bytes(data)
    assert info(busy, status=3)["damaged_bytes"] > 0
    late = info("--begin", f"@{whole[len(whole) * 3 // 4]['ts']}", busy)
    assert late["events"] > 0 and late["damaged_bytes"] == 0


def test_a_long_reading_shows_progress_on_a_terminal_and_erases_it(busy, work):
    os.mkfifo(work / "slow")
    ours, theirs = pty.openpty()
    export = subprocess.Popen([DSUTRACE, "export", "-f", "chrome", "-o", work / "slow", busy], stderr=theirs)
    with open(work / "slow", "rb") as slow:
        slow.read(1)
        time.sleep(0.3)
        slow.read()
    assert export.wait() == 0
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert shown.startswith(b"\r\033[Kreading: ") and b"%" in shown and shown.endswith(b"\r\033[Kend")
    assert dsutrace("check", busy).stderr == ""


def pattern_words(chunk):
    at = BLOCK_HEAD
    while at < len(chunk.payload):
        tag, = struct.unpack_from("<I", chunk.payload, at)
        assert tag >> 12 == PATTERN_ID
        yield from struct.unpack_from(f"<{(tag & 0xfff) // 8}Q", chunk.payload, at + 8)
        at += 8 + (tag & 0xfff)


def pattern_blocks(chunks):
    return [chunk for chunk in chunks if chunk.kind == BLOCK and len(chunk.payload) > 1000]


def test_the_pattern_arrives_whole_through_a_small_ring(card, work):
    card.dsutrace("record", "--test-pattern", "--max-size", "2M", "--buffer-size", "32k", "-o", work / "run")
    words = [word for chunk in pattern_blocks(read_chunks(work / "run/card0.dsu")) for word in pattern_words(chunk)]
    assert len(words) > 240_000 and words == [n * PATTERN_STEP % 2**64 for n in range(len(words))]
    assert [(f["kind"], f["count"]) for f in check(work / "run")["findings"]] == [("test-pattern", 8 * len(words))]


@pytest.mark.parametrize("fault", ["flipped bit", "missing block", "repeated block"])
def test_a_fault_before_the_checksum_breaks_the_pattern(record, fault):
    path = record("--test-pattern", "--max-size", "1M") / "card0.dsu"
    chunks = read_chunks(path)
    victim, successor = pattern_blocks(chunks)[3:5]
    if fault == "flipped bit":
        victim.payload = victim.payload[:-1] + bytes([victim.payload[-1] ^ 1])
    elif fault == "missing block":
        chunks.remove(victim)
    else:
        successor.payload = victim.payload
    assert faults(check(write_chunks(path, chunks), status=1)) == {"damage"}


def test_the_pattern_needs_a_limit(work):
    assert "--max-size" in refusal("record", "--sim", "--test-pattern", "-o", work / "run", status=64)
