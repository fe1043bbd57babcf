# SPDX-License-Identifier: MIT
"""Spans, and the messages that users declare."""
import pytest

from support.perfetto import Perfetto
from support.read import check, events, faults, grouped, refusal

SPANS = """DSU_DECLARE_TRACEPOINT(app, a__in, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(app, a__out, ())
DSU_DECLARE_TRACEPOINT(app, b_ENTER, ())
DSU_DECLARE_TRACEPOINT(app, b_EXIT, ())
"""


def test_overlapping_spans_keep_their_own_durations(build, record, work):
    recording = record("-e", "app:*", build.snippet(SPANS + """int main(void) {
    dsu_tracepoint(app, a__in, 1); fw_sleep_us(30); dsu_tracepoint(app, b_ENTER); fw_sleep_us(20);
    dsu_tracepoint(app, a__out); fw_sleep_us(40); dsu_tracepoint(app, b_EXIT);
}"""))
    a_in, b_in, a_out, b_out = [e["ts"] for e in events(recording)]
    assert check(recording)["spans"] == 2
    assert [(s["name"], s["ts"], s["duration"]) for s in Perfetto(work / "trace", recording).slices] == [
        ("app:a", a_in, a_out - a_in), ("app:b", b_in, b_out - b_in)]


def test_an_unbalanced_span_is_a_fault(build, record):
    report = check(record("-e", "app:*", build.snippet(SPANS + """int main(void) {
    dsu_tracepoint(app, b_ENTER); dsu_tracepoint(app, a__in, 1); dsu_tracepoint(app, b_EXIT);
    if (fw_core()) dsu_tracepoint(app, a__out);
}""")), status=1)
    assert faults(report) == {"unbalanced"} and report["spans"] == 1


def test_a_capture_that_starts_inside_a_span(simulator, build, work):
    card = simulator()
    card.run(build.program("drive"), "spawn", build.snippet(SPANS + """int main(void) {
    for (int n = 0;; n++) { dsu_tracepoint(app, a__in, n); fw_sleep_us(20000); dsu_tracepoint(app, a__out); }
}"""), "0", "toggle", "app:*", "1")
    card.dsutrace("record", "--duration", "0.2s", "-o", work / "out")
    slices = Perfetto(work / "trace", work / "out").slices
    assert ["incomplete" in s["fields"] for s in slices] == [True] + [False] * (len(slices) - 2) + [True]
    assert check(work / "out")["spans"] == len(slices) - 2 > 2


def test_a_span_whose_edge_is_lost_is_incomplete_and_the_others_are_right(build, record, work):
    image = build.snippet("""DSU_DECLARE_TRACEPOINT(app, a__in, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(app, a__out, (DSU_DEC_FIELD(int, same)))
int main(void) {
    for (int n = 0; n < 3000; n++) {
        dsu_tracepoint(app, a__in, n); dsu_tracepoint(app, a__out, n);
        if (n % 100 == 0) fw_sleep_us(200);
    }
}""")
    recording = record("--lossy", "-e", "app:*", image, sim="fifo=256")
    trace = Perfetto(work / "trace", recording)
    whole = [s["fields"] for s in trace.slices if "incomplete" not in s["fields"]]
    assert all(fields["n"] == fields["same"] for fields in whole) and 100 < len(whole) < len(trace.slices)
    report = check(recording, status=1)
    assert faults(report) == {"loss"} and report["spans"] == len(whole)
    (track, totals), = trace.counters.items()
    assert track[-1] == "events lost" and totals[-1] == 6000 - report["events"]


@pytest.fixture
def own_messages(simulator, build, work):
    simulator().dsutrace("record", "-e", "test:echo", "-u", "drive:*", "-o", work / "out",
                         build.firmware("echo"), "--", build.program("drive"), "ping", "12", "0")
    return work / "out"


def test_declared_flows_and_spans(own_messages, work):
    rules = ("--flow", "drive:submit.seq=test:echo.first_word", "--span", "test:echo.first_word=drive:done.seq as back")
    report = check(*rules, own_messages)
    assert (report["messages"], report["spans"]) == (12, 12)

    named, trace = grouped(events(own_messages), "name"), Perfetto(work / "trace", *rules, own_messages)
    assert [(a["fields"]["seq"], b["fields"]["first_word"]) for a, b in trace.arrows()] == [(n, n) for n in range(12)]
    assert [s["duration"] for s in trace.slices if s["name"] == "back"] == [
        max(done["ts"] - echo["ts"], 0) for echo, done in zip(named["test:echo"], named["drive:done"])]

    assert faults(check("--flow", "drive:done.seq=drive:submit.seq", own_messages, status=1)) == {"causality"}
    assert "first_word" in refusal("check", "--flow", "drive:submit.seq=test:echo.first", own_messages)
    assert "drive:submit" in refusal("print", "--flow", "drive:sumbit.seq=drive:done.seq", own_messages)
    assert "EVENT.FIELD" in refusal("check", "--flow", "drive:submit", own_messages, status=64)
