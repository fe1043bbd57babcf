# SPDX-License-Identifier: MIT
"""The tabs Why, Tasks and Ranks."""
import json
import re

import pytest
from selenium.webdriver.common.keys import Keys

from support import wait_until
from support.mpi import mpi_program, mpirun, recorded
from support.panel import UNHINDERED, place_of, select, stats
from support.read import dsutrace, events

pytestmark = pytest.mark.slow
TASKS = """
#include <dsutrace/tasks.h>
static uint32_t frame;
static void work(uint32_t units) {
    uint32_t turns = 4000 * units;
    __asm__ volatile("1: div t0, %0, %0; addi %0, %0, -1; bnez %0, 1b" : "+r"(turns) : : "t0");
}"""
# In each frame "wide" works for 1 unit on each of 17 cores, and then "serial" for 4, on another core each time.
FORK_AND_JOIN = TASKS + """
DSU_DECLARE_TASK(wide)
DSU_DECLARE_TASK(serial)
static void wide(void *unused) {
    (void)unused;
    dsu_hook_task_begin(wide, frame, fw_core()); work(1); dsu_hook_task_end(wide);
}
static void serial(void *unused) {
    (void)unused;
    if (fw_core() == frame) { dsu_hook_task_begin(serial, frame, 0); work(4); dsu_hook_task_end(serial); }
}
int main(void) { for (; frame < 5; frame++) { fw_parallel(wide, NULL); fw_parallel(serial, NULL); } }"""
# In each frame "holder" works for 9 units with the lock, while "waiter" waits for it to work for 1.
ONE_LOCK = TASKS + """
DSU_DECLARE_TASK(holder)
DSU_DECLARE_TASK(waiter)
static struct fw_mutex mutex;
static void fire(void *unused) {
    (void)unused;
    if (fw_core() == 0) {
        dsu_hook_task_begin(holder, frame, 0); work(9); fw_mutex_unlock(&mutex); dsu_hook_task_end(holder);
    } else if (fw_core() == 1) {
        dsu_hook_task_begin(waiter, frame, 0);
        fw_mutex_lock(&mutex); work(1); fw_mutex_unlock(&mutex);
        dsu_hook_task_end(waiter);
    }
}
int main(void) { for (; frame < 5; frame++) { fw_mutex_lock(&mutex); fw_parallel(fire, NULL); } }"""


def why(*arguments):
    return json.loads(dsutrace("why", "--json", *arguments).stdout)


@pytest.fixture
def agents(build, record):
    return record("--counters", "-e", "task:*,channel:*", build.firmware("agents"))


@pytest.fixture
def bursts(build, record):
    return record("-e", "*", "-u", "app:*,dsu_queue:*", "--", build.program("bursts_of_jobs"),
                  build.firmware("batches", BATCH=4, ANSWERS="IN_ORDER"), 4)


def numbers(page):
    return [int(line[0]) for line in page.table("#requests")]


def chosen(page):
    return [int(text) for text in page.texts("#requests [aria-selected=true] td:first-child")]


def reload(page):
    wait_until(lambda: f"request={page.state['request']}" in page.driver.current_url, "the URL")
    return page.open(page.driver.current_url)


def retype(page, selector, text):
    return page.type(selector, Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, text, Keys.ENTER)


def explained(page):
    return page.texts("#why-verdict li"), page.table("#parts"), page.module("chart", "m.highlights.path"), chosen(page)


def assert_fits(page, tab):
    """The details pane is open, and takes its part of the panel."""
    with page.small():
        assert page.state["picked"]
        assert page.sticking_out(f"#{tab} .tools > *, #{tab} .split > *", f"#{tab}") == []
        assert page.sticking_out(f"#{tab}") == []
        assert page.find(f"#{tab} .split").size["height"] >= 80


def test_why_keeps_its_list_over_a_reload(view, bursts):
    answer, page = why("-n", 10, bursts), view(bursts).click("#tab-why")
    listed = numbers(page)
    assert sorted(listed) == sorted(request["number"] for request in answer["requests"] + answer["examples"])
    before = page.state
    page.click("#requests tbody tr:nth-child(3)").type("#chart", "w")
    place, seen = page.state, explained(page)
    wait_until(lambda: f"to={place['to']}" in page.driver.current_url, "the URL")
    assert page.back().state["to"] == before["to"] and chosen(page) == listed[:1]
    page.driver.forward()
    wait_until(lambda: page.state["request"] == listed[2], "the way forward")
    assert numbers(reload(page.settle())) == listed and chosen(page) == [listed[2]] and explained(page) == seen
    assert (page.state["from"], page.state["to"]) == (place["from"], place["to"])

    other = min(set(range(1, 65)) - set(listed))
    request, = why("-r", other, bursts)["requests"]
    assert numbers(retype(page, "#why-number", other)) == numbers(reload(page)) == [other, *listed]
    assert chosen(page) == [other] and page.state["cursor"] == request["rel_ns"]
    page.click("#parts tbody tr[tabindex]")
    assert page.state["cursor"] in [step["rel_ns"] for step in request["path"]]
    assert page.back().state["from"] < request["rel_ns"] < request["rel_ns"] + request["duration_ns"] < page.state["to"]


def test_a_failed_question_leaves_no_answer_and_names_the_controls(view, bursts):
    page = view(bursts).click("#tab-why")
    assert all(explained(page))
    assert "'dsutrace view --span app:submit.id=app:done.id'" in page.find("#why-verdict").text
    retype(page, "#why-number", 65)
    assert page.find("#why-status").text == "There are 64 in all. Type a Number from 1 to 64."
    assert not any(explained(page)) and page.state["request"] is None
    assert all(explained(retype(page, "#why-number", "")))
    assert retype(page, "#why-of", "absent").find("#why-status").text.startswith("Requests: no span matches 'absent'")
    assert not any(explained(page)) and numbers(page) == []
    assert page.click("#why-frames").find("#why-status").text.startswith("This trace has no whole frame")
    assert all(explained(retype(page, "#why-of", "app:collect")))
    page.viewer.stop()
    assert "does not answer" in retype(page, "#why-of", "app:log").find("#why-status").text
    assert not any(explained(page)) and numbers(page) == []


def test_why_takes_frames_where_there_are_no_requests(view, agents):
    page = view(agents).click("#tab-why")
    assert page.find("#why-frames").is_selected() and page.find("#why-status").text.startswith("12 in all")
    assert chosen(page) == [why("--frames", agents)["findings"][0]["example"]] and all(explained(page))
    assert chosen(reload(retype(page, "#why-number", 0))) == [0] and len(numbers(page)) >= 10
    assert retype(page, "#why-number", 12).find("#why-status").text.startswith("Frame 12 is not among the 12 whole")
    assert "under Requests" in page.click("#why-frames").find("#why-status").text and numbers(page) == []
    page.click("#tab-tasks").click("#task-table tbody tr").click("#tab-why")
    assert_fits(page, "why")


def test_the_doubts_at_the_top_name_no_command_for_what_the_page_shows(view, build, record):
    page = view(record("--lossy", "-e", "*", build.firmware("busy"), sim="fifo=256,link-rate=2e7"))
    assert "events were lost; a click on" in page.find("#doubts").text and "dsutrace" not in page.find("#doubts").text
    page.click("#tab-why")
    assert not re.search(r"(^|\s)-", page.find("#why-status").text) and "Requests" in page.find("#why-status").text


def test_agents_have_rows_and_a_firing_lists_what_it_waited_for(view, agents):
    page = view(agents).click("#tab-tasks")
    assert {"Tasks", "task:join", "task:left", "task:right", "task:source", "instructions per cycle"} <= set(
        page.module("trace", "m.trace.rows.map(row => row.name)"))
    assert (len(page.table("#task-table")), len(page.table("#core-table"))) == (4, 4)
    row = page.module("trace", "m.trace.rows.find(row => row.task === 'task:join').id")
    began = {task: events("-e", f"task:{task}__in", agents)[7]["rel_ns"] for task in ("join", "left", "right")}
    page.module("state", f"m.show({began['join'] - 20000}, {began['join'] + 20000})")
    page.settle().pointer_at(*page.offset_of(began["join"] + 2000, row)).click().perform()
    assert [line[0] for line in page.settle().table("#awaited")] == ["task:right", "task:left"]
    assert page.find("#firing-status").text == "task:join, frame 7, waited last for task:right."
    assert_fits(page, "tasks")
    assert place_of(page.click_text("#awaited td", "task:left")) == (began["left"], "card0/node0/core1")
    assert page.find("#firing-status").text.startswith("task:left, frame 7")
    assert place_of(page.click_text("#task-table td", "task:right")) == (began["right"], "card0/node0/core2")
    assert page.find("#details-name").text == "task:right"
    page.driver.back()
    wait_until(lambda: page.state["cursor"] == began["left"], "Back")
    assert page.settle().click_text("#core-table td", "card0/node0/core2").state["cursor"] == began["right"]
    assert "task:left" in {line[1] for line in page.click("#tab-statistics").table("#counter-table")}


def test_instances_that_mostly_wait_are_not_busy(view, build, record):
    recording = record("-e", "task:*", build.snippet(FORK_AND_JOIN), sim=UNHINDERED)
    serial, wide = [row for row in stats("--tasks", recording) if row["source"] == "all"]
    assert [(row["name"], row["cores"]) for row in (serial, wide)] == [("task:serial", 1), ("task:wide", 17)]
    assert (serial["running"], wide["running"]) == pytest.approx((0.8, 0.2), abs=0.05)
    lines = view(recording).click("#tab-tasks").table("#task-table")
    assert [(line[0], float(line[1][:-1]), int(line[2])) for line in lines] == [
        (row["name"], pytest.approx(100 * row["running"], abs=0.06), row["cores"]) for row in (serial, wide)]


def test_a_task_that_waits_for_a_lock_is_not_busy(build, record):
    recording = record("-e", "*", build.snippet(ONE_LOCK), sim=UNHINDERED)
    for window in ((), ("--begin", "100us")):
        holder, waiter = [row for row in stats("--tasks", *window, recording) if row["source"] == "all"]
        assert holder["name"] == "task:holder" and holder["running"] > 0.8 and 0.05 < waiter["running"] < 0.15


def test_busy_is_unknown_without_the_channels_events(view, build, record):
    page = view(record("-e", "task:*", build.firmware("agents"))).click("#tab-tasks")
    assert [line[1] for line in page.table("#task-table")] == 4 * [""] and "unknown" in page.find("#tasks-scope").text


def test_the_matrix_has_every_rank_and_a_line_leads_to_its_longest_call(view, build, host, work):
    mpirun(host, (4, *recorded(work / "job", mpi_program(build, "pair"))))
    page = view(work / "job").click("#tab-ranks")
    assert page.table("#matrix") == [["", "100 B", "", ""], *3 * [4 * [""]]]
    begin, end = (event["rel_ns"] for event in events("-e", "mpi:*arrier*", "--source", "rank3/*", work / "job"))
    state = page.click("#rank-table tbody tr:nth-child(4)").state
    assert state["from"] <= state["cursor"] == begin < end <= state["to"]
    assert page.module("trace", f"m.trace.rows[{state['row']}].name").startswith("rank3/")
    assert len(select(page, 0, 1).table("#matrix")) == 4
    with page.small():
        assert page.sticking_out("#ranks .tools > *, #ranks .split > *, #matrix tr:first-child", "#ranks") == []
    page.viewer.stop()
    assert select(page, begin, end).table("#matrix") == page.table("#rank-table") == []
