# SPDX-License-Identifier: MIT
"""The hooks as the example's scheduler calls them. The boards' time follows their instructions."""
import pytest

from support.board import EXAMPLE, TESTS, board_firmware
from support.read import dsutrace, events

pytestmark = pytest.mark.slow
MEMORY = 4 << 20
OK, FAILED, TIMED_OUT = range(3)
DELAY, LOCK, SIGNAL, RECEIVE, SEND = range(5)
CREATED, SIGNALLED, TIMEOUT = range(1, 4)


def run_to_its_end(board, folder):
    board.start("-icount", "shift=6,sleep=off").wait_for_boot().close()
    dsutrace("record", "-d", board.ram, "--post-mortem", "--elf", board.elf, "-o", folder)
    return folder


@pytest.mark.parametrize("kind", ["virt", "mps2"])
def test_a_thread_that_runs_just_after_the_tick_gets_its_share_of_samples(build, make_board, work, kind):
    board = make_board(kind, elf=board_firmware(build, kind, main=TESTS / "after_tick.c"), wanted=4000, burst=1000,
                       enabled="os:sample,os:context_switch")
    run = run_to_its_end(board, work / "run")
    switches = events("-e", "os:context_switch", run)
    ran = sum(end["ts"] - begin["ts"] for begin, end in zip(switches, switches[1:]) if begin["fields"]["next"])
    share = ran / (switches[-1]["ts"] - switches[0]["ts"])
    samples = [e for e in events("-e", "os:sample", run) if e["ts"] < switches[-1]["ts"]]
    assert 0.1 < share < 0.3 and len(samples) > 3500
    assert sum(e.get("thread") == 1 for e in samples) / len(samples) == pytest.approx(share, abs=0.02)
    periods = [later["ts"] - earlier["ts"] for earlier, later in zip(samples, samples[1:])]
    assert 500e3 <= min(periods) < 550e3 and 1450e3 < max(periods) < 1550e3


@pytest.mark.parametrize("kind", ["virt", "mps2"])
def test_the_examples_scheduler_tells_how_each_call_ends(build, make_board, work, kind):
    elf = board_firmware(build, kind, EXAMPLE / "sync.c", main=TESTS / "synced.c")
    board = make_board(kind, elf=elf, enabled="os:*")
    traced = events(run_to_its_end(board, work / "run"))
    names = {e["fields"]["object"]: e["fields"]["name"] for e in traced if e["name"] == "os:object_name"}
    told = [(e["name"][3:], *(names.get(value, value) for value in e["fields"].values())) for e in traced
            if not e["name"].startswith("os:irq")]
    idle, high, low = range(3)
    assert board.control.counted[:2] == [7, 9]
    assert [item[1:] for item in told if item[0] == "object_create"] == \
        [("mutex", 1, 0), ("semaphore", 2, 1), ("queue", 3, 1)]
    assert told[told.index(("context_switch", idle, high)):][1:34] == [
        ("thread_wait", high, SIGNAL, "semaphore"), ("context_switch", high, low),
        ("lock__in", "mutex"), ("lock__out", "mutex", OK),
        ("give", "semaphore", 1, OK), ("thread_ready", high, SIGNALLED), ("context_switch", low, high),
        ("take", "semaphore", 0, OK), ("lock__in", "mutex"), ("lock__out", "mutex", FAILED),
        ("lock__in", "mutex"), ("thread_priority", low, 5, 2, 0), ("thread_wait", high, LOCK, "mutex"),
        ("context_switch", high, low),
        ("unlock", "mutex"), ("thread_ready", high, SIGNALLED), ("thread_priority", low, 2, 2, 0),
        ("context_switch", low, high), ("lock__out", "mutex", OK), ("unlock", "mutex"),
        ("send", "queue", 1, OK), ("send", "queue", 1, FAILED), ("thread_wait", high, SEND, "queue"),
        ("context_switch", high, low),
        ("receive", "queue", 0, OK), ("thread_ready", high, SIGNALLED), ("context_switch", low, high),
        ("send", "queue", 1, OK), ("receive", "queue", 0, OK), ("thread_wait", high, SIGNAL, "semaphore"),
        ("context_switch", high, low), ("thread_wait", low, DELAY, 0), ("context_switch", low, idle)]
    assert told[told.index(("thread_ready", high, TIMEOUT)):][1:3] == \
        [("context_switch", idle, high), ("take", "semaphore", 0, TIMED_OUT)]
