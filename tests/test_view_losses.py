# SPDX-License-Identifier: MIT
"""What each reader and the viewer make of a loss: at a window's edges, in a span, and under a counter or a state."""
import json
import struct

import pytest

from support import ctf
from support.build import OFFLOAD
from support.chart import details_of
from support.read import check, dsutrace, everything, faults, info, merged
from support.viewer import Viewer

pytestmark = pytest.mark.slow
CORE = "card0/node0/core0"


def query(sql, *arguments):
    return json.loads(dsutrace("query", "--json", sql, *arguments).stdout)


class Flooded:
    """`begin` and `end` are those of the longest loss of the core that has the counter."""

    def __init__(self, path):
        self.path, self.items = path, everything(path)
        self.losses = [(e["rel_ns"] - e["fields"]["duration_ns"], e["rel_ns"], e["source"], e["fields"]["count"])
                       for e in self.items if e["name"] == "dsu:lost"]
        _, self.begin, self.end = max((until - since, since, until) for since, until, source, _ in self.losses
                                      if source == CORE)
        self.middle = (self.begin + self.end) // 2

    def lost_in(self, begin, end):
        return sum(count for since, until, _, count in self.losses if since <= end and until >= begin)


@pytest.fixture
def flooded(build, record):
    return Flooded(record("--lossy", "-e", "app:*", f"{build.firmware('flooded')}@0"))


def window(begin, end):
    return "--begin", f"{begin}ns", "--end", f"{end}ns"


def items_of(viewer, kind, wanted, start, to):
    """Each begin and end, in the lanes of that kind of the rows that are wanted."""
    trace = viewer.ask("trace")
    lanes = [lane["id"] for row in trace["rows"] if wanted(row) for lane in row["lanes"] if lane["kind"] == kind]
    lists = viewer.ask("chart", lanes=",".join(map(str, lanes)), start=start, to=to) if lanes else []
    lists = [[each for each in answer if not isinstance(each, list)] for answer in lists]
    return [(numbers[i], numbers[i + 1]) for numbers in lists for i in range(0, len(numbers), 4)]


def test_every_reader_counts_the_losses_that_overlap_its_window(flooded, work):
    first = min(flooded.losses)[0]
    whole = merged(work / "whole", flooded.path)
    for number, edges in enumerate([(0, flooded.middle), (flooded.middle, flooded.middle + 10), (0, first - 1)]):
        lost, options = flooded.lost_in(*edges), window(*edges)
        assert bool(lost) == (edges[1] >= first)
        for path in flooded.path, whole:
            assert info(*options, path)["lost"] == lost
            assert faults(check(*options, path, status=None)) == ({"loss"} if lost else set())
            assert query("SELECT total(count) AS n FROM loss", *options, path) == [{"n": lost}]
            for command in ["print"], ["stats"], ["export", "-o", work / f"{number}{path.name}.json"]:
                assert (f" {lost} events were lost" in dsutrace(*command, *options, path).stderr) == bool(lost)
        for name, more in ("all", ()), ("some", ("-e", "app:fast__in")):
            assert info(merged(work / f"{name}{number}", *options, *more, flooded.path))["lost"] == lost
        assert info(merged(work / f"again{number}", *options, whole))["lost"] == lost
    outcomes = query(f"SELECT DISTINCT outcome FROM span WHERE source = '{CORE}' AND NOT complete",
                     *window(0, flooded.middle), flooded.path)
    assert outcomes == [{"outcome": "disturbed"}]


def test_a_span_whose_end_is_lost_is_known_until_the_loss_begins(flooded):
    spans = query("SELECT source, end_ts FROM span WHERE outcome = 'disturbed' AND dur IS NOT NULL", flooded.path)
    assert spans and {(span["end_ts"], span["source"]) for span in spans} <= \
        {(since, source) for since, _, source, _ in flooded.losses}


def test_a_window_that_ends_in_a_loss_shows_it_and_lists_it(view, flooded):
    page, lost = view(*window(0, flooded.middle), flooded.path), flooded.lost_in(0, flooded.middle)
    assert page.find("#losses").text == f"{lost:,} lost"
    assert (flooded.begin, flooded.middle) in \
        items_of(page.viewer, "losses", lambda row: row["source"] == CORE, flooded.begin, flooded.middle)
    lines = page.click("#loss-menu summary").table("#loss-rows")
    assert page.find("#loss-status").text.startswith(f"{lost:,} lost in")
    begin, length = (page.module("format", call) for call in
                     (f"m.time({flooded.begin})", f"m.duration({flooded.middle - flooded.begin})"))
    assert [begin, f"over {length}", CORE] in [line[:3] for line in lines]
    first = min(flooded.losses)[0]
    remark = "import('./losses.js').then(m => m.lossRemark(arguments[0])).then(arguments[1])"
    assert [page.driver.execute_async_script(remark, {"from": start, "to": to})
            for start, to in ((0, first - 1), (flooded.middle - 2, flooded.middle - 1))] == \
        ["", "Events were lost in it. "]
    assert "Events were lost in it." in page.click("#tab-statistics").find("#statistics-scope").text


def test_a_counter_is_unknown_from_a_loss_until_its_next_value(host, work, flooded):
    values = [e["rel_ns"] for e in flooded.items if e["name"] == "app:round" and e["source"] == CORE]
    viewer, resumed = Viewer(host, work, flooded.path), min(at for at in values if at >= flooded.end)

    def drawn(start, to):
        items = items_of(viewer, "counter", bool, start, to)
        return [(begin, end) for begin, end in items if begin < to and end > start]

    first = min(since for since, _, source, _ in flooded.losses if source == CORE)
    assert drawn(first - 1, first) == [(max(at for at in values if at < first), first)]
    assert drawn(flooded.begin, resumed) == [] and drawn(resumed, resumed + 1)


@pytest.fixture
def kernel(work):
    """Thread 1 sleeps and thread 2 runs from 100. Events are lost between 200 and 900, and at 1000 they swap."""
    declared = ("event { name = sched_switch; id = 0; stream_id = 0; fields := struct "
                "{ u32 prev_tid; u32 prev_state; u32 next_tid; }; };\n" + ctf.TICK.replace("id = 0; s", "id = 1; s"))

    def switch(time, leaves, comes):
        return ctf.event(1000 + time, struct.pack("<III", leaves, 1, comes))

    def tick(time):
        return ctf.event(1000 + time, struct.pack("<II", 0, 0), 1)

    stream = ctf.packet([switch(0, 2, 1), switch(100, 1, 2), tick(200)], ctf.counters(0)) + \
        ctf.packet([tick(800), tick(900)], ctf.counters(1, discarded=7)) + \
        ctf.packet([switch(1000, 2, 1), tick(1100)], ctf.counters(2, discarded=7))
    return ctf.write(work / "kernel", ctf.metadata(declared, env='domain = "kernel";'), stream)


def test_states_and_the_running_thread_are_unknown_from_a_loss(host, work, kernel):
    viewer = Viewer(host, work, kernel)
    assert items_of(viewer, "running", bool, 0, 1100) == [(0, 100), (100, 200), (1000, 1100)]
    assert items_of(viewer, "state", lambda row: row["thread"] == 1, 0, 1100) == [(0, 100), (100, 200), (1000, 1100)]
    assert items_of(viewer, "state", lambda row: row["thread"] == 2, 0, 1100) == [(0, 100), (100, 200), (1000, 1100)]


def test_a_window_within_a_host_s_loss_counts_it(host, work, kernel):
    for edges, lost in ((300, 400), 7), ((0, 150), 0), ((950, 1100), 0):
        options = *window(*edges), kernel
        assert info(*options)["lost"] == lost == query("SELECT total(count) AS n FROM loss", *options)[0]["n"]
        assert faults(check(*options, status=None)) == ({"loss"} if lost else set())
        viewer = Viewer(host, work, *options)
        assert viewer.ask("trace")["lost"] == lost and bool(items_of(viewer, "losses", bool, *edges)) == bool(lost)
        assert viewer.ask("events", losses=1, start=edges[0], to=edges[1] + 1)["lost"] == lost


def test_the_simulator_s_lag_is_shown_apart(view, record):
    path = record("-e", "io:*,cluster:*,fw_queue:*,noc:*", "-u", "*", "--", *OFFLOAD)
    page = view(path)

    def duration(ns):
        return page.module("format", f"m.duration({ns})")

    flow, = query("SELECT ts, dur, sim_lag, source FROM flow WHERE dur IS NOT NULL ORDER BY sim_lag DESC LIMIT 1", path)
    span, = query(f"SELECT span.name, dur, sim_lag, tid FROM span JOIN thread ON thread.id = thread_id "
                  f"WHERE span.ts = {flow['ts']} AND span.source = '{flow['source']}'", path)
    place = {"name": span["name"], "begin": flow["ts"], "source": flow["source"], "thread": span["tid"] or 0}
    page.module("jump", f"m.jumpTo({json.dumps(place)})")
    lines, lag = details_of(page.settle()), flow["sim_lag"]
    apart = f", and {duration(lag)} of the simulator's lag" if lag else ""
    assert lines["To"].endswith(duration(flow["dur"] - lag) + apart)
    assert lines["Duration"] == duration(span["dur"]) + bool(span["sim_lag"]) * ", with the simulator's lag"
    answer = json.loads(dsutrace("why", "--json", path).stdout)
    listed = {int(line[0]): line[1] for line in page.click_text("[role=tab]", "Why").table("#requests")}
    for request in answer["requests"]:
        assert listed[request["number"]] == duration(request["duration_ns"] - request["sim_lag_ns"])


def test_a_rate_has_four_digits(host, work, build, record):
    viewer = Viewer(host, work, record("--counters=dcache", "-e", "app:*", build.firmware("counted")))
    trace = viewer.ask("trace")
    lanes = [str(lane["id"]) for row in trace["rows"] for lane in row["lanes"] if lane["kind"] == "counter"]
    texts = [text for numbers in viewer.ask("chart", lanes=",".join(lanes[:20]), form=1)
             for details in numbers if isinstance(details, list) for text in details[2:]]
    assert texts and all(float(f"{float(text):.4g}") == float(text) for text in texts)
