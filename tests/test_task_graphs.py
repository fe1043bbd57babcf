# SPDX-License-Identifier: MIT
"""dsutrace taskgraph, and the flat card's scheduler running what it writes."""
import errno
import itertools
import json
import random
import re

import pytest

from support import DSU_CC, DSU_SIM
from support.build import STRICT
from support.flat import FLAT, header_of, mistake_in, saved, spans, ways_to_save
from support.read import check, column, dsutrace, events, grouped, info, refusal

pytestmark = pytest.mark.lengthy
TIMER_IRQ = 7
WORK = """static void work(uint32_t frame, uint32_t instance, uint32_t salt) {
    for (volatile uint32_t i = (frame * 7919 + instance * 104729 + salt * 31) % 400; i; i--);
}
"""
FORK = """digraph fork {
    window = 2
    split [kind=regular]
    part [kind=duplicable, instances=100]
    join [kind=regular]
    split -> part -> join
}
"""


@pytest.fixture
def firmware(build, work):
    """Its tasks work for a while, unless `bodies` says what they do."""
    def make(dot, names, main, *flags, prelude="", edit=lambda header: header, **bodies):
        header = header_of(work / "graph.dot", dot)
        header.write_text(edit(header.read_text()))
        return build.snippet(f'#include "{header}"\n' + WORK + prelude + "".join(
            f"void task_{name}(uint32_t frame, uint32_t instance) "
            f"{{ work(frame, instance, {salt}); {bodies.get(name, '')} }}\n"
            for salt, name in enumerate(names)) + f"int main(void) {{ {main} }}", *flags)

    return make


@pytest.fixture
def fork(firmware):
    return lambda main="return run_fork(5);", *flags, **more: firmware(FORK, ["split", "part", "join"], main,
                                                                       *flags, **more)


class RandomGraph:
    FRAMES = 7

    def __init__(self, seed):
        rng = random.Random(seed)
        self.window = rng.choice([1, 2, 3, 16])
        self.instances = {f"t{i}": rng.choice([1, 1, 3, 70]) for i in range(12)}
        self.priorities = {name: rng.randrange(3) for name in self.instances}
        names = list(self.instances)
        self.edges = {(rng.choice(names[:i]), names[i], 0) for i in range(1, 12) for _ in range(2)}
        self.edges |= {(rng.choice(names), rng.choice(names), rng.randint(1, 4)) for _ in range(5)}
        self.dot = "\n".join([
            f"digraph g {{ window={self.window}",
            *(f"{name} [kind={'duplicable' if count > 1 else 'regular'}, instances={count}, "
              f"priority={self.priorities[name]}]" for name, count in self.instances.items()),
            *(f"{before} -> {after} [lag={lag}]" for before, after, lag in sorted(self.edges)), "}"])
        self.runs = [(name, frame, instance) for frame in range(self.FRAMES)
                     for name, count in self.instances.items() for instance in range(count)]

    def awaited(self, name, frame):
        """The tasks, each with its frame, that must have ended."""
        return [(before, frame - lag) for before, after, lag in self.edges if after == name and lag <= frame] + \
            [(other, old) for other in self.instances for old in range(frame - self.window + 1)]

    def record(self, firmware, record, sim):
        image = firmware(self.dot, self.instances, f"return run_g({self.FRAMES});")
        return record("-e", "task:*", image, sim=sim)


@pytest.mark.parametrize("seed", range(6))
def test_each_run_comes_once_and_after_all_that_it_depends_on(firmware, record, seed):
    graph = RandomGraph(seed)
    recording = graph.record(firmware, record, FLAT)
    runs = spans(events(recording))
    assert sorted((run["name"], run["frame"], run["instance"]) for run in runs) == sorted(graph.runs)
    ends = {}
    for run in runs:
        ends[run["name"], run["frame"]] = max(ends.get((run["name"], run["frame"]), 0), run["end"])
    for run in runs:
        assert all(ends[other] < run["cycles"] for other in graph.awaited(run["name"], run["frame"])), run
    on_cores = grouped(runs, "source")
    assert len(on_cores) == 64
    assert all(a["end"] < b["cycles"] for own in on_cores.values() for a, b in itertools.pairwise(own))
    assert [finding["kind"] for finding in check(recording)["findings"]] == ["kept"]
    assert json.loads(dsutrace("why", "--frames", "--json", recording).stdout)["count"] == graph.FRAMES


@pytest.mark.parametrize("seed", range(3))
def test_one_core_goes_by_priority_then_frame_then_the_order_in_the_file(firmware, record, seed):
    graph = RandomGraph(seed)
    left, expected = list(graph.runs), []
    while left:
        unfinished = dict.fromkeys(run[:2] for run in left)
        ready = [task for task in unfinished if not unfinished.keys() & graph.awaited(*task)]
        chosen = max(ready, key=lambda task: graph.priorities[task[0]])
        expected += [run for run in left if run[:2] == chosen]
        left = [run for run in left if run[:2] != chosen]
    runs = spans(events(graph.record(firmware, record, FLAT + ",cores=1")))
    assert [(run["name"], run["frame"], run["instance"]) for run in runs] == expected


def test_check_sees_a_dependency_that_the_scheduler_was_not_told_of(fork, record):
    def forget_an_edge(header):
        assert "{ 1, 2, 0 }" in header
        return header.replace("{ 1, 2, 0 }", "{ 0, 2, 0 }")

    report = check(record("-e", "task:*", fork(edit=forget_an_edge), sim=FLAT), status=1)
    assert any("join" in finding["text"] and "part" in finding["text"]
               for finding in report["findings"] if finding["fault"])


def test_frames_count_on_from_call_to_call(fork, record):
    recording = record("-e", "task:*", fork("return run_fork(2) || run_fork(0) || run_fork(3);"), sim=FLAT)
    assert sorted(run["frame"] for run in spans(events(recording)) if run["name"] == "split") == [0, 1, 2, 3, 4]
    check(recording)


def test_the_hardware_reports_at_no_cost_and_users_choose_what(fork, host, work):
    channels = header_of(work / "plan.yaml", "channels: [{name: link, need: 1 GB/s}]")
    image = fork("""
    fw_timer_start(3000, 3000, tick, NULL);
    if (program_channels() || run_fork(5)) return 1;
    fw_timer_stop();
    printf("%d %lu", ticks, (unsigned long)fw_cycles());""", prelude=f"""#include "{channels}"
DSU_DECLARE_TRACEPOINT(app, joined, ())
static volatile int ticks, running;
static void tick(void *unused) {{ (void)unused; ticks += running; }}
""", split="running = 1; fw_channel_read(CHANNEL_LINK, 0, (char[512]){ 0 }, 512);",
                 join="dsu_tracepoint(app, joined);")

    def run(patterns):
        folder = work / f"run{next(host.numbers)}"
        done = host.dsutrace("record", f"--sim={FLAT}", *(f"-e{glob}" for glob in patterns), "-o", folder, image)
        return done.out, grouped(events(folder), "name")

    scheduler = ["task:*", "io:*", "os:irq__*"]
    (untraced, nothing), (traced, reported) = run(["none"]), run(scheduler)
    assert traced == untraced and not nothing
    assert {name: len(found) for name, found in reported.items() if not name.startswith("os:")} == {
        f"{name}__{edge}": count for edge in ("in", "out")
        for name, count in {"task:split": 5, "task:part": 500, "task:join": 5, "io:link": 5}.items()}
    entered, left = (column(reported[f"os:irq__{edge}"], "irq") for edge in ("in", "out"))
    assert entered == left and entered.count(TIMER_IRQ) >= int(traced.split()[0]) > 5
    assert set(run(["app:*"])[1]) == {"app:joined"}
    assert set(run(scheduler + ["app:*"])[1]) == {"app:joined", *reported}


@pytest.mark.parametrize("microseconds, state", [(1, "idle"), (500, "asleep")])
def test_a_free_core_idles_and_then_sleeps(firmware, record, microseconds, state):
    image = firmware("digraph g { a [kind=regular]; b [kind=duplicable, instances=64]; a -> b }", "ab",
                     f"return run_g({max(100 // microseconds, 2)});", a=f"fw_sleep_us({microseconds});")
    recording = record("-e", "task:*", "--profile=2us", image, sim=FLAT)
    shares = json.loads(dsutrace("profile", "--json", recording).stdout)["utilisation"]
    assert max(("idle", "asleep"), key=shares.get) == state


@pytest.mark.parametrize("mode", [[], ["--lossy"]])
def test_a_full_fifo_holds_the_scheduler_back_or_loses_what_it_counts(fork, record, mode):
    recording = record(*mode, "-e", "task:*", fork(), sim=FLAT + ",fifo=1k,link-rate=1e7")
    summary = info(recording)
    assert summary["events"] + summary["lost"] == 2 * 5 * 102 and bool(summary["lost"]) == bool(mode)
    if not mode:
        check(recording)


@pytest.mark.parametrize("flags", ["-O0", "-Os -flto", "-xc++", "--trace-functions", "-DDSU_TRACE_DISABLE"])
def test_the_headers_work_with_any_flags(host, work, record, flags):
    header_of(work / "graph.dot", "digraph { int [kind=duplicable, instances=3] }")
    header_of(work / "plan.yaml", "channels: [{name: class, need: 1 GB/s}]")
    source = saved(work / "main.c", """#include "graph.h"
#include "plan.h"
static char bytes[3];
void task_int(uint32_t frame, uint32_t instance) { fw_channel_write(CHANNEL_CLASS, frame, bytes + instance, 1); }
int main(void) { return program_channels() || run_graph(2); }""")
    host.run(DSU_CC, *STRICT, *flags.split(), "-o", work / "main.elf", source)
    if "DISABLE" in flags:
        host.run(DSU_SIM, "--shape", "flat", work / "main.elf")
    else:
        assert len(spans(events(record("-e", "task:*", "-e", "io:*", work / "main.elf", sim=FLAT)))) == 12


def test_the_default_card_has_no_scheduler(fork, host):
    host.run(DSU_SIM, fork("return -run_fork(1);"), status=errno.ENODEV)


@pytest.mark.parametrize("sound, broken", [
    ("{ 3, 2, 2, 0,", "{ 0, 2, 2, 0,"), ("{ 3, 2, 2, 0,", "{ 3, 2, 17, 0,"), ("{ 3, 2, 2, 0,", "{ 3, 4097, 2, 0,"),
    ("{ 100, 0,", "{ 0, 0,"), ("{ 1, 2, 0 }", "{ 1, 3, 0 }"),
])
def test_the_scheduler_refuses_a_table_that_makes_no_sense(fork, host, sound, broken):
    image = fork("return -run_fork(1);", edit=lambda header: header.replace(sound, broken))
    host.run(DSU_SIM, "--shape", "flat", image, status=errno.EINVAL)


def test_the_flat_shape_has_64_cores_on_4_mib(build, host):
    image = build.snippet("""#include <stdlib.h>
static struct fw_mutex mutex;
static int count;
static void add(void *unused) {
    (void)unused;
    fw_mutex_lock(&mutex);
    int old = count;
    fw_sleep_us(1);
    count = old + 1;
    fw_mutex_unlock(&mutex);
}
int main(void) {
    fw_parallel(add, NULL);
    printf("%u %d %d", fw_clusters(), count, ((unsigned)__builtin_frame_address(0) >> 20) % 256 + 1);
}""")
    assert host.run(DSU_SIM, "--shape", "flat", image).out == "1 64 4"
    assert host.run(DSU_SIM, "--cores", "40", "--shape", "flat", image).out == "1 40 4"


def many(pattern, count):
    return " ".join(pattern.format(i) for i in range(count))


MISTAKES = {
    "cycle": ("node [kind=regular]\na -> b\nb -> c\n// c -> a\nc -> b", 6, "a cycle: b -> c -> b"),
    "own cycle": ("a [kind=regular]\na -> a", 3, "a cycle: a -> a"),
    "unknown task": ("blur [kind=regular]\nsend [kind=regular]\n\nblurr -> send", 5, "'blurr'.*nearest: blur"),
    "unreachable": ("node [kind=regular]\na -> b\nlost -> b", 4, "'lost' is unreachable"),
    "unreachable from the entry": ("node [kind=regular]\na\nb [entry=true]", 3, "'a' is unreachable"),
    "syntax": ("a [kind=regular]\na -> -> b\nb", 3, "syntax error near '->'"),
    "attribute": ("a [kind=regular,\n  priorty=1,\n  color=red]", 3, "no attribute 'priorty'"),
    "edge's attribute": ("node [kind=regular]\na -> b\nb -> c [delay=1]", 4, "no attribute 'delay'"),
    "kind": ("a [kind=regular]\nb [kind=parallel]", 3, "write regular or duplicable"),
    "no instances": ("\na [kind=duplicable]", 3, "instances=8"),
    "instances of a regular task": ("a [kind=regular]\na [instances=2]", 3, "kind=duplicable"),
    "inherited number": ("\nnode [priority=256]\na [kind=regular]", 3, "from 0 to 255"),
    "fraction": ("a [kind=duplicable, instances=1.5]", 2, "whole number"),
    "window": ("a [kind=regular]\nwindow = 17", 3, "from 1 to 16"),
    "subgraph's window": ("subgraph s {\nwindow = 2\na [kind=regular] }", 3, "move it out"),
    "code as a name": ('\n"a(void); */ #error" [kind=regular]', 3, "cannot name a task"),
    "letter case": ("a [kind=regular]\nA [kind=regular]", 3, "only in letter case from 'a' of line 2"),
    "no task": ("", 1, "has no task"),
    "two graphs": ("a [kind=regular] }\ndigraph {", 3, "second graph"),
    "257 tasks": ("node [kind=regular]\n" + many("t{}", 256) + "\nlast", 4, "takes 256 tasks"),
    "4,097 edges": ("node [kind=regular]\n{" + many("a{}", 65) + "} -> {" + many("b{}", 64) + "}", 3, "takes 4096"),
    "millions of edges": ("a," * 15000 + "a -> " + "b," * 15000 + "b", 3, "over 16384"),
    "thousands of nodes": (many("a{}", 9000), 2, "over 512 nodes"),
    "thousands of attributes": (many("a [label{}=1]", 3000), 2, "over 32 different"),
    "deep": ("{" * 30000 + "}" * 30000, 2, "over 16 subgraphs"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_with_its_line(work, name):
    body, line, cause = MISTAKES[name]
    found, message = mistake_in(work / "graph.dot", f"digraph {{\r\n{body}\r\n}}\r\n")
    assert found == line and re.search(cause, message), (found, message)


def test_a_file_that_is_no_task_graph_is_refused(work):
    path = work / "graph.dot"
    assert "digraph" in mistake_in(path, "graph { a -- b }")[1]
    assert "no graph" in mistake_in(path, "// nothing\n")[1]
    assert "UTF-8" in mistake_in(path, FORK.encode("utf-16"))[1]
    assert "64 KiB" in refusal("taskgraph", saved(path, FORK + " " * 65536))
    assert "is the input" in refusal("taskgraph", "-o", path, saved(path, FORK)) and path.read_text() == FORK


def test_a_graph_reads_the_same_however_it_is_saved_or_drawn(work):
    expected = header_of(work / "graph.dot", FORK).read_text()
    for way, text in {
        **ways_to_save(FORK),
        "capitals": FORK.replace("kind=regular", "Kind=REGULAR").replace("digraph", "DiGraph"),
        "quoted": FORK.replace("split", '"split"').replace("100", '"100"'),
        "drawn": FORK.replace("100]", '100, label="*/ #1 \u00e9", shape=box3d]; rankdir=LR'),
        "edge twice": FORK.replace("}", "split -> part }"),
    }.items():
        assert header_of(work / "graph.dot", text).read_text() == expected, way
