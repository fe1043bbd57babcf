# SPDX-License-Identifier: MIT
"""Every reader says of a merged window what it says of that window in the original."""
import itertools
import json
import os
import struct

import pytest

from support.mpi import table
from support.perfetto import Perfetto
from support.read import babeltrace_events, check, comparable, dsutrace, events, everything, faults, merged
from support.samples import sample
from support.viewer import Viewer

pytestmark = pytest.mark.lengthy

KERNEL = """/* CTF 1.8 */
typealias integer { size = 32; align = 8; } := word;
trace { major = 1; minor = 8; byte_order = le; };
env { domain = "kernel"; };
clock { name = monotonic; freq = 1000000; offset_s = 1000; };
stream {
    packet.context := struct { word cpu_id; };
    event.header := struct { integer { size = 32; align = 8; map = clock.monotonic.value; } timestamp; word id; };
};
"""
KERNEL_EVENTS = {
    "sched_switch": "string prev_comm; word prev_tid; word prev_state; string next_comm; word next_tid;",
    "sched_waking": "string comm; word tid;",
    "sched_process_fork": "string child_comm; word child_tid; word child_pid;",
    "sched_process_exit": "word tid;",
    "syscall_entry_read": "word fd;",
    "syscall_exit_read": "word ret;",
    "work": "string by;",
}
RUNNABLE, ASLEEP, DEAD = 0, 1, 16
# The id 7 is first the reader's and then the writer's. The thread 8 is renamed, and 9 never leaves its CPU.
CPUS = [{10: ("sched_switch", "swapper", 0, RUNNABLE, "reader", 7), 20: ("work", "reader"),
         30: ("syscall_entry_read", 3), 40: ("sched_switch", "reader", 7, ASLEEP, "bash", 8), 50: ("work", "bash"),
         60: ("sched_waking", "reader", 7), 70: ("sched_switch", "make", 8, RUNNABLE, "reader", 7),
         80: ("syscall_exit_read", 1), 90: ("sched_process_exit", 7), 100: ("work", "reader"),
         110: ("sched_switch", "reader", 7, DEAD, "make", 8), 120: ("sched_process_fork", "make", 7, 7),
         130: ("work", "make"), 140: ("sched_switch", "make", 8, ASLEEP, "writer", 7), 150: ("work", "writer"),
         160: ("sched_switch", "writer", 7, ASLEEP, "swapper", 0), 170: ("work", "")},
        {11: ("sched_switch", "swapper", 0, RUNNABLE, "hog", 9), 12: ("syscall_entry_read", 4),
         101: ("work", "hog"), 171: ("syscall_exit_read", 2)}]


@pytest.fixture
def kernel(work):
    folder = work / "kernel"
    folder.mkdir()
    (folder / "metadata").write_text(KERNEL + "".join(
        f"event {{ name = {name}; id = {number}; fields := struct {{ {fields} }}; }};\n"
        for number, (name, fields) in enumerate(KERNEL_EVENTS.items())))
    for cpu, steps in enumerate(CPUS):
        (folder / f"cpu{cpu}").write_bytes(struct.pack("<I", cpu) + b"".join(
            struct.pack("<II", us, list(KERNEL_EVENTS).index(name)) +
            b"".join(field.encode() + b"\0" if isinstance(field, str) else struct.pack("<I", field) for field in fields)
            for us, (name, *fields) in steps.items()))
    return folder


def at(us):
    return 1000 * 10**9 + 1000 * us


def window(begin, end):
    return "--begin", f"@{begin}", "--end", f"@{end}"


def unordered(rows):
    """A merged window counts its times from its own beginning."""
    return sorted(json.dumps({key: row[key] for key in row if "rel_ns" not in key}, sort_keys=True) for row in rows)


def drawn(path, *arguments):
    trace = Perfetto(path, *arguments)
    return unordered({key: item.get(key) for key in ("ts", "track", "name", "duration", "fields")}
                     for item in trace.slices + trace.instants)


def compare(work, original, begin, end, *tables):
    """Gives the merged window."""
    options = window(begin, end)
    cut = merged(work / f"{begin}-{end}", *options, original)
    assert unordered(everything(cut)) == unordered(everything(*options, original))
    for name in "spans", *tables:
        assert unordered(table(name, cut)) == unordered(table(name, *options, original)), (name, options)
    assert drawn(work / "cut.pftrace", cut) == drawn(work / "original.pftrace", *options, original)
    report, expected = check(cut), check(*options, original)
    assert (report["ok"], report["events"]) == (True, expected["events"])
    return cut


def names_at_work(name, *paths):
    """Each event of that name says what its thread is called."""
    items = events("-e", name, *paths)
    assert [e.get("thread_name", "") for e in items] == [e["fields"]["by"] for e in items]
    return {e["fields"]["by"] for e in items}


def test_a_kernel_s_threads_keep_their_names_states_and_calls(kernel, work):
    edges = [15, 35, 45, 65, 75, 95, 115, 125, 145, 175]
    cuts = {begin: compare(work, kernel, at(begin), at(end), "threads") for begin, end in itertools.pairwise(edges)}
    assert [names_at_work("work", cuts[begin]) for begin in (15, 45, 95, 125, 145)] == \
        [{"reader"}, {"bash"}, {"reader", "hog"}, {"make"}, {"writer", ""}]
    assert len(names_at_work("work", merged(work / "work", "-e", "work,sched_switch", kernel))) == 6
    assert {row["name"]: (row["running_ns"], row["ready_ns"]) for row in table("threads", cuts[45])} == \
        {"bash": (20_000, 0), "hog": (20_000, 0), "reader": (0, 5000)}
    assert [row["clipped_ns"] for row in table("spans", cuts[45]) if row["source"] == "all"] == [40_000]
    assert [row["name"] for row in table("threads", compare(work, kernel, at(95), at(155), "threads"))
            if row["thread"] == 7] in (["reader", "writer"], ["writer", "reader"])


@pytest.mark.skipif("DSU_TEST_TRACES" not in os.environ, reason="DSU_TEST_TRACES names no folder of LTTng's traces")
def test_windows_of_lttng_s_own_traces(work):
    for name, first, last in ("lttng-tracefile-rotation", 4000, 4300), ("multi-domains", -300, -1):
        original = f"{os.environ['DSU_TEST_TRACES']}/{name}"
        times = [e["ts"] for e in events(original)]
        # The second has lost events, but long before this window.
        compare(work, original, times[first], times[last], "threads")


def test_a_card_s_threads_keep_their_names(build, record, work):
    recording = record("-e", "*", build.firmware("named", COUNT=300, REUSE_AT=100))
    turns = [e["ts"] for e in events("-e", "app:turn", recording)]
    early, across, late = (compare(work, recording, turns[a], turns[b], "threads")
                           for a, b in ((10, 20), (90, 110), (200, 250)))
    assert names_at_work("app:turn", early) == {"uploader", "decoder", "scanner"}
    assert names_at_work("app:turn", late) == {"sender", "flasher", ""}
    assert names_at_work("app:turn", across) == names_at_work("app:turn", early) | names_at_work("app:turn", late)
    assert names_at_work("app:turn", early, late) == names_at_work("app:turn", across)
    assert len(babeltrace_events(late)) == len(everything(late)) >= 101
    # Names also outlive a selection that leaves out the events that gave them, and a second merge.
    for number, source in enumerate((recording, across)):
        assert len(names_at_work("app:turn", merged(work / f"turns{number}", "-e", "app:turn", source))) == 6
    assert unordered(table("threads", merged(work / "again", late))) == unordered(table("threads", late))
    inner = compare(work, across, turns[95], turns[105], "threads")
    assert unordered(table("threads", inner)) == unordered(table("threads", *window(turns[95], turns[105]), recording))


def test_threads_that_are_ready_at_the_edge(build, record, work):
    recording = record("-e", "*", build.firmware("busy"), sim="link-rate=1e12,total-rate=1e14")
    times = [e["ts"] for e in events(recording)]
    for first in 500, 1000:
        cut = compare(work, recording, times[first], times[first + 200], "threads", "locks")
        assert sum(row["ready_ns"] for row in table("threads", cut)) > 0


@pytest.mark.parametrize("name, tables", [("v1-recording", ["queues", "locks"]), ("v1-ranks", ["ranks", "messages"]),
                                          ("v1-tasks", ["tasks"])])
def test_what_is_under_way_at_the_edge(work, name, tables):
    original = sample(name, work)
    times = [e["ts"] for e in everything(original)]
    step = len(times) // 5
    for first in range(step, len(times) - step, step):
        compare(work, original, times[first], times[first + step], *tables)


def test_locks_that_are_held_and_waited_for(build, intercept, work):
    recorded = intercept("-t pthread", build.plain("contention.c"))
    # The first window begins as a second reader lets go, and the other between a release and the waiter's turn.
    shared = next(e for e in recorded.events if e["name"].endswith("rwlock_unlock__out"))
    handed = next(e for e in recorded.events if e["name"].endswith("mutex_unlock__in"))
    for begin in shared["ts"], handed["ts"] + 1:
        cut = compare(work, recorded.folder, begin, recorded.events[-1]["ts"], "locks")
        assert sum(row["contended"] for row in table("locks", cut)) == 3


def test_check_finds_the_begins_of_spans_and_messages(work):
    original = sample("v1-ranks", work)
    items = everything(original)
    options = window(next(e["ts"] for e in items if e["name"] == "mpi:receive"), items[-1]["ts"])
    report, expected = check(merged(work / "cut", *options, original)), check(*options, original)
    assert (report["spans"], report["messages"]) == (expected["spans"], 10)
    assert "incomplete" not in {finding["kind"] for finding in report["findings"]}


def test_the_viewer(kernel, host, work):
    options = window(at(45), at(155))
    seen = []
    for arguments in (merged(work / "cut", *options, kernel),), (*options, kernel):
        viewer = Viewer(host, work, *arguments)
        names = [row["name"] for row in viewer.ask("trace")["rows"]]
        seen.append((names, unordered(viewer.ask("statistics")["spans"])))
        viewer.stop()
    assert seen[0] == seen[1] and all(name in str(seen[0][0]) for name in ("reader", "writer", "make", "hog"))


@pytest.mark.parametrize("spoil", [lambda file: file.unlink(), lambda file: file.write_bytes(file.read_bytes()[:-9]),
                                   lambda file: file.write_bytes(file.read_bytes().replace(b"hog", b"dog"))],
                         ids=["removed", "cut", "garbled"])
def test_damage_to_what_was_carried_over_is_reported(kernel, work, spoil):
    cut = merged(work / "cut", *window(at(95), at(155)), kernel)
    whole = events(cut)
    spoil(*cut.rglob(".dsutrace-state"))
    assert faults(check(cut, status=1)) == {"damage"}
    assert ".dsutrace-state" in dsutrace("print", cut, status=3).stderr
    assert comparable(events(cut, status=3)) == comparable(whole)
