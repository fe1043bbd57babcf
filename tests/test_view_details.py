# SPDX-License-Identifier: MIT
"""The details of a picked span or event, against what print and query say."""
import json
import random
import struct
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys

from support import ctf
from support.build import OFFLOAD
from support.chart import click_at, details_of, row_of
from support.read import dsutrace, events, everything
from support.spans import spans_of, spent
from support.viewer import Viewer

FAST = "link-rate=1e12,total-rate=1e14"


def query(sql, *arguments):
    return json.loads(dsutrace("query", "--json", sql, *arguments).stdout)


@pytest.fixture
def busy(build, record):
    return record("-e", "*", build.firmware("busy"), sim=FAST)


@pytest.fixture
def offload(record):
    return record("-e", "io:*,cluster:*,fw_queue:*,noc:*", "-u", "*", "--", *OFFLOAD)


@pytest.mark.lengthy
@pytest.mark.parametrize("window", [(), ("--begin", "1ms", "--end", "2ms")])
def test_a_span_has_its_times_and_its_parent_wherever_it_lies(host, work, busy, window):
    items = everything(busy)
    origin, viewer, spans = items[0]["ts"], Viewer(host, work, *window, busy), spans_of(items)
    for span, shares in random.Random(1).sample(list(spent(items)), 60):
        place = {"source": span.source, "thread": span.thread[1]}
        answer = viewer.ask("details", name=span.name, begin=span.begin - origin, **place)
        assert {key: answer["span"][key] for key in shares} == shares
        assert (answer["span"]["end"], answer["span"]["outcome"]) == (span.end - origin, "complete")
        assert [(field["name"], field["value"]) for field in answer["events"][0]["fields"]] == \
            [(name, str(value)) for name, value in items[span.order]["fields"].items()]
        around = [other for other in spans if other.thread == span.thread and other.order < span.order
                  and other.end > span.begin]
        assert answer.get("parent", {}).get("begin") == (around[-1].begin - origin if around else None)
        # Its end leads to it, and so does a time within it.
        for name, at in (answer["events"][1]["name"], span.end), (span.name, span.begin + 1):
            assert viewer.ask("details", name=name, begin=at - origin, **place)["see"]["begin"] == span.begin - origin


@pytest.mark.lengthy
def test_each_message_is_an_arrow_at_both_of_its_ends(host, work, offload):
    viewer = Viewer(host, work, offload)
    flows = query("SELECT ts, dur, source, to_source, bytes FROM flow WHERE complete", offload)
    assert len(flows) > 100
    for flow in random.Random(2).sample(flows, 25) + [flow for flow in flows if flow["source"].startswith("user")]:
        begun, = query(f"SELECT name FROM span WHERE ts = {flow['ts']} AND source = '{flow['source']}'", offload)
        arrow, = viewer.ask("details", name=begun["name"], begin=flow["ts"], source=flow["source"])["arrows"]
        assert (arrow["leaves"], arrow["ns"], arrow["bytes"], arrow["to"]["source"]) == \
            (True, flow["dur"], flow["bytes"], flow["to_source"])
        assert viewer.ask("details", **viewer.ask("details", **arrow["to"])["see"])["arrows"] == \
            [{**arrow, "leaves": False}]


def test_calls_within_one_tick_of_a_coarse_clock_are_told_apart(host, work):
    declared = "".join(f'event {{ id = {id}; stream_id = 0; name = "app:f__{edge}"; fields := struct {{ u32 n; }}; }};'
                       for id, edge in enumerate(("in", "out")))
    edges = [(0, 0), (0, 1), (0, 0), (0, 0), (5, 1), (9, 1), (9, 1)]
    stream = ctf.packet([ctf.event(1000 + time, struct.pack("<I", n), id) for n, (time, id) in enumerate(edges)],
                        ctf.counters(0))
    viewer = Viewer(host, work, ctf.write(work / "coarse", ctf.metadata(declared), stream))

    def edges_of(**picked):
        return [int(event["fields"][0]["value"]) for event in viewer.ask("details", **picked)["events"]]

    assert edges_of(name="app:f", begin=0, end=0) == [0, 1]
    assert edges_of(**viewer.ask("details", name="app:f__out", begin=0, nth=1)["see"]) == [0, 1]
    assert edges_of(name="app:f", begin=0, end=9) == edges_of(name="app:f__in", begin=0, nth=2) == [2, 5]
    assert edges_of(name="app:f", begin=0, end=5, outer=1) == edges_of(name="app:f__in", begin=0, nth=3) == [3, 4]
    assert viewer.ask("details", name="app:f__out", begin=5)["see"]["outer"] == 1
    assert viewer.ask("details", name="app:f__out", begin=9, nth=1)["span"]["lacks"] == "begin"
    assert edges_of(name="app:g", begin=0) == edges_of(name="app:f", begin=99) == []


@pytest.mark.slow
def test_a_click_outlines_a_span_and_the_pane_has_all_about_it(view, busy):
    items = everything(busy)
    origin = items[0]["ts"]
    span, shares = max(((span, shares) for span, shares in spent(items) if span.name == "app:inner" and span.thread[1]),
                       key=lambda found: found[1]["self_ns"])
    page, begin = view(busy), span.begin - origin
    row = row_of(page, span.source, span.thread[1])
    page.module("state", f"m.frame({begin}, {begin + span.ns})")
    x, y = page.settle().offset_of(begin + span.ns // 2, row, depth=1)
    unmarked = page.colour_at(x + 40, y - 1)
    click_at(page, begin + span.ns // 2, row, depth=1)
    assert page.colour_at(x + 40, y - 1) == pytest.approx([0x1c, 0x21, 0x28], abs=30) != unmarked
    lines = details_of(page)
    assert page.find("#details-name").text == "app:inner"
    assert page.driver.execute_script("return [...document.querySelectorAll('#details td [title$=ns]')]"
                                      ".map(cell => cell.title)")[:2] == \
        [f"{span.ns:,} ns", f"{shares['self_ns']:,} ns"]
    assert (lines["On"], lines["Thread"], lines["Parent"]) == (span.source, f"helper {span.thread[1]}", "app:outer")
    source = (Path(__file__).parent / "firmware/busy.c").read_text().splitlines()
    assert "inner_EXIT" in source[int(lines["Source line"].rpartition("busy.c:")[2]) - 1]

    parent = [e for e in items[:span.order] if e["name"] == "app:outer__in" and e.get("thread") == span.thread[1]][-1]
    page.click_text("#details .link", "app:outer")
    assert (page.find("#details-name").text, details_of(page)["n"]) == ("app:outer", str(parent["fields"]["n"]))
    assert page.open(page.current_address()).find("#details-name").text == "app:outer"
    assert not page.type("#chart", Keys.ESCAPE).find("#details").is_displayed()


@pytest.mark.slow
def test_an_arrow_is_followed_both_ways_and_back_undoes_that(view, offload):
    page = view("--span", "host:job__in.job=io:job__in.job as trip", offload)
    push = events("-e", "dsu_queue:push_ENTER", offload)[3]
    page.module("jump", f"m.jumpTo({{begin: {push['rel_ns']}, source: '{push['source']}', thread: {push['thread']}, "
                "name: 'dsu_queue:push'})")
    start = page.settle().state
    assert details_of(page)["context.vtid"] == str(push["thread"])
    page.click_text("#details .link", "fw_queue:pop_EXIT on card0/io0/core0")
    assert page.find("#details-name").text == "fw_queue:pop" and page.state["row"] == row_of(page, "card0/io0/core0")
    assert page.state["cursor"] == events("-e", "fw_queue:pop_EXIT", offload)[3]["rel_ns"]
    there = page.state
    assert [page.type("#chart", "<").state[key] for key in ("cursor", "row")] == [start["cursor"], start["row"]]
    for earlier in there, start:
        state = page.back().state
        assert all(state[key] == earlier[key] for key in ("from", "to", "cursor", "row", "folded"))
    assert page.find("#details-name").text == "dsu_queue:push"

    job = events("-e", "host:job__in", offload)[2]
    page.module("state", f"m.show({job['rel_ns'] - 20000}, {job['rel_ns'] + 20000})")
    page.driver.execute_script("document.getElementById('chart').scrollTop = 0")
    click_at(page.settle(), job["rel_ns"], page.module("trace", "m.trace.rows.find(row => row.name === 'trip').id"))
    assert page.texts("#details h3") == ["host:job__in", "io:job__in"] and details_of(page)["job"] == "2"


@pytest.mark.slow
def test_a_firing_leads_to_what_it_waited_for_and_to_what_waited_for_it(view, build, record):
    recording = record("-e", "task:*,channel:*", build.firmware("agents"))
    page, began = view(recording), events("-e", "task:join__in", recording)[7]["rel_ns"]
    page.module("state", f"m.show({began - 20000}, {began + 20000})")
    click_at(page.settle(), began + 2000, page.module("trace", "m.trace.rows.find(row => row.task === 'task:join').id"))
    assert details_of(page)["From"].startswith("task:right on card0/")
    page.type("#chart", "<")
    assert (page.find("#details-name").text, details_of(page)["frame"]) == ("task:right", "7")
    assert page.type("#chart", ">").state["cursor"] == began
