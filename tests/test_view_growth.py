# SPDX-License-Identifier: MIT
"""A large trace is served while it is being indexed."""
import concurrent.futures
import contextlib
import ctypes
import os
import platform
import signal
import time
import urllib.parse
from pathlib import Path

import pytest

from support import DSUTRACE, wait_until
from support.read import dsutrace, events, info
from support.viewer import Viewer

pytestmark = pytest.mark.slow

FLAGGED = 257
STEPS = 1_200_000
FAST = "link-rate=1e12,total-rate=1e14"
DETACH, TO_SYSTEM_CALL, SEIZE, INTERRUPT = 17, 24, 0x4206, 0x4207
PWRITE = {"x86_64": "18", "aarch64": "68"}[platform.machine()]


def ptrace(request, pid):
    assert ctypes.CDLL(None).ptrace(request, pid, None, None) == 0


class HeldViewer(Viewer):
    """Its main thread, which indexes, goes on only by a few writes at a time, while its other threads serve."""

    def __init__(self, host, home, *arguments, through=()):
        self.cache, gate = home / "cache/dsutrace", host.scratch / f"gate{next(host.numbers)}"
        os.mkfifo(gate)
        self.process = host.spawn("sh", "-c", 'read line < "$0"; exec "$@"', gate, "env",
                                  f"XDG_CACHE_HOME={home}/cache", f"XDG_STATE_HOME={home}/state", *through,
                                  DSUTRACE, "view", *arguments)
        with gate.open("w") as opened:
            ptrace(SEIZE, self.process.pid)
            ptrace(INTERRUPT, self.process.pid)
            os.waitpid(self.process.pid, 0)
            print(file=opened)
        wait_until(lambda: self.step() or self.process.out.endswith("\n"), "the viewer")
        self.url = self.process.out.strip()
        self.address = urllib.parse.urlsplit(self.url)

    def release(self):
        ptrace(DETACH, self.process.pid)

    def step(self):
        stops = 0
        while stops < 10:
            ptrace(TO_SYSTEM_CALL, self.process.pid)
            assert os.WIFSTOPPED(os.waitpid(self.process.pid, 0)[1]), self.process.err
            stops += Path(f"/proc/{self.process.pid}/syscall").read_text().split()[0] == PWRITE
        # Snapshots go by the clock.
        time.sleep(0.02)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            with contextlib.suppress(AssertionError):
                self.release()


@pytest.fixture
def large(build, record):
    return record("-e", "app:*", build.firmware("unending", STEPS=STEPS), sim=FAST)


def lanes(trace, kind):
    return [lane["id"] for row in trace["rows"] for lane in row["lanes"] if lane["kind"] == kind]


def test_a_part_is_true_and_the_whole_is_as_if_nobody_had_looked(host, work, large):
    with concurrent.futures.ThreadPoolExecutor() as pool, HeldViewer(host, work, large) as viewer:
        part = viewer.ask("trace", so_far=1)
        whole = pool.submit(viewer.ask, "trace")
        end = part["end"]
        assert part["growing"] and part["events"] == info("--end", f"{end}ns", large)["events"] < 2 * STEPS
        outer, inner = lanes(part, "spans")
        assert viewer.ask("chart", lanes=outer)[0][:4] == [0, end, part["names"].index("app:whole"), FLAGGED]
        assert viewer.ask("chart", lanes=lanes(part, "counter")[0], to=end)[0][1] == end

        origin = int(part["origin"])
        edges = [e["ts"] - origin for e in events("--begin", f"{end - 5000}ns", "--end", f"{end}ns", large)]
        drawn, = viewer.ask("chart", lanes=inner, start=end - 5000, to=end, pixels=16000)
        assert {at for at in drawn[0::4] + drawn[1::4] if at >= end - 5000} == set(edges) and len(edges) > 10
        assert {row["calls"] for row in viewer.ask("statistics", start=0)["spans"] if row["name"] == "app:step"} == \
            {(part["events"] - 2) // 2}

        # Each of these answers is a snapshot, which leaves nothing in the file.
        serial = 1
        while serial < 3:
            asking = pool.submit(viewer.ask, "growth", after=serial)
            wait_until(lambda: viewer.step() or asking.done(), "a snapshot")
            serial = asking.result()["serial"]
        assert viewer.ask("trace", so_far=1)["growing"] and not whole.done()
        viewer.release()
        whole = whole.result()
    assert not whole["growing"] and whole["events"] == 2 * STEPS + 3 and lanes(whole, "spans") == [outer, inner]
    unwatched = Viewer(host, work / "other", large)
    assert unwatched.ask("trace")["events"] == whole["events"]
    for ours, theirs in zip(lanes(whole, "spans"), lanes(unwatched.ask("trace"), "spans"), strict=True):
        assert viewer.ask("chart", lanes=ours, to=whole["end"])[0][0::4] == \
            unwatched.ask("chart", lanes=theirs, to=whole["end"])[0][0::4]
    sizes = [next((home / "cache/dsutrace").glob("*.index")).stat().st_size for home in (work, work / "other")]
    assert abs(sizes[0] - sizes[1]) < 100
    viewer.stop()


def test_an_end_in_the_midst_leaves_no_index(host, work, large):
    with HeldViewer(host, work, large) as viewer:
        assert list(viewer.cache.glob("*.index"))
        viewer.process.signal(signal.SIGINT)
        viewer.release()
    viewer.process.wait()
    assert not list(viewer.cache.glob("*.index"))

    with HeldViewer(host, work, large, through=("prlimit", "--fsize=12000000")) as viewer:
        viewer.release()
    assert "cannot write the index" in viewer.process.wait(1).err and not list(viewer.cache.glob("*.index"))

    with (large / "card0.dsu").open("r+b") as file:
        file.seek(-200_000, os.SEEK_END)
        file.write(b"garbled")
    warning = dsutrace("stats", large, status=3).stderr.splitlines()[0].partition("warning: ")[2]
    with HeldViewer(host, work, large) as viewer:
        assert not viewer.ask("trace", so_far=1)["doubts"]
        viewer.release()
    assert warning in viewer.ask("trace")["doubts"] and warning in viewer.process.err
    viewer.stop(3)


def test_the_page_grows_and_keeps_the_place(view, chromium, host, work, large):
    def open_held(home, place=""):
        viewer = HeldViewer(host, work / home, large)
        chromium.driver.get("about:blank")
        chromium.driver.get(viewer.url + place)
        wait_until(lambda: chromium.texts("#chart[aria-busy=false]") and chromium.texts("#growth-words"), "a picture")
        return viewer

    with open_held("moved") as viewer:
        assert chromium.find("#growth").text.startswith("Indexing ") and chromium.find("progress").is_displayed()
        end = chromium.module("trace", "m.trace.end")
        chromium.find("#chart").send_keys("w")
        wait_until(lambda: chromium.state["to"] - chromium.state["from"] < end, "the zoom")
        place = chromium.state
        viewer.release()
    assert not chromium.settle().find("#growth").is_displayed() and chromium.state == place
    assert f"{2 * STEPS + 3:,} events" in chromium.find("#facts").text
    end = chromium.module("trace", "m.trace.end")

    with open_held("unmoved") as viewer:
        viewer.release()
    assert (chromium.settle().state["from"], chromium.state["to"]) == (0, end)

    with open_held("copied", f"#from={end - 9000}&to={end - 1000}") as viewer:
        assert chromium.state["to"] < end / 2
        viewer.release()
    assert (chromium.settle().state["from"], chromium.state["to"]) == (end - 9000, end - 1000)
