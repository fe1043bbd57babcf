# SPDX-License-Identifier: MIT
"""The viewer's tabs Calls, Flame and Heat, against print and stats."""
import json
import random

import pytest
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By

from support.build import OFFLOAD
from support.panel import UNHINDERED, calls_in, choose, copied, hover, ns_of, place_of, select, stats, window_options
from support.read import dsutrace, events
from support.viewer import Viewer

pytestmark = pytest.mark.slow


@pytest.fixture
def rounds(build, record):
    return record("-e", "app:*", f"{build.firmware('stragglers')}@0-1", sim=UNHINDERED)


@pytest.fixture
def offload(record):
    return record("-e", "io:*,cluster:*,fw_queue:*,noc:*", "-u", "*", "--", *OFFLOAD)


def listed(page):
    return [(int(line["ns"]), int(line["rel_ns"]), line["source"]) for line in copied(page, "#call-table")]


def keys(calls):
    return sorted((call.net, call.begin, call.source) for call in calls)


def test_one_slow_call_among_thousands_is_seen_and_picked(view, rounds):
    calls = [call for call in calls_in(rounds) if call.name == "app:copy"]
    rare, page = max(calls, key=lambda call: call.net), view(rounds).click("#tab-statistics")
    assert (len(calls), rare.source) == (2 * 17 * 150, "card0/node0/core3")
    page.click_text("#span-table button.link", "5,100")
    assert (page.state["tab"], page.state["calls"]) == ("calls", "app:copy")
    assert page.texts("#calls-figures strong") == ["5,100 calls"]
    assert sorted(listed(page)) == keys(calls)

    bar = page.find("#durations .bar:last-child")
    assert bar.size["height"] >= 6 and bar.size["width"] >= 3 and hover(page, bar).endswith("\n1 call")
    ActionChains(page.driver, duration=0).click(bar).perform()
    assert listed(page.settle()) == keys([rare]) and page.find("#calls-position").text == "1\u20131 of 1"
    assert place_of(page.click("#call-table tbody td")) == (rare.begin, rare.source)
    assert page.state["from"] <= rare.begin and rare.end <= page.state["to"] < rare.end + rare.ns

    plot = page.find("#durations .plot")
    ActionChains(page.driver, duration=0).move_to_element_with_offset(plot, -plot.size["width"] * 2 // 5, 0) \
        .click_and_hold().move_to_element(page.find("#call-table")).release().perform()
    least, most = page.settle().state["durations"]
    tail = [call for call in calls if call.net >= least]
    assert most == rare.net and 1 < len(tail) < len(calls) and sorted(listed(page)) == keys(tail)
    assert page.click_text("#calls-narrowing button", "Show all").find("#calls-position").text.endswith("of 5,100")


def test_the_list_is_sorted_and_paged_over_all_calls(view, rounds):
    calls = [call for call in calls_in(rounds) if call.name == "app:copy"]
    page = choose(view(rounds).click("#tab-calls"), "#calls-span", "app:copy")
    page.click_text("#call-table th button", "begin").click_text("#call-table th button", "begin")
    seen = page.table("#call-table")
    # The page fetches 2,000 lines at a time.
    for _ in range(21):
        page.driver.execute_script("document.getElementById('calls-next').click()")
        seen += page.settle().table("#call-table")
    shown = [(round(float(line[1].replace("\u202f", "")[:-2]) * 1e9), line[2]) for line in seen]
    assert [begin for begin, _ in shown] == sorted(call.begin for call in calls)[:2200]
    assert len(set(shown)) == 2200 and set(shown) <= {(call.begin, call.source) for call in calls}
    assert page.click("#calls-previous").table("#call-table") == seen[-200:-100]


def test_calls_that_the_selection_cuts_are_counted_apart(view, rounds):
    calls = [call for call in calls_in(rounds) if call.name == "app:filter"]
    ends = [(call.begin + call.end) // 2 for call in (calls[700], calls[1500])]
    inside = [call for call in calls if ends[0] <= call.begin and call.end <= ends[1]]
    cut = [call for call in calls if call.begin <= ends[1] and call.end >= ends[0] and call not in inside]
    page = select(choose(view(rounds).click("#tab-calls"), "#calls-span", "app:filter"), *ends)
    assert sorted(listed(page)) == keys(inside) and f"edges cut {len(cut)}." in page.texts("#calls-scope")[0]
    page.click_text("#calls-figures button", f"{len(cut)} incomplete")
    assert sorted(line[1:] for line in listed(page)) == sorted((call.begin, call.source) for call in cut)
    assert {line[0] for line in page.table("#call-table")} == {"clipped"}


def assert_agrees_with_stats(viewer, ends, *arguments):
    window = dict(zip(("start", "to"), ends))
    figures = "calls", "incomplete", "min_ns", "median_ns", "p99_ns", "max_ns"
    by_thread = viewer.ask("thread-spans", **window)
    for row in stats(*window_options(*ends), *arguments):
        if row["source"] != "all":
            continue
        summary = viewer.ask("calls", name=row["name"], **window)["summary"]
        assert [summary[key] for key in figures] == [row[key] for key in figures]
        assert sum(bar["count"] for bar in summary["bars"]) == row["calls"]
        for bar in summary["bars"][::40]:
            assert viewer.ask("calls", name=row["name"], least=bar["least"], most=bar["most"],
                              **window)["summary"]["listed"] == bar["count"]
        for key in "calls", "total_ns", "self_ns", "sim_lag_ns":
            assert sum(own[key] for own in by_thread if own["name"] == row["name"]) == row[key]
    tree = [{key: value for key, value in row.items() if key not in ("source", "id", "parent_id")}
            for row in stats("--tree", *window_options(*ends), *arguments) if row["source"] == "all"]
    paths = viewer.ask("flame", **window)["paths"]
    assert [{key: value for key, value in path.items() if key not in ("weight", "place")} for path in paths] == tree
    return tree


def test_any_window_has_the_figures_of_stats(host, work, build, record, rounds):
    """All but the first 1,024 events are behind a checkpoint."""
    busy = record("-e", "*", build.firmware("busy"), sim=UNHINDERED)
    chance = random.Random(20)
    for arguments in [rounds], ["--span", "app:level.value=app:outer__in.n as odd", busy], ["-e", "app:[wc]*", rounds]:
        viewer = Viewer(host, work, *arguments)
        times = sorted({event["rel_ns"] for event in events("-e", "app:*", arguments[-1])})
        windows = [(), *(sorted(chance.sample(times, 2)) for _ in range(3))]
        trees = [assert_agrees_with_stats(viewer, ends, *arguments) for ends in windows]
        assert any(row["clipped_ns"] for tree in trees for row in tree)


def test_the_simulator_s_lag_is_no_part_of_a_call(view, offload):
    calls = [call for call in calls_in(offload) if call.name == "fw_queue:push"]
    page = choose(view(offload).click("#tab-calls"), "#calls-span", "fw_queue:push")
    assert any(call.net < call.ns for call in calls) and sorted(listed(page)) == keys(calls)
    assert_agrees_with_stats(page.viewer, (), offload)
    choose(choose(page.click("#tab-heat"), "#heat-span", "fw_queue:push"), "#heat-measure", "Total time")
    assert {line["source"]: int(line["total_ns"]) for line in copied(page, "#heat") if line["total_ns"]} == {
        call.source: sum(other.net for other in calls if other.source == call.source) for call in calls}
    choose(choose(choose(page, "#heat-by", "Threads"), "#heat-span", "host:job"), "#heat-measure", "Calls")
    assert sum(int(line["calls"] or 0) for line in copied(page, "#heat")) == 8
    assert "host" in page.texts("#heat-map section > span")


def test_a_million_calls_take_no_more_memory_than_a_few(host, work, build, record):
    recording = record("-e", "app:*", build.snippet("""
int main(void) { for (int n = 0; n < 1000000; n++) { DSU_SCOPE(app, step); } }"""), sim=UNHINDERED)
    Viewer(host, work, recording).stop()
    viewer = Viewer(host, work, recording)
    assert viewer.ask("calls", name="app:none")["summary"]["calls"] == 0
    before = viewer.peak_mb()
    answer = viewer.ask("calls", name="app:step", sort="rel_ns", limit=2000)
    assert (answer["summary"]["calls"], answer["lines"][0]["number"]) == (1000000, 1000000)
    # Keeping every call would take over 100 MB.
    assert viewer.peak_mb() < before + 50


def boxes(page):
    """The name, the level and the share of the width."""
    return page.driver.execute_script("""const graph = document.getElementById('flame-graph');
        return [...graph.children].map(box => [box.firstChild.textContent, Math.round(box.offsetTop / 19),
                                               box.getBoundingClientRect().width / graph.clientWidth])""")


def box_named(page, name):
    return next(box for box in page.driver.find_elements(By.CSS_SELECTOR, "#flame-graph button")
                if box.text.startswith(name))


def test_the_flame_graph_shows_the_tree_of_the_selection_and_zooms(view, rounds):
    calls = calls_in(rounds)
    ends = calls[len(calls) // 2].begin + 1, calls[-500].begin + 1
    tree = [row for row in stats("--tree", *window_options(*ends), rounds) if row["source"] == "all"]
    times = {row["id"]: row["total_ns"] + row["clipped_ns"] for row in tree}
    whole = sum(times[row["id"]] for row in tree if not row["depth"])
    page = select(view(rounds).click("#tab-flame"), *ends)
    expected = sorted([row["name"], row["depth"] + 1, times[row["id"]] / whole] for row in tree
                      if times[row["id"]] >= whole / 2000)
    shown = sorted(boxes(page)[1:])
    assert [box[:2] for box in shown] == [box[:2] for box in expected] and len(shown) > 8
    assert [box[2] for box in shown] == pytest.approx([box[2] for box in expected], abs=0.002)
    assert [int(line["total_ns"]) for line in copied(page, "#flame")] == [row["total_ns"] for row in tree]

    row = next(row for row in tree if row["name"] == "app:filter")
    assert f"{row['calls']:,} calls" in hover(page, box_named(page, "app:filter"))
    box_named(page, "app:filter").click()
    assert [(name, round(share, 2)) for name, _, share in boxes(page)] == [
        ("all", 1), ("app:frame", 1), ("app:filter", 1)]
    begin, source = place_of(page.click_text("#flame .tools button", "Slowest call"))
    assert [call.net for call in calls if (call.name, call.begin, call.source) == ("app:filter", begin, source)] == [
        row["max_ns"]]
    page.click_text("#flame .tools button", "Zoom out")
    assert len(boxes(page)) == len(shown) + 1
    box_named(page, "app:filter").click()
    assert page.click_text("#flame .tools button", "All calls").state["calls"] == "app:filter"


def test_a_straggler_stands_out_among_the_cores_of_two_cards_on_a_small_screen(view, build, record, request):
    recording = record(f"--sim={UNHINDERED}", "-e", "app:*",
                       f"{build.firmware('stragglers', ROUNDS=2, SLOW_CLUSTER=11)}@0-15", sim=UNHINDERED)
    slow, page = ["card0/node11/core9", "card1/node11/core9"], view(recording)
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                {"width": 1024, "height": 640, "deviceScaleFactor": 1, "mobile": False})
    request.addfinalizer(lambda: page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {}))
    cells = page.click("#tab-heat").driver.execute_script("""const map = document.getElementById('heat-map');
        return [...map.querySelectorAll('button')].map(cell => {
            const {x, y, width, height} = cell.getBoundingClientRect();
            return [cell.ariaLabel, getComputedStyle(cell).backgroundColor,
                    width >= 5 && document.elementFromPoint(x + width / 2, y + height / 2) === cell];
        })""")
    assert len(cells) == 2 * 272 and all(visible for _, _, visible in cells)
    hot = {colour for name, colour, _ in cells if name in slow}
    assert [name for name, colour, _ in cells if colour in hot] == slow
    assert sorted(page.texts("#heat-verdict button")) == [f"{name} +40%" for name in slow]

    means = {row["source"]: row["mean_ns"] for row in stats(recording) if row["name"] == "app:filter"}
    del means["all"]
    assert {line["source"]: int(line["mean_ns"]) for line in copied(page, "#heat")} == means
    legend = page.driver.execute_script("""return [...document.getElementById('heat-legend').childNodes]
        .map(node => node.textContent).filter(Boolean)""")
    assert [ns_of(text.split(" ", 1)[1]) for text in legend] == pytest.approx(
        [sorted(means.values())[rank] for rank in (0, 271, -1)], rel=0.001)

    # Each core 0 spends the most time of all in spans, but not in the others' spans.
    choose(page, "#heat-span", "All spans")
    assert sorted(text.split()[0] for text in page.texts("#heat-verdict button")) == slow
    assert "32 run other spans" in page.find("#heat-legend").text
    cell = page.find(f"#heat-map [aria-label='{slow[1]}']")
    assert hover(page, cell).startswith(f"{slow[1]}\nSelf time")
    assert place_of(page.click(f"#heat-map [aria-label='{slow[1]}']"))[1] == slow[1]


def test_a_trace_without_spans_has_the_loads_of_its_threads_and_cores(view, build, record):
    recording = record("-e", "os:context_switch,os:thread_*", build.firmware("busy"), sim=UNHINDERED)
    page = view(recording).click("#tab-heat")
    cores = json.loads(dsutrace("profile", "--json", recording).stdout)["sources"]
    assert {line["source"]: float(line["load"]) for line in copied(page, "#heat") if line["load"]} == {
        row["source"]: row["running"] for row in cores} != {}
    assert sorted(float(line["load"]) for line in copied(choose(page, "#heat-by", "Threads"), "#heat")) == sorted(
        row["load"] for row in stats("--threads", recording))
    assert place_of(page.click("#heat-map [aria-label*='core1 helper']"))[1] == "card0/node0/core1"


def test_nothing_stands_out_among_equal_cores(view, build, record):
    page = view(record("-e", "app:*", f"{build.firmware('stragglers', ROUNDS=2, SLOW_CLUSTER=11)}@0-1", sim=UNHINDERED))
    assert page.click("#tab-heat").find("#heat-verdict").text == "None stands out."
