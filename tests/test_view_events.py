# SPDX-License-Identifier: MIT
"""The viewer's event table, its search, its losses and its overview, held against what `print` says."""
import csv
import io
import random
import re

import pytest
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.keys import Keys

from support import ctf, wait_until
from support.read import dsutrace, everything, info
from support.viewer import Viewer

pytestmark = pytest.mark.slow
FAST = "link-rate=1e12,total-rate=1e14"
# The server then stops after a few hundred events, as it does after a while in a long trace.
IMPATIENT = """const real = window.fetch;
window.fetch = (url, options) => real(url.replace(/patience=\\d+/, 'patience=0'), options);"""
# This lists each event or row that is jumped to, and the search's label once it has come to rest there.
STEPS = """const [times, shiftKey, done] = arguments, seen = [];
import('./state.js').then(async ({ state }) => {
    while (seen.length < times) {
        document.getElementById('search').dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter', shiftKey }));
        while (document.querySelector('[aria-busy=true]')) await new Promise(wake => setTimeout(wake));
        const cells = [...document.querySelectorAll('#event-rows [aria-selected=true] td')];
        seen.push([document.getElementById('hits').textContent, state.row, cells.map(cell => cell.textContent)]);
    }
    done(seen);
});"""
SCROLL = """const [by, done] = arguments, scroll = document.getElementById('table-scroll'), before = scroll.scrollTop;
scroll.addEventListener('scroll', () => done(true), { once: true });
scroll.scrollTop += by;
if (scroll.scrollTop === before) done(false);"""
# The page is told of the trace only up to a time, as it is while that grows.
GROW = """const [changes, done] = arguments;
Promise.all([fetch('trace').then(answer => answer.json()), import('./trace.js'), import('./state.js')])
    .then(([whole, { adopt }, { announce }]) => {
        adopt({ ...whole, growing: null, ...changes });
        done(announce('grown'));
    });"""
# This gives the pixels of the overview that have a mark's colour, from its left.
MARKS = """const [kind, y] = arguments, canvas = document.getElementById('overview');
const colour = getComputedStyle(canvas).getPropertyValue('--' + kind).trim().toLowerCase();
const { data } = canvas.getContext('2d').getImageData(0, y < 0 ? canvas.height + y : y, canvas.width, 1);
const hex = x => [...data.slice(4 * x, 4 * x + 3)].map(part => part.toString(16).padStart(2, '0')).join('');
return [...Array(canvas.width).keys()].filter(x => '#' + hex(x) === colour);"""


@pytest.fixture
def lockstep(build, record):
    return record("-e", "app:*", f"{build.firmware('lockstep')}@0-15")


def printed(*arguments):
    """The table's lines but for the thread, from the text of `print`."""
    lines = (line.split(maxsplit=3) + [""] for line in dsutrace("print", *arguments).stdout.splitlines())
    return [line[:4] for line in lines]


def without_thread(cells):
    return cells[:2] + cells[3:]


def shown(page):
    return [without_thread(cells) for cells in page.table("#event-rows")]


def marked(page):
    return without_thread(page.texts("#event-rows [aria-selected=true] td"))


def steps(page, times, back=False):
    return page.driver.execute_async_script(STEPS, times, back)


def digits(text):
    return int(re.sub(r"\D", "", text))


def ns(line):
    return digits(line[0])


def assert_marks(page, kind, y, times):
    trace, width = page.viewer.ask("trace"), page.find("#overview").size["width"]
    wanted = {(at - trace["begin"]) / (trace["end"] - trace["begin"]) * width for at in times}
    found = page.driver.execute_script(MARKS, kind, y)
    assert all(any(abs(x - other) < 4 for other in found) for x in wanted)
    assert all(any(abs(x - other) < 5 for other in wanted) for x in found)


def test_pages_join_up_within_one_time(host, work, lockstep):
    viewer, whole, chance = Viewer(host, work, lockstep), printed(lockstep), random.Random(1)
    place, found = {"at": 0, "nth": 0}, []
    while place:
        limit = chance.randrange(1, 150)
        page = viewer.ask("events", start=place["at"], nth=place["nth"], limit=limit)
        assert len(page["events"]) == limit or not page["next"]
        place = page["next"]
        found += page["events"]
    assert [[event[key] for key in ("time", "source", "name", "fields")] for event in found] == whole
    assert max(event["nth"] for event in found) >= 15
    for _ in range(20):
        first, end = sorted(chance.sample(range(len(found)), 2))
        page = viewer.ask("events", start=found[first]["at"], nth=found[first]["nth"], to=found[end]["at"],
                          before=found[end]["nth"], skip=3, limit=5000)
        assert (page["matched"], page["events"], page["next"]) == (end - first, found[first + 3:end], None)
    viewer.stop()


def test_each_column_has_its_filter(host, work, build, record):
    def found(**filters):
        place, lines = {"at": 0, "nth": 0}, []
        while place:
            page = viewer.ask("events", start=place["at"], nth=place["nth"], **filters)
            place = page["next"]
            lines += [(e["at"], e["source"], e["name"]) for e in page["events"]]
        return lines

    def expected(condition):
        return [(e["rel_ns"], e["source"], e["name"]) for e in items if condition(e)]

    recording = record("-e", "*", f"{build.firmware('busy')}@0-1", sim=FAST)
    items, viewer = everything(recording), Viewer(host, work, recording)
    assert found(source="NODE1/core1$", name="level|outer", fields="=-[0-9]", thread=".") == expected(
        lambda e: e["source"] == "card0/node1/core1" and e["fields"].get("value", 0) < 0 and "thread" in e) != []
    assert found(any="helper|tick__in") == expected(lambda e: e["name"] in ("os:thread_name", "app:tick__in"))
    assert found(time="77$") == expected(lambda e: e["rel_ns"] % 100 == 77)
    viewer.stop()


def test_enter_reaches_every_hit_both_ways_and_wraps(view, build, record):
    recording = record("-e", "app:*", f"{build.firmware('lockstep')}@0-2")
    hits, page = [line for line in printed(recording) if line[3] == "round=3"], view(recording)
    assert len(hits) == 51 > 2 * len({line[0] for line in hits})
    rows = {row["source"]: number for number, row in enumerate(page.viewer.ask("trace")["rows"]) if not row["thread"]}
    expected = [(f"{number + 1} of 51", rows[line[1]], line) for number, line in enumerate(hits)]

    def went(times, back=False):
        return [(label, row, without_thread(cells)) for label, row, cells in steps(page, times, back)]

    page.type("#search", "round=3")
    assert went(52) == [*expected, ("1 of 51, wrapped", *expected[0][1:])]
    assert went(51, back=True) == [("51 of 51, wrapped", *expected[-1][1:]), *expected[-2::-1]]
    assert_marks(page, "hit", 4, map(ns, hits))
    assert page.type("#search", 5 * Keys.ENTER).find("#hits").text == "6 of 51" and marked(page) == hits[5]


def test_a_long_search_is_counted_in_steps_and_goes_on_from_what_is_picked(view, lockstep):
    hits, page = [line for line in printed(lockstep) if re.search("round=[16]", line[3])], view(lockstep)
    page.driver.execute_script(IMPATIENT)
    page.type("#search", "round=[16]", Keys.SHIFT, Keys.ENTER)
    assert (page.find("#hits").text, marked(page)) == ("544 of 544", hits[-1])
    page.type("#filter-fields-column", "round=6").type("#event-rows tr:nth-child(5)", Keys.ENTER)
    assert marked(page) == hits[272 + 4]
    assert page.type("#search", Keys.ENTER).find("#hits").text == "278 of 544" and marked(page) == hits[277]


def test_search_ignores_the_filters_finds_rows_and_is_left_by_esc(view, build, record):
    recording = record("-e", "*", f"{build.firmware('busy')}@0-1", sim=FAST)
    hits, page = [e for e in everything(recording) if e["fields"].get("n") == 149], view(recording)
    page.type("#filter-name-column", "level").type("#search", "n=149$", Keys.ENTER)
    assert (page.find("#hits").text, page.state["cursor"]) == (f"1 of {len(hits)}", hits[0]["rel_ns"])
    assert "The filters hide the picked event" in page.find("#table-status").text and not marked(page)

    rows = page.click("#clear-filters").viewer.ask("trace")["rows"]
    page.type("#search", Keys.CONTROL, "a").type("#search", "^helper 1$")
    first, second, third = steps(page, 3)
    assert [first[0], second[0], third[0]] == ["row 1 of 2", "row 2 of 2", "row 1 of 2, wrapped"]
    assert [(rows[id]["name"], rows[id]["source"][:11]) for _, id, _ in (first, second)] == \
        [("helper 1", "card0/node0"), ("helper 1", "card0/node1")]
    page.type("#search", Keys.CONTROL, "a").type("#search", "node1/core1$")
    there = printed("-s", "card0/node1/core1", recording)
    (row, id, _), (label, _, cells) = steps(page, 2)
    assert (row, rows[id]["source"]) == ("row 1 of 1", "card0/node1/core1")
    assert (label, cells[0], cells[1]) == (f"1 of {len(there):,}", *there[0][:2])
    assert steps(page, 1, back=True)[0][:2] == [row, id]

    page.type("#search", Keys.ESCAPE)
    assert page.driver.switch_to.active_element == page.find("#chart") and page.state["search"] == "node1/core1$"
    assert page.type("#search", "(", Keys.ENTER).find("#message").text.startswith("Search: 'node1/core1$('")
    assert page.find("#hits").text == "" and page.driver.execute_script(MARKS, "hit", 4) == []


def test_a_filtered_table_shows_all_its_matches(view, build, record):
    recording = record("-e", "test:count", f"{build.firmware('counter', COUNT=2000, ONE_CORE=1)}@0-7", sim=FAST)
    wanted = printed("-s", "card0/node[0-3]", "-w", "n == 1 || n == 1999", recording)
    page = view(recording)
    page.driver.execute_script(IMPATIENT)
    status = page.type("#filter-source-column", "node[0-3]/").find("#table-status").text
    share = re.fullmatch(r"\d+ matches, (\d+|under 1)% searched; scroll for more", status)[1].replace("under 1", "0")
    last, following = printed("-s", "card0/node[0-3]/*", recording)[len(shown(page)) - 1:][:2]
    end = page.viewer.ask("trace")["end"] + 1
    assert shown(page)[-1] == last and 100 * ns(last) // end <= int(share) <= 100 * ns(following) // end
    page.type("#filter-fields-column", "^n=(1|1999) ")
    assert shown(page) == wanted and page.find("#table-status").text == "8 matches in the whole trace"
    page.click("#clear-filters").type("#condition", "n == 1 || n == 1999").type("#filter-source-column", "node[0-3]/")
    assert shown(page) == wanted

    # From an address that lies in the middle, it has to read both ways.
    page.type("#search", "^n=1000 ", Keys.ENTER)
    wait_until(lambda: "cursor" in page.driver.current_url, "the URL")
    assert shown(page.open(page.driver.current_url)) == wanted
    assert page.find("#condition").get_attribute("value") == "n == 1 || n == 1999"


def test_the_table_scrolls_both_ways_without_a_gap_or_a_repeat(view, lockstep):
    whole, page = printed(lockstep, "-e", "app:step__in"), view(lockstep)
    page.driver.execute_script(IMPATIENT)
    page.type("#filter-name-column", "__in")
    for by, end in ((10**6, whole[-1]), (-10**6, whole[0])):
        seen, has_moved = set(), True
        while has_moved:
            lines = shown(page.settle())
            first = whole.index(lines[0])
            assert lines == whole[first:first + len(lines)] and len(lines) <= 1000
            seen.update(range(first, first + len(lines)))
            has_moved = page.driver.execute_async_script(SCROLL, by)
        assert end in lines and len(seen) == len(whole) == 8 * 272


def test_the_table_marks_the_very_event_that_is_picked(view, lockstep):
    page = view(lockstep).type("#search", "node9/core5$", Keys.ENTER)
    begin, end = printed("-s", "card0/node9/core5", "-e", "app:*", lockstep)[8:10]
    page.module("state", f"m.show({2 * ns(begin) - ns(end)}, {2 * ns(end) - ns(begin)})")
    page.settle().pointer_at(*page.offset_of((ns(begin) + ns(end)) // 2, page.state["row"])).click().perform()
    wait_until(lambda: marked(page.settle()) == begin, "the span's begin in the table")
    line, scroll = page.find("#event-rows [aria-selected=true]").rect, page.find("#table-scroll").rect
    assert scroll["y"] + page.find("#filters").size["height"] <= line["y"] < scroll["y"] + scroll["height"] - 10


def test_the_table_and_the_search_keep_up_with_a_growing_trace(view, lockstep):
    def grow(**changes):
        page.driver.execute_async_script(GROW, changes)
        return page.settle()

    wanted, page = printed("-s", "card0/node3/core4", "-e", "app:step__in", lockstep), view(lockstep)
    hits = printed("-e", "app:step__in", lockstep)
    grow(growing={}, edition=1, end=ns(wanted[3])).type("#filter-source-column", "node3/core4$")
    page.type("#filter-name-column", "__in").type("#search", "__in", Keys.ENTER)
    assert shown(page) == wanted[:3] and "3 matches in the trace so far" in page.find("#table-status").text
    assert page.find("#hits").text == f"1 of {sum(ns(hit) < ns(wanted[3]) for hit in hits):,}+"
    assert shown(grow(growing={}, edition=1, end=ns(wanted[5]) + 1)) == wanted[:6]
    assert shown(grow(edition=1)) == wanted and page.find("#hits").text == f"1 of {len(hits):,}"
    assert_marks(page, "hit", 4, map(ns, hits))
    assert shown(grow(growing={}, edition=2, end=ns(wanted[2]))) == wanted[:2]


def test_no_old_lines_stand_after_a_failure(view, lockstep):
    page = view(lockstep)
    for box, text, message in (("#condition", "round >", "Condition 'round >': expected"),
                               ("#condition", "rund == 1", "Condition: no field matches 'rund'; nearest: round"),
                               ("#filter-source-column", "(", 'Filter of the column "source": \'(\'')):
        assert len(shown(page.click("#clear-filters"))) == 100
        assert page.type(box, text).find("#table-status").text.startswith(message) and shown(page) == []
    page.click("#clear-filters").viewer.stop()
    page.driver.execute_async_script(SCROLL, 10**6)
    assert "does not answer" in page.settle().find("#table-status").text and shown(page) == []


def test_all_matches_are_copied_as_csv_or_saved(view, build, record, work):
    def as_csv(*options):
        lines = csv.DictReader(io.StringIO(dsutrace("print", "--csv", *options, recording).stdout))
        return [[line[key] for key in ("rel_ns", "source", "thread", "name")] for line in lines]

    recording = record("-e", "test:count", build.firmware("counter", COUNT=100_001, ONE_CORE=1), sim=FAST)
    page = view(recording).type("#condition", "n >= 94000")
    page.driver.execute_script("navigator.clipboard.writeText = async text => { window.copied = text; }")
    titles, *lines = csv.reader(io.StringIO(page.click("#copy-events").driver.execute_script("return copied")))
    assert titles == ["rel_ns", "source", "thread", "name", "fields"]
    assert [line[:4] for line in lines] == as_csv("-w", "n >= 94000") and len(lines) == 6001
    assert lines[0][4].startswith("n=94000 ")

    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(work)})
    assert "events.csv" in page.click("#clear-filters").click("#copy-events").find("#message").text
    wait_until((work / "events.csv").exists, "the download")
    expected = as_csv()
    wait_until(lambda: (work / "events.csv").read_text().count("\n") > len(expected), "all of the file")
    assert [line[:4] for line in csv.reader(io.StringIO((work / "events.csv").read_text()))][1:] == expected


def test_an_event_s_name_is_no_formula_in_csv(view, work):
    page = view(ctf.write(work / "trace", ctf.metadata(ctf.TICK.replace("= tick", '= "=1+1"')), ctf.ticks(1, 1)))
    page.driver.execute_script("navigator.clipboard.writeText = async text => { window.copied = text; }")
    assert ',"\'=1+1",' in page.click("#copy-events").driver.execute_script("return copied")


def assert_losses_are_listed(page, path):
    losses, lost = [e for e in everything(path) if e["name"] == "dsu:lost"], info(path)["lost"]
    assert page.find("#losses").text == f"{lost:,} lost" and lost > 0
    assert_marks(page, "loss", -4, [loss["rel_ns"] for loss in losses])
    page.click("#loss-menu summary")
    while page.texts("#loss-status button"):
        page.click("#loss-status button")
    listed = [(digits(at), source, digits(n)) for at, _, source, n in page.table("#loss-rows")]
    assert listed == [(loss["rel_ns"] - loss["source"].startswith("card") * loss["fields"]["duration_ns"],
                       loss["source"], loss["fields"]["count"]) for loss in losses]
    assert sum(n for *_, n in listed) == lost and page.find("#loss-status").text.startswith(f"{lost:,} lost in")
    at, (_, source, n) = losses[-1]["rel_ns"], listed[-1]
    state = page.click("#loss-rows tr:last-child").state
    assert (state["cursor"], page.viewer.ask("trace")["rows"][state["row"]]["source"]) == (at, source)
    assert marked(page)[1:3] == [source, "dsu:lost"] and marked(page)[3].startswith(f"count={n} ")


def test_the_count_of_lost_events_leads_to_each_loss(view, build, record):
    recording = record("--lossy", "-e", "app:*", f"{build.firmware('lockstep', FLOOD=3000)}@0-3")
    assert_losses_are_listed(view(recording), recording)


def test_many_losses_of_another_tracer_are_listed_in_parts(view, work):
    stream = b"".join(ctf.packet([ctf.tick(n)], ctf.counters(n, discarded=n * n)) for n in range(300))
    path = ctf.write(work / "trace", ctf.metadata(), stream)
    assert_losses_are_listed(view(path), path)


def test_the_overview_s_window_drags_and_its_edges_resize_it(view, lockstep):
    page = view(lockstep)
    canvas, end = page.find("#overview"), page.viewer.ask("trace")["end"]
    width = canvas.size["width"]
    assert page.find("#losses").text == "0 lost"

    def drag(start, to):
        ActionChains(page.driver, duration=0).move_to_element_with_offset(canvas, start - width // 2, 0) \
            .click_and_hold().move_by_offset(to - start, 0).release().perform()
        state = page.settle().state
        return pytest.approx([state["from"] / end * width, state["to"] / end * width], abs=2)

    assert drag(200, 400) == [200, 400]
    assert drag(250, 350) == [300, 500]
    assert drag(300, 100) == [100, 500]
    assert drag(500, 600) == [100, 600]
    assert drag(900, 895) == [895, 900]
    assert drag(897, 697) == [695, 700]
