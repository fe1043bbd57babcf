# SPDX-License-Identifier: MIT
"""CTF 2, beside what Babeltrace 2.1 makes of it. With Babeltrace 2.0 there is only the refusal to test."""
import json
import os
import shutil
import struct
import subprocess
import uuid
from pathlib import Path

import bt2
import pytest

from support import ctf
from support.board import BARECTF_HZ, record_with_barectf
from support.ctf_2 import READS_CTF_2, integer, needs_2_1, structure, text_of
from support.read import babeltrace_events, column, comparable, dsutrace, events, everything, info, merged, refusal

pytestmark = pytest.mark.lengthy
TRACES = os.environ.get("DSU_TEST_TRACES")
needs_traces = pytest.mark.skipif(not TRACES, reason="DSU_TEST_TRACES names no folder of LTTng's traces")
SECOND = 10 ** 9


def fragments_in(folder: Path) -> list[dict]:
    return [json.loads(text) for text in (folder / "metadata").read_text().split("\x1e")[1:]]


def metadata(clock: dict | None = None, counter_bits: int = 64, **fields: dict) -> str:
    """It describes the packets of support.ctf, under other names, since CTF 2 goes by roles."""
    return text_of([
        {"type": "preamble", "version": 2},
        {"type": "field-class-alias", "name": "time", "field-class": integer(64, "default-clock-timestamp")},
        {"type": "trace-class", "packet-header-field-class": structure(
            a=integer(32, "packet-magic-number"), b=integer(32, "data-stream-class-id"))},
        {"type": "clock-class", "id": "c", **(clock or {"frequency": SECOND, "origin": "unix-epoch"})},
        {"type": "data-stream-class", "default-clock-class-id": "c",
         "event-record-header-field-class": structure(a=integer(8, "event-record-class-id"), b="time"),
         "packet-context-field-class": structure(
             a="time", b=integer(64, "packet-end-default-clock-timestamp"), c=integer(64, "packet-content-length"),
             d=integer(64, "packet-total-length"), e=integer(counter_bits, "discarded-event-record-counter-snapshot"),
             f=integer(counter_bits, "packet-sequence-number"), cpu_id=integer(32))},
        {"type": "event-record-class", "name": "tick",
         "payload-field-class": structure(**(fields or {"n": integer(32), "length": integer(32)}))}])


def assert_merged_as_printed(folder: Path, *arguments, status: int = 0) -> None:
    printed = comparable(events(*arguments, status=status))
    merged(folder, *arguments, status=status)
    assert printed and comparable(babeltrace_events(folder)) == printed
    assert comparable(events(folder, status=status)) == printed


def test_it_is_read_or_refused_with_the_way_out(work):
    trace = ctf.write(work / "two", metadata(), ctf.ticks(3, 10))
    if READS_CTF_2:
        assert [(e["ts"], e["fields"]["n"]) for e in events(trace)] == [(1000 + 10 * n, n) for n in range(30)]
        return
    for command in (["info"], ["merge", "-o", work / "ctf"]):
        message = refusal(*command, trace)
        assert "CTF 2" in message and "Babeltrace 2.1" in message and "--trace-format=ctf-1.8" in message
    assert not (work / "ctf").exists()


@needs_traces
def test_a_recording_of_lttng_2_16_is_placed_or_left_out_aloud(work):
    recording = Path(TRACES) / "ctf2-recording"
    if not READS_CTF_2:
        assert "is CTF 2" in dsutrace("merge", "-o", work / "ctf", recording, status=3).stderr
        assert [e["name"] for e in babeltrace_events(work / "ctf")] == ["noc:receive__in"]
        return
    assert [e["ts"] for e in events(recording)] == [1798552265814594994, 1798552265875153789, 1798552265875172222,
                                                    1798552265875173036, 1798552265875173489, 1798552265875173917]
    assert_merged_as_printed(work / "ctf", recording)


@needs_2_1
@needs_traces
@pytest.mark.parametrize("selection", [(), ("-w", "item > 1")], ids=["copied", "rewritten"])
def test_a_merge_gives_it_the_offset_of_the_kernels_trace(work, selection):
    """The wall clock was stepped between the starts of two tracers."""
    recording = Path(TRACES) / "ctf2-recording"
    [user] = (path.parent for path in recording.rglob("metadata"))
    kernel = Path(shutil.copytree(user, work / "other/kernel", copy_function=shutil.copyfile))
    preamble, trace, clock, *rest = fragments_in(user)
    other = uuid.uuid4()
    for stream in kernel.glob("dsutrace_*"):
        stream.write_bytes(stream.read_bytes().replace(bytes(preamble["uuid"]), other.bytes))
    preamble["uuid"], trace["uid"], trace["environment"]["domain"] = list(other.bytes), str(other), "kernel"
    clock["offset-from-origin"]["seconds"] -= 5
    clock["offset-from-origin"]["cycles"] += 7
    (kernel / "metadata").write_text(text_of([preamble, trace, clock, *rest]))

    assert_merged_as_printed(work / "ctf", *selection, recording, kernel)
    assert babeltrace_events(work / "ctf/user")[-1]["ts"] == 1798552265875173917 - 5 * SECOND + 7


@needs_2_1
def test_a_boards_own_trace_is_mapped_with_every_type_of_field(make_board, build, host, work):
    run, bare = record_with_barectf(make_board, build, host, work, wanted=20)
    cycles = [message.default_clock_snapshot.value for message in bt2.TraceCollectionMessageIterator(str(bare))
              if isinstance(message, bt2._EventMessageConst) and message.event.name == "tick"]
    text = metadata(
        {"frequency": BARECTF_HZ}, flag={**integer(8), "type": "fixed-length-boolean"},
        size=integer(8), maybe={"type": "optional", "selector-field-location": {"path": ["size"]},
                                "selector-field-ranges": [[1, 255]], "field-class": integer(8)},
        data={"type": "dynamic-length-blob", "length-field-location": {"path": ["size"]}},
        pair={"type": "static-length-blob", "length": 2}, bits={**integer(8), "type": "fixed-length-bit-array"},
        long={"type": "variable-length-unsigned-integer"})
    payloads = [b"\1\3\7abcde\x81\xac\2", b"\0\0fg\1\5"]
    two = ctf.write(work / "two", text, ctf.packet(list(map(ctf.event, cycles, payloads)), ctf.counters(0)))
    expected = [{"flag": True, "maybe": 7, "size": 3, "data": list(b"abc"), "pair": list(b"de"), "bits": 0x81,
                 "long": 300},
                {"flag": False, "maybe": None, "size": 0, "data": [], "pair": list(b"fg"), "bits": 1, "long": 5}]
    times = [e["ts"] for e in events("-e", "tick", run, bare)]
    assert [(e["ts"], e["fields"]) for e in events("-e", "tick", run, two)] == list(zip(times, expected))
    assert_merged_as_printed(work / "ctf", run, two)
    assert info(work / "ctf")["sync"]["bound_ns"] == info(run, two)["sync"]["bound_ns"] > 0


@needs_2_1
def test_a_field_that_a_boolean_makes_optional_is_read_and_merged_whole(work):
    """Babeltrace 2.1.1 cannot write one, so a selection cannot be merged."""
    text = metadata(flag={**integer(8), "type": "fixed-length-boolean"}, maybe={
        "type": "optional", "selector-field-location": {"path": ["flag"]}, "field-class": integer(8)})
    trace = ctf.write(work / "two", text, ctf.packet([ctf.event(1, b"\1\7"), ctf.event(2, b"\0")], ctf.counters(0)))
    assert column(events(trace), "maybe") == [7, None]
    assert_merged_as_printed(work / "ctf", trace)
    done = dsutrace("merge", "-o", work / "selection", "--begin", "@2", trace, status=None)
    assert "cannot write" in done.stderr if done.returncode else len(babeltrace_events(work / "selection")) == 1


@needs_2_1
@needs_traces
@pytest.mark.parametrize("name", ["multi-domains/kernel", "lttng-tracefile-rotation", "trace-with-index"])
def test_real_traces_say_the_same_in_both_versions(work, name):
    original, two = Path(TRACES) / name, work / "two"
    subprocess.run(["babeltrace2", original, "-c", "sink.ctf.fs", "-p", f'path="{two}",ctf-version="2"'], check=True,
                   capture_output=True)
    assert all(path.read_text().startswith("\x1e") for path in two.rglob("metadata"))
    expected = events(original)
    assert comparable(events(two)) == comparable(expected) == comparable(babeltrace_events(two))
    assert info(two)["lost"] == info(original)["lost"]
    assert_merged_as_printed(work / "half", "--begin", f"@{expected[len(expected) // 2]['ts']}", two)


@needs_2_1
def test_a_garbled_header_loses_only_its_packet(work):
    stream = bytearray(ctf.ticks(3, 10))
    stream[len(stream) // 3] ^= 1
    trace = ctf.write(work / "two", metadata(), stream)
    assert column(events(trace, status=3), "n") == [*range(10), *range(20, 30)]
    assert_merged_as_printed(work / "ctf", trace, status=3)


@pytest.mark.parametrize("version", [1, pytest.param(2, marks=needs_2_1)])
def test_losses_are_counted_and_merged_where_their_counters_wrap(work, version):
    """Babeltrace 2.1 overlooks those, in either version of CTF."""
    packets = [ctf.packet([ctf.tick(n)], struct.pack("<BBI", *counters, 0))
               for n, counters in enumerate([(0, 253), (250, 254), (4, 255), (4, 2), (5, 3)])]
    text = metadata(counter_bits=8) if version == 2 else ctf.metadata(
        context="u8 events_discarded; u8 packet_seq_num; u32 cpu_id;")
    trace = ctf.write(work / "narrow", text, b"".join(packets))
    for path in trace, merged(work / "ctf", "-w", "n > 0", trace):
        assert [(e["ts"], e["fields"]["count"]) for e in everything(path) if e["name"] == "dsu:lost"] == [
            (1000, 250), (1010, 10), (1020, 0), (1030, 1)]


@needs_2_1
def test_an_error_in_the_metadata_is_named(work):
    text = metadata().replace('"type": "trace-class"', '"type": "trace-class", "colour": 1')
    assert "Unknown object property `colour`" in refusal("info", ctf.write(work / "two", text, ctf.ticks(1, 1)))
    assert "two/metadata" in refusal("info", ctf.write(work / "cut/two", metadata()[:-20], ctf.ticks(1, 1)))
