# SPDX-License-Identifier: MIT
"""What the readers say of the tutorial's firmware, beside what is worked out here from its events."""
import collections
import csv
import io
import json

import pytest

from support.board import deadline_recording
from support.perfetto import Perfetto
from support.read import check, dsutrace, events, merged

pytestmark = pytest.mark.slow
CREATED = 1
WINDOW = ("--begin", "0.3", "--end", "0.5")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return deadline_recording(tmp_path_factory.mktemp("deadline"))


@pytest.fixture(scope="module")
def traced(run):
    return events(run)


def answer(*arguments):
    return json.loads(dsutrace(*arguments, "--json").stdout)


def table(name, *arguments):
    return {row["name"]: row for row in answer("stats", f"--{name}", *arguments)}


def named(traced, kind, key):
    return {e["fields"]["name"]: e["fields"][key] for e in traced if e["name"] == f"os:{kind}_name"}


def turns(traced):
    """Yields a thread's id, and the begin and the end of each of its turns."""
    switches = [e for e in traced if e["name"] == "os:context_switch"]
    for switch, end in zip(switches, [*switches[1:], traced[-1]]):
        yield switch["fields"]["next"], switch["ts"], end["ts"]


def test_each_thread_has_its_load_and_latencies(run, traced):
    running, woken, latencies, interrupted = collections.Counter(), {}, collections.defaultdict(list), 0
    for thread, begin, end in turns(traced):
        running[thread] += end - begin
    for e in traced:
        if e["name"] == "os:thread_ready" and e["fields"]["reason"] != CREATED:
            woken[e["fields"]["thread"]] = e["ts"]
        elif e["name"] == "os:context_switch" and e["fields"]["next"] in woken:
            latencies[e["fields"]["next"]].append(e["ts"] - woken.pop(e["fields"]["next"]))
        elif e["name"].startswith("os:irq__") and e.get("thread_name") == "radio":
            interrupted += e["ts"] if e["name"].endswith("out") else -e["ts"]
    rows, ids = table("threads", run), named(traced, "thread", "thread")
    owners = {row["name"]: row["ns"] for row in answer("profile", run)["owners"]}
    for name, priority in ("motor", 3), ("radio", 2), ("logger", 1):
        row, waits = rows[name], latencies[ids[name]]
        assert row["running_ns"] == running[ids[name]] == pytest.approx(owners[name], abs=50)
        assert (row["priority"], row["wakeups"], row["max_latency_ns"]) == (priority, len(waits), max(waits))
        assert row["mean_latency_ns"] == sum(waits) // len(waits)
    assert rows["radio"]["interrupted_ns"] == interrupted > 0
    assert rows["radio"]["load"] == pytest.approx(
        (running[ids["radio"]] - interrupted) / (traced[-1]["ts"] - traced[0]["ts"]), abs=1e-4)


def test_each_interrupt_has_its_count_and_time(run, traced):
    rows = table("interrupts", run)
    assert rows["sensor"]["count"] == 200 and set(rows) == {"sensor", "tick"}
    for name, number in named(traced, "irq", "irq").items():
        edges = [e["ts"] for e in traced if e["name"].startswith("os:irq__") and e["fields"]["irq"] == number]
        assert (rows[name]["number"], rows[name]["total_ns"]) == (number, sum(edges[1::2]) - sum(edges[::2]))
    assert "sensor" in dsutrace("stats", run).stdout


def test_a_queues_depth_is_summed_up_and_drawn(run, traced, work):
    calls = [e for e in traced if e["name"] in ("os:send", "os:receive")]
    depths = [e["fields"]["depth"] for e in calls]
    area = sum(depth * (later["ts"] - e["ts"]) for depth, e, later in zip(depths, calls, [*calls[1:], traced[-1]]))
    row = table("objects", run)["readings"]
    assert (row["sent"], row["capacity"], row["max_depth"]) == (200, 8, max(depths))
    assert row["mean_depth"] == pytest.approx(area / (traced[-1]["ts"] - calls[0]["ts"]), abs=0.005)
    origin = events(run)[0]["ts"]
    for period in row["over_time"]:
        inside = [depth for depth, e in zip(depths, calls) if 0 <= e["ts"] - origin - period["rel_ns"] < period["ns"]]
        assert period["min"] <= min(inside, default=period["min"]) and max(inside, default=0) <= period["max"]
    assert len(row["over_time"]) > 30
    listed = csv.DictReader(io.StringIO(dsutrace("stats", "--objects", "--csv", run).stdout))
    assert {line["name"]: line["sent"] for line in listed} == {"readings": "200", "measured": "200"}
    curves = Perfetto(work / "run.pftrace", run).counters
    assert [values for name, values in curves.items() if "depth of readings" in name[-1]] == [depths]


def test_check_and_why_name_all_three_threads_of_an_inversion(run, traced):
    request, = answer("why", "-n", "1", "--of", "app:control", run)["requests"]
    radio, end = named(traced, "thread", "thread")["radio"], request["ts"] + request["duration_ns"]
    took = sum(until - begin for thread, begin, until in turns(traced)
               if thread == radio and request["ts"] <= begin < end)
    cause = {"kind": "inversion", "name": "mutex bus", "thread_name": "motor", "holder": "logger", "behind": "radio"}
    assert cause.items() <= request["cause"].items() and request["cause"]["ns"] == took > 3e6
    report = check(run)
    assert [finding["kind"] for finding in report["findings"] if finding["kind"] != "incomplete"] == \
        ["nominal", "inversion"]
    text, = (finding["text"] for finding in report["findings"] if finding["kind"] == "inversion")
    assert text.startswith("motor (priority 3) waited") and "logger (1)" in text
    assert f"{took / 1e6:.4g} ms by radio" in text
    assert table("locks", run).popitem()[1]["label"] == "bus"


def test_a_merged_window_keeps_names_priorities_and_depths(run, work):
    def facts(*arguments):
        return [{name: {key: value for key, value in row.items() if "rel_ns" not in key and key not in skipped}
                 for name, row in table(kind, *arguments).items()} for kind in ("interrupts", "objects", "locks")]

    skipped = {"over_time", "sketch"}
    window = merged(work / "window", run, *WINDOW)
    assert facts(window) == facts(run, *WINDOW)
    assert {name: row["priority"] for name, row in table("threads", window).items()} == \
        {"idle": 0, "logger": 1, "radio": 2, "motor": 3}
    assert [finding["count"] for finding in check(window)["findings"] if finding["kind"] == "inversion"] == \
        [finding["count"] for finding in check(run, *WINDOW)["findings"] if finding["kind"] == "inversion"] != []
