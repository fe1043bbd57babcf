# SPDX-License-Identifier: MIT
"""The hooks as the example's scheduler calls them. The boards' time follows their instructions."""
import re

import pytest

from support import ROOT
from support.board import EXAMPLE, TESTS, board_firmware
from support.read import dsutrace, events

pytestmark = pytest.mark.slow
ORDER = "higher_runs_first"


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
    told = [(e["name"][3:], *(names.get(value, value) for value in (e["fields"] | e.get("labels", {})).values()))
            for e in traced if not e["name"].startswith("os:irq")]
    idle, high, low = range(3)
    assert board.control.counted[:2] == [7, 9]
    assert [item[1:] for item in told if item[0] == "object_create"] == \
        [("mutex", "mutex", 0), ("semaphore", "semaphore", 1), ("queue", "queue", 1)]
    assert told[told.index(("context_switch", idle, high)):][1:34] == [
        ("thread_wait", high, "signal", "semaphore"), ("context_switch", high, low),
        ("lock__in", "mutex"), ("lock__out", "mutex", "ok"),
        ("give", "semaphore", 1, "ok"), ("thread_ready", high, "signalled"), ("context_switch", low, high),
        ("take", "semaphore", 0, "ok"), ("lock__in", "mutex"), ("lock__out", "mutex", "failed"),
        ("lock__in", "mutex"), ("thread_priority", low, 5, 2, ORDER),
        ("thread_wait", high, "lock", "mutex"), ("context_switch", high, low),
        ("unlock", "mutex"), ("thread_ready", high, "signalled"), ("thread_priority", low, 2, 2, ORDER),
        ("context_switch", low, high), ("lock__out", "mutex", "ok"), ("unlock", "mutex"),
        ("send", "queue", 1, "ok"), ("send", "queue", 1, "failed"), ("thread_wait", high, "send", "queue"),
        ("context_switch", high, low),
        ("receive", "queue", 0, "ok"), ("thread_ready", high, "signalled"), ("context_switch", low, high),
        ("send", "queue", 1, "ok"), ("receive", "queue", 0, "ok"), ("thread_wait", high, "signal", "semaphore"),
        ("context_switch", high, low), ("thread_wait", low, "delay", 0), ("context_switch", low, idle)]
    assert told[told.index(("thread_ready", high, "timeout")):][1:3] == \
        [("context_switch", idle, high), ("take", "semaphore", 0, "timed_out")]


def test_each_value_has_its_own_name_as_its_label(build, record):
    """Each enumerator of the public header is recorded, by the hook that takes it."""
    calls = {"DSU_OS_": "dsu_hook_notified(0, {})", "DSU_WAIT_": "dsu_hook_thread_wait(1, {}, 0)",
             "DSU_READY_": "dsu_hook_thread_ready_because(1, {})", "DSU_OBJECT_": "dsu_hook_object_create(0, {}, 0)",
             "DSU_": "dsu_hook_thread_priority(1, 2, 3, {})"}
    values = re.findall(r"^\t(DSU_\w+),", (ROOT / "lib/include/dsutrace/hooks/values.h").read_text(), re.M)
    prefixes = [next(prefix for prefix in calls if value.startswith(prefix)) for value in values]
    body = "".join(calls[prefix].format(value) + ";" for prefix, value in zip(prefixes, values))
    image = build.snippet(f"#include <dsutrace/hooks.h>\nint main(void) {{ {body} return 0; }}")
    assert len(values) >= 25 and [list(e["labels"].values()) for e in events(record("-e", "os:*", image))] == \
        [[value.removeprefix(prefix).lower()] for prefix, value in zip(prefixes, values)]
