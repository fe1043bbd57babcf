# SPDX-License-Identifier: MIT
"""Many processes under low limits, and more clock epochs than their numbers can tell apart."""
import resource
import struct
import subprocess

import pytest

from support import DSUTRACE, PATIENCE_S, epochs
from support.build import SANITIZERS
from support.capture import HEADER, epoch_offset, read_chunks, write_chunks
from support.read import babeltrace_events, dsutrace, events, info

PROCESSES = 300
READERS = (["check"], ["stats"], ["print"], ["export", "-o", "out.pftrace"], ["merge", "-o", "out"],
           ["query", "SELECT count(*) FROM event"])


def limited(work, limit, value, *arguments):
    """The hard limit too, which dsutrace cannot raise."""
    return subprocess.run([DSUTRACE, *arguments], cwd=work, capture_output=True, text=True, timeout=PATIENCE_S,
                          preexec_fn=lambda: resource.setrlimit(limit, (value, value)))


@pytest.fixture
def children(build, host, work):
    host.dsutrace("record", "-t", "posixio", "-o", work / "run", "--", build.plain("traced/children.c"), PROCESSES)
    return work / "run"


def test_there_may_be_more_processes_than_descriptors(children, work):
    for command in READERS:
        done = limited(work, resource.RLIMIT_NOFILE, 24, *command, "run")
        assert done.returncode == 0, (command, done.stderr)
        if command == ["print"]:
            assert done.stdout == dsutrace("print", children).stdout and done.stdout.count("write__in") == PROCESSES
    some = sorted((work / "out").glob("*children-*"))[::30]
    expected = [e["ts"] for e in events(children) if work / "out" / e["source"] in some]
    assert len(expected) > 10 and sorted(e["ts"] for e in babeltrace_events(*some)) == expected


def test_a_limit_on_open_files_is_never_damage(children, work):
    outcomes = [limited(work, resource.RLIMIT_NOFILE, limit, "check", "run") for limit in range(4, 9)]
    for done in outcomes:
        assert done.returncode == 0 or done.returncode == 1 and "ulimit -n" in done.stderr, done.stdout + done.stderr
        assert "damage" not in done.stdout
    assert outcomes[-1].returncode == 0


def test_memory_follows_the_processes_that_are_alive(children, work):
    """Five thousand processes, of which each would take 150 kB if it had its buffers from the start."""
    chunks = read_chunks(max(children.glob("*.dsu"), key=lambda path: path.stat().st_size))
    (work / "many").mkdir()
    for pid in range(5000):
        for chunk in chunks:
            if chunk.kind == HEADER:
                chunk.payload = chunk.payload[:8] + struct.pack("<I", pid) + chunk.payload[12:]
        write_chunks(work / f"many/children-{pid}.dsu", chunks)
    # The sanitizers reserve terabytes.
    room = resource.RLIM_INFINITY if SANITIZERS else 150 * 2**20
    done = limited(work, resource.RLIMIT_DATA, room, "print", "many")
    assert done.returncode == 0 and done.stdout.count("write__in") == 5000, done.stderr


@pytest.mark.parametrize("count, settings", [
    (70_000, {}),
    (4000, {"clusters": 64, "restarts": True}),
    (4000, {"clusters": 48}),
    (4000, {"clusters": 64, "held_from": 700}),
], ids=["card", "restarts", "uneven laps", "flight recorder"])
def test_epochs_keep_their_times_when_their_numbers_come_round(build, record, work, count, settings):
    model = record("-e", "t:*", f"{build.snippet(epochs.FIRMWARE)}@0") / "card0.dsu"
    path = epochs.with_epochs(model, work / "sleepy.dsu", count, **settings)
    offset, found = epoch_offset(model), events(path)
    assert [e["fields"]["n"] for e in found] == list(range(settings.get("held_from", 0), count))
    assert max(abs(e["ts"] - offset - epochs.true_time(e["fields"]["n"])) for e in found) <= 2
    assert info(path)["cards"][0]["segments"] == count
    late = found[-10]
    assert events("--begin", f"@{late['ts']}", path) == found[-10:]
