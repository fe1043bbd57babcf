# SPDX-License-Identifier: MIT
"""Bookmarks, colours, filters and the theme: nothing that the user has saved or typed is lost."""
import concurrent.futures
import contextlib
import http.client
import itertools
import json
import resource
import shutil
import signal

import pytest
from selenium.webdriver.common.keys import Keys

from support import ROOT, wait_until
from support.panel import UNHINDERED
from support.viewer import Viewer

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=window.hacked=1>"
TEAL = [0x00, 0xb8, 0xa0]
FORMATS = ROOT / "tests/formats"


@pytest.fixture
def small(build, record):
    return record(build.firmware("hostile"))


@pytest.fixture
def busy(build, record):
    return record("-e", "*", f"{build.firmware('busy', DISTURBED=0)}@0-1", sim=UNHINDERED)


def rule(pattern):
    return {"pattern": pattern, "colour": "#00b8a0"}


def on_disk(work, pattern):
    path, = (work / "state/dsutrace").glob(f"{pattern}.json")
    return json.loads(path.read_text())


def put_on_disk(work, name, content):
    (work / "state/dsutrace").mkdir(parents=True, exist_ok=True)
    (work / "state/dsutrace" / name).write_bytes(content)


def patterns(page):
    return [line[0] for line in page.table("#rule-list")]


def saved_filters(page):
    return page.texts("#saved-filters > button")[::2]


def open_menu(page):
    return page.click("#tab-events").click("#saved-menu summary")


@pytest.mark.parametrize("route", ["bookmarks", "colours", "filters"])
def test_two_servers_with_two_pages_each_save_at_once(host, work, small, route):
    viewers = 2 * [Viewer(host, work, small), Viewer(host, work, "--begin", "10ns", "-e", "stream:*", small)]

    def work_on(page):
        for number in range(12):
            viewers[page].change(route, add={"name": f"{page}.{number}"})
        for number in range(0, 12, 2):
            viewers[page].change(route, remove={"name": f"{page}.{number}"}, at=0)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(work_on, range(4)))
    assert sorted(entry["name"] for entry in on_disk(work, route + "*")) == sorted(
        f"{page}.{number}" for page in range(4) for number in range(1, 12, 2))


def test_a_kill_loses_nothing_that_was_confirmed(host, work, small):
    confirmed, numbers = [], itertools.count()

    def keep_adding(viewer):
        with contextlib.suppress(OSError, http.client.HTTPException):
            for number in numbers:
                viewer.change("colours", add={"number": number, "pattern": "x" * 500})
                confirmed.append(number)

    for kills in range(1, 6):
        viewer = Viewer(host, work, small)
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            before, adders = len(confirmed), [pool.submit(keep_adding, viewer) for _ in range(3)]
            wait_until(lambda: len(confirmed) > before + kills, "some savings")
            viewer.process.signal(signal.SIGKILL).wait(None)
        assert not any(adder.exception() for adder in adders)
        assert set(confirmed) <= {entry["number"] for entry in on_disk(work, "colours")}


def test_bad_changes_are_refused(host, work, small):
    viewer = Viewer(host, work, small)
    viewer.change("filters", add={"name": "x" * 600_000})
    assert "1 MiB" in viewer.change("filters", 400, add={"name": "y" * 600_000})
    for body in ("[]", '{"add":', '{"add":null}', json.dumps({"add": "x" * 2**20})):
        assert viewer.request(f"{viewer.address.path}filters", "PUT", body)[0] == 400
    assert viewer.change("filters", remove={"name": "absent"}, at=-5) == [{"name": "x" * 600_000}]


def test_a_failed_save_keeps_the_list_and_what_was_typed(view, work, small):
    page = view(small).click("#tab-colours").type("#rule-pattern", "first", Keys.ENTER)
    _, most = resource.prlimit(page.viewer.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(page.viewer.process.pid, resource.RLIMIT_FSIZE, (1, most))
    page.type("#rule-pattern", "second", Keys.ENTER)
    assert "\u201csecond\u201d is not saved" in page.find("#message").text
    assert page.find("#rule-pattern").get_property("value") == "second"
    page.click_text("#rule-list button", "Remove")
    assert "is not removed" in page.find("#message").text
    assert patterns(page) == ["first"] and on_disk(work, "colours") == [rule("first")]

    resource.prlimit(page.viewer.process.pid, resource.RLIMIT_FSIZE, (most, most))
    page.click("#add-rule").click_text("#rule-list button", "Remove")
    assert on_disk(work, "colours") == [rule("second")] and not page.find("#message").is_displayed()
    page.viewer.stop()
    page.click("#tab-bookmarks").type("#bookmark-name", "late", Keys.ENTER)
    assert page.find("#bookmark-name").get_property("value") == "late" and "not saved" in page.find("#message").text


@pytest.mark.parametrize("content, whole", [
    (b"", []), (b"\0" * 50, []), (b'[{"pattern":"a{","colour":"red"},{"pattern":"b{', ["a{"]),
    (b'[{"pattern":"a","colour":"red"}]"},{"pattern":"c","colour":"red"}]', ["a", "c"])])
def test_a_damaged_file_gives_its_whole_entries_and_is_kept(view, work, small, content, whole):
    put_on_disk(work, "colours.json", content)
    page = view(small).click("#tab-colours")
    assert patterns(page) == whole and ("colours.json is damaged" in page.find("#colours").text) == bool(content)
    assert patterns(page.type("#rule-pattern", "new", Keys.ENTER)) == [*whole, "new"]
    assert [entry["pattern"] for entry in on_disk(work, "colours")] == [*whole, "new"]
    assert [path.read_bytes() for path in (work / "state/dsutrace").glob("*damaged*")] == [content][:len(content)]
    assert "damaged" not in page.find("#colours").text


def test_entries_of_another_shape_stay_but_are_not_shown(view, work, small):
    odd = [None, 7, {"name": 1}, {"name": "x", "filters": {"name": 5}}]
    for name in ("colours", "filters", "preferences"):
        put_on_disk(work, f"{name}.json", json.dumps(odd).encode())
    page = view(small).click("#tab-colours").type("#rule-pattern", "new", Keys.ENTER)
    assert patterns(page) == ["new"] and saved_filters(page) == [] and on_disk(work, "colours") == [*odd, rule("new")]


def test_remove_takes_one_of_two_alike_and_is_undone(view, work, small):
    rules = [rule(pattern) for pattern in "abac"]
    put_on_disk(work, "colours.json", json.dumps(rules).encode())
    page = view(small).click("#tab-colours").click("#rule-list tr:nth-child(3) button")
    assert patterns(page) == list("abc")
    assert patterns(page.click("#rule-list tr:nth-child(1) button")) == list("bc")
    assert patterns(page.click_text("#colours button", "Undo")) == list("abc")
    assert patterns(page.click_text("#colours button", "Undo")) == list("abac") and on_disk(work, "colours") == rules
    assert "Undo" not in page.find("#colours").text
    page.driver.execute_script("const b = document.querySelector('#rule-list button'); b.click(); b.click()")
    assert patterns(page.settle()) == list("bac")

    page.click("#tab-bookmarks").type("#bookmark-name", "same", Keys.ENTER).type("#bookmark-name", "same", Keys.ENTER)
    assert len(page.click_text("#bookmark-list button", "Remove").table("#bookmark-list")) == 1
    assert len(page.click_text("#bookmarks button", "Undo").table("#bookmark-list")) == 2


def test_another_page_s_changes_show_without_a_reload(view, host, work, small):
    page = view(small).click("#tab-colours")
    Viewer(host, work, small).change("colours", add=rule("other server"))
    page.driver.execute_script("dispatchEvent(new Event('focus'))")
    assert patterns(page.settle()) == ["other server"]

    # This page gets no focus and stays in view, so it can only have heard from its sibling.
    page.driver.execute_script("""window.sibling = window.open(location.pathname, '', 'width=900,height=600');
        addEventListener('focus', event => event.stopImmediatePropagation(), true)""")
    try:
        wait_until(lambda: page.driver.execute_script("return !!sibling.document.querySelector('#rule-list td')"),
                   "the second page")
        page.driver.execute_script("sibling.document.querySelector('#rule-list button').click()")
        wait_until(lambda: not patterns(page), "the removal")
    finally:
        page.driver.execute_script("sibling.close()")


def test_all_outlives_the_server_and_its_options(view, busy):
    page = view(busy)
    page.click("#tab-statistics").click_text("#span-table td", "app:outer")
    place = page.state
    page.click("#tab-bookmarks").type("#bookmark-name", MARKUP).click("#add-bookmark")
    page.click("#tab-colours").type("#rule-pattern", "outer").click("#add-rule")
    page.module("state", "m.update({filters: {name: 'outer__in'}, where: 'n == 7'})")
    open_menu(page).type("#filter-name", MARKUP).click("#save-filter")
    name = page.module("trace", f"m.fullName(m.trace.rows[{place['row']}])")
    page.viewer.stop()

    page = view("--counter", "app:level.value", busy)
    open_menu(page).click_text("#saved-filters button", MARKUP)
    assert (page.state["filters"], page.state["where"]) == ({"name": "outer__in"}, "n == 7")
    before = page.type("#filter-name", Keys.ESCAPE).click("#tab-bookmarks").state
    state = page.click_text("#bookmark-list td", MARKUP).state
    assert all(state[key] == place[key] for key in ("from", "to", "cursor"))
    assert page.module("trace", f"m.fullName(m.trace.rows[{state['row']}])") == name
    # The band of the clock's bound may tint it.
    assert page.colour_at(*page.offset_of((state["from"] + state["to"]) // 2, state["row"])) == \
        pytest.approx(TEAL, abs=30)
    page.driver.back()
    wait_until(lambda: page.state["to"] == before["to"] != state["to"], "the way back")
    assert page.driver.execute_script("return window.hacked") is None


def test_a_bookmark_finds_a_row_that_is_no_thread_s_or_says_that_it_is_gone(view, busy):
    counter = "m.trace.rows.filter(row => row.name === 'app:level.value').pop()"
    page = view("--counter", "app:level.value", busy)
    page.module("state", f"m.update({{row: {page.module('trace', counter + '.id')}}})")
    page.type("#chart", "b")
    page = view("--counter", "app:outer__in.n", "--counter", "app:level.value", busy).click("#tab-bookmarks")
    assert page.click_text("#bookmark-list td", "bookmark 1").state["row"] == page.module("trace", counter + ".id")
    page = view(busy).click("#tab-bookmarks").click_text("#bookmark-list td", "bookmark 1")
    assert "row is not among" in page.find("#message").text and page.state["row"] == -1


def test_a_bookmark_stays_at_its_moment_when_the_first_event_s_time_shifts(view, small):
    page = view(small)
    origin = int(page.viewer.ask("bookmarks")["origin"])
    page.viewer.change("bookmarks", add={"name": "live", "at": 100, "from": 0, "to": 900, "source": "", "thread": 0,
                                         "origin": str(origin + 33)})
    assert page.open(page.viewer.url).click("#tab-bookmarks").click_text("#bookmark-list td", "live").state[
        "cursor"] == 133


def test_the_sample_of_version_2_opens(view, work):
    """It has a bookmark at the slowest io:job of v1-recording, a filter with a condition, and the dark theme."""
    shutil.copytree(FORMATS / "v2-viewer", work / "state/dsutrace")
    shutil.unpack_archive(FORMATS / "v1-recording.tar.xz", work / "sample")
    page = view(work / "sample/recording").click("#tab-bookmarks")
    state = page.click_text("#bookmark-list td", "slowest").state
    assert state["cursor"] == 42_724_108 and state["row"] == page.module("trace", "m.rowAt('card0/io0/core0', 0).id")
    assert open_menu(page).click_text("#saved-filters button", "late jobs").state["where"] == "job > 2"
    assert page.find("html").get_attribute("data-theme") == "dark"


def test_many_filters_and_long_names_stay_on_a_small_screen(view, work, small):
    names = [f"{number} {'a long name ' * 20}".strip() for number in range(30)]
    filters = [{"name": name, "filters": {"name": name}} for name in names]
    put_on_disk(work, "filters.json", json.dumps(filters).encode())
    put_on_disk(work, "colours.json", json.dumps([rule(name) for name in names]).encode())
    page = view(small)
    with page.small():
        open_menu(page).click("#saved-filters > button:last-child")
        assert saved_filters(page) == names[:-1] and page.sticking_out("#saved-filters, #events .tools > *") == []
        assert saved_filters(page.click_text("#saved-filters button", "Undo")) == names
        page.type("#filter-name", Keys.ESCAPE).click("#tab-colours").click("#rule-list button")
        assert page.sticking_out("#colours .tools > *, .kept-note > *, #rule-list tr:first-child *", "#colours") == []
        page.click("#tab-bookmarks").type("#bookmark-name", names[0], Keys.ENTER)
        assert page.sticking_out("#bookmarks .tools > *, #bookmark-list button", "#bookmarks") == []


def test_the_theme_outlives_the_server_and_the_port(view, build, record, small):
    def theme():
        return page.find("html").get_attribute("data-theme")

    page = view(small)
    assert theme() == "light"
    page.click("#theme").viewer.stop()
    page = view(record(build.firmware("hostile")))
    assert theme() == "dark"
    page.click("#theme").open(page.viewer.url)
    assert theme() == "light"
