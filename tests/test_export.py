# SPDX-License-Identifier: MIT
"""merge and export, read back by other people's parsers."""
import json
import math
import re
from xml.etree import ElementTree

import pytest

from support import DSUTRACE, ROOT
from support.build import OFFLOAD
from support.perfetto import Perfetto
from support.read import (babeltrace_events, babeltrace_lines, check, column, comparable, dsutrace, events,
                          everything, grouped, info, merged, refusal)

pytestmark = pytest.mark.lengthy
HOSTILE = ["\"quoted\" \\ 'too'", "two\nlines\r\t", "<script>&amp;\x1b[2J", "bad \ufffd\ufffd(", "é€", "", "(null)"]


def chrome(*arguments):
    return json.loads(dsutrace("export", "--format", "chrome", "-o", "-", *arguments).stdout,
                      parse_constant=pytest.fail)["traceEvents"]


@pytest.mark.parametrize("events_on, clusters, count", [("none", "0", 0), ("test:count", "io3", 4 * 3),
                                                        ("test:count", "0-15,io0-io3", 288 * 3)])
def test_every_export_of_no_one_or_all_sources(build, record, work, events_on, clusters, count):
    recording = record("-e", events_on, f"{build.firmware('counter', COUNT=3)}@{clusters}")
    assert info(recording)["events"] == count
    assert sum("test:count" in line for line in babeltrace_lines(merged(work / "ctf", recording))) == count
    assert grouped(events(work / "ctf"), "source") == grouped(events(recording), "source")
    assert sum(e["name"] == "test:count" for e in Perfetto(work / "trace", recording).instants) == count
    assert sum(e["name"] == "test:count" for e in chrome(recording)) == count


@pytest.mark.parametrize("side", ["card", "host"])
def test_hostile_strings_stay_text(build, host, record, work, side):
    if side == "card":
        recording = record("-e", "stream:*", build.firmware("hostile"))
    else:
        recording = record("-u", "stream:*", "--", build.program("../firmware/hostile"))
    traced = events(recording)
    assert column(traced, "string") == HOSTILE and column(traced, "align") == [0] * 7

    text = dsutrace("print", "-e", "stream:*", recording).stdout
    assert text.count("\n") == 7 and not re.search("[\x00-\x09\x0b-\x1f]", text)
    merged(work / "ctf", recording)
    assert sum("stream:event" in line for line in babeltrace_lines(work / "ctf")) == 7
    assert [e["fields"] for e in events(work / "ctf")] == [e["fields"] for e in traced]
    instants = grouped(Perfetto(work / "trace", recording).instants, "name")["stream:event"]
    assert column(instants, "string") == HOSTILE and math.isnan(instants[0]["fields"]["_clock"])
    assert [e["args"]["string"] for e in chrome(recording) if e["name"] == "stream:event"] == HOSTILE


def test_a_folders_name_stays_text(build, record, work):
    odd = work / 'a "b";\n}\\'
    record("-e", "test:*", build.firmware("counter", COUNT=1)).rename(odd)
    other = record("-e", "test:*", build.firmware("counter", COUNT=1))
    assert len({e["source"] for e in events(odd, other)}) == 34
    assert sum("test:count" in line for line in babeltrace_lines(merged(work / "ctf", odd, other))) == 34


@pytest.fixture
def offload(record):
    return record("-e", "*", "-u", "*", "--", *OFFLOAD)


def test_perfetto_has_tracks_spans_counters_and_arrows(offload, work):
    trace = Perfetto(work / "trace", "--counter", "cluster:slice__in.job", offload)
    named, slices = grouped(events(offload), "name"), grouped(trace.slices, "name")
    assert {s["track"] for s in slices["core:axpy"]} == {
        ("card0", f"card0/node{n}", f"card0/node{n}/core{c}") for n in range(16) for c in range(17)}
    assert [(s["track"], s["ts"], s["duration"], s["fields"]) for s in slices["host:job"]] == [
        (("host",), begin["ts"], end["ts"] - begin["ts"], {"job": n, "wrong": 0})
        for n, (begin, end) in enumerate(zip(named["host:job__in"], named["host:job__out"]))]
    assert list(trace.counters.values()) == [list(range(8))] * 16
    kinds = grouped([{"kind": (a["name"], b["name"])} for a, b in trace.arrows()], "kind")
    assert {kind: len(arrows) for kind, arrows in kinds.items()} == {
        ("dsu_queue:push", "fw_queue:pop"): 9, ("fw_queue:push", "dsu_queue:pop"): 8,
        ("noc:send", "noc:receive"): 272}

    phases = grouped(chrome(offload), "ph")
    assert len(phases["X"]) == len(trace.slices) and len(phases["s"]) == len(phases["f"]) == 289


def fields_in_trace_compass(metadata):
    """It puts "context." before a context's name as it is, and drops a leading underscore only after that."""
    context, = re.findall(r"event\.context := struct \{(.*?)\};", metadata, re.DOTALL)
    names = {f"context.{name}" for name in re.findall(r"(\w+);", context)}
    return names | ({"cpu"} if "cpu_id;" in metadata else set())


def test_the_merged_trace_is_what_trace_compass_needs(offload, work):
    merged(work / "ctf", offload)
    assert comparable(babeltrace_events(work / "ctf")) == comparable(everything(offload))
    assert check(work / "ctf") == check(offload)

    def clock(metadata):
        text, = re.findall(r"^clock \{.*?\};", metadata.read_bytes().decode("latin-1"), re.DOTALL | re.MULTILINE)
        values = dict(re.findall(r"(\w+) = \"?([\w-]+)", text))
        return values["uuid"], values["freq"], int(values.get("offset_s", 0)) * 10**9 + int(values["offset"])

    card, program = sorted((work / "ctf").rglob("metadata"), key=lambda path: "card0" not in str(path))
    assert clock(card) == clock(program) and clock(card)[1] == "1000000000"
    assert card.read_text().startswith("/* CTF 1.8 */")

    analysis = ElementTree.parse(ROOT / "share/tracecompass.xml")
    for field in analysis.findall(".//*[@type='eventField']"):
        assert field.get("value") in fields_in_trace_compass(card.read_text()) | {"next"}


def test_a_window_stands_alone_in_bounded_memory(build, host, record, work):
    def recording_of(count):
        return record("-e", "app:*", build.snippet(f"""DSU_DECLARE_TRACEPOINT(app, outer__in, (DSU_DEC_FIELD(int, id)))
DSU_DECLARE_TRACEPOINT(app, outer__out, ())
DSU_DECLARE_TRACEPOINT(app, inner__in, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(app, inner__out, ())
int main(void) {{
    dsu_tracepoint(app, outer__in, 77);
    for (int n = 0; n < {count}; n++) {{ dsu_tracepoint(app, inner__in, n); dsu_tracepoint(app, inner__out); }}
    dsu_tracepoint(app, outer__out);
}}"""), sim="link-rate=1e12,total-rate=1e12")

    def peak_kib(recording):
        return int(host.run("/usr/bin/time", "-f%M", DSUTRACE, "export", "-o", "/dev/null", recording).err)

    small, large = recording_of(1000), recording_of(2_000_000)
    assert peak_kib(large) < peak_kib(small) + 8192
    start = events("-e", "app:inner__in", "--where", "n == 1000000", large)[0]["ts"] - 1
    outer, *inner = Perfetto(work / "trace", "--begin", f"@{start}", "--end", f"@{start + 10_000}", large).slices
    assert (outer["name"], outer["ts"], outer["duration"], outer["fields"]["id"]) == ("app:outer", start, 10_000, 77)
    numbers = column(inner, "n")
    assert 0 < len(inner) < 5000 and numbers == list(range(numbers[0], numbers[-1] + 1))


def test_no_export_overwrites_a_trace(offload):
    before = (offload / "card0.dsu").read_bytes()
    assert "part of a trace" in refusal("export", "-o", offload / "card0.dsu", offload)
    assert "not empty" in refusal("merge", "-o", offload, offload)
    assert "No space" in refusal("export", "-o", "/dev/full", offload)
    assert (offload / "card0.dsu").read_bytes() == before
