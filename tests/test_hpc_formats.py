# SPDX-License-Identifier: MIT
"""export to Paje and OTF2, against print --json and read back by those formats' own tools."""
import collections
import re

import pytest

from support import DSUTRACE
from support.build import OFFLOAD
from support.hpc_formats import Otf2, Paje, output_of
from support.read import dsutrace, events, everything, grouped, info, refusal
from support.spans import spans_of

each_format = pytest.mark.parametrize("export", [Paje, Otf2])
NESTED = """DSU_DECLARE_TRACEPOINT(app, outer__in, ())
DSU_DECLARE_TRACEPOINT(app, outer__out, ())
DSU_DECLARE_TRACEPOINT(app, inner__in, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(app, inner__out, ())
int main(void) {
    dsu_tracepoint(app, outer__in);
    for (int n = 0; n < COUNT; n++) { dsu_tracepoint(app, inner__in, n); dsu_tracepoint(app, inner__out); }
    dsu_tracepoint(app, outer__out);
}"""


@pytest.fixture
def nested(build, record):
    return lambda count: record("-e", "app:*", build.snippet(NESTED, f"-DCOUNT={count}"),
                                sim="link-rate=1e12,total-rate=1e12")


def assert_has_the_spans(exported, items):
    origin = items[0]["ts"] - items[0]["rel_ns"]
    wanted = collections.Counter((s.name, s.begin - origin, s.end - origin) for s in spans_of(items))
    assert wanted and not wanted - collections.Counter(span[1:] for span in exported.spans)


@pytest.mark.lengthy
@each_format
def test_spans_events_counters_and_messages(record, work, export):
    recording = record("-e", "*", "-u", "*", "--", *OFFLOAD)
    exported, items = export(work / "out", "--counter", "cluster:slice__in.job", recording), everything(recording)
    assert_has_the_spans(exported, items)
    assert {s.track for s in exported.spans if s.name == "core:axpy"} == {
        f"card0/node{n}/core{c}" for n in range(16) for c in range(17)}
    named = grouped(items, "name")
    assert [s.begin for s in exported.spans if s.name == "dsu:sim_lag"] == [e["rel_ns"] for e in named["dsu:sim_lag"]]
    assert exported.counters == {(f"card0/node{n}/core0", "cluster:slice__in.job"): list(range(8)) for n in range(16)}
    assert len(exported.messages) == 9 + 8 + 272
    assert sorted(m[1:] for m in exported.messages if m.sender.startswith("host ")) == [
        (pop["source"], push["rel_ns"], pop["rel_ns"], pop["fields"]["size"])
        for push, pop in zip(named["dsu_queue:push_ENTER"], named["fw_queue:pop_EXIT"], strict=True)]


def test_vite_has_short_labels_and_no_complaint(record, work):
    recording = record("-e", "*", "-u", "*", "--", *OFFLOAD)
    said, labels = Paje(work / "out", "--counter", "cluster:slice__in.job", recording).in_vite()
    assert "0 errors and 0 warnings" in said and "!!!" not in said
    counts = collections.Counter(labels)
    assert (counts["card0"], counts["node15"], counts["core16"]) == (1, 1, 16)


@pytest.mark.slow
@each_format
def test_threads_interrupts_and_spans_that_cross(build, record, work, export):
    recording = record("-e", "*", build.firmware("busy"), sim="link-rate=1e12,total-rate=1e12")
    exported = export(work / "out", recording)
    assert_has_the_spans(exported, everything(recording))
    assert any(span.track.endswith("lane 1") for span in exported.spans)


@each_format
def test_no_events_and_a_window(build, record, nested, work, export):
    assert export(work / "none", record("-e", "none", build.firmware("counter", COUNT=1))).spans == []
    recording = nested(100)
    begin, end = (events(recording)[n]["rel_ns"] for n in (21, 40))
    spans = export(work / "out", "--begin", f"{begin}ns", "--end", f"{end}ns", recording).spans
    assert [s[2:] for s in spans if s.name == "app:outer"] == [(begin, end)]
    assert sum(s.name == "app:inner" for s in spans) == 10


def test_hostile_strings_stay_text(build, record, work):
    folder = work / "in"
    folder.mkdir()
    record("-e", "stream:*", build.firmware("hostile")).rename(folder / 'a "b"\n#%')
    paje = Paje(work / "out", "-e", "stream:*", folder)
    assert {span.track for span in paje.spans} == {r"a \x22b\x22\n#%/card0/node0/core0"}
    assert [re.match("string='([^']*)' integer=", fields)[1] for fields in paje.fields] == [
        r"\x22quoted\x22 \\ \x27too\x27", r"two\nlines\r\t", r"<script>&amp;\x1b[2J", r"bad \xff\xc3(", "é€", "",
        "(null)"]
    dsutrace("export", "--format", "otf2", "-o", work / "archive", folder)
    text = output_of("otf2-print", "-Werror", work / "archive/traces.otf2")
    assert re.findall(r'\("string" <\d+>; STRING; "(.*?)" <\d+>\)', text, re.DOTALL) == [
        e["fields"]["string"] for e in events(folder)]


def test_refusals(nested, work):
    recording = nested(1)
    before = sorted(recording.iterdir())
    assert "exists" in refusal("export", "-f", "otf2", "-o", recording.with_suffix(".otf2"), recording)
    assert "several files" in refusal("export", "-f", "otf2", "-o", "-", recording, status=64)
    assert "part of a trace" in refusal("export", "-f", "paje", "-o", recording / "card0.dsu", recording)
    assert "No space" in refusal("export", "-f", "paje", "-o", "/dev/full", recording)
    assert sorted(recording.iterdir()) == before


@pytest.mark.slow
def test_a_long_trace_is_sorted_in_bounded_memory(host, nested, work):
    def peak_kib(recording, form):
        return int(host.run("/usr/bin/time", "-f%M", DSUTRACE, "export", "-f", form, "-o",
                            work / f"{form}-{recording.name}.{form}", recording).err)

    # The larger takes two levels of merging.
    small, large = nested(150_000), nested(700_000)
    assert all(peak_kib(large, form) < peak_kib(small, form) + 4096 for form in ("paje", "otf2"))
    pushes = re.findall(r'^8 .*"n=(\d+)"$', (work / f"paje-{large.name}.paje").read_text(), re.MULTILINE)
    assert list(map(int, pushes)) == list(range(700_000))
    assert f"# Events: {info(large)['events']}," in output_of("otf2-print", "-G", work / f"otf2-{large.name}.otf2")
    output_of("otf2-print", "-Werror", "--silent", work / f"otf2-{large.name}.otf2")
    failed = host.run("env", f"TMPDIR={work}/missing", DSUTRACE, "export", "-f", "paje", "-o", "/dev/null", small,
                      status=1)
    assert f"{work}/missing: cannot sort there" in failed.err
