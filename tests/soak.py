# SPDX-License-Identifier: MIT
"""make soak: two cards under queue traffic and live switching. One keeps its recorder; the other's come and go."""
import collections
import itertools
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from support.build import SANITIZERS
from support.read import info

SECONDS = float(os.environ.get("DSU_SOAK_SECONDS", 1800))
ROUND_S = 1
# A leak of one smallest allocation for each message would pass this within half an hour.
GROWTH_MAX_KIB = 128
# With so small a FIFO a burst stalls the cores or, if the recorder is lossy, loses events.
CARD = {"clusters": 1, "io_clusters": 0, "fifo": "1k"}
RECORD = ("-e", "none", "--buffer-size", "16k")
VISITS = [("blocking", signal.SIGINT), ("lossy", signal.SIGTERM), ("blocking", signal.SIGKILL)]


class Traffic:
    def __init__(self, card, build):
        self.card, self.emitted = card, 0
        self.client = subprocess.Popen([build.program("bursts"), build.firmware("bursts")], text=True, bufsize=1,
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                       env={**os.environ, "DSU_DEVICE": card.device})
        self.run()

    def run(self):
        """Gives the number of events that the firmware has emitted meanwhile."""
        print(file=self.client.stdin)
        before, self.emitted = self.emitted, int(self.client.stdout.readline())
        return self.emitted - before

    def close(self):
        self.client.communicate()
        assert self.client.returncode == 0


def footprint(pid):
    """KiB in memory, apart from the files' pages, and open descriptors."""
    sizes = re.findall(r"(?:RssAnon|RssShmem|VmSwap):\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return sum(map(int, sizes)), len(os.listdir(f"/proc/{pid}/fd"))


def leave(recorder, ending, folder, emitted, totals):
    killed = ending == signal.SIGKILL
    recorder.signal(ending).wait(-ending if killed else 0)
    found = info(folder, status=3 if killed else 0)
    if killed:
        assert found["events"] + found["lost"] <= emitted
    else:
        assert found["events"] + found["lost"] == emitted
        totals.update(emitted=emitted, decoded=found["events"], lost=found["lost"])
    totals.update(recorders=1, killed=killed)
    shutil.rmtree(folder)
    return found["lost"]


def visit(traffic, folder, mode, ending, totals):
    recorder = traffic.card.start_recording(folder, *RECORD, *["--lossy"] * (mode == "lossy"))
    lost = leave(recorder, ending, folder, traffic.run(), totals)
    assert mode == "lossy" or not lost
    # With no recorder the firmware must go on.
    assert traffic.run()


def test_soak(simulator, build, work):
    kept, visited = Traffic(simulator(**CARD), build), Traffic(simulator(**CARD), build)
    recorder, start = kept.card.start_recording(work / "kept", *RECORD), kept.emitted
    watched = {"recorder": recorder.pid, "its simulator": kept.card.simulator.pid, "its client": kept.client.pid,
               "visited simulator": visited.card.simulator.pid, "visited client": visited.client.pid}
    history, totals = collections.defaultdict(list), collections.Counter()
    end = time.monotonic() + SECONDS
    for number, (mode, ending) in enumerate(itertools.cycle(VISITS)):
        kept.run()
        visit(visited, work / "visit", mode, ending, totals)
        time.sleep(ROUND_S)
        for name, pid in watched.items():
            history[name].append(footprint(pid))
        if time.monotonic() > end and number >= 2 * len(VISITS):
            break
    assert not leave(recorder, signal.SIGINT, work / "kept", kept.emitted - start, totals)
    kept.close()
    visited.close()

    print(f"\n{SECONDS:.0f} s:", ", ".join(f"{count} {what}" for what, count in totals.items()))
    assert totals["lost"]
    for name, samples in history.items():
        # The first quarter warms up. A hang-up may not have been seen yet, so the least of a stretch counts.
        quarter = len(samples) // 4
        early, late = ([*map(min, zip(*part))] for part in (samples[quarter:2 * quarter], samples[-quarter:]))
        print(f"{name}: {early[0]} -> {late[0]} KiB, {early[1]} -> {late[1]} descriptors")
        # A sanitizer's own memory grows.
        assert (SANITIZERS or late[0] - early[0] <= GROWTH_MAX_KIB) and late[1] <= early[1], name
