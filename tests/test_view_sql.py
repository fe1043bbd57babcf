# SPDX-License-Identifier: MIT
"""The viewer's tab SQL, against the command query."""
import json
import socket
import urllib.parse
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys

from support import wait_until
from support.panel import UNHINDERED, calls_in, choose, copied, copied_text, place_of
from support.read import dsutrace
from support.viewer import Viewer

pytestmark = pytest.mark.slow
ENDLESS = "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n) SELECT "


@pytest.fixture
def busy(build, record):
    return record("-e", "*", build.firmware("busy"), sim=UNHINDERED)


def write(page, text):
    page.find("#sql-text").send_keys(Keys.CONTROL, "a")
    page.find("#sql-text").send_keys(text)
    return page


def run(page, text):
    return write(page, text).type("#sql-text", Keys.CONTROL, Keys.ENTER)


def threads_at_work(viewer):
    def is_running(task):
        try:
            return (task / "stat").read_text().rpartition(")")[2].split()[0] == "R"
        except OSError:
            return False

    return sum(map(is_running, Path(f"/proc/{viewer.process.pid}/task").iterdir()))


def test_results_are_the_command_s_with_the_viewer_s_options(view, busy):
    options = "-e", "app:*", "--begin", "50us", "--counter", "app:level.value", busy
    page = view(*options).click("#tab-sql")
    for text in ("SELECT * FROM event LIMIT 500", "SELECT name, count(*), max(value) FROM counter GROUP BY name",
                 "SELECT 9223372036854775807 AS a, -9007199254740993 AS a, 0.1, NULL, '=1+1', '-5', x'00ff', 1e999"):
        assert copied_text(run(page, text), "#sql-results") == dsutrace("query", "--csv", text, *options).stdout
    assert page.table("#sql-results")[0][:4] == ["9223372036854775807", "-9007199254740993", "0.1", "NULL"]
    assert not page.texts("#sql-results tr[tabindex]")
    run(page, "SELECT '<img src=x>' AS \"<b>\"")
    assert page.table("#sql-results") == [["<img src=x>"]] and page.texts("#sql img, #sql b") == []


def test_a_row_leads_to_its_thread_s_span(view, busy):
    slowest = max((call for call in calls_in(busy) if call.name == "app:inner" and call.thread[1]),
                  key=lambda call: (call.ns, call.begin, call.source))
    page = run(view(busy).click("#tab-sql"), """SELECT ts, dur, span.name, span.source, thread_id
FROM span JOIN thread ON thread.id = thread_id WHERE span.name = 'app:inner' AND tid
ORDER BY dur DESC, ts DESC, span.source DESC LIMIT 3""")
    assert place_of(page.click("#sql-results tbody td")) == (slowest.begin, slowest.source)
    assert page.module("trace", f"m.trace.rows[{page.state['row']}].thread") == slowest.thread[1]
    assert page.state["from"] <= slowest.begin and slowest.end <= page.state["to"] < slowest.end + slowest.ns


def test_examples_run_columns_are_at_hand_and_mistakes_have_a_place(view, busy):
    page = view(busy).click("#tab-sql")
    columns = json.loads(dsutrace("query", "--json", "PRAGMA table_info(span)", busy).stdout)
    assert page.texts("#sql-tables dd:nth-of-type(2) button") == [column["name"] for column in columns]
    assert page.click_text("#sql-tables dt button", "span").state["sql"] == "span"
    titles = page.texts("#sql-examples option")[1:]
    for title in titles:
        text = choose(page, "#sql-examples", title).state["sql"]
        rows = json.loads(dsutrace("query", "--json", text, busy).stdout)
        assert len(page.table("#sql-results")) == min(2000, len(rows))
        assert not page.texts("#sql .alarm")
    assert len(titles) >= 4
    run(page, "SELECT 1")
    run(page, "SELECT '\u00e9',\n  nme FROM span")
    assert page.find("#sql-status").text.startswith("Line 2, column 3: no such column: nme")
    ends = [page.find("#sql-text").get_property(f"selection{end}") for end in ("Start", "End")]
    assert page.table("#sql-results") == [] and page.state["sql"][slice(*ends)] == "nme"


def test_an_endless_result_is_cut_and_says_so(view, busy):
    page = run(view(busy).click("#tab-sql"), ENDLESS + "i FROM n")
    assert page.find("#sql-status").text.startswith("Only the first 10,000 rows")
    page.driver.execute_script("document.getElementById('sql-results').scrollTop = 5000")
    assert [int(line["i"]) for line in copied(page, "#sql-results")] == list(range(1, 10001))
    wide, _ = page.viewer.ask("sql", text=ENDLESS + "zeroblob(1000000) FROM n")["results"]
    assert wide["is_cut"] and len(wide["rows"]) < 20
    assert "too big" in page.viewer.ask("sql", text="SELECT zeroblob(900000000)")["mistake"]


def test_an_address_runs_nothing_and_stop_ends_a_query(view, busy):
    page, text = view(busy), ENDLESS + "count(*) FROM n"
    run(page.click("#tab-sql"), "SELECT 1")
    wait_until(lambda: "SELECT" in page.driver.current_url, "the URL")
    page.open(page.driver.current_url.replace("SELECT+1", urllib.parse.quote_plus(text)))
    assert page.find("#sql-text").get_property("value") == text and not page.find("#sql-stop").is_enabled()
    assert not page.driver.execute_script("return performance.getEntries().some(e => e.name.includes('/sql?'))")
    page.find("#sql-run").click()
    wait_until(lambda: threads_at_work(page.viewer), "the query")
    assert page.click("#sql-stop").find("#sql-status").text == "Stopped."
    wait_until(lambda: not threads_at_work(page.viewer), "the query's end")
    assert run(page, "SELECT 6 * 7").table("#sql-results") == [["42"]]


def test_a_query_ends_with_its_connection_and_with_the_server(host, work, busy):
    def begin():
        connection = socket.create_connection((viewer.address.hostname, viewer.address.port))
        query = urllib.parse.urlencode({"text": ENDLESS + "count(*) FROM n"})
        connection.sendall(f"GET {viewer.address.path}sql?{query} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
        spent = processor_ticks()
        wait_until(lambda: processor_ticks() > spent + 20, "the query")
        return connection

    def processor_ticks():
        return int(Path(f"/proc/{viewer.process.pid}/stat").read_text().rpartition(")")[2].split()[11])

    viewer = Viewer(host, work, busy)
    begin().close()
    wait_until(lambda: not threads_at_work(viewer), "the query's end")
    with begin():
        viewer.stop()


def test_a_query_only_reads(host, work, busy):
    viewer, target = Viewer(host, work, busy), work / "written.db"
    for text in (f"ATTACH '{target}' AS other", f"VACUUM INTO '{target}'", f"SELECT 1; VACUUM INTO '{target}'",
                 "DELETE FROM span", "CREATE TEMP TABLE kept (a)", "PRAGMA query_only = OFF",
                 f"PRAGMA temp_store_directory = '{work}'", f"SELECT load_extension('{target}')",
                 f"SELECT writefile('{target}', 'text')", f"SELECT readfile('{busy}/manifest')"):
        mistake = viewer.ask("sql", text=text)["mistake"]
        assert ("can only read" in mistake or "no such function" in mistake) and "--" not in mistake, text
    assert not target.exists() and "Examples" in viewer.ask("sql", status=400, text=" -- nothing")
