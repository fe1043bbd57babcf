# SPDX-License-Identifier: MIT
"""The tables of the viewer's panel: their copies, their links, and what they show after a failure."""
import csv
import io
import signal

import pytest

from support.build import OFFLOAD
from support.panel import UNHINDERED, calls_in, copied, place_of, select, stats, window_options
from support.read import dsutrace, events, everything

pytestmark = pytest.mark.slow
NUMBERS = {"statistics": "#span-table td", "calls": "#call-table td, #durations .bar, #calls-figures *",
           "flame": "#flame-graph *", "heat": "#heat-map *, #heat-legend *", "threads": "#thread-table td",
           "profile": "#owners td, #profile-shares *"}


@pytest.fixture
def busy(build, record):
    return record("-e", "*", build.firmware("busy"), sim=UNHINDERED)


def early_times(recording):
    """A third and a half of the events come before these."""
    times = [event["rel_ns"] for event in events(recording)]
    return times[len(times) // 3], times[len(times) // 2]


def net_ns(items, begin, end):
    """The time between, without the lag of the one card."""
    return end - begin - sum(max(0, min(end, e["rel_ns"]) - max(begin, e["rel_ns"] - e["fields"]["duration_ns"]))
                             for e in items if e["name"] == "dsu:sim_lag")


def test_a_copy_has_the_exact_cells_of_the_command_s_csv(view, busy):
    arguments = "--span", 'app:level.value=app:outer__in.n as =1+"2",\u00e9', busy
    page = view(*arguments).click("#tab-statistics")
    rows = [row for row in csv.DictReader(io.StringIO(dsutrace("stats", "--csv", *arguments).stdout))
            if row["source"] == "all"]
    lines = copied(page, "#span-table")
    assert lines == [{key: row[key] for key in lines[0]} for row in rows] and "p99_ns" in lines[0]
    assert "'=1+\"2\",\u00e9" in [line["name"] for line in lines]
    page.click_text("#span-table th button", "max")
    assert [int(line["max_ns"] or 0) for line in copied(page, "#span-table")] == sorted(
        (int(row["max_ns"] or 0) for row in rows), reverse=True)


def test_no_old_numbers_stand_under_a_new_selection(view, busy, request):
    def block(*patterns):
        page.driver.execute_cdp_cmd("Network.enable", {})
        page.driver.execute_cdp_cmd("Network.setBlockedURLs", {"urls": patterns})

    page = view(busy)
    request.addfinalizer(block)
    third, half = early_times(busy)
    for number, (tab, numbers) in enumerate(NUMBERS.items()):
        assert select(page.click(f"#tab-{tab}")).texts(numbers), tab
        page.viewer.process.signal(signal.SIGSTOP)
        try:
            page.module("state", f"m.select(0, {third})")
            assert not page.texts(numbers), tab
        finally:
            page.viewer.process.signal(signal.SIGCONT)
        assert page.settle().texts(numbers), tab

        block(*(f"*/{route}?*" for route in NUMBERS))
        assert not select(page, 0, half).texts(numbers), tab
        assert "does not answer" in page.find(f"#{tab} .alarm").text
        assert not page.click("#theme").texts(numbers), tab
        block()
        page.click(f"#tab-{tab}" if number % 2 else f"#{tab} .alarm button")
        assert page.texts(numbers) and not page.texts(f"#{tab} .alarm"), tab
    assert [int(line["calls"]) for line in copied(page.click("#tab-statistics"), "#span-table")] == [
        row["calls"] for row in stats(*window_options(0, half), busy) if row["source"] == "all"]


def test_a_tab_says_which_part_of_a_growing_trace_it_covers(view, busy):
    def grow(until, is_growing):
        page.module("trace", f"Boolean(Object.assign(m.trace, {{end: {until}, growing: {int(is_growing)}}}))")
        page.module("state", "m.announce('grown')")

    def covers(*ends):
        return [int(line["calls"]) for line in copied(page.settle(), "#span-table")] == [
            row["calls"] for row in stats(*window_options(*ends), busy) if row["source"] == "all"]

    page = view(busy)
    (third, half), end = early_times(busy), page.viewer.ask("trace")["end"]
    grow(third, True)
    assert page.click("#tab-statistics").find("#statistics-scope").text.startswith("The first ")
    grow(half, True)
    assert covers(0, third)
    page.click_text("#statistics-scope button", "Update")
    assert covers(0, half)
    grow(end, False)
    assert covers() and page.find("#statistics-scope").text.startswith("The whole trace")


def test_a_tab_with_nothing_to_show_names_no_flag(view, build, record):
    page = view(record("-e", "app:*", build.snippet("int main(void) { dsu_counter(app, level, 1); }")))
    for tab in NUMBERS:
        remark = select(page.click(f"#tab-{tab}"), 0, 1).texts(f"#{tab} .scope")[0]
        assert "It has no " in remark and " -" not in remark and not page.table(f"#{tab}")


def test_too_many_paths_ask_for_a_shorter_selection(view, build, record):
    page = view(record("-e", "app:*", build.snippet("""
static void split(int depth)
{
    if (depth) { DSU_SCOPE(app, left); split(depth - 1); }
    if (depth) { DSU_SCOPE(app, right); split(depth - 1); }
}
int main(void) { split(20); }"""), sim=UNHINDERED))
    message = page.click("#tab-flame").find("#flame-scope").text
    assert "Shift + drag" in message and " -" not in message
    begin = min(row["slowest_rel_ns"] for row in page.viewer.ask("statistics")["spans"])
    assert len(select(page, begin, begin + 200000).texts("#flame-graph button")) > 20


def test_a_queue_leads_to_its_slowest_message(view, record):
    recording = record("-e", "io:*,fw_queue:*", "-u", "*", "--", *OFFLOAD)
    page, items = view(recording).click("#tab-statistics"), everything(recording)
    rows = page.viewer.ask("statistics")["queues"]
    assert [row["max_ns"] for row in rows] == [row["max_ns"] for row in stats("--queues", recording)]
    timed = [(number, row) for number, row in enumerate(rows, 1) if row["timed"]]
    for number, row in timed:
        begin, end = row["place"]["begin"], row["place"]["end"]
        # A lag that is still going on when the host pops is not yet known.
        assert net_ns(items, begin, end) <= row["max_ns"] <= end - begin <= row["max_ns"] + row["sim_lag_ns"]
        assert page.click(f"#queue-table tbody tr:nth-child({number}) td").state["cursor"] == begin
        assert all(any(e["rel_ns"] == at and word in e["name"] for e in items)
                   for at, word in ((begin, "push"), (end, "pop")))
    assert len(timed) >= 2


def test_a_lock_leads_to_its_longest_wait(view, build, record):
    recording = record("-e", "os:*lock*", build.snippet("""
#include <dsutrace/hooks.h>
static int lock;
static void take(void *unused)
{
    (void)unused;
    dsu_hook_lock_request(&lock);
    while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) {}
    dsu_hook_lock_acquired(&lock);
    for (volatile int turn = 0; turn < 500; turn++) {}
    dsu_hook_lock_release(&lock);
    __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
}
int main(void) { fw_parallel(take, NULL); }"""))
    lock, = (row for row in stats("--locks", recording) if row["acquisitions"] == 17)
    page = view(recording).click("#tab-statistics").click_text("#lock-table td", lock["name"])
    begin, source = place_of(page)
    asked, got, _ = (e["rel_ns"] for e in events("-s", source, recording)
                     if int(lock["name"], 16) in e["fields"].values())
    assert begin == asked and page.state["to"] >= got
    assert net_ns(everything(recording), asked, got) == lock["max_wait_ns"] > 0


def test_counters_lead_to_a_call(view, build, record):
    recording = record("--counters", "-e", "task:*", build.firmware("agents"))
    page = view(recording).click("#tab-statistics").click_text("#counter-table td", "task:left")
    assert place_of(page) in [(call.begin, call.source) for call in calls_in(recording) if call.name == "task:left"]


def test_a_profile_s_lines_lead_to_a_sample(view, build, record):
    recording = record("--profile=2us", build.firmware("shares"))
    samples = {(e["rel_ns"], e["source"]): e["fields"]["pc"] for e in everything(recording)
               if e["name"] == "dsu:sample" and e["fields"]["state"] == "running"}
    page, seen = view(recording).click("#tab-profile"), []
    for name in "heavy", "light":
        seen.append(samples[place_of(page.click_text("#functions td", name))])
        assert place_of(page.click("#lines tbody td")) in samples
    assert seen[0] != seen[1]
