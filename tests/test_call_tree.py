# SPDX-License-Identifier: MIT
"""stats --tree and --folded, against intervals whose truth the test knows, against stats, and against uftrace."""
import collections
import csv
import dataclasses
import io
import json
import math
import random
import re
import struct

import pytest

from support import ctf
from support.build import OFFLOAD
from support.read import dsutrace, events, merged, refusal

WIDE = "link-rate=1e12,total-rate=1e14"
SPANS = "a", "b", "c", "d"
EDGES = [f"{name}__{side}" for name in SPANS for side in ("in", "out")] + ["irq_handler_entry", "irq_handler_exit"]
SUMMED = "calls", "self_ns", "incomplete", "clipped_self_ns"
KNOWN = *SUMMED, "total_ns", "clipped_ns", "switched_out_ns", "interrupted_ns"


def rows_of(*arguments):
    return json.loads(dsutrace("stats", "--json", *arguments).stdout)


def tree_of(*arguments):
    """The rows by source and path. Each must follow its parent, and come once."""
    tree, places = {}, {}
    for row in rows_of("--tree", *arguments):
        source, above = places[row["parent_id"]] if row["depth"] else (row["source"], ())
        place = places[row["id"]] = source, (*above, row["name"])
        assert (row["source"], row["depth"]) == (source, len(above)) and place not in tree
        tree[place] = row
    return tree


def read_folded(text):
    """Reads lines as the strictest of the flame graphs' tools would."""
    stacks = {}
    for line in text.split("\n")[:-1]:
        stack, ns = re.fullmatch(r"([^#\s](?:.*\S)?) ([1-9][0-9]*)", line).groups()
        assert not re.search(r"\s[\d.]+$|_\[.\](;|$)|;;|;$", stack) and line.isprintable(), line
        assert stacks.setdefault(tuple(stack.split(";")), int(ns)) == int(ns)
    return stacks


def assert_agrees_with_stats(*arguments):
    """Gives the tree."""
    tree, sums = tree_of(*arguments), collections.defaultdict(list)
    for (source, path), row in tree.items():
        if row["calls"] or row["incomplete"]:
            sums[source, path[-1]].append(row)
    flat = {(row["source"], row["name"]): row for row in rows_of(*arguments)}
    assert set(sums) == set(flat) != set()
    for place, rows in sums.items():
        whole, called = flat[place], [row for row in rows if row["calls"]]
        assert {key: sum(row[key] for row in rows) for key in SUMMED} == {key: whole[key] for key in SUMMED}, place
        assert sum(row["total_ns"] - row["recursive_ns"] for row in rows) == whole["total_ns"], place
        assert min((row["min_ns"] for row in called), default=None) == whole["min_ns"]
        assert max((row["max_ns"] for row in called), default=None) == whole["max_ns"]
        assert len(called) != 1 or called[0]["mean_ns"] == whole["mean_ns"]
    own = {place: ns for place, row in tree.items() if (ns := row["self_ns"] + row["clipped_self_ns"])}
    assert read_folded(dsutrace("stats", "--folded", *arguments).stdout) == {
        path: ns for (source, path), ns in own.items() if source == "all"}
    assert read_folded(dsutrace("stats", "--folded", "--by-source", *arguments).stdout) == {
        (source, *path): ns for (source, path), ns in own.items() if source != "all"}
    return tree


def write_trace(folder, names, listed, losses=()):
    """A kernel's trace of (time, cpu, name, three numbers). A packet on cpu0 is lost at each time in `losses`."""
    fields = collections.defaultdict(lambda: "s32 n; s32 irq; s32 ret;",
                                     sched_switch="s32 prev_tid; s32 prev_state; s32 next_tid;")
    ids = {name: number for number, name in enumerate(names)}
    quoted = {name: "".join(f"\\{byte:03o}" for byte in name.encode()) for name in names}
    text = "".join(f'event {{ name = "{quoted[name]}"; id = {ids[name]}; stream_id = 0; '
                   f"fields := struct {{ {fields[name]} }}; }};\n" for name in names)
    packets = collections.defaultdict(list)
    for ts, cpu, name, numbers in listed:
        lost = 0 if cpu else sum(ts > loss for loss in losses)
        packets[cpu, lost].append(ctf.event(ts, struct.pack("<3i", *numbers), ids[name]))
    streams = collections.defaultdict(list)
    for (cpu, lost), packet in packets.items():
        streams[cpu].append(ctf.packet(packet, ctf.counters(len(streams[cpu]), lost, cpu)))
    return ctf.write(folder, ctf.metadata(text, env='domain = "kernel";'), *map(b"".join, streams.values()))


def trace_of(folder, edges):
    """One thread has these events, 10 ns apart."""
    listed = [(1000 + 10 * n, 0, name, (0, 0, 0)) for n, name in enumerate(edges)]
    return write_trace(folder, sorted({*edges, *(edge.replace("__in", "__out") for edge in edges)}), listed)


@dataclasses.dataclass(eq=False)
class Call:
    name: str
    thread: int
    begin: int
    # Each edge is its time, its source and its field n.
    edges: list
    end: float = math.inf


class Program:
    """Three threads take turns on two CPUs. Their spans recurse, overlap and lack edges. No two events share a time."""

    def __init__(self, seed):
        self.random = choice = random.Random(seed)
        self.listed, self.calls, self.now = [], [], 1000
        # For each moment between events, this has the thread that is switched out.
        self.out = []
        running, stacks = [1, 2, 3], collections.defaultdict(list)
        for cpu in 0, 1:
            self.emit(cpu, "sched_switch", 0, 0, running[cpu])
        for _ in range(400):
            cpu, luck, since = choice.randrange(2), choice.random(), self.now
            thread, absent = running[cpu], running[2]
            stack = stacks[thread]
            if luck < 0.1:
                self.emit(cpu, "sched_switch", thread, 1, absent)
                running[cpu], running[2] = absent, thread
            elif luck < 0.15:
                self.end(cpu, self.begin(cpu, thread, "irq_handler"))
            elif luck < 0.17 and (closed := sorted(set(SPANS) - {call.name for call in stack})):
                self.calls.append(call := Call(choice.choice(closed), thread, 0, []))
                self.end(cpu, call)
                call.begin = call.end
            elif not stack or luck < 0.7 - 0.04 * len(stack):
                stack.append(self.begin(cpu, thread, choice.choice(SPANS)))
            else:
                name = (choice.choice(stack) if luck > 0.9 else stack[-1]).name
                stack.remove(call := [call for call in stack if call.name == name][-1])
                self.end(cpu, call)
            self.out.append((since, self.now, absent))

    def emit(self, cpu, name, *numbers):
        self.now += self.random.randint(1, 9)
        self.listed.append((self.now, cpu, name, numbers))
        return self.now, f"cpu{cpu}", numbers[0]

    def edge(self, cpu, name, side):
        name += {"in": "_entry", "out": "_exit"}[side] if name == "irq_handler" else f"__{side}"
        return self.emit(cpu, name, self.random.randrange(4), 0, 0)

    def begin(self, cpu, thread, name):
        edge = self.edge(cpu, name, "in")
        self.calls.append(Call(name, thread, edge[0], [edge]))
        return self.calls[-1]

    def end(self, cpu, call):
        call.edges.append(self.edge(cpu, call.name, "out"))
        call.end = self.now

    def expected(self, first=0, last=math.inf, names=(*SPANS, "irq_handler"), wants=lambda source, n: True):
        """Each figure by source and path, from sets of nanoseconds."""
        tree = collections.defaultdict(lambda: dict.fromkeys(KNOWN, 0))
        absent = {thread: {ns for since, until, who in self.out if who == thread for ns in range(since, until)}
                  for thread in (1, 2, 3)}
        ends = {call: call.end if call.end <= last else math.inf for call in self.calls if call.begin <= last}
        moments = {call: set(range(max(call.begin, first), min(call.end, last, self.now))) for call in ends}
        for call, end in ends.items():
            if call.name not in names or end < first or not any(wants(*e[1:]) for e in call.edges if e[0] <= last):
                continue
            own = [other for other in ends if other.thread == call.thread]
            path = *(o.name for o in own if o.begin < call.begin and ends[o] >= end and o.name in names), call.name
            later = [other for other in own if call.begin < other.begin < end]
            self_ns = len(moments[call].difference(absent[call.thread], *(moments[other] for other in later)))
            if len(call.edges) == 2 and first <= call.begin and end <= last:
                irqs = set().union(*(moments[other] for other in later if other.name == "irq_handler"))
                figures = {"calls": 1, "total_ns": end - call.begin, "self_ns": self_ns,
                           "switched_out_ns": len(moments[call] & absent[call.thread]), "interrupted_ns": len(irqs)}
            elif end < math.inf or last < math.inf:
                figures = {"incomplete": 1, "clipped_ns": len(moments[call]), "clipped_self_ns": self_ns}
            else:
                figures = {"incomplete": 1}
            for source in "all", call.edges[0][1]:
                for length in range(len(path)):
                    row = tree[source, path[:length + 1]]
                for key, number in figures.items():
                    row[key] += number
        return tree


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.lengthy) for seed in range(1, 8))])
def test_random_programs(work, seed):
    program = Program(seed)
    trace = write_trace(work / "whole", [*EDGES, "sched_switch"], program.listed)
    first, last = sorted(program.random.sample(range(1020, program.now - 20), 2))
    window = "--begin", f"@{first}", "--end", f"@{last}"
    for options, expected in (
            ((), program.expected()),
            (window, program.expected(first, last)),
            (("-e", "a__*,c__*"), program.expected(names=("a", "c"))),
            (("-s", "*cpu1"), program.expected(wants=lambda source, n: source == "cpu1")),
            (("-w", "n < 2", *window), program.expected(first, last, wants=lambda source, n: n < 2))):
        tree = assert_agrees_with_stats(*options, trace)
        assert {(source.rpartition("/")[2], path): {key: row[key] for key in KNOWN}
                for (source, path), row in tree.items()} == expected, options
    lossy = write_trace(work / "lossy", [*EDGES, "sched_switch"], program.listed, losses=(first, first + 30))
    assert assert_agrees_with_stats(lossy) != tree_of(trace)


def test_spans_that_overlap_in_a_chain_make_no_deep_path(work):
    trace = trace_of(work / "in", ["a__in", *["b__in", "a__out", "a__in", "b__out"] * 50, "a__out"])
    assert {path: row["calls"] for (source, path), row in tree_of(trace).items() if source == "all"} == {
        ("a",): 51, ("b",): 50}


def test_text_and_csv_and_the_order_of_siblings(work):
    trace = trace_of(work / "in", "b__in b__out main__in z__in y__in y__out z__out a__in a__out a__in a__out "
                     "z__in z__out".split())
    assert dsutrace("stats", "--tree", trace).stdout.splitlines() == [
        "calls  total   self   mean    max  incomplete  span",
        "    0   0 ns   0 ns      -      -           1  main",
        "    2  40 ns  30 ns  20 ns  30 ns           0    z",
        "    1  10 ns  10 ns  10 ns  10 ns           0      y",
        "    2  20 ns  20 ns  10 ns  10 ns           0    a",
        "    1  10 ns  10 ns  10 ns  10 ns           0  b"]
    for key, order in ("name", "b main a z y"), ("self", "b main z y a"), ("incomplete", "main a z y b"):
        assert [path[-1] for source, path in tree_of("--sort", key, trace) if source == "all"] == order.split()
    for table in "--tree", "--folded":
        assert list(csv.DictReader(io.StringIO(dsutrace("stats", table, "--csv", trace).stdout))) == [
            {key: "" if value is None else str(value) for key, value in row.items()} for row in rows_of(table, trace)]
    assert {row["stack"]: row["ns"] for row in rows_of("--folded", trace) if row["source"] == "all"} == {
        "main;z": 30, "main;z;y": 10, "main;a": 20, "b": 10}
    assert "not by depth" in refusal("stats", "--tree", "--sort", "depth", trace, status=64)
    assert "--tree" in refusal("stats", "--folded", "--sort", "ns", trace, status=64)
    assert "one table" in refusal("stats", "--folded", "--tree", trace, status=64)


def test_without_spans(work):
    trace = trace_of(work / "in", ["tick"])
    assert rows_of("--tree", trace) == rows_of("--folded", trace) == []
    assert dsutrace("stats", "--tree", trace).stdout.startswith("no spans")
    done = dsutrace("stats", "--folded", trace)
    assert done.stdout == "" and "no span" in done.stderr


def test_names_stay_one_frame_and_stay_text(work):
    frames = {"f<int, char>(a &) const": "f<int, char>(a &) const", "[u8; 4]": r"[u8\x3b 4]", "é€": "é€",
              "two\nlines\r": r"two\x0alines\x0d", "stage 2": r"stage\x202", "v 1.5": r"v\x201.5", "# x": r"\x23 x",
              " padded ": r"\x20padded\x20", "n\u00a07": r"n\xc2\xa07", "x_[k]": r"x\x5f[k]", "\033[2J": r"\x1b[2J",
              "=1+1": "=1+1", "7": "7"}
    trace = trace_of(work / "in", [edge for name in frames for edge in (f"{name}__in", f"{name}__out")])
    assert read_folded(dsutrace("stats", "--folded", trace).stdout) == {(frame,): 10 for frame in frames.values()}
    assert {path for _, path in tree_of(trace)} == {(name,) for name in frames}
    for options in ["--tree"], ["--tree", "--csv"], ["--folded", "--csv"]:
        text = dsutrace("stats", *options, trace).stdout
        assert not re.search(r'[\0-\t\v-\x1f]|"=', text)
        assert text.count("\n") == 1 + len(frames) * len(options)


def test_the_deepest_recursion_has_short_rows(work):
    depth = 4096
    trace = trace_of(work / "in", ["f__in"] * depth + ["f__out"] * depth)
    lines = dsutrace("stats", "--tree", trace).stdout.splitlines()
    assert len(lines) == 1 + depth and max(map(len, lines)) < 140 and lines[-1].endswith(" [4095] f")
    assert dsutrace("stats", "--folded", trace).stdout.splitlines() == [
        "f;" * level + ("f 20" if level < depth - 1 else "f 10") for level in range(depth)]


def test_threads_interrupts_stalls_and_losses_on_a_card(build, record, work):
    recording = record("-e", "*", build.firmware("busy"), sim=WIDE)
    tree = assert_agrees_with_stats(recording)
    assert any(path[0] == "app:outer" and path[-2:] == ("os:irq", "app:tick") for _, path in tree)
    assert tree["all", ("app:outer",)]["switched_out_ns"] > 0
    times = [event["ts"] for event in events(recording)]
    window = "--begin", f"@{times[len(times) // 3]}", "--end", f"@{times[len(times) // 2]}"
    declared = "--span", "app:outer__in.n=app:outer__in.n as job"
    assert assert_agrees_with_stats(*declared, *window, recording)["all", ("job",)]["calls"]
    assert tree_of(merged(work / "window", *window, recording)) == tree_of(*window, recording)
    for options, key in ((), "stalled_ns"), (("--lossy",), "incomplete"):
        tight = record(*options, "-e", "*", build.firmware("busy", DISTURBED=0), sim="fifo=256,link-rate=2e7")
        assert any(row[key] for row in assert_agrees_with_stats(tight).values())


@pytest.mark.slow
def test_the_simulators_lag_is_no_self_time(record):
    tree = assert_agrees_with_stats(record("-e", "io:*,cluster:*,fw_queue:*,noc:*", "-u", "*", "--", *OFFLOAD))
    assert any(row["sim_lag_ns"] for row in tree.values())


@pytest.mark.slow
def test_the_limit_of_paths(build, record):
    recording = record("-e", "app:*", build.snippet("""
static void branch(int levels) {
    if (!levels) return;
    { DSU_SCOPE(app, left); branch(levels - 1); }
    { DSU_SCOPE(app, right); branch(levels - 1); }
}
int main(void) {
    branch(19);
    { DSU_SCOPE(app, one); } { DSU_SCOPE(app, two); } { DSU_SCOPE(app, excess); }
}"""), sim=WIDE)
    text = dsutrace("stats", "--folded", "-e", "app:left*,app:right*,app:one*,app:two*", recording).stdout
    assert text.count("\n") == 2**20
    assert "more than 1,048,576 paths; select less" in refusal("stats", "--tree", recording, status=64)


@pytest.mark.slow
def test_uftrace_has_the_same_graph(host, work):
    (work / "main.cc").write_text("""
namespace app {
template <typename T> T leaf(T n) { return n + 1; }
int odd(int n);
int even(int n) { return n ? odd(n - 1) + leaf(n) : 0; }
int odd(int n) { return n ? even(n - 1) : 1; }
int fib(int n) { return n < 2 ? leaf(n) : fib(n - 1) + fib(n - 2); }
int run() { return even(7) + fib(9) + even(2); }
}
int main() { return !app::run(); }""")
    host.run("c++", "-O0", "-o", work / "plain", work / "main.cc")
    host.run("c++", "-O0", "-pg", "-o", work / "main", work / "main.cc")
    host.run("uftrace", "record", "--no-event", "--no-libcall", "-d", work / "peer", work / "main")
    graph = host.run("uftrace", "graph", "--no-pager", "--color=no", "-d", work / "peer").out
    host.dsutrace("record", "-f", "main,app::*,*app::leaf*", "-o", work / "out", "--", work / "plain")

    def bare(path):
        return tuple(re.search("main|leaf|odd|even|fib|run", name)[0] for name in path)

    # An only child stands below its parent, and each of several is indented by three.
    theirs, latest = {}, {}
    for indent, calls, name in re.findall(r" : ([ |+-]*)\((\d+)\) (.*)", graph)[1:]:
        above = latest.get(len(indent) - 3 * indent.endswith("+-"), ())
        latest[len(indent)] = *above, name
        if latest[len(indent)][0] == "main":
            theirs[bare(latest[len(indent)])] = int(calls)
    tree = assert_agrees_with_stats(work / "out")
    assert {bare(path): row["calls"] for (source, path), row in tree.items() if source == "all"} == theirs
    assert len(theirs) > 20
