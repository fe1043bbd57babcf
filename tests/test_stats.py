# SPDX-License-Identifier: MIT
"""stats, against an independent computation from print --json."""
import collections
import csv
import io
import json
import math

import pytest

from support.build import OFFLOAD
from support.read import dsutrace, events, everything, grouped, merged, refusal
from support.spans import spans_of, spent

WIDE = "link-rate=1e12,total-rate=1e14"


def stats(*arguments, status=0):
    return json.loads(dsutrace("stats", "--json", *arguments, status=status).stdout)


def by_place(rows):
    return {(row["source"], row["name"]): row for row in rows}


def assert_durations(row, durations):
    durations = sorted(durations)
    assert (row["min_ns"], row["max_ns"]) == (durations[0], durations[-1])
    assert abs(row["mean_ns"] - sum(durations) / len(durations)) <= 0.5
    for key, share in (("median_ns", 0.5), ("p99_ns", 0.99)):
        assert row[key] == pytest.approx(durations[math.ceil(share * len(durations)) - 1], rel=0.01)


def assert_matches_the_events(recording, slack_ns=0):
    """Gives the merged rows. A stall's length and a jump's are rounded apart from their edges: hence the slack."""
    expected, rows = collections.defaultdict(list), by_place(stats(recording))
    for span, shares in spent(everything(recording)):
        for source in (span.source, "all"):
            expected[source, span.name].append((span, shares))
    assert {place for place, row in rows.items() if row["calls"]} == set(expected)
    for place, calls in expected.items():
        row, durations = rows[place], [span.ns for span, _ in calls]
        assert (row["calls"], row["total_ns"]) == (len(calls), sum(durations)), place
        assert_durations(row, [span.ns - shares["sim_lag_ns"] for span, shares in calls])
        for key in calls[0][1]:
            assert abs(row[key] - sum(shares[key] for _, shares in calls)) <= slack_ns * len(calls), (place, key)
    return {name: row for (source, name), row in rows.items() if source == "all"}


def test_threads_interrupts_and_overlaps(build, record):
    rows = assert_matches_the_events(record("-e", "*", build.firmware("busy"), sim=WIDE))
    assert rows["app:outer"]["calls"] == rows["app:late"]["calls"] == 600
    assert all(rows["app:outer"][key] > 0 for key in ("self_ns", "switched_out_ns", "interrupted_ns"))
    assert rows["app:tick"]["self_ns"] == rows["app:tick"]["total_ns"]


def test_stalls_are_shown_apart(build, record):
    recording = record("-e", "*", build.firmware("busy", DISTURBED=0), sim="fifo=256,link-rate=2e7")
    outer = assert_matches_the_events(recording, slack_ns=4)["app:outer"]
    assert outer["stalled_ns"] > outer["self_ns"] > 0


def assert_queues_match(recording):
    items = events(recording)
    pushes, pops = ({(e["fields"]["direction"], e["fields"]["sequence"]): e for e in items
                     if e["name"] in (f"dsu_queue:{verb}_EXIT", f"fw_queue:{verb}_EXIT")} for verb in ("push", "pop"))
    began = {span.end: span.begin for span in spans_of(items) if span.name.endswith("queue:push")}
    rows = {row["direction"]: row for row in stats("--queues", recording) if row["name"] == "offload"}
    for direction, name in enumerate(("to card", "to host")):
        own = [key for key in pushes if key[0] == direction]
        row = rows[name]
        assert (row["messages"], row["bytes"]) == (len(own), sum(pushes[key]["fields"]["size"] for key in own))
        total = sum(pops[key]["ts"] - began[pushes[key]["ts"]] for key in own)
        assert abs(row["mean_ns"] * len(own) + row["sim_lag_ns"] - total) <= len(own)


@pytest.mark.slow
def test_a_program_and_its_queues(record, work):
    recording = record("-e", "io:*,cluster:*,fw_queue:*,noc:*", "-u", "*", "--", *OFFLOAD)
    rows = assert_matches_the_events(recording, slack_ns=8)
    assert rows["host:job"]["calls"] == 8 and rows["fw_queue:push"]["sim_lag_ns"] > 0
    assert_queues_match(recording)
    assert stats(merged(work / "ctf", recording)) == stats(recording)


def test_a_host_thread_s_time_off_its_cpu(lttng_guest, work):
    lttng_guest.plug().dsutrace("record", "-e", "io:*,fw_queue:*", "-u", "*", "-k", "sched_switch,sched_waking", "-k",
                                "irq_handler_*,dsu_pcie_*", "-o", work / "out", "--", *OFFLOAD)
    rows = assert_matches_the_events(work / "out", slack_ns=8)
    assert rows["host:job"]["switched_out_ns"] > 0 and rows["dsu_pcie_queue_pop"]["calls"] == 8
    assert_queues_match(work / "out")


def test_queues_are_counted_from_the_card_alone(record):
    rows = stats("--queues", record("-e", "fw_queue:*", "--", *OFFLOAD))
    assert [(r["name"], r["direction"], r["messages"], r["mean_ns"]) for r in rows] == [
        ("offload", "to card", 9, None), ("offload", "to host", 8, None)]


def test_event_counts(build, record):
    recording = record("-e", "*", f"{build.firmware('busy')}@0", f"{build.firmware('busy', SCALE=120)}@1", sim=WIDE)
    items = everything(recording)
    assert {place: row["count"] for place, row in by_place(stats("--counts", recording)).items()} == \
        collections.Counter((source, e["name"]) for e in items for source in (e["source"], "all"))


def test_spans_with_a_lost_edge_are_left_out(build, record):
    recording = record("--lossy", "-e", "app:*", build.snippet("""
DSU_DECLARE_TRACEPOINT(app, a__in, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(app, a__out, (DSU_DEC_FIELD(int, n)))
int main(void) {
    for (int n = 0; n < 3000; n++) {
        dsu_tracepoint(app, a__in, n); dsu_tracepoint(app, a__out, n);
        if (n % 100 == 0) fw_sleep_us(200);
    }
}"""), sim="fifo=256")
    calls = grouped([{"n": e["fields"]["n"], "ts": e["ts"]} for e in events(recording)], "n").values()
    whole = [pair[1]["ts"] - pair[0]["ts"] for pair in calls if len(pair) == 2]
    row = by_place(stats(recording))["all", "app:a"]
    assert (row["calls"], row["total_ns"]) == (len(whole), sum(whole))
    # A begin before a loss and an end after it count as one.
    assert 0 < (len(calls) - len(whole)) / 2 <= row["incomplete"] <= len(calls) - len(whole)


def test_a_window_counts_what_lies_within_it(build, record):
    recording = record("-e", "app:*", build.firmware("busy", DISTURBED=0), sim=WIDE)
    spans = [span for span in spans_of(events(recording)) if span.name == "app:inner"]
    begin, end = spans[40].begin + 5, spans[200].end - 5
    row = by_place(stats("--begin", f"@{begin}", "--end", f"@{end}", "-e", "app:inner*", recording))["all", "app:inner"]
    inside = [span.ns for span in spans if begin <= span.begin and span.end <= end]
    assert (row["calls"], row["total_ns"]) == (len(inside), sum(inside))
    assert row["incomplete"] == sum(span.end >= begin and span.begin <= end for span in spans) - len(inside) >= 2


def test_csv_and_text_say_what_json_does_and_names_stay_text(build, record):
    recording = record("-e", "app:*", build.firmware("busy", DISTURBED=0), sim=WIDE)
    arguments = ("--span", 'app:outer__in.n=app:outer__in.n as =1+1,"x"\033[2J', recording)
    rows = stats(*arguments)
    assert list(csv.DictReader(io.StringIO(dsutrace("stats", "--csv", *arguments).stdout))) == [
        {key: "" if value is None else f"'{value}".replace("\033", r"\x1b") if str(value)[0] == "=" else str(value)
         for key, value in row.items()} for row in rows]
    assert any(row["name"].startswith("=1+1") and row["calls"] for row in rows)
    text = dsutrace("stats", "--spans", "--sort", "Name", *arguments).stdout
    assert [line.split()[0] for line in text.splitlines()] == [
        "span", r'=1+1,\"x\"\x1b[2J', "app:inner", "app:late", "app:outer"]
    assert "p99_ns" in refusal("stats", "--sort", "p98", recording, status=64)
