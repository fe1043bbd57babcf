# SPDX-License-Identifier: MIT
"""Exports mean to their viewers what they mean to us: nesting within a tick, names, and the kernel's events."""
import collections
import itertools
import random
import re
import struct

import pytest

from support.hpc_formats import Otf2, Paje
from support.perfetto import Chrome, Perfetto
from support.read import dsutrace
from support.viewer import Viewer

METADATA = """/* CTF 1.8 */ trace {{ major = 1; minor = 8; byte_order = le; }};
typealias integer {{ size = 32; signed = true; }} := number;
typealias integer {{ size = 32; }} := index;
env {{ {environment} }};
clock {{ name = monotonic; freq = 1000000000; }};
stream {{
    packet.context := struct {{ index cpu_id; }};
    event.header := struct {{ index id; integer {{ size = 32; map = clock.monotonic.value; }} timestamp; }};
    event.context := struct {{ {context} }};
}};
"""
Call = collections.namedtuple("Call", "n begin end parent")


def declared(fields):
    return " ".join(f"{'string' if isinstance(value, str) else 'number'} {name};" for name, value in fields.items())


def packed(fields):
    return b"".join(v.encode() + b"\0" if isinstance(v, str) else struct.pack("<i", v) for v in fields.values())


def ctf(folder, items, **environment):
    """A trace of one CPU. Each item is a time, a name, the context and the fields."""
    classes = {name: fields for _, name, _, fields in items}
    settings = " ".join(f"{key} = {value!r};".replace("'", '"') for key, value in environment.items())
    folder.mkdir()
    (folder / "metadata").write_text(
        METADATA.format(context=declared(items[0][2]), environment=settings)
        + "".join(f'event {{ name = "{name}"; id = {n}; fields := struct {{ {declared(fields)} }}; }};\n'
                  for n, (name, fields) in enumerate(classes.items())))
    (folder / "stream").write_bytes(bytes(4) + b"".join(
        struct.pack("<2I", list(classes).index(name), ts) + packed(context) + packed(fields)
        for ts, name, context, fields in items))
    return folder


@pytest.fixture
def coarse(work):
    """Calls of one thread under a clock that mostly stands still, and the calls around each of its marks."""
    chance, numbers, items, calls, marks, now = random.Random(1), itertools.count(), [], [], {}, 0

    def emit(name, n):
        nonlocal now
        now += 10 * (bool(items) and chance.random() < 0.25)
        items.append((now, name, {"vtid": 7}, {"n": n}))
        return now

    def call(parent, depth):
        n = next(numbers)
        begin = emit(f"app:s{n % 5}__in", n)
        for _ in range(chance.randrange(3) if depth < 5 else 0):
            call(n, depth + 1)
            marks[n_of_mark := next(numbers)] = n
            emit("app:mark", n_of_mark)
        calls.append(Call(n, begin, emit(f"app:s{n % 5}__out", n), parent))

    while len(calls) < 400:
        call(None, 0)
    return ctf(work / "coarse", items, domain="ust"), sorted(calls), marks


def calls_in(slices):
    return sorted(Call(s["fields"]["n"], s["ts"], s["ts"] + s["duration"], s["parent"] and s["parent"]["fields"]["n"])
                  for s in slices)


def test_spans_of_one_tick_nest_in_perfetto(coarse, work):
    recording, calls, marks = coarse
    trace = Perfetto(work / "out", recording)
    assert calls_in(trace.slices) == calls
    assert {i["fields"]["n"]: i["parent"]["fields"]["n"] for i in trace.instants} == marks

    begin, end = next((c.begin + 5, c.end - 5) for c in calls if c.parent and c.end - c.begin > 30)
    assert calls_in(Perfetto(work / "out", "--begin", f"{begin}ns", "--end", f"{end}ns", recording).slices) == [
        c._replace(begin=max(c.begin, begin), end=min(c.end, end)) for c in calls if c.end >= begin and c.begin <= end]
    assert [c[:3] for c in calls_in(Perfetto(work / "out", "-e", "app:s[12]__out", recording).slices)] == [
        c[:3] for c in calls if c.n % 5 in (1, 2)]


def test_spans_of_one_tick_nest_in_chromes_json(coarse, work):
    """The format cannot say where a slice without length lies among others that touch it."""
    recording, calls, _ = coarse
    found = calls_in(Chrome(work / "out", recording).slices)
    assert [c[:3] for c in found] == [c[:3] for c in calls]
    assert [c for c in found if c.end > c.begin] == [c for c in calls if c.end > c.begin]


@pytest.mark.parametrize("export", [Paje, Otf2])
def test_spans_of_one_tick_nest_in_the_sorted_formats(coarse, work, export):
    recording, calls, _ = coarse
    assert sorted(s[1:] for s in export(work / "out", recording).spans if s.name != "app:mark") == \
        sorted((f"app:s{c.n % 5}", c.begin, c.end) for c in calls)


@pytest.mark.parametrize("export", [Perfetto, Chrome])
def test_spans_that_begin_in_one_tick_and_cross(work, export):
    edges = [(0, "a__in"), (0, "b__in"), (0, "c__in"), (0, "d__in"), (1, "d__out"), (2, "a__out"), (3, "c__out"),
             (4, "b__out")]
    recording = ctf(work / "ctf", [(ts, f"app:{name}", {"vtid": 7}, {"n": 0}) for ts, name in edges], domain="ust")
    assert {s["name"]: (s["duration"], s["parent"] and s["parent"]["name"])
            for s in export(work / "out", recording).slices} == {
        "app:a": (2, None), "app:b": (4, None), "app:c": (3, "app:b"), "app:d": (1, "app:c")}


def test_otf2_knows_the_calls_of_mpi(work):
    names = ["app:a__in", "mpi:MPI_Barrier__in", "mpi:MPI_Barrier__out", "app:a__out"]
    recording = ctf(work / "ctf", [(ts, name, {"vtid": 7}, {"n": 0}) for ts, name in enumerate(names)], domain="ust")
    regions = re.findall(r'^REGION +\d+ +Name: "(.*?)".*Paradigm: (\w+)', Otf2(work / "out", recording).text, re.M)
    assert dict(regions) == {"app:a": "USER", "mpi:MPI_Barrier": "MPI"}


def test_an_unsigned_counter_stays_positive(build, record, work):
    recording = record("-e", "app:*", build.snippet("""
DSU_DECLARE_TRACEPOINT(app, gauge, (DSU_DEC_FIELD(uint64_t, level)))
int main(void) { dsu_tracepoint(app, gauge, INT64_MAX); dsu_tracepoint(app, gauge, UINT64_MAX); }"""))
    assert list(Perfetto(work / "out", "--counter", "app:gauge.level", recording).counters.values()) == [
        [2**63 - 1, 2.0**64]]


@pytest.mark.lengthy
def test_a_firmware_thread_is_a_lifetime_with_its_last_name(build, record, work):
    recording = record("-e", "*", build.firmware("short_threads", COUNT=300, IDS=3))
    names = [f"{chr(ord('a') + n % 26)} {1000 + n % 3}" for n in range(300)]
    slices = Perfetto(work / "out", recording).slices
    assert [s["track"][-1] for s in slices] == names and len({s["uuid"] for s in slices}) == 300
    slices = Chrome(work / "out", recording).slices
    assert [s["track"] for s in slices] == names and len({s["row"] for s in slices}) == 300
    for export in (Paje, Otf2):
        jobs = sorted((s.begin, s.track) for s in export(work / "hpc", recording).spans if s.name == "app:job")
        assert [track for _, track in jobs] == [f"card0/node0/core0/{name}" for name in names]


def switch(ts, prev, state, next, names={0: "swapper"}):
    return (ts, "sched_switch", {"tid": prev, "pid": prev and 7},
            {"prev_comm": names.get(prev, "t"), "prev_tid": prev, "prev_prio": 20, "prev_state": state,
             "next_comm": names.get(next, "t"), "next_tid": next, "next_prio": 20})


@pytest.mark.parametrize("release, tracer, states", [
    ("6.1.0", (13, 9), {0: "R", 1: "S", 2: "D", 16: "X", 64: "P", 128: "I", 256: "R+"}),
    ("", (13, 9), {1: "S", 128: "I", 256: "R+"}),
    ("4.15.0-65-generic", (10, 8), {0: "R", 1: "S", 128: "X", 258: "D", 1026: "I", 4096: "R+"}),
    ("4.9.0", (10, 8), {1: "S", 64: "x", 1026: "I", 4096: "R+"}),
])
def test_perfetto_decodes_the_states_of_threads(work, release, tracer, states):
    """Older LTTng gives the scheduler's own bits, as Linux did before 4.14."""
    recording = ctf(work / "ctf", [switch(n, 10 + n, state, 11 + n) for n, state in enumerate(states)], domain="kernel",
                    kernel_release=release, tracer_name="lttng-modules", tracer_major=2, tracer_minor=tracer[0],
                    tracer_patchlevel=tracer[1])
    trace = Perfetto(work / "out", recording)
    assert trace.end_states() == list(states.values())
    assert {(e.sched_switch.prev_prio, e.sched_switch.next_prio) for _, e in trace.kernel} == {(120, 120)}


@pytest.fixture
def kernel(work):
    """In the process 7, two threads have the id 8. An interrupt hits the first, which gets its name late."""
    def within(thread, *items):
        return [(ts, name, {"tid": thread, "pid": 7}, fields) for ts, name, fields in items]

    def reading(thread, begin, end):
        return within(thread, (begin, "syscall_entry_read", {"fd": 3}), (end, "syscall_exit_read", {"ret": 0}))

    begin, end = reading(8, 10, 30)
    return ctf(work / "ctf", [
        switch(0, 0, 0, 7, {7: "server"}), *reading(7, 1, 2), switch(5, 7, 1, 8, {7: "server", 8: "unborn"}), begin,
        *within(8, (12, "irq_softirq_entry", {"vec": 3}), (14, "irq_handler_entry", {"irq": 19, "name": "eth0"}),
                (17, "irq_handler_exit", {"irq": 19, "ret": 1}), (20, "irq_softirq_exit", {"vec": 3})),
        end, *within(8, (35, "sched_process_exit", {"tid": 8})), switch(40, 8, 16, 0, {8: "first"}),
        switch(50, 0, 0, 8, {8: "second"}), *reading(8, 55, 59), switch(60, 8, 1, 0, {8: "second"})], domain="kernel")


def test_perfetto_has_the_kernels_spans_once_and_names_processes(kernel, work):
    trace = Perfetto(work / "out", kernel)
    assert [(s["track"], s["name"], s["duration"]) for s in trace.slices] == [
        (("server",), "syscall_read", 1), (("first",), "syscall_read", 20), (("second",), "syscall_read", 4)]
    assert list(trace.processes.values()) == [(7, "server")]
    interrupts = [e for _, e in trace.kernel if not e.HasField("sched_switch")]
    assert [(e.WhichOneof("event"), e.timestamp, e.pid) for e in interrupts] == [
        ("softirq_entry", 12, 8), ("irq_handler_entry", 14, 8), ("irq_handler_exit", 17, 8), ("softirq_exit", 20, 8)]
    assert (interrupts[1].irq_handler_entry.irq, interrupts[1].irq_handler_entry.name) == (19, "eth0")

    trace = Perfetto(work / "out", "--begin", "13ns", "--end", "25ns", kernel)
    assert [(s["name"], s["ts"], s["duration"]) for s in trace.slices] == [("softirq", 13, 7), ("syscall_read", 13, 12)]
    assert [e.WhichOneof("event") for _, e in trace.kernel] == ["sched_switch", "irq_handler_entry", "irq_handler_exit"]
    first = trace.kernel[0][1]
    assert (first.timestamp, first.sched_switch.next_pid, first.sched_switch.next_comm) == (13, 8, "unborn")


def test_a_cpu_has_its_thread_from_a_windows_beginning_and_under_its_last_name(work):
    recording = ctf(work / "ctf", [switch(0, 0, 0, 7, {7: "sh"}), switch(10, 7, 1, 0, {7: "sh"}),
                                   switch(20, 0, 0, 7, {7: "sh"}), switch(30, 7, 1, 0, {7: "make"})], domain="kernel")
    assert [(s["name"], s["ts"], s["duration"]) for s in Chrome(work / "out", "--begin", "4ns", recording).slices] == [
        ("make 7", 4, 6), ("make 7", 20, 10)]
    assert Chrome(work / "out", "--begin", "4ns", "--end", "6ns", "-e", "dsu:*", recording).slices == []


def test_a_window_marks_what_it_cuts(work):
    edges = [(0, "a__in", 1), (0, "put", 1), (1, "b__in", 1), (12, "b__out", 1), (13, "got", 1), (14, "c__in", 1),
             (15, "c__out", 1), (16, "d__in", 1), (17, "put", 2), (30, "d__out", 1), (31, "got", 2), (40, "a__out", 1)]
    recording = ctf(work / "ctf", [(ts, f"app:{name}", {"vtid": 7}, {"n": n}) for ts, name, n in edges], domain="ust")
    slices = Perfetto(work / "out", "--begin", "10ns", "--end", "20ns", "--span", "app:put.n=app:got.n as job",
                      recording).slices
    before, after = "it began before the window", "it ends after the window"
    assert sorted((s["name"], s["ts"], s["duration"], s["fields"].get("cut")) for s in slices) == [
        ("app:a", 10, 10, f"{before} and ends after it"), ("app:b", 10, 2, before), ("app:c", 14, 1, None),
        ("app:d", 16, 4, after), ("job", 10, 3, before), ("job", 17, 3, after)]
    assert not any("incomplete" in s["fields"] for s in slices)


def test_chrome_has_the_kernels_spans_once_and_names_processes(kernel, work):
    trace = Chrome(work / "out", kernel)
    assert [(trace.processes[s["row"][0]], s["track"], s["name"], s["duration"]) for s in trace.slices] == [
        ("CPUs", "cpu0", "server 7", 5), ("server", "server", "syscall_read", 1), ("CPUs", "cpu0", "first 8", 35),
        ("server", "first", "syscall_read", 20), ("kernel", "kernel/cpu0", "softirq", 8),
        ("kernel", "kernel/cpu0", "irq_handler", 3), ("CPUs", "cpu0", "second 8", 10),
        ("server", "second 8", "syscall_read", 4)]


@pytest.mark.parametrize("export", [Perfetto, Chrome, Paje, Otf2])
def test_a_merged_window_is_exported_as_that_window(kernel, work, export):
    def ends(stem, *arguments):
        """Most formats count from the first event, so these count back from the last end."""
        trace = export(work / stem, *arguments)
        spans = [(s["name"], s["ts"], s["ts"] + s["duration"]) for s in trace.slices] if export in (Perfetto, Chrome) \
            else [s[1:] for s in trace.spans]
        spans += [(e.sched_switch.next_comm, e.timestamp, e.timestamp) for _, e in getattr(trace, "kernel", [])]
        last = max(end for *_, end in spans)
        return sorted((name, begin - last, end - last) for name, begin, end in spans)

    window = "--begin", "11ns", "--end", "25ns"
    dsutrace("merge", *window, "-o", work / "merged", kernel)
    assert ends("a", work / "merged") == ends("b", *window, kernel)


KERNEL_SPANS = [("first 8", "syscall_read", 10, 30), ("kernel/cpu0", "irq_handler", 14, 17),
                ("kernel/cpu0", "softirq", 12, 20), ("second 8", "syscall_read", 55, 59),
                ("server 7", "syscall_read", 1, 2)]


@pytest.mark.parametrize("export", [Paje, Otf2])
def test_the_sorted_formats_have_the_kernels_spans_once(kernel, work, export):
    assert sorted(s for s in export(work / "out", kernel).spans if not s.name.startswith("sched_")) == KERNEL_SPANS


def test_the_viewer_has_the_kernels_spans_once(kernel, host, work):
    viewer = Viewer(host, work, kernel)
    trace = viewer.ask("trace")
    assert sorted((row["source"] or row["name"], trace["names"][items[i + 2]], *items[i:i + 2])
                  for row in trace["rows"] for lane in row["lanes"] if lane["kind"] == "spans"
                  for items in viewer.ask("chart", lanes=lane["id"], start=0, to=60)
                  for i in range(0, len(items), 4)) == KERNEL_SPANS
    viewer.stop()
