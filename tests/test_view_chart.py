# SPDX-License-Identifier: MIT
"""Measuring on the viewer's chart, arranging its rows, and keeping the place."""
import pytest
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.keys import Keys

from support.build import OFFLOAD
from support.chart import click_at, label, labels, row_of, width
from support.read import everything
from support.spans import spans_of

pytestmark = pytest.mark.slow
CORE = "card0/node0/core0"


@pytest.fixture
def cores(build, record):
    return record("-e", "app:*", f"{build.firmware('lockstep')}@0-15")


@pytest.fixture
def nested(build, record):
    """One long span holds very many short ones."""
    recording = record("-e", "app:*", build.snippet("""
DSU_DECLARE_TRACEPOINT(app, long__in, ()) DSU_DECLARE_TRACEPOINT(app, long__out, ())
DSU_DECLARE_TRACEPOINT(app, short__in, ()) DSU_DECLARE_TRACEPOINT(app, short__out, ())
int main(void) {
    dsu_tracepoint(app, long__in);
    for (int i = 0; i < 20000; i++) {
        dsu_tracepoint(app, short__in);
        for (volatile int k = 0; k < 20; k++);
        dsu_tracepoint(app, short__out);
    }
    dsu_tracepoint(app, long__out);
}"""), sim="link-rate=1e12,total-rate=1e14")
    items = everything(recording)
    return recording, [[span.begin - items[0]["ts"], span.end - items[0]["ts"]] for span in spans_of(items)]


def test_a_click_puts_the_cursor_inside_a_span_and_m_measures_that_span(view, nested):
    recording, (long, *short) = nested
    page = view(recording)
    row, pixel = row_of(page, CORE), width(page) / page.find("#canvas").size["width"]
    at = sum(short[7000]) // 2
    assert click_at(page, at, row).state["cursor"] == pytest.approx(at, abs=2 * pixel)
    assert page.type("#chart", "m").state["selection"] == long
    # The picture has only a summary there.
    begin, end = click_at(page, at, row, depth=1).type("#chart", "m").state["selection"]
    assert [begin, end] in short and begin - 5 * pixel < at < end + 5 * pixel
    page.module("state", f"m.update({{cursor: {short[9000][0] + 1}, picked: null}})")
    assert page.type("#chart", "m").state["selection"] == short[9000]


def test_each_pair_of_brackets_measures_from_its_own_first_mark(view, nested):
    page = view(nested[0])
    for marks in ("[", 10, "]", 20), ("[", 50, "]", 70), ("[", 5, "]", 8), ("[", 90, "]", 80), ("]", 60, "[", 55), \
            ("[", 30, "]", 35, "]", 40):
        for key, at in zip(marks[::2], marks[1::2]):
            page.module("state", f"m.update({{cursor: {1000 * at}}})")
            page.type("#chart", key)
        assert page.state["selection"] == sorted([1000 * marks[1], 1000 * marks[-1]])


def test_w_and_s_zoom_at_the_pointer(view, nested):
    def under_pointer():
        return page.state["from"] + 200 * width(page) / page.find("#canvas").size["width"]

    page = view(nested[0])
    whole, at = width(page), under_pointer()
    page.pointer_at(900, 40).click().perform()
    page.pointer_at(200, 40).send_keys("wwwwws").perform()
    assert width(page.settle()) == pytest.approx(whole * (2 / 3) ** 4, rel=0.01)
    assert under_pointer() == pytest.approx(at, abs=whole / 400)


def test_a_host_thread_and_one_of_many_cores_lie_side_by_side(view, record):
    recording = record("-e", "core:*", "-u", "host:*", "--", *OFFLOAD)
    page = view(recording)
    thread = next(name for name in labels(page) if name.startswith("host "))
    page.type("#chart", "r").type("#row-filter", "node11/core9$|^host \\d", Keys.ESCAPE)
    assert labels(page) == ["Host threads", thread, "card0", "card0 node11", "card0/node11 core9"]
    assert page.find("#row-count").text.startswith("2 of ")
    for name in "card0/node11 core9", thread:
        ActionChains(page.driver, duration=0).move_to_element(label(page.settle(), name)).perform()
        label(page, name).find_element("css selector", ".pin").click()
    page.type("#row-filter", Keys.CONTROL, "a").type("#row-filter", Keys.BACKSPACE).click("#fold")
    page.driver.execute_script("document.getElementById('chart').scrollTop = 2000")
    page.module("chart", "m.redraw()")
    pinned = ["card0/node11 core9", f"Host threads {thread}"]
    assert labels(page.settle(), "#labels .pinned") == pinned and label(page, pinned[0]).get_property("offsetTop") == 0
    # What is clicked there is the pinned core's, and not that of the row which it covers.
    items = everything(recording)
    span = next(span for span in spans_of(items) if span.source == "card0/node11/core9")
    begin = span.begin - items[0]["ts"]
    page.module("state", f"m.frame({begin}, {begin + span.ns})")
    assert click_at(page.settle(), begin + span.ns // 2, row_of(page, span.source)).state["picked"]["begin"] == begin
    assert page.state["row"] == row_of(page, span.source)
    assert labels(page.type("#chart", Keys.SHIFT, Keys.ARROW_DOWN), "#labels .pinned") == pinned[::-1]
    page.viewer.stop()
    assert labels(view(recording), "#labels .pinned") == pinned[::-1]
    assert labels(page.click("#reset-rows"), "#labels .pinned") == []


def test_rows_are_dragged_into_another_order_and_say_which_card_they_are_on(view, build, record):
    page = view(record("--sim", "-e", "app:*", f"{build.firmware('lockstep')}@0-3"))
    page.type("#row-filter", "node[0-2]/core4")
    assert labels(page, "#labels [aria-level='3']") == \
        [f"card{card}/node{n} core4" for card in (0, 1) for n in (0, 1, 2)]
    ActionChains(page.driver, duration=0).click_and_hold(label(page, "card1 node2")).move_to_element_with_offset(
        label(page, "card1 node0"), 0, -5).release().perform()
    assert labels(page.settle(), "#labels [aria-level='2']")[3:] == ["card1 node2", "card1 node0", "card1 node1"]
    # A jump shows its row whatever the filter.
    page.module("jump", "m.jumpTo({begin: 0, source: 'card0/node3/core1'})")
    assert labels(page.settle(), "#labels [aria-selected=true]") == ["card0/node3 core1"]


def test_an_address_shows_the_same_rows_in_another_window_and_with_other_options(view, cores):
    def place():
        return [page.state[key] for key in ("from", "to", "cursor")], labels(page, "#labels [aria-selected=true]"), \
            page.find("#details").text

    items = everything(cores)
    span = [span for span in spans_of(items) if span.source == "card0/node11/core16"][3]
    page = view(cores)
    page.module("jump", f"m.jumpTo({{begin: {span.begin - items[0]['ts']}, end: {span.end - items[0]['ts']}, "
                f"source: '{span.source}', name: 'app:step'}})")
    page.settle()
    wanted, address, folded = place(), page.current_address(), set(labels(page, "#labels [aria-expanded=false]"))
    assert wanted[1] == ["card0/node11 core16"] and "card0 node12" in folded
    page.viewer.stop()
    for size, options in ((1024, 640), ()), ((2500, 2600), ("--counter", "app:step__in.round")), \
            ((1500, 900), ("-s", "card0/node1?/*")):
        with page.sized(*size):
            view(*options, cores).open(address)
            assert place() == wanted and not folded & set(labels(page, "#labels [aria-expanded=true]"))
        page.viewer.stop()


def test_the_sizes_of_the_panes_outlast_the_server(view, cores):
    def sizes():
        return page.find("#panel").size["height"], page.find("#labels").size["width"]

    page = view(cores)
    before = sizes()
    for splitter, by in ("#panel-splitter", (0, -100)), ("#gutter-splitter", (60, 0)):
        ActionChains(page.driver, duration=0).drag_and_drop_by_offset(page.find(splitter), *by).perform()
    page.click("#arrows")
    after = sizes()
    assert after == pytest.approx((before[0] + 100, before[1] + 60), abs=4)
    page.viewer.stop()
    assert view(cores).state["arrows"] is False and sizes() == after


OFF_SCREEN = """const clipped = node => node && (/auto|scroll/.test(getComputedStyle(node).overflow) ||
    node.matches('.path') || clipped(node.parentElement));
return [...document.body.querySelectorAll('*')].filter(node => {
    const box = node.getBoundingClientRect(),
        pane = (node.closest('#saved-menu') ? document.body : node.closest('#tabs') || document.body)
            .getBoundingClientRect();
    return box.width && box.height && node.checkVisibility() && !clipped(node.parentElement) &&
        (box.left < -1 || box.right > pane.right + 1 || box.bottom > innerHeight + 1);
}).map(node => node.outerHTML.slice(0, 80))"""


def test_nothing_runs_off_a_small_screen(view, build, record, work):
    path = work / ("a-folder-with-a-long-name/" * 8) / "the-run"
    path.parent.mkdir(parents=True)
    page = view(record("--lossy", "-e", "*", build.firmware("busy"), sim="fifo=256,link-rate=2e7").rename(path))
    for n in range(6):
        page.viewer.change("filters", add={"name": f"a filter with a long name, number {n}", "filters": {"name": "x"}})
    with page.sized(1024, 640):
        page.open(page.viewer.url).type("#row-filter", "core").type("#search", "app:", Keys.ENTER)
        assert page.find("#details").is_displayed() and len(page.texts("#legend > span")) == 5
        for tab in page.texts("nav button"):
            page.click_text("nav button", tab)
            assert (tab, page.driver.execute_script(OFF_SCREEN)) == (tab, [])
        page.click("#tab-events").click("#saved-menu summary")
        assert len(page.texts("#saved-filters > button")) == 12 and page.driver.execute_script(OFF_SCREEN) == []
        box, text = page.find("#title").rect, page.find("#title bdi").rect
        assert text["x"] < box["x"] and text["x"] + text["width"] == pytest.approx(box["x"] + box["width"], abs=2)


def test_the_page_says_that_it_has_only_a_part_and_keeps_the_pins_of_the_rest(view, cores):
    def pin(source):
        page.module("jump", f"m.jumpTo({{begin: 0, source: '{source}'}})")
        return page.type("#chart", "p").current_address()

    page = view(cores)
    address = pin("card0/node1/core3")
    assert not page.find("#part").is_displayed()
    page.viewer.stop()
    view("-s", "card0/node2", "--begin", "1ns", cores).click("#tab-statistics")
    assert page.find("#part").text == "only --begin 1ns -s card0/node2"
    assert page.find("#statistics-scope").text.startswith("The loaded part")
    assert "not in the loaded part" in page.open(address).find("#message").text
    pin("card0/node2/core5")
    page.viewer.stop()
    assert labels(view(cores), "#labels .pinned") == ["card0/node1 core3", "card0/node2 core5"]


def test_a_deep_row_folds_and_a_jump_shows_the_very_lane(view, build, record):
    recording = record("-e", "app:*", build.snippet("""
DSU_DECLARE_TRACEPOINT(app, f__in, (DSU_DEC_FIELD(int, n))) DSU_DECLARE_TRACEPOINT(app, f__out, ())
DSU_DECLARE_TRACEPOINT(app, note, (DSU_STRING_FIELD(const char *, s)))
static void f(int n) {
    dsu_tracepoint(app, f__in, n);
    if (n < 30) f(n + 1); else dsu_tracepoint(app, note, "a    b");
    dsu_tracepoint(app, f__out);
}
int main(void) { f(0); }"""))
    page = view(recording)
    with page.sized(1024, 640):
        row = row_of(page, CORE)
        assert label(page.settle(), "card0/node0 core0").size["height"] < 150
        label(page, "card0/node0 core0").click()
        for sought, kind, depth in ("n=28", "spans", 28), ("n=1$", "spans", 1), ("app:note", "instants", 0):
            page.type("#search", Keys.CONTROL, "a").type("#search", sought, Keys.ENTER)
            assert 0 <= page.offset_of(0, row, kind, depth)[1] < page.find("#canvas").size["height"] - 4
        assert page.find("#event-rows [aria-selected=true] td:last-child").get_property("innerText") == 's="a    b"'
        # A time is found as the page writes it.
        written = page.texts("#details td")[0]
        assert page.type("#filter-time-column", written).table("#event-rows")[0][3] == "app:note"
