# SPDX-License-Identifier: MIT
"""The viewer's server and its index."""
import concurrent.futures
import json
import random
import re
import shutil
import struct
from pathlib import Path

import pytest

from support.build import SANITIZERS
from support.read import dsutrace, events, everything, refusal
from support.spans import spans_of
from support.viewer import Viewer

EXACT = 256


@pytest.fixture
def recording(build, record):
    return record("-e", "*", f"{build.firmware('busy')}@0-1", sim="link-rate=1e12,total-rate=1e14")


@pytest.fixture
def viewer(host, work, recording):
    served = Viewer(host, work, recording)
    yield served
    served.stop()


def test_it_answers_only_its_own_user(viewer):
    path, port = viewer.address.path, viewer.address.port
    listening = [line.split()[1] for table in ("tcp", "tcp6") if Path(f"/proc/net/{table}").exists()
                 for line in Path(f"/proc/net/{table}").read_text().splitlines() if line.split()[3] == "0A"]
    assert [address for address in listening if address.endswith(f":{port:04X}")] == [f"0100007F:{port:04X}"]
    assert re.fullmatch("/[0-9a-f]{32}/", path)
    for host in (f"127.0.0.1:{port}", "LocalHost:8000"):
        assert viewer.request(path, Host=host)[0] == 200
    for host in ("rebound.example", f"localhost.example:{port}", "127.0.0.1:1@example", ""):
        assert viewer.request(path, Host=host)[0] == 403
    for wrong in ("/", "/trace", f"/{'0' * 32}/trace", f"{path[:-2]}/trace"):
        assert viewer.request(wrong)[0] == 403
    assert viewer.request(f"{path}../../etc/passwd")[0] == 404


def test_bad_questions_are_refused(viewer):
    assert "lanes" in viewer.ask("chart", 400, lanes="99999")
    assert "pixels" in viewer.ask("chart", 400, lanes="0", pixels="0")
    assert "to" in viewer.ask("events", 400, start=5, to=4)
    assert "regular expression" in viewer.ask("events", 400, name="(")
    assert "steps" in viewer.ask("events", 400, any=r"^(.?|.?){40}\b\B")
    assert "1024" in viewer.ask("events", 400, name="x" * 1025)


def test_questions_asked_at_once_get_the_answers_that_they_get_alone(viewer):
    questions = [lambda: viewer.ask("events", limit=2000, any="o"), lambda: viewer.ask("statistics", start=1),
                 lambda: viewer.ask("chart", lanes="0,1,2"), lambda: viewer.ask("why", of="app:outer")]
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda ask: ask(), 2 * questions)) == 2 * [ask() for ask in questions]


def drawn(viewer, trace, row, **window):
    lanes = ",".join(str(lane["id"]) for lane in row["lanes"] if lane["kind"] == "spans")
    return [(lane[i], lane[i + 1], trace["names"][lane[i + 2]], lane[i + 3])
            for lane in viewer.ask("chart", lanes=lanes, **window) for i in range(0, len(lane), 4)]


def test_the_chart_is_exact_up_close_and_covers_all_from_afar(viewer, recording):
    items, trace, chance = everything(recording), viewer.ask("trace"), random.Random(3)
    origin = items[0]["ts"]
    assert trace["events"] == sum(trace["overview"]) == len(events(recording))
    rows = [row for row in trace["rows"] if any(lane["kind"] == "spans" for lane in row["lanes"])]
    assert len(rows) == 8
    for row in rows:
        spans = [(s.begin - origin, s.end - origin, s.name, EXACT) for s in spans_of(items)
                 if (s.source, s.thread[1]) == (row["source"], row["thread"])]
        for _ in range(8):
            start = chance.choice(spans)[0] - chance.randrange(5000)
            assert sorted(drawn(viewer, trace, row, start=start, to=start + 15000, pixels=16000)) == \
                sorted(span for span in spans if span[1] >= start and span[0] <= start + 15000)
        afar = drawn(viewer, trace, row, start=0, to=trace["end"], pixels=50)
        assert len(afar) < len(spans) / 3
        assert all(any(begin <= span[0] and span[1] <= end for begin, end, *_ in afar) for span in spans)


def test_its_statistics_are_the_command_s(viewer, recording):
    for window, options in (({}, ()), ({"start": 90000, "to": 400000}, ("--begin", "90us", "--end", "400us"))):
        assert viewer.ask("statistics", **window)["spans"] == \
            json.loads(dsutrace("stats", "--json", *options, recording).stdout) != []


def test_a_late_selection_is_read_from_a_checkpoint(host, work, build, record):
    recording = record("-e", "app:*", build.snippet("""
DSU_DECLARE_TRACEPOINT(app, all__in, ()) DSU_DECLARE_TRACEPOINT(app, all__out, ())
DSU_DECLARE_TRACEPOINT(app, step__in, ()) DSU_DECLARE_TRACEPOINT(app, step__out, ())
int main(void)
{
    dsu_tracepoint(app, all__in);
    for (int n = 0; n < 500000; n++) { dsu_tracepoint(app, step__in); dsu_tracepoint(app, step__out); }
    dsu_tracepoint(app, all__out);
}"""), sim="link-rate=1e12,total-rate=1e14")
    viewer = Viewer(host, work, recording)
    to = viewer.ask("trace")["end"] - 1000
    window = "--begin", f"{to - 5000}ns", "--end", f"{to}ns"
    expected = json.loads(dsutrace("stats", "--json", *window, recording).stdout)
    assert {row["clipped_ns"] for row in expected if row["name"] == "app:all"} == {5000}

    def bytes_for_selection():
        def so_far():
            return int(re.search(r"rchar: (\d+)", Path(f"/proc/{viewer.process.pid}/io").read_text())[1])

        before = so_far()
        assert viewer.ask("statistics", start=to - 5000, to=to)["spans"] == expected
        return so_far() - before

    resumed = bytes_for_selection()
    # The checkpoints lie among the lanes, between the header and the parts. A damaged one is not used.
    index, = (work / "cache/dsutrace").iterdir()
    with index.open("r+b") as file:
        first_part, = struct.unpack_from("<Q", file.read(384), 40)
        file.write(bytes(first_part - 384))
    assert bytes_for_selection() - resumed > (recording / "card0.dsu").stat().st_size / 2
    viewer.stop()


def test_a_thread_is_a_lifetime_with_its_last_name(host, work, build, record):
    recording = record("-e", "*", build.firmware("short_threads", COUNT=600, IDS=3))
    viewer = Viewer(host, work, recording)
    trace = viewer.ask("trace")
    rows = [row for row in trace["rows"] if row["kind"] == "thread"]
    names = [f"{chr(ord('a') + n % 26)} {1000 + n % 3}" for n in range(600)]
    assert [row["name"] for row in rows] == names
    assert [row["until"] for row in rows] == [e["rel_ns"] for e in events("-e", "os:thread_end", recording)]
    jobs = [(s.begin, s.end) for s in spans_of(everything(recording))]
    origin = everything(recording)[0]["ts"]
    for n in (0, 1, 299, 599):
        assert drawn(viewer, trace, rows[n], start=0, to=trace["end"]) == [
            (jobs[n][0] - origin, jobs[n][1] - origin, "app:job", EXACT)]
    running, = [lane["id"] for row in trace["rows"] for lane in row["lanes"] if lane["kind"] == "running"]
    items, = viewer.ask("chart", lanes=running, start=rows[0]["until"], to=rows[9]["until"], pixels=16000)
    assert [trace["names"][name] for name in items[2::4]] == names[1:10]
    viewer.stop()


@pytest.mark.lengthy
@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer holds on to what is freed")
@pytest.mark.parametrize("firmware, defines, pattern, bytes_each", [("short_threads", {"IDS": 10**6}, "*", 500),
                                                                    ("many_tracepoints", {}, "app:*", 900)])
def test_memory_follows_what_is_alive(host, work, build, record, firmware, defines, pattern, bytes_each):
    """A reading holds the catalogue, and the index is sorted in a buffer of a fixed size."""
    def peak_mb(count):
        viewer = Viewer(host, work, record("-e", pattern, build.firmware(firmware, COUNT=count, **defines),
                                           sim="link-rate=1e12,total-rate=1e14"))
        trace = viewer.ask("trace")
        assert max(len(trace["rows"]), len(trace["tracepoints"])) >= count
        peak = viewer.peak_mb()
        viewer.stop()
        return peak

    assert peak_mb(22_000) - peak_mb(2_000) < 20_000 * bytes_each / 1e6


@pytest.mark.lengthy
@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer holds on to what is freed")
def test_questions_at_once_do_not_each_hold_a_large_catalogue(host, work, build, record):
    viewer = Viewer(host, work, record("-e", "app:*", build.firmware("many_tracepoints", COUNT=22_000)))
    first, peak = viewer.ask("events"), viewer.peak_mb()
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        assert list(pool.map(viewer.ask, 6 * ["events"])) == 6 * [first]
    assert viewer.peak_mb() < peak + 12
    viewer.stop()


def test_the_index_is_kept_until_the_input_changes(host, work, recording, build, record):
    def opened(status=0):
        viewer = Viewer(host, work, recording)
        trace = viewer.ask("trace")
        viewer.stop(status)
        index, = (work / "cache/dsutrace").iterdir()
        return trace, index, viewer.process.err

    first, index, _ = opened()
    with index.open("ab") as file:
        file.write(b"mark")
    assert opened()[0] == first and index.read_bytes().endswith(b"mark")
    index.write_bytes(index.read_bytes()[:-100])
    assert opened()[0] == first
    (recording / "dsutrace.manifest").unlink()
    capture = shutil.copy(record(build.firmware("hostile")) / "card0.dsu", recording)
    assert opened()[0]["events"] == 7
    Path(capture).write_bytes(Path(capture).read_bytes()[:-10])
    assert all("unfinished" in opened(3)[2] for _ in range(2))


def test_only_the_latest_indexes_are_kept(host, work, build, record):
    recording = record(build.firmware("hostile"))
    for number in range(10):
        Viewer(host, work, "--end", f"{number + 1}s", recording).stop()
    assert len(list((work / "cache/dsutrace").iterdir())) == 8


def test_what_it_cannot_do_is_said(host, work, viewer, recording, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(work / "cache"))
    assert "--port" in refusal("view", "--port", viewer.address.port, recording)
    assert "missing" in refusal("view", work / "missing")
    monkeypatch.setenv("XDG_CACHE_HOME", str(recording / "card0.dsu"))
    assert "XDG_CACHE_HOME" in refusal("view", recording)
