# SPDX-License-Identifier: MIT
"""The recipes of docs/query.md, against what the firmware has planted and against arithmetic on print's events."""
import collections
import functools
import math
import re
import subprocess
import sys

import pytest

from support import ROOT
from support.pages import blocks
from support.read import dsutrace, everything, grouped
from support.samples import sample
from support.spans import spans_of
from support.sql import ask, stats, tuples

pytestmark = pytest.mark.slow
RECIPES = dict(zip(re.findall(r"^### (.*)", (ROOT / "docs/query.md").read_text(), re.M), blocks("query.md", "sql"),
                   strict=True))


class Subject:
    def __init__(self, path):
        self.path, self.events = path, everything(path)
        self.origin, self.spans = self.events[0]["ts"], spans_of(self.events)

    def answer(self, recipe):
        return tuples(ask(RECIPES[recipe], self.path))

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    @functools.cached_property
    def lags(self):
        return [(e["ts"] - e["fields"]["duration_ns"], e["ts"]) for e in self.events if e["name"] == "dsu:sim_lag"]

    def length(self, span):
        return span.ns - sum(in_both(span.begin, span.end, *lag) for lag in self.lags)

    @functools.cached_property
    def turns(self):
        """Of the one core: a thread's name, and from when to when it was switched in."""
        names = {e["thread"]: e["thread_name"] for e in self.events if "thread_name" in e}
        switches = [e for e in self.events if e["name"] == "os:context_switch"]
        return [(names.get(a["fields"]["next"], "main"), a["ts"], b["ts"]) for a, b in zip(switches, switches[1:])]


def in_both(begin, end, other_begin, other_end):
    return max(0, min(end, other_end) - max(begin, other_begin))


def rank(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def recorded(path, *arguments):
    dsutrace("record", "--sim=link-rate=1e12,total-rate=1e14", "-o", path, *arguments)
    return Subject(path)


@pytest.fixture(scope="module")
def cores(build, shared):
    return recorded(shared / "recipe-cores", "-e", "app:*", f"{build.firmware('questions', MANY_CORES=1)}@0-15")


@pytest.fixture(scope="module")
def requests(build, shared):
    return recorded(shared / "recipe-requests", "-e", "app:*,os:*", f"{build.firmware('questions')}@0")


def test_each_recipe_has_a_test():
    text = (ROOT / "tests/test_query_recipes.py").read_text()
    assert len(RECIPES) == 10 and all(f'.answer("{title}")' in text for title in RECIPES)


def test_where_the_time_goes(cores):
    steps, copies = ([cores.length(span) for span in cores.named(name)] for name in ("app:step", "app:copy"))
    own = {row["name"]: row["self_ns"] for row in stats("--spans", cores.path) if row["source"] == "all"}
    assert (len(steps), len(copies)) == (6 * 272, 7 * 272)
    assert cores.answer("Where the time goes") == [
        (name, len(lengths), own[name], rank(lengths, 50), rank(lengths, 99))
        for name, lengths in (("app:copy", copies), ("app:step", steps))]


def test_latency_by_a_fields_value(cores):
    lengths = collections.defaultdict(list)
    for span in cores.named("app:step"):
        lengths[cores.events[span.order]["fields"]["size"]].append(cores.length(span))
    rows = cores.answer("Latency by a field's value")
    assert rows == [(size, 2 * 272, rank(lengths[size], 50), max(lengths[size])) for size in (16, 32, 64)]
    assert rows[0][2] < rows[1][2] < rows[2][2]


def test_the_straggler(cores):
    busy = collections.Counter()
    for span in cores.named("app:step"):
        busy[span.source] += cores.length(span)
    rows = cores.answer("The straggler among 272 cores")
    assert len(busy) == 272 and [row[1] for row in rows] == sorted(busy.values())[:-4:-1]
    assert rows[0][0] == "card0/node11/core7" and 3 < rows[0][2] < 4 and rows[1][2] < 1.5


def test_what_ran_while_a_request_waited(requests):
    slowest = requests.named("app:request")[6]
    hogged = sum(in_both(slowest.begin, slowest.end, *turn) for name, *turn in requests.turns if name == "hog")
    assert requests.answer("What ran while a request waited") == [("hog", "card0/node0/core0", hogged)]
    assert hogged > 0.9 * requests.length(slowest)


def test_running_ready_or_asleep(requests):
    parts = collections.defaultdict(list)
    for span in requests.named("app:request"):
        for name, *turn in requests.turns:
            parts["running" if name == "client" else "ready"].append(in_both(span.begin, span.end, *turn))
    assert {row[1]: row[2:] for row in requests.answer("Running, ready or asleep") if row[0] == "app:request"} == {
        state: (sum(times), max(times)) for state, times in parts.items()}


def test_who_calls_a_span(cores):
    by_core = collections.defaultdict(list)
    for span in cores.named("app:copy"):
        by_core[span.source].append(span.ns)
    assert cores.answer("Who calls a span") == [("app:step", 6 * 272, sum(sum(ns[:6]) for ns in by_core.values())),
                                                (None, 272, sum(ns[6] for ns in by_core.values()))]


def test_what_was_logged_in_the_calls_that_failed(cores):
    assert len(grouped(cores.events, "name")["app:log"]) == 16 + 3
    assert sorted(cores.answer("What was logged in the calls that failed")) == [
        (f"card0/node3/core{item}", item, f"gave up at {item}") for item in (1, 3, 5)]


def test_late_turns(requests):
    begins = [span.begin - requests.origin for span in requests.named("app:request")]
    periods = [(b, b - a) for a, b in zip(begins, begins[1:])]
    usual = rank([period for _, period in periods], 50)
    rows = requests.answer("Late turns of a periodic task")
    # The simulator's lag may make others late too.
    assert periods[6] in rows and rows == [row for row in periods if row[1] > 1.5 * usual]


def test_a_counters_mean(requests):
    times = [e["ts"] for e in grouped(requests.events, "name")["app:level"]]
    mean = sum(i % 4 * (times[i + 1] - times[i]) for i in range(9)) / (times[9] - times[0])
    assert requests.answer("A counter's mean over time") == [("app:level", "card0/node0/core0", 3, pytest.approx(mean))]


def test_messages_in_each_millisecond(work):
    offload = Subject(sample("v2-ftrace", work))
    rows = offload.answer("Messages in each millisecond")
    sends = [span.begin - offload.origin for span in offload.named("noc:send")]
    assert {ms: count for name, ms, count, *_ in rows if name == "cluster to cluster"} == collections.Counter(
        ts // 1_000_000 for ts in sends) != {}
    queues = stats("--queues", offload.path)
    for name, direction in ("driver to card", "to card"), ("cluster to cluster", "to cluster"):
        ours, theirs = [row for row in rows if row[0] == name], grouped(queues, "direction")[direction]
        assert (sum(row[3] for row in ours), max(row[4] for row in ours)) == (
            sum(row["bytes"] for row in theirs), max(row["max_ns"] for row in theirs))


def test_the_python_in_the_manual(cores, work):
    dsutrace("export", "-o", work / "run.sqlite", cores.path)
    shown = subprocess.check_output([sys.executable, "-c", blocks("query.md", "python")[0]], cwd=work, text=True)
    assert re.fullmatch(rf"{max(span.ns for span in cores.spans)} {{'item': \d, 'size': \d+, 'status': -?\d}}\n", shown)


def test_recipes_keep_clusters_counters_apart_and_count_a_recursion_once(build, record):
    recording = record("-e", "app:*,os:*", str(build.snippet("""
static int depth = 3;
static void descend(void *none) { DSU_SCOPE(app, dive); if (depth--) descend(none); else fw_sleep_us(300); }
int main(void) {
    for (int i = 0; i < 5; i++) { dsu_counter(app, level, fw_cluster() ? 0 : 100); fw_sleep_us(10 + fw_cluster()); }
    fw_thread_join(fw_thread_create("diver", descend, NULL));
}""")) + "@0-1")
    assert sorted(tuples(ask(RECIPES["A counter's mean over time"], recording))) == [
        ("app:level", "card0/node0/core0", 100, 100), ("app:level", "card0/node1/core0", 0, 0)]
    total, = tuples(ask("SELECT sum(dur - recursed) FROM span WHERE name = 'app:dive'", recording))[0]
    rows = ask(RECIPES["Running, ready or asleep"], recording)
    assert sum(row["total"] for row in rows if row["name"] == "app:dive") == total > 600e3
