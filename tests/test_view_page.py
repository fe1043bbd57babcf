# SPDX-License-Identifier: MIT
"""The viewer's page, in Chromium."""
import json

import pytest
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.keys import Keys

from support import wait_until
from support.board import deadline_recording
from support.build import OFFLOAD
from support.chart import row_of, width
from support.read import dsutrace, everything
from support.spans import spans_of

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=window.hacked=1>"


@pytest.fixture
def busy(build, record):
    return record("-e", "*", build.firmware("busy"), sim="link-rate=1e12,total-rate=1e14")


def go_to_slowest(page, name):
    page.click("#tab-statistics").click_text("#span-table td", name)
    return page.state


def test_mouse_and_keyboard_move_and_the_url_keeps_the_place(view, busy):
    page = view(busy)
    whole = width(page)
    page.type("#chart", "ww")
    assert width(page) == pytest.approx(whole * 4 / 9, rel=0.01)
    start = page.state["from"]
    page.type("#chart", Keys.ARROW_RIGHT)
    assert page.state["from"] - start == pytest.approx(0.15 * width(page), abs=2)
    start, per_pixel = page.state["from"], width(page) / page.find("#canvas").size["width"]
    page.pointer_at(500, 100).click_and_hold().move_by_offset(100, 0).release().perform()
    assert start - page.state["from"] == pytest.approx(100 * per_pixel, rel=0.02)
    before = width(page)
    page.pointer_at(500, 100).key_down(Keys.CONTROL).perform()
    page.pointer_at(500, 100).scroll_from_origin(ScrollOrigin.from_element(page.find("#canvas")), 0, -200).perform()
    page.pointer_at(500, 100).key_up(Keys.CONTROL).perform()
    wait_until(lambda: width(page) < 0.9 * before, "the zoom", 10)
    page.pointer_at(200, 100).key_down(Keys.SHIFT).click_and_hold().move_by_offset(300, 0).release().key_up(
        Keys.SHIFT).perform()
    begin, end = page.settle().state["selection"]
    assert end - begin == pytest.approx(300 * width(page) / page.find("#canvas").size["width"], rel=0.02)
    assert "selected" in page.find("#readout").text

    assert "helper 1" in page.texts("#labels div")
    page.click_text("#labels div", "node0")
    assert page.texts("#labels div") == ["card0", "node0"]
    place = page.state
    wait_until(lambda: "node0" in page.driver.current_url.partition("folded=")[2], "the URL")
    assert page.open(page.driver.current_url).state == place and page.texts("#labels div") == ["card0", "node0"]
    assert width(page.type("#chart", "0")) == whole
    assert width(page.open(page.viewer.url + "#to=x&selection=7&filters=null&folded=%5B%22a%22%5D")) > 0


def test_statistics_lead_to_the_slowest_call_and_the_chart_to_the_table(view, busy):
    items = everything(busy)
    slowest = max((span for span in spans_of(items) if span.name == "app:outer"), key=lambda span: span.ns)
    begin, page = slowest.begin - items[0]["ts"], view(busy)
    state = go_to_slowest(page, "app:outer")
    assert (state["cursor"], state["row"]) == (begin, row_of(page, slowest.source, slowest.thread[1]))
    assert state["from"] < begin < begin + slowest.ns < state["to"] < begin + 2 * slowest.ns

    names = [line[0] for line in page.click_text("#span-table th button", "span").table("#span-table")]
    assert names == sorted(names) and len(names) == 5
    assert [line[0] for line in page.click_text("#span-table th button", "span").table("#span-table")] == names[::-1]
    page.type("#chart", "[", ".", ".", "]")
    first, last = page.state["selection"]
    assert first == begin < last and last in [e["rel_ns"] for e in items]
    rows = json.loads(dsutrace("stats", "--json", "--begin", f"{first}ns", "--end", f"{last}ns", busy).stdout)
    assert {line[0]: int(line[2]) for line in page.table("#span-table")} == \
        {row["name"]: row["calls"] for row in rows if row["source"] == "all"}

    page.click("#tab-events").pointer_at(*page.offset_of(begin + slowest.ns // 4, state["row"])).click().perform()
    assert page.settle().state["picked"]["begin"] == begin
    assert page.texts("#event-rows [aria-selected=true] td")[3] == "app:outer__in"
    page.pointer_at(*page.offset_of(begin + slowest.ns // 3, state["row"])).perform()
    assert page.find("#tooltip").text.startswith("app:outer\n")


def test_hostile_strings_stay_text(view, build, record, work):
    image = build.snippet(f"""#line 1 "{MARKUP}"
DSU_DECLARE_TRACEPOINT(app, a__in, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(app, a__out, (DSU_DEC_FIELD(int, n)))
static void run(void *unused) {{ (void)unused; dsu_tracepoint(app, a__in, 1); dsu_tracepoint(app, a__out, 1); }}
int main(void) {{ fw_thread_join(fw_thread_create("<b>\\xff\\"\\n</b>", run, NULL)); }}""")
    recording = record("-e", "*", build.firmware("hostile"), f"{image}@1").rename(work / MARKUP)
    page = view("--span", f"app:a__in.n=app:a__out.n as {MARKUP}", recording)
    assert page.find("#title").text.endswith(MARKUP)
    assert {MARKUP, '<b>\ufffd"\n</b> 1'} <= set(page.texts("#labels div"))
    assert [line[4] for line in page.table("#event-rows") if line[3] == "stream:event"] == [
        line.split("stream:event ")[1] for line in dsutrace("print", "-e", "stream:*", recording).stdout.splitlines()]
    assert MARKUP in [line[0] for line in page.click("#tab-statistics").table("#span-table")]
    assert f"at {MARKUP}:3" in page.click("#tab-tracepoints").texts("#tracepoint-tree li")
    assert "string  string" in page.texts("#tracepoint-tree li")
    page.click("#tab-why").type("#search", MARKUP, "nowhere", Keys.ENTER)
    assert MARKUP in page.find("#message").text
    assert page.driver.execute_script("return window.hacked") is None and page.texts("img, b, body script") == []


def test_an_event_leads_to_its_own_of_the_threads_with_its_id(view, build, record):
    page = view(record("-e", "*", build.firmware("short_threads", COUNT=600, IDS=1)))
    assert len(page.texts("#labels div")) < 60
    page.type("#filter-fields-column", "n=500$").type("#event-rows tr", Keys.ENTER)
    assert page.texts("#labels [aria-selected=true]") == [f"{chr(ord('a') + 500 % 26)} 1000"]


def test_many_tracepoints_are_listed_in_parts(view, build, record):
    page = view(record("-e", "app:*", build.firmware("many_tracepoints", COUNT=2000))).click("#tab-tracepoints")

    def silent():
        return [text for text in page.texts("#tracepoint-tree summary") if text.startswith("silent:")]

    assert page.texts("#tracepoint-tree summary")[:2] == ["app \u00b7 2", "app:job__in \u00b7 1"]
    assert len(silent()) == 100
    page.click_text("#tracepoint-tree summary", "silent \u00b7 0").click("#tracepoint-tree details > button")
    assert len(set(silent())) == 200
    page.type("#tracepoint-filter", "NUMBER1997")
    assert silent() == ["silent:number1997 \u00b7 0"]


def lane_kinds(page):
    return {(row["kind"], lane["kind"]) for row in page.viewer.ask("trace")["rows"] for lane in row["lanes"]}


def test_losses_and_counters_are_drawn(view, build, record):
    recording = record("--lossy", "-e", "*", build.firmware("busy"), sim="fifo=256,link-rate=2e7")
    page = view("--counter", "app:level.value", recording)
    assert {("core", "losses"), ("counter", "counter"), ("thread", "state"), ("core", "running")} <= lane_kinds(page)
    assert "events were lost" in page.find("#doubts").text and "app:level.value" in page.texts("#labels div")
    assert page.find("#bound").text.startswith("clock \u00b1")


def test_the_whole_system_with_a_path(view, lttng_guest, work):
    def path_pixels():
        return page.driver.execute_script("""const canvas = document.getElementById('canvas');
            return new Uint32Array(canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.buffer)
                .filter(pixel => pixel === 0xff8f00d6).length""")

    lttng_guest.plug().dsutrace("record", "-e", "*", "-u", "*", "-k", "sched_switch,sched_waking", "-k",
                                "irq_handler_*,dsu_pcie_*", "-o", work / "out", "--", *OFFLOAD)
    page = view(work / "out")
    assert {("cpu", "running"), ("cpu", "state"), ("thread", "spans"), ("thread", "arrows"), ("dma", "spans"),
            ("core", "arrows")} <= lane_kinds(page)
    assert {"Host CPUs", "cpu0", "Host threads", "io0", "node0"} <= set(page.texts("#labels div"))
    assert path_pixels() == 0
    answer = json.loads(dsutrace("why", "--json", "-n", 10, work / "out").stdout)
    slowest, = (request for request in answer["requests"] + answer["examples"]
                if request["number"] == answer["findings"][0]["example"])
    page.click("#tab-why")
    verdict = page.texts("#why-verdict li")
    assert verdict[0].startswith("Root: " + slowest["root"]["summary"])
    assert verdict[-2].startswith("Takes the most time: " + slowest["largest"]["label"])
    assert verdict[-1].startswith("Has grown most: " + slowest["cause"]["label"])
    assert [line[2] for line in page.table("#parts")] == [part["label"] for part in slowest["parts"]]
    assert page.state["from"] < slowest["rel_ns"] < page.state["to"] and path_pixels() > 200
    light = page.find("body").value_of_css_property("background-color")
    assert page.click("#theme").find("body").value_of_css_property("background-color") != light


def test_the_profile_goes_from_tasks_to_functions_to_lines(view, build, record):
    page = view(record("--profile=2us", build.firmware("shares"))).click("#tab-profile")
    assert [row[2] for row in page.table("#owners")] == ["task:filter", "main"]
    assert page.table("#functions")[2][2] == "[no symbol]" and "% asleep" in page.find("#profile-shares").text
    assert page.driver.execute_script(
        "return document.getElementById('utilisation').getContext('2d').getImageData(0, 0, 999, 44).data.some(Boolean)")
    page.click_text("#owners td", "task:filter").click_text("#functions td", "heavy")
    assert float(page.table("#functions")[0][0].rstrip("%")) == pytest.approx(80, abs=2)
    assert {row[3] for row in page.table("#lines")} == {"heavy"}


def test_the_threads_tab_has_loads_latencies_and_inversions(view, work):
    run = deadline_recording(work)
    rows = {row["name"]: row for row in json.loads(dsutrace("stats", "--threads", "--json", run).stdout)}
    page = view(run).click("#tab-threads")
    shown = {line[0]: line for line in page.table("#thread-table")}
    assert shown["radio"][1] == str(rows["radio"]["thread"])
    assert shown["radio"][3:5] == ["2", f"{100 * rows['radio']['load']:.1f}%"]
    assert page.table("#inversion-table")[0][:4] == ["mutex bus", "motor", "logger", "radio"]
    assert {line[0] for line in page.table("#interrupt-table")} == {"tick", "sensor"}
    assert {line[1] for line in page.table("#object-table")} == {"readings", "measured"}
    assert any("depth of readings" in name for name in page.module("trace", "m.trace.rows.map(row => row.name)"))
    page.click_text("#thread-table td", "logger")
    begin, ns = rows["logger"]["max_latency_rel_ns"], rows["logger"]["max_latency_ns"]
    assert page.state["from"] <= begin and begin + ns <= page.state["to"] < begin + 3 * ns
