# SPDX-License-Identifier: MIT
"""Recording boards that others load, through their memory: modes, losses, switching and dumps."""
import json
import os
import random
import re
import shutil
import signal
import struct
import time

import pytest

from support import BUILD, DSUTRACE
from support.board import CORES, EXAMPLE, TESTS, board_firmware
from support.counting import assert_unbroken, counts_by_core
from support.perfetto import Perfetto
from support.read import (assert_windows_see_the_first_loss, babeltrace_events, check, column, comparable, dsutrace,
                          events, everything, faults, grouped, info, merged, refusal, wait_for_events)

pytestmark = pytest.mark.lengthy
BOTH = pytest.mark.parametrize("kind", ["virt", "mps2"])
SMALL = 16 << 10
# Where firmware/board/counter.c keeps the soft DSU's memory.
MEMORY = 4 << 20


def recorded_boot(board, folder, *arguments, **options):
    board.control.wait_ms = 20000
    recorder = board.start_recording(folder, *arguments, **options)
    board.start().wait_for_boot()
    return recorder


def notes(folder, name):
    return [e for e in everything(folder) if e["name"] == f"dsu:{name}"]


@pytest.mark.slow
@BOTH
def test_the_demo(host, work, kind):
    built = BUILD / "examples/board"
    shown = host.run("env", f"PATH={DSUTRACE.parent}:{os.environ['PATH']}", EXAMPLE / "demo", kind,
                     built / kind / "firmware.elf", built / "host", work / "run").out
    assert "40 jobs, 0 wrong" in shown and shown.count("40 in order") == 2
    traced = grouped(events(work / "run"), "name")
    assert column(traced["app:boot"], "cores") == [CORES[kind]]
    assert sorted(column(traced["debug:partial"], "seq")) == [11] * CORES[kind] + [12] * CORES[kind]
    assert comparable(babeltrace_events(merged(work / "ctf", work / "run"))) == comparable(everything(work / "run"))


@BOTH
def test_blocking_loses_nothing_under_interrupts_and_preemption(make_board, work, kind):
    board = make_board(kind, size=SMALL, burst=5000, preempt=1, cores=min(CORES[kind], 2), max_wait_ms=60000)
    recorder = recorded_boot(board, work / "run", "--blocking", "-e", "test:*,os:*,work:*")
    board.count_to(20000)
    recorder.signal(signal.SIGINT).wait()
    assert list(assert_unbroken(events(work / "run")).values()) == [list(range(20000))] * board.control.cores
    assert notes(work / "run", "stall") and check(work / "run")["ok"]


@BOTH
def test_spans_follow_their_threads(make_board, work, kind):
    board = make_board(kind, preempt=1, burst=1)
    recorder = recorded_boot(board, work / "run", "-e", "os:*,work:*")
    board.count_to(30)
    recorder.signal(signal.SIGINT).wait()
    first = events("-e", "work:*,os:context_switch", "--source", "*core0", work / "run")
    assert any(a["name"] == "work:step__in" and b["name"] == "os:context_switch" for a, b in zip(first, first[1:]))
    steps = [s for s in Perfetto(work / "trace", work / "run").slices if s["name"] == "work:step"]
    assert len(steps) >= 30 * CORES[kind]
    for track in grouped(steps, "track").values():
        assert len(set(column(track, "by"))) == 1
    assert check(work / "run")["ok"]


@pytest.mark.parametrize("kind, options, settings", [
    ("virt", [], {"max_wait_ms": 60000}), ("mps2", ["--blocking"], {}), ("mps2", [], {"overwrite": 1})])
def test_a_stopped_recorder_holds_nothing_up_and_the_loss_is_exact(make_board, work, kind, options, settings):
    """Blocking takes both the option and the firmware's longest wait."""
    board = make_board(kind, size=SMALL, burst=5000, **settings)
    recorder = recorded_boot(board, work / "run", *options, "-e", "test:*")
    board.count_to(10)
    wait_for_events(work / "run", 10 * CORES[kind])
    recorder.signal(signal.SIGSTOP)
    board.count_to(10000)
    recorder.signal(signal.SIGCONT)
    board.count_to(20000)
    recorder.signal(signal.SIGINT).wait()
    assert (".max_wait_ms" in recorder.err) == bool(options)
    lost = grouped(notes(work / "run", "lost"), "source")
    counts = counts_by_core(events(work / "run"))
    assert len(counts) == CORES[kind] and not notes(work / "run", "stall")
    assert_windows_see_the_first_loss(work / "run")
    for source, numbers in counts.items():
        assert len(numbers) + sum(column(lost[source], "count")) == 20000


def test_firmware_goes_on_without_a_recorder_or_with_a_killed_one(make_board, work):
    board = make_board("virt", enabled="test:*", size=SMALL, burst=5000, cores=2, max_wait_ms=2000)
    board.start().wait_for_boot().count_to(20000)
    recorder = board.start_recording(work / "first", "--blocking")
    board.count_to(21000)
    wait_for_events(work / "first", 2000)
    recorder.signal(signal.SIGKILL).wait(-signal.SIGKILL)
    board.count_to(60000)

    kept = counts_by_core(events(work / "first", status=3))
    assert all(numbers[:50] == list(range(50)) for numbers in kept.values())
    assert info(work / "first", status=3)["lost"] == 0

    recorder = board.start_recording(work / "second", "--blocking")
    assert "another recorder" in refusal("record", "-d", board.ram, "-o", work / "third")
    board.count_to(70000)
    recorder.signal(signal.SIGINT).wait()
    assert list(counts_by_core(events(work / "second")).values()) == [list(range(60000, 70000))] * 2
    assert info(work / "second")["lost"] == 0


def test_a_dump_has_the_last_events(make_board, work):
    board = make_board("virt", enabled="test:*", size=SMALL, burst=1000, overwrite=1)
    board.start().wait_for_boot().count_to(10000)
    board.close()
    dump = work / "dump"
    dump.write_bytes(before := board.memory[MEMORY - 4096:MEMORY + SMALL])
    dsutrace("record", "-d", dump, "--post-mortem", "--elf", board.elf, "-o", work / "run")
    counts = assert_unbroken(events(work / "run"))
    skipped = grouped(notes(work / "run", "skipped"), "source")
    assert len(counts) == 4 and dump.read_bytes() == before
    for source, numbers in counts.items():
        assert numbers[-1] == 9999 and column(skipped[source], "count") == [numbers[0]]
    assert info(work / "run")["sync"]["bound_ns"] is None


def test_a_dump_that_lacks_its_last_events_has_lost_them(make_board, work):
    board = make_board("mps2", enabled="test:*", size=4096)
    board.start().wait_for_boot().count_to(1000)
    board.close()
    dsutrace("record", "-d", board.ram, "--post-mortem", "--elf", board.elf, "-o", work / "run")
    report = info(work / "run")
    assert report["events"] + report["lost"] == 1000 and report["lost"] > 500 and not report["skipped"]
    assert faults(check(work / "run", status=1)) == {"loss"}


def test_a_buffer_that_does_not_add_up_is_damage(make_board, work):
    """Any flip in a tag or a length is found, and costs no more than its buffer."""
    board = make_board("mps2", enabled="test:*", size=4096, overwrite=1)
    board.start().wait_for_boot().count_to(1000)
    board.close()
    whole = board.memory[MEMORY:MEMORY + 4096]
    [tag] = {whole[at - 8:at - 4] for n in (990, 999) for at in [whole.index(struct.pack("<II", n, ~n % 2**32))]}
    opened, buffers = struct.unpack_from("<I", whole, 448)[0], 448 + 128
    size = struct.unpack_from("<I", whole, 12)[0]
    closed = [number % 8 for number in range(opened - 7, opened - 1)]
    tags = [at for number in closed for at in range(buffers + number * size, buffers + (number + 1) * size, 4)
            if whole[at:at + 4] == tag and at < buffers + number * size + size // 2]

    def recorded(name, memory, status):
        (work / "dump").write_bytes(memory)
        dsutrace("record", "-d", work / "dump", "--post-mortem", "--elf", board.elf, "-o", work / name, status=status)
        return everything(work / name, status=status)

    clean = counts_by_core(recorded("clean", whole, 0))["card0/node0/core0"]
    chance = random.Random(5)
    for attempt in range(20):
        memory = bytearray(whole)
        word = chance.choice(tags) if attempt % 4 else 448 + 12 + 4 * chance.choice(closed)
        memory[word + chance.randrange(4)] ^= 1 << chance.randrange(8)
        traced = recorded(f"{attempt}", memory, 3)
        numbers = counts_by_core(traced)["card0/node0/core0"]
        assert set(numbers) < set(clean) and len(clean) - len(numbers) <= size // 16
        assert column(grouped(traced, "name")["dsu:lost"], "count") == [len(clean) - len(numbers)]


def test_the_firmware_ends_a_recording_with_its_status(make_board, work):
    board = make_board("mps2")
    recorder = recorded_boot(board, work / "run", "-e", "test:*")
    board.count_to(100)
    board.control.exit_status = 7
    recorder.wait(7)
    assert column(events(work / "run"), "n") == list(range(100))


def test_caches_that_are_not_coherent(make_board, work):
    board = make_board("virt", "-DCACHED", enabled="test:*,boot:*", size=SMALL, burst=500, cores=2,
                       max_wait_ms=60000)
    recorder = recorded_boot(board, work / "run", "--blocking", device=f"{board.ram}@{MEMORY:#x}+16k")
    board.count_to(5000)
    assert ".data.dsu_flags" in refusal("enable", "-d", f"{board.ram}@4M+16k", "os:*")
    recorder.signal(signal.SIGINT).wait()
    assert list(assert_unbroken(events(work / "run")).values()) == [list(range(5000))] * 2
    assert check(work / "run")["ok"]


def test_a_doorbell_register_is_written(make_board, work):
    board = make_board("virt").start().wait_for_boot()
    dsutrace("record", "-d", board.ram, "--doorbell", f"{board.ram}@0xf00000=0x41", "--elf", board.elf,
             "--duration", "10ms", "-o", work / "run")
    assert board.memory[0xf00000:0xf00004] == b"A\0\0\0"


def test_live_switching_is_listed_recorded_and_undone(make_board, work):
    def enabled():
        return [tp["name"] for tp in json.loads(dsutrace("list", "--json", "-d", board.ram).stdout) if tp["enabled"]]

    board = make_board("virt", wanted=1 << 30, burst=100).start().wait_for_boot()
    assert "--elf" in refusal("list", "-d", board.ram)
    recorder = board.start_recording(work / "run", "-e", "os:irq__*")
    assert enabled() == ["os:irq__in", "os:irq__out"]
    for _ in range(10):
        dsutrace("enable", "-d", board.ram, "test:count")
        time.sleep(0.005)
        dsutrace("disable", "-d", board.ram, "test:count")
    recorder.signal(signal.SIGINT).wait()
    assert column(notes(work / "run", "switch"), "enabled") == [1, 0] * 10
    assert counts_by_core(events(work / "run")) and enabled() == []


def test_another_image_is_refused_with_both_ids(make_board, build, work):
    board = make_board("mps2").start().wait_for_boot()
    other = board_firmware(build, "mps2", "-DNARROW=24")
    message = refusal("record", "-d", board.ram, "--elf", other, "-o", work / "run")
    assert str(other) in message and len(set(re.findall(r"\b[0-9a-f]{8}\b", message))) == 2
    assert not (work / "run").exists()
    dsutrace("enable", "-i", shutil.copy(board.elf, work / "switched.elf"), "*")
    dsutrace("list", "-d", board.ram, "--elf", work / "switched.elf")


@pytest.mark.parametrize("old, new", [("inverse", "mirrors"), ("HEX_FIELD(uint32_t", "DEC_FIELD(uint32_t"),
                                      ("test, count", "test, tally")])
def test_an_image_with_the_same_code_and_other_declarations_is_refused(make_board, build, work, old, new):
    (work / "stale.c").write_text((TESTS / "counter.c").read_text().replace(old, new))
    stale = board_firmware(build, "mps2", main=work / "stale.c")
    board = make_board("mps2").start().wait_for_boot()
    assert "is not the image" in refusal("record", "-d", board.ram, "--elf", stale, "-o", work / "run")


def test_an_id_that_leaves_the_declarations_out_is_refused(make_board, build, work):
    (work / "short.c").write_text((TESTS / "counter.c").read_text().replace("= code_end", "= code_start + 64"))
    board = make_board("mps2", elf=board_firmware(build, "mps2", main=work / "short.c")).start().wait_for_boot()
    assert ".text.dsu_declarations" in refusal("record", "-d", board.ram, "--elf", board.elf, "-o", work / "run")


def test_what_is_wrong_with_a_board_is_named(make_board, work):
    board = make_board("mps2")

    def complaint(device, *more):
        return refusal("record", "-d", device, "--elf", board.elf, "-o", work / "run", *more)

    assert "no serial line" in refusal("record", "-d", board.ram, "--baud", 9600, "-o", work / "run", status=64)
    assert "opposites" in refusal("record", "-d", board.ram, "--lossy", "--blocking", status=64)
    assert "such as" in complaint(f"{board.ram}@nowhere")
    assert "multiple of 4" in complaint(f"{board.ram}@2+64k")
    assert "beyond" in complaint(f"{board.ram}@16M+4k")
    assert "dsu_soft_init" in complaint(board.ram, "--post-mortem")
    assert "its own loader" in complaint(board.ram, board.elf)
    assert "dsu_soft_init" in dsutrace("record", "-d", board.ram, "--duration", "20ms", "-o", work / "none",
                                       status=1).stderr
    board.start().wait_for_boot()
    assert "larger SIZE" in complaint(f"{board.ram}@4M+4k")
