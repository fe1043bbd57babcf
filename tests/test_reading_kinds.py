# SPDX-License-Identifier: MIT
"""Logs, scopes, counters, enumerations and arrays come through every reader and export, from every target."""
import json
import re
import shutil

import pytest

from support import ROOT, wait_until
from support.board import board_firmware
from support.build import SANITIZERS, sdk_flags
from support.capture import CATALOG, read_chunks, write_chunks
from support.hpc_formats import Otf2, Paje
from support.perfetto import Chrome, Perfetto
from support.read import babeltrace_events, babeltrace_lines, check, column, dsutrace, events, info, merged
from support.samples import sample
from support.viewer import Browser, Viewer

SOURCE = ROOT / "tests/firmware/kinds.c"
MARKUP = "<img src=x onerror=window.hacked=1>"
MESSAGES = ["retry 2 of eth0", "", "-1   |0x00ff|1.50|x|0x10|100%", f'\x1b[2J{MARKUP}\n"%n" é\ufffd',
            " " * 4093 + "..."]
LEVELS = [200, -3, 0.5, 4]
JOB = {"head": [1, 254], "gains": [0.5, -2], "last": 9}
KEPT = list(range(128))
EXPECTED = [
    {"name": "app:decode__in", "fields": {}},
    *({"name": "app:log", "fields": {"message": message}} for message in MESSAGES),
    {"name": "app:decode__out", "fields": {}},
    {"name": "app:job__in", "fields": JOB},
    {"name": "app:step", "fields": {"now": 5, "samples": [1, 2, 3]}, "labels": {"now": "BUSY"}},
    {"name": "app:step", "fields": {"now": -3, "samples": []}, "labels": {"now": "FAILED"}},
    {"name": "app:step", "fields": {"now": 7, "samples": KEPT}, "cut": {"samples": True}},
    {"name": "app:job__out", "fields": {"result": 6}, "labels": {"result": "INF"}},
    *({"name": "app:level", "fields": {"value": value}} for value in LEVELS),
    {"name": "app:no_counter", "fields": {"value": 1}},
]
BOARDS = ("gcc-rv64", "gcc-thumb")


def shown(traced):
    return [{key: event[key] for key in ("name", "fields", "labels", "cut") if key in event} for event in traced]


@pytest.fixture(scope="module")
def recordings(shared):
    """The tests of this file read one recording of each target."""
    folder = shared / "kinds"
    folder.mkdir()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def recording(target, recordings, build, host, make_board):
    path = recordings / target
    if path.exists():
        return path
    if target == "card":
        host.dsutrace("record", "--sim", "-e", "app:*", "-o", path, build.firmware("kinds"))
    elif target == "host":
        program = build.compile("cc", "kinds", SOURCE, *SANITIZERS, *sdk_flags("dsutrace-ust"))
        host.dsutrace("record", "-u", "app:*", "-o", path, "--", program)
    else:
        board = make_board(target, elf=board_firmware(build, target, main=SOURCE), enabled="app:*")
        recorder = board.start_recording(path, "--blocking")
        board.start()
        recorder.wait()
    return path


def on(*targets):
    return pytest.mark.parametrize("target", [
        pytest.param(target, marks=[] if target == "card" else [pytest.mark.lengthy]) for target in targets])


everywhere, on_card_and_host = on("card", "host", *BOARDS), on("card", "host")


@everywhere
def test_print_gives_json(recording):
    assert shown(events(recording)) == EXPECTED


@on_card_and_host
def test_print_gives_text_that_steers_no_terminal(recording):
    text = dsutrace("print", "-e", "app:*", recording).stdout
    lines = [re.search(r" (app:.*?)(  \((?:vpid|thread)=.*)?$", line)[1] for line in text.split("\n")[:-1]]
    assert len(lines) == len(EXPECTED)
    assert lines[1:5] == ['app:log message="retry 2 of eth0"', 'app:log message=""', f'app:log message="{MESSAGES[2]}"',
                          rf'app:log message="\x1b[2J{MARKUP}\n\"%n\" é\x9b"']
    assert lines[7:11] == ["app:job__in head=[0x1 0xfe] gains=[0.5 -2.0] last=9",
                           "app:step now=5(BUSY) samples=[1 2 3]", "app:step now=-3(FAILED) samples=[]",
                           f"app:step now=7 samples=[{' '.join(map(str, KEPT))} ...cut]"]


@on_card_and_host
def test_a_field_that_is_no_number_is_said_not_to_be_drawn(recording, work):
    fields = "app:step.samples", "app:log.message", "app:step.now"
    done = dsutrace("export", *(f"--counter={field}" for field in fields), "-o", work / "out", recording)
    assert re.findall(r"warning: --counter (\S+): in \S+ that field is an? (\w+)", done.stderr) == [
        ("app:log.message", "string"), ("app:step.samples", "array")]


@on_card_and_host
def test_conditions(recording):
    steps = {"now == BUSY": [5], "now == 5": [5], "now != BUSY": [-3, 7], "now ~ '^FAIL'": [-3], "now >= BUSY": [5, 7],
             "now < IDLE": [-3], "now > INF": [7], "now == state::BUSY": [5],
             "samples == 2": [5, 7], "samples > 100": [7],
             "samples != 100": [5, -3]}
    assert {condition: column(events("-w", condition, recording), "now") for condition in steps} == steps
    assert "no label 'NONE'" in dsutrace("print", "-w", "samples == 1 || now != NONE", recording, status=1).stderr
    assert column(events("-w", "result == INF", recording), "result") == [6]
    for condition in ("message ~ '^retry 2'", "message == 'retry 2 of eth0'"):
        assert column(events("-w", condition, recording), "message") == MESSAGES[:1]
    for hidden in ("arg0", "format", "_samples_length"):
        assert "no field" in dsutrace("print", "-w", f"{hidden} == 1", recording, status=None).stderr


@everywhere
def test_the_sums_know_one_name_for_many_sites(recording):
    def rows(table, key):
        found = json.loads(dsutrace("stats", "--json", table, recording).stdout)
        return sorted((row["name"], row[key]) for row in found if row["source"] == "all" and row["name"][:4] == "app:")

    assert [row for row in rows("--counts", "count") if row[1] > 1] == \
        [("app:level", 4), ("app:log", 5), ("app:step", 3)]
    assert rows("--spans", "calls") == [("app:decode", 1), ("app:job", 1)]
    assert info("-e", "app:*", recording)["events"] == len(EXPECTED) and check(recording)["ok"]


def test_list_has_one_entry_for_each_name(build):
    image = build.firmware("kinds")
    level, log, step = json.loads(dsutrace("list", "--json", "-i", image, "app:l*", "app:step").stdout)
    lines = SOURCE.read_text().split("\n")
    # The compiler may copy a site.
    formats = {site["line"]: site["format"] for site in log["locations"]}
    assert list(formats) == [number for number, line in enumerate(lines, 1) if "dsu_log" in line]
    assert list(formats.values())[:3] == ["retry %d of %s", "%s", "%-5ld|%#06x|%.2f|%c|%p|100%%"]
    assert len({site["line"] for site in level["locations"]}) == len(LEVELS)
    assert [field["name"] for field in log["fields"]] == ["message"] and "counter" not in log
    assert level["counter"] and sorted(field["size"] for field in level["fields"]) == [1, 4, 8]
    assert step["fields"][0]["labels"] == {"IDLE": 0, "BUSY": 5, "INF": 6, "FAILED": -3}
    assert step["fields"][1] == {"name": "samples", "size": 2, "format": "dec", "signed": False, "array": True}
    text = dsutrace("list", "-i", image).stdout
    assert text.count("app:log") == 1 and '): "retry %d of %s"\n' in text and r'"\x1b[2J<img' in text
    assert "samples: array of dec, 2 bytes" in text and "IDLE=0 BUSY=5 INF=6 FAILED=-3" in text


@on_card_and_host
def test_the_library(recording, build, host):
    lines = host.run(build.program("kinds"), recording).out.split("\n")[:-1]
    assert lines == ["retry 2 of eth0", "5 BUSY: 3 adding up to 6", "-3 FAILED: 0 adding up to 0",
                     f"7 unnamed: 128 adding up to {sum(KEPT)}, and more"]


@everywhere
def test_a_merge_reads_the_same(recording, work):
    """A selection makes Babeltrace write a trace anew, where it would else be copied."""
    whole = merged(work / "whole", recording)
    for number, path in enumerate((whole, merged(work / "again", "-e", "app:*", whole))):
        assert shown(events(path)) == EXPECTED
        assert list(Perfetto(work / f"{number}.pftrace", path).counters.values()) == [LEVELS]
        assert column(events("-w", "now >= BUSY", path), "now") == [5, 7]


@pytest.mark.lengthy
def test_a_span_that_begins_before_a_merged_window_keeps_its_labels_and_arrays(build, record, work):
    recording = record("-e", "app:*", build.snippet("""enum mode { FAST = 2 };
DSU_DECLARE_ENUM(mode, FAST)
DSU_DECLARE_TRACEPOINT(app, job__in, (DSU_ENUM_FIELD(mode, how), DSU_ARRAY_FIELD(int64_t, sizes)))
DSU_DECLARE_TRACEPOINT(app, job__out, ())
static int64_t sizes[33];
int main(void) { dsu_tracepoint(app, job__in, FAST, sizes, 33); dsu_log(app, "-"); dsu_tracepoint(app, job__out); }"""))
    window = merged(work / "window", "--begin", f"@{events(recording)[1]['ts']}", recording)
    job, = Chrome(work / "out.json", window).slices
    assert job["fields"] == {"how": 2, "sizes": [0] * 32, "how:label": "FAST", "sizes:cut": True,
                             "(end)": {"cut": "it began before the window"}}


@on("card", "gcc-thumb")
def test_babeltrace_shows_a_merge_of_firmware(recording, work):
    theirs = [event for event in babeltrace_events(merged(work / "ctf", recording)) if event["name"].startswith("app:")]
    assert [{name: value for name, value in event["fields"].items() if name[0] != "_"} for event in theirs
            if event["name"] != "app:log"] == [event["fields"] for event in EXPECTED if event["name"] != "app:log"]
    assert [event["fields"]["_samples_cut"] for event in theirs if event["name"] == "app:step"] == [0, 0, 1]
    text = "\n".join(babeltrace_lines(work / "ctf"))
    assert '{ message = "retry 2 of eth0" }' in text and 'now = ( "FAILED" : container = -3 )' in text


@pytest.mark.parametrize("name", ["v2-kinds", "v2-kinds-merged"])
def test_what_a_release_stored_keeps_its_curves(name, work):
    """The program ran on a card and on the host."""
    path = sample(name, work)
    assert shown(events("-s", "card0", path)) == shown(events("-s", "user", path)) == EXPECTED
    assert list(Perfetto(work / "out.pftrace", path).counters.values()) == [LEVELS, LEVELS]


def test_a_field_may_have_the_name_of_an_arrays_helper(build, record, work):
    recording = record("-e", "app:*", build.snippet("""
DSU_DECLARE_TRACEPOINT(app, clash, (DSU_DEC_FIELD(int, _a_length), DSU_BYTES_FIELD(a), DSU_DEC_FIELD(int, _a_cut)))
int main(void) { dsu_tracepoint(app, clash, 7, "x", 1, 8); }"""))
    expected = [{"name": "app:clash", "fields": {"_a_length": 7, "a": [120], "_a_cut": 8}}]
    assert shown(events(recording)) == shown(events(merged(work / "ctf", recording))) == expected


@on("card", "host", "gcc-thumb")
def test_perfetto(recording, work):
    trace = Perfetto(work / "out.pftrace", "-e", "app:*", recording)
    assert [(track[-1], values) for track, values in trace.counters.items()] == [("app:level", LEVELS)]
    assert [(each["name"], each["fields"]) for each in trace.slices] == \
        [("app:decode", {}), ("app:job", {**JOB, "result": 6, "result:label": "INF"})]
    assert [each["fields"] for each in trace.instants] == [
        *({"message": message} for message in MESSAGES), {"now": 5, "samples": [1, 2, 3], "now:label": "BUSY"},
        {"now": -3, "samples": "", "now:label": "FAILED"}, {"now": 7, "samples": KEPT, "samples:cut": True},
        {"value": 1}]


@on_card_and_host
def test_chrome(recording, work):
    trace = Chrome(work / "out.json", "-e", "app:*", recording)
    assert [(each["name"], each["fields"]) for each in trace.slices] == \
        [("app:decode", {}), ("app:job", {**JOB, "(end)": {"result": 6, "result:label": "INF"}})]
    items = json.loads((work / "out.json").read_text())["traceEvents"]
    points = [item for item in items if item["ph"] == "C"]
    assert [point["args"]["value"] for point in points] == LEVELS
    assert len({(point["pid"], point["id"], point["name"]) for point in points}) == 1
    assert [item["args"] for item in items if item["ph"] == "i"] == [
        *({"message": message} for message in MESSAGES), {"now": 5, "samples": [1, 2, 3], "now:label": "BUSY"},
        {"now": -3, "samples": [], "now:label": "FAILED"}, {"now": 7, "samples": KEPT, "samples:cut": True},
        {"value": 1}]


@on_card_and_host
def test_paje(recording, work):
    trace = Paje(work / "out", "-e", "app:*", recording)
    assert [(name, values) for (_, name), values in trace.counters.items()] == [("app:level", LEVELS)]
    assert {"app:decode", "app:job"} < {span.name for span in trace.spans}
    assert {"message='retry 2 of eth0'", "now=5 samples='[1,2,3]' now:label='BUSY'",
            f"now=7 samples='{json.dumps(KEPT, separators=',:')}' samples:cut=1"} < set(trace.fields)
    assert b"\x1b" not in trace.path.read_bytes()


@on_card_and_host
def test_otf2(recording, work):
    trace = Otf2(work / "out", "-e", "app:*", recording)
    assert [(name, values) for (_, name), values in trace.counters.items()] == [("app:level", LEVELS)]
    assert len(set(re.findall(r"^METRIC .* Metric: (\d+)", trace.text, re.M))) == 1
    assert {"app:decode", "app:job"} < {span.name for span in trace.spans}
    attributes = set(re.findall(r'\("([\w:]+)" <\d+>; \w+; "?(.*?)(?:" <\d+>)?\)', trace.text))
    assert {("message", "retry 2 of eth0"), ("now", "5"), ("now:label", "BUSY"), ("samples", "[1,2,3]"),
            ("samples:cut", "1")} < attributes


@pytest.mark.lengthy
def test_a_counter_is_one_curve_for_each_cluster(build, record, work):
    recording = record("-e", "app:*", f"""{build.snippet('''
static void count(void *value) { if (fw_core() == 1) dsu_counter(app, level, (int)value); }
int main(void) { dsu_counter(app, level, 1); fw_parallel(count, (void *)2); dsu_counter(app, level, 3); }
''')}@0-1""")
    assert len({event["source"] for event in events(recording)}) == 4
    assert Perfetto(work / "out.pftrace", recording).counters == \
        {("card0", f"card0/node{node}", "app:level"): [1, 2, 3] for node in (0, 1)}


@pytest.mark.lengthy
def test_a_counter_is_one_curve_for_each_process(build, host, work):
    (work / "count.c").write_text("""#include <pthread.h>
#include <dsutrace/tracepoint.h>
static void *count(void *value) { dsu_counter(app, level, (long)value); return NULL; }
int main(void) {
    pthread_t thread;
    count((void *)1); pthread_create(&thread, NULL, count, (void *)2); pthread_join(thread, NULL); count((void *)3);
}""")
    program = build.compile("cc", "count", work / "count.c", "-pthread", *SANITIZERS, *sdk_flags("dsutrace-ust"))
    host.dsutrace("record", "-u", "app:*", "-o", work / "run", "--", "sh", "-c", f"{program}; {program}")
    pids = {event["context"]["vpid"] for event in events(work / "run")}
    assert len(pids) == 2 and Perfetto(work / "out.pftrace", work / "run").counters == \
        {(f"process {pid}", "app:level"): [1, 2, 3] for pid in pids}


def test_record_shows_them_live(build, host, work):
    live = host.dsutrace("record", "--sim", "-e", "app:*", "--live", "--json", "-o", work / "run",
                         build.firmware("kinds")).out
    assert shown(event for event in map(json.loads, live.split("\n")[:-1]) if event["name"][:4] == "app:") == EXPECTED


@pytest.mark.lengthy
def test_a_log_is_a_trigger(build, record):
    recording = record("-e", "app:*", "--flight", "1M", "--trigger", "app:log", build.firmware("kinds"))
    assert MESSAGES[0] in column(events("-e", "app:log", recording), "message")


@on("card")
def test_a_hostile_format_is_shown_and_does_no_harm(recording, work):
    chunks = read_chunks(recording / "card0.dsu")
    for chunk in chunks:
        if chunk.kind == CATALOG:
            chunk.payload = chunk.payload.replace(b"retry %d of %s", b"%s%n%*d%7$s%.%")
    assert column(events("-e", "app:log", write_chunks(work / "hostile.dsu", chunks)), "message") == \
        ["<%s: got 2><%n: ignored><%d: missing><%s: missing>%", *MESSAGES[1:]]


@on_card_and_host
@pytest.mark.slow
def test_the_viewer(recording, host, work):
    viewer, page = Viewer(host, work, "-e", "app:*", recording), Browser()
    try:
        page.open(viewer.url)
        table = [line[4] for line in page.table("#event-rows")]
        assert table[1] == 'message="retry 2 of eth0"' and MARKUP in table[4]
        assert table[8] == "now=5(BUSY) samples=[1 2 3]" and table[10].endswith("127 ...cut]")
        assert [event["name"] for event in viewer.ask("events", any="2 of eth|busy")["events"]] == \
            ["app:log", "app:step"]

        curve, = (row for row in viewer.ask("trace")["rows"] if row["kind"] == "counter")
        assert curve["name"] == "app:level"
        hostile = viewer.ask("events", any="onerror")["events"][0]
        page.module("state", f"m.show({hostile['at'] - 100}, {hostile['at'] + 100})")
        page.settle()
        row = page.module("trace", f"m.rowAt('{hostile['source']}', {hostile['thread'] or 0}).id")
        page.pointer_at(*page.offset_of(hostile["at"], row, "instants")).perform()
        wait_until(lambda: MARKUP in page.find("#tooltip").text, "the log's text in the tooltip")
        assert page.driver.execute_script("return window.hacked") is None and page.errors() == []
    finally:
        page.close()
    viewer.stop()
