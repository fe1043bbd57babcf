# SPDX-License-Identifier: MIT
"""The way from a traced thread to its capture, and from there into every reader."""
import json
import os
import signal
from pathlib import Path

import pytest

from support import DSUTRACE, wait_until
from support.build import OFFLOAD
from support.perfetto import Perfetto
from support.read import (assert_windows_see_the_first_loss, babeltrace_events, check, comparable, dsutrace, events,
                          faults, grouped, info, merged)
from support.traced import thread_of


@pytest.fixture
def calls(build):
    return build.plain("traced/calls.c")


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


@pytest.fixture
def paused(host, work, calls):
    """Gives a recorder, and the id of its program, which has stopped before 10,000 calls that its ring cannot hold."""
    def start(*options):
        recorder = host.spawn(DSUTRACE, "record", "-f", "t_leaf", "--thread-buffer-size", "16K", *options, "-o",
                              work / "run", "--", calls, "interrupted", 10000)
        pid = int(wait_until(lambda: recorder.out, "the program"))
        wait_until(lambda: state_of(pid) == "T", "its pause")
        return recorder, pid

    return start


def stop(process):
    process.signal(signal.SIGSTOP)
    wait_until(lambda: all(state_of(task) == "T" for task in os.listdir(f"/proc/{process.pid}/task")), "the recorder")


def test_a_full_ring_makes_the_thread_wait(paused, work):
    recorder, pid = paused()
    stop(recorder)
    os.kill(pid, signal.SIGCONT)
    wait_until(lambda: state_of(pid) == "S", "the ring to fill")
    assert "waited for the recorder" in recorder.signal(signal.SIGCONT).wait().err
    assert (info(work / "run")["events"], info(work / "run")["lost"]) == (20002, 0)
    assert "dsu:stall" in dsutrace("print", work / "run").stdout


def test_a_lossy_ring_that_stays_full_counts_what_it_drops(paused, work):
    recorder, pid = paused("--lossy")
    stop(recorder)
    os.kill(pid, signal.SIGCONT)
    wait_until(lambda: "done" in recorder.out, "the program's end")
    recorder.signal(signal.SIGCONT).wait()
    summary = info(work / "run")
    assert summary["events"] + summary["lost"] == 20002 and summary["lost"] > 18000
    assert_windows_see_the_first_loss(work / "run")


def test_the_program_outlives_its_recorder(host, work, calls):
    # In a session of its own, which is not hung up on for having a stopped process.
    recorder = host.spawn("env", f"TMPDIR={work}", DSUTRACE, "record", "-f", "t_leaf", "--thread-buffer-size", "16K",
                          "-o", work / "run", "--", "setsid", "-fw", calls, "interrupted", 10000)
    pid = int(wait_until(lambda: recorder.out, "the program"))
    try:
        wait_until(lambda: state_of(pid) == "T", "its pause")
        wait_until(lambda: any((work / "run").glob("*.dsu")) and len(events(work / "run", status=None)) == 2,
                   "a lone call to reach the file")
        recorder.signal(signal.SIGKILL).wait(None)
    finally:
        os.kill(pid, signal.SIGCONT)
    wait_until(lambda: "done" in recorder.out, "the program's end")
    assert len(events(work / "run", status=3)) == 2


def test_memory_does_not_grow_with_the_calls(host, work, calls):
    def peak_kib(count):
        done = host.dsutrace("record", "-f", "t_leaf", "--thread-buffer-size", "64K", "-o", work / str(count), "--",
                             calls, "peak_memory", count)
        assert f" {2 * count} events, 0 lost" in done.err
        return int(done.out.split()[1])

    assert peak_kib(1000000) < peak_kib(10000) + 2048


def test_the_size_limit_ends_the_recording(host, work, calls):
    done = host.dsutrace("record", "-f", "t_leaf", "--max-size", "1M", "--kill", "-o", work / "run", "--",
                         calls, "repeat", 1 << 60)
    assert "dsu:skipped" in dsutrace("print", work / "run").stdout
    assert "--max-size is reached" in done.err and info(work / "run")["complete"]
    assert 1 << 19 < sum(path.stat().st_size for path in (work / "run").iterdir()) <= 1 << 20


@pytest.mark.parametrize("variable", ["DSU_NO_TSC", "UNRELATED"])
def test_times_lie_between_the_program_s_own(intercept, monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    script = "import os, time\nfor _ in range(20): print(time.monotonic_ns()); os.getppid()\nprint(time.monotonic_ns())"
    run = intercept("-f getppid", "/usr/bin/python3", "-I", "-S", "-c", script)
    theirs, ours = [int(line) for line in run.out.split()], [e["ts"] for e in run.events[::2]]
    slack = 2 * info(run.folder)["sync"]["bound_ns"]
    # One offset to the epoch must put each call between its two readings.
    assert len(ours) == 20
    least_offset = max(ts - after for ts, after in zip(ours, theirs[1:]))
    assert least_offset <= min(ts - before for ts, before in zip(ours, theirs)) + slack


def test_every_reader_takes_a_process(intercept, work, calls):
    run = intercept("-f 't_*' -t pthread", calls, "threads", 8, 50)
    assert {e["domain"] for e in run.events} == {"function"} and faults(check(run.folder)) == set()
    rows = json.loads(dsutrace("stats", "--json", run.folder).stdout)
    assert {row["name"].split(":")[1]: row["calls"] for row in grouped(rows, "source")["all"]} == run.calls
    assert len(Perfetto(work / "trace", run.folder).slices) == run.calls.total()
    ctf = merged(work / "ctf", run.folder)
    assert comparable(e for e in babeltrace_events(ctf) if not e["name"].startswith("dsu:")) == comparable(run.events)
    assert sorted(map(thread_of, events(ctf))) == sorted(map(thread_of, run.events))


def test_a_cut_capture_keeps_its_names(intercept, calls):
    run = intercept("-f 't_*'", calls, "repeat", 20000)
    capture, = run.folder.glob("*.dsu")
    os.truncate(capture, capture.stat().st_size // 2)
    kept = [e["name"] for e in events(run.folder, status=3)]
    assert len(kept) > 8000 and kept == [e["name"] for e in run.events[:len(kept)]]


def test_a_wild_pointer_into_the_ring_harms_only_what_follows(host, work):
    script = """if True:
        import ctypes, os, random
        os.getppid()
        spans = [[int(end, 16) for end in line.split()[0].split("-")] for line in open("/proc/self/maps")
                 if "memfd:dsutrace" in line]
        ring = max(spans, key=lambda span: span[1] - span[0])[0]
        head = ctypes.c_uint32.from_address(ring)
        ctypes.memmove(ring + 4096 + head.value, random.Random(1).randbytes(40000), 40000)
        head.value += 40000"""
    host.dsutrace("record", "-f", "getppid", "-o", work / "run", "--", "/usr/bin/python3", "-I", "-S", "-c", script)
    assert [e["name"] for e in events(work / "run", status=3)] == ["func:getppid__in", "func:getppid__out"]


def test_with_a_card_on_one_timeline(record):
    host, io, cluster = OFFLOAD
    recording = record("-e", "*", "-f", "dsu_queue_push", "--", host, io, cluster)
    domains = grouped(events(recording), "domain")
    assert {e["name"] for e in domains["function"]} == {"func:dsu_queue_push__in", "func:dsu_queue_push__out"}
    assert domains["card"][0]["ts"] < domains["function"][-1]["ts"]
    assert domains["function"][0]["ts"] < domains["card"][-1]["ts"]
