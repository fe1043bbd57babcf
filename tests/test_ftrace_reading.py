# SPDX-License-Identifier: MIT
"""A recording's events from ftrace: as LTTng would show them, merged, and damaged."""
import json
import shutil

import bt2
import pytest

from support.read import babeltrace_events, check, comparable, dsutrace, events, everything, faults, info, merged
from support.samples import sample
from support.trace_dat import BLOCK, from_recording, reported


@pytest.fixture
def recording(work):
    """The guest ran examples/offload, with the scheduler's events, the driver's, and those of ioctl."""
    return sample("v2-ftrace", work)


def kernel_events(*paths, status=0):
    return events("-s", "kernel", *paths, status=status)


def test_the_events_are_the_kernels_under_lttngs_names(recording, work):
    theirs = reported(from_recording(recording, work / "trace.dat"))[0]
    ours = kernel_events(recording)
    offset = ours[0]["ts"] - theirs[0].ts
    renamed = {"sys_enter_ioctl": "syscall_entry_ioctl", "sys_exit_ioctl": "syscall_exit_ioctl"}
    assert [(e["ts"] - offset, e["source"], e["name"], e["context"]["tid"]) for e in ours] == \
        [(e.ts, f"kernel/cpu{e.cpu}", renamed.get(e.name, e.name), e.thread) for e in theirs]
    for our, their in zip(ours, theirs):
        if their.name == "sched_switch":
            assert "prev_pid={prev_tid} prev_prio={0} ".format(our["fields"]["prev_prio"] + 100, **our["fields"]) in \
                their.fields
    calls = [e for e in ours if e["name"] == "syscall_entry_ioctl" and e["context"]["procname"] == "host"]
    assert calls and {tuple(e["fields"]) for e in calls} == {("fd", "cmd", "arg")}


def test_a_merge_has_what_trace_compass_looks_for(recording, work):
    folder = merged(work / "merged", recording) / "kernel"
    messages = [m for m in bt2.TraceCollectionMessageIterator(str(folder)) if isinstance(m, bt2._EventMessageConst)]
    environment = messages[0].event.stream.trace.environment
    assert [environment[key] for key in ("domain", "tracer_name", "tracer_major", "hostname")] == \
        ["kernel", "lttng-modules", 2, "guest"]
    assert {int(m.event.packet.context_field["cpu_id"]) for m in messages} == {0, 1}
    fields = {m.event.name: list(m.event.payload_field) for m in messages}
    assert fields["sched_switch"] == ["prev_comm", "prev_tid", "prev_prio", "prev_state", "next_comm", "next_tid",
                                      "next_prio"]
    assert fields["sched_waking"] == ["comm", "tid", "prio", "target_cpu"]
    assert {"parent_tid", "child_tid", "parent_pid", "child_pid", "child_comm"} <= set(fields["sched_process_fork"])
    assert fields["syscall_exit_ioctl"] == ["ret"]


def without_lengths(items):
    return comparable({**e, "fields": {k: v for k, v in e["fields"].items() if k != "_vtids_length"}} for e in items)


def test_a_merge_gives_the_same_answers(recording, work):
    folder = merged(work / "merged", recording)
    assert without_lengths(babeltrace_events(folder / "kernel")) == comparable(kernel_events(recording))
    assert [e["context"] for e in kernel_events(folder)] == [e["context"] for e in kernel_events(recording)]
    for command in (["stats", "--threads"], ["stats", "--spans"], ["why"]):
        assert dsutrace(*command, "--json", folder).stdout == dsutrace(*command, "--json", recording).stdout
    assert info(folder, recording, shutil.copytree(recording, work / "copy"))["events"] == info(recording)["events"]


def test_a_merged_window_knows_who_runs_at_its_begin(recording, work):
    times = [e["ts"] for e in events("-e", "io:job__in", recording)]
    window = ["--begin", f"@{times[2]}", "--end", f"@{times[6]}"]
    folder = merged(work / "merged", *window, recording)
    unlike = {"pid": None, "max_latency_rel_ns": None}
    cut, whole = ([row | unlike for row in json.loads(dsutrace("stats", "--json", "--threads", *each).stdout)]
                  for each in ([folder], [*window, recording]))
    assert cut == whole != []


@pytest.mark.parametrize("place", [0, 4, 9, 20, BLOCK.size + 3000])
def test_a_damaged_block_costs_only_its_page(recording, work, place):
    whole, path = kernel_events(recording), recording / "ftrace/cpu0.ftrace"
    data, start = bytearray(path.read_bytes()), 0
    while BLOCK.unpack_from(data, start)[2] < 4000 or not start:
        start += BLOCK.size + BLOCK.unpack_from(data, start)[2]
    data[start + place] ^= 0x10
    path.write_bytes(data)
    found = kernel_events(recording, status=None)
    assert len(whole) - 170 < len(found) < len(whole) and set(comparable(found)) < set(comparable(whole))
    for each in (recording, merged(work / "merged", recording, status=None)):
        assert faults(check(each, status=1)) >= {"damage", "loss"}
        assert [e["source"] for e in everything("-e", "dsu:lost", each, status=None)] == ["kernel/cpu0"]


@pytest.mark.parametrize("name", ["cpu1.ftrace", "threads.ftrace", "metadata.ftrace"])
@pytest.mark.parametrize("share", [None, 0, 0.5])
def test_a_file_that_is_missing_or_cut_never_passes(recording, name, share):
    path = recording / "ftrace" / name
    data = path.read_bytes()
    path.unlink()
    if share is not None:
        path.write_bytes(data[:int(len(data) * share)])
    assert "damage" in faults(check(recording, status=1))
    assert len(events("-s", "card0", recording, status=None)) == 348
