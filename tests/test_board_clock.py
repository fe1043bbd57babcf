# SPDX-License-Identifier: MIT
"""A board's clock. QEMU's counters run exactly with the host's, so the truth is known but for an offset."""
import signal
import time

import pytest

from support import wait_until
from support.board import HZ, assert_bound_holds, record_with_barectf
from support.counting import counts_by_core
from support.read import babeltrace_events, check, column, comparable, events, everything, faults, grouped, info, merged

pytestmark = pytest.mark.lengthy


def wait_for_readings(folder, resets=0):
    """A busy host gives the board less time, so the clock does not say when it has done enough."""
    def enough():
        traced = everything(folder, status=None)
        starts = [0, *(i for i, e in enumerate(traced) if e["name"] == "dsu:reset")]
        return len(starts) > resets and sum("after" in e["fields"] for e in traced[starts[-1]:]) > 60

    wait_until(enough, "the board's readings")


def record_for(board, folder, seconds):
    board.control.wait_ms = 20000
    recorder = board.start_recording(folder, "-e", "truth:*,test:*")
    board.start().wait_for_boot()
    time.sleep(seconds)
    wait_for_readings(folder)
    return recorder


@pytest.mark.slow
@pytest.mark.parametrize("kind, bits", [("virt", 32), ("mps2", 32), ("virt", 22), ("mps2", 24)])
def test_the_bound_holds_with_drift_and_narrow_counters(make_board, work, kind, bits):
    board = make_board(kind, *[f"-DNARROW={bits}"] * (bits < 32), hz=HZ[kind] * 1002 // 1000)
    recorder = record_for(board, work / "run", 1)
    # Several turns of a narrow counter without an event.
    board.host.dsutrace("disable", "-d", board.ram, "truth:*")
    time.sleep(1.5)
    board.host.dsutrace("enable", "-d", board.ram, "truth:*")
    time.sleep(0.3)
    recorder.signal(signal.SIGINT).wait()
    bound = info(work / "run")["sync"]["bound_ns"]
    assert_bound_holds(events(work / "run"), kind, bound)
    assert check(work / "run")["ok"] and abs(info(work / "run")["cards"][0]["drift_ppm"] + 1996) < bound + 1


@pytest.mark.slow
def test_cores_whose_counters_differ_are_aligned(make_board, work):
    record_for(make_board("virt", "-DDSU_PORT_COUNTERS_DIFFER"), work / "run", 1).signal(signal.SIGINT).wait()
    traced, bound = events(work / "run"), info(work / "run")["sync"]["bound_ns"]
    assert len(grouped(traced, "source")) == 4 and bound < 10**9
    assert_bound_holds(traced, "virt", bound)


def test_a_counter_that_stops_in_sleep(make_board, work):
    board = make_board("mps2")
    recorder = record_for(board, work / "run", 0.3)
    board.control.sleep_ms = 200
    wait_until(lambda: not board.control.sleep_ms, "the board to wake")
    time.sleep(0.3)
    recorder.signal(signal.SIGINT).wait()
    summary = info(work / "run")
    assert summary["cards"][0]["segments"] == 2 and summary["sync"]["bound_ns"] < 50 * 10**6
    assert_bound_holds(events(work / "run"), "mps2", summary["sync"]["bound_ns"])


@pytest.mark.parametrize("kind", ["virt", "mps2"])
def test_firmware_that_restarts(make_board, work, kind):
    board = make_board(kind, cores=1, wanted=100)
    recorder = record_for(board, work / "run", 0.3)
    before = time.time_ns()
    board.reset()
    after = time.time_ns()
    wait_for_readings(work / "run", resets=1)
    recorder.signal(signal.SIGINT).wait()
    summary, traced = info(work / "run"), everything(work / "run")
    [reset] = [i for i, e in enumerate(traced) if e["name"] == "dsu:reset"]
    assert summary["cards"][0]["segments"] == 2
    bound = summary["sync"]["bound_ns"]
    assert traced[reset - 1]["ts"] - bound < after and before < traced[reset]["ts"] + bound
    for part in (traced[:reset], traced[reset:]):
        assert counts_by_core(part) == {"card0/node0/core0": list(range(100))}
        assert_bound_holds(part, kind, bound)


def test_barectf_joins_the_timeline(make_board, build, host, work):
    began = time.time_ns()
    record_with_barectf(make_board, build, host, work, wanted=500)

    assert faults(check(work / "run", work / "bare", status=1)) == {"loss"}
    traced, summary = events(work / "run", work / "bare"), info(work / "run", work / "bare")
    ticks = grouped(traced, "name")["tick"]
    assert len(traced) + summary["lost"] == 1000 and column(ticks, "n")[:3] == [0, -1, -2]
    assert began < ticks[0]["ts"] < ticks[-1]["ts"] < time.time_ns()
    assert_bound_holds(traced, "virt", summary["sync"]["bound_ns"])

    ctf = merged(work / "ctf", work / "run", work / "bare")
    assert comparable(babeltrace_events(ctf)) == comparable(traced)
    assert (info(ctf)["lost"], info(ctf)["sync"]["bound_ns"]) == (summary["lost"], summary["sync"]["bound_ns"])
