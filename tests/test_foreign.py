# SPDX-License-Identifier: MIT
"""Other tracers' CTF, beside what Babeltrace makes of it."""
import os
import shutil
import struct
from pathlib import Path

import pytest

from support.perfetto import Perfetto
from support.read import (babeltrace_events, babeltrace_lines, check, column, comparable, dsutrace, events,
                          events_after_empty_packets, everything, faults, info, merged)

pytestmark = pytest.mark.lengthy
TRACES = os.environ.get("DSU_TEST_TRACES")
needs_traces = pytest.mark.skipif(not TRACES, reason="DSU_TEST_TRACES names no folder of LTTng's traces")

METADATA = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; signed = false; } := u8;
trace { major = 1; minor = 8; byte_order = be; };
clock { name = c; freq = 1000; offset_s = 100; };
typealias integer { size = 32; align = 8; map = clock.c.value; } := time;
stream { packet.context := struct { time timestamp_begin; }; event.header := struct { time timestamp; }; };
event { name = "odd name"; fields := struct {
    enum : u8 { zero, one } tag;
    variant <tag> { string zero; floating_point { exp_dig = 11; mant_dig = 53; align = 8; } one; } either;
    u8 length;
    struct { integer { size = 3; signed = true; } low; integer { size = 5; } high; } pairs[length];
    u8 grid[2][2];
    integer { size = 8; align = 8; encoding = UTF8; } text[4];
}; };
"""
BARECTF = """--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml, stdmisc.yaml]
    native-byte-order: little-endian
    clock-types: {default: {$c-type: uint64_t}}
    data-stream-types:
      default:
        $is-default: true
        $default-clock-type-name: default
        event-record-types:
          tick: {payload-field-type: {class: structure, members: [n: int32, text: string]}}
"""
BARECTF_MAIN = """#include <stdio.h>
#include "barectf.h"
static struct barectf_default_ctx ctx;
static uint8_t packet[256];
static uint64_t now;
static uint64_t tell(void *data) { return now += 10; }
static int is_full(void *data) { return 0; }
static void begin(void *data) { barectf_default_open_packet(&ctx); }
static void end(void *data) { barectf_default_close_packet(&ctx); fwrite(packet, sizeof(packet), 1, stdout); }
int main(void) {
    barectf_init(&ctx, packet, sizeof(packet), (struct barectf_platform_callbacks){ tell, is_full, begin, end }, 0);
    begin(0);
    for (int n = -50; n < 50; n++) barectf_trace_tick(&ctx, n, "bare");
    end(0);
}"""


@pytest.fixture
def barectf(host, work):
    (work / "bare").mkdir()
    (work / "config.yaml").write_text(BARECTF)
    (work / "main.c").write_text(BARECTF_MAIN)
    host.run("sh", "-ec", f"cd {work}; barectf generate -m bare config.yaml; cc -o main main.c barectf.c; "
                          "./main >bare/stream")
    return work / "bare"


def assert_agrees_with_babeltrace(path):
    assert comparable(events(path)) == comparable(babeltrace_events(path))


def test_every_field_type_comes_through(work):
    (work / "odd").mkdir()
    (work / "odd/metadata").write_text(METADATA)
    (work / "odd/stream").write_bytes(bytes(4) + b"\0\0\0\5\0hi\0\2\xff\x21\1\2\3\4ab\0\0" + b"\0\0\0\6\1" +
                                      struct.pack(">d", 0.1) + b"\0\5\6\7\10wxyz")
    assert_agrees_with_babeltrace(work / "odd")
    assert column(events(work / "odd"), "either") == ["hi", 0.1]
    assert Perfetto(work / "trace", work / "odd").instants[0]["fields"]["pairs"] == [
        {"low": -1, "high": 31}, {"low": 1, "high": 1}]


def test_barectf(barectf, work):
    assert_agrees_with_babeltrace(barectf)
    assert column(babeltrace_events(merged(work / "ctf", "-w", "n >= 40", barectf)), "n") == list(range(40, 50))


def test_traces_with_no_common_clock_are_not_lined_up_silently(barectf, build, record):
    recording = record("-e", "test:*", build.firmware("counter", COUNT=1))
    assert "no clock in common" in dsutrace("print", barectf, recording).stderr
    assert info(barectf, recording)["sync"]["bound_ns"] is None
    assert faults(check(barectf, recording, status=1)) == {"unsynchronised"}


@pytest.mark.parametrize("victim, keep", [("stream", 1000), ("metadata", 300)])
def test_one_damaged_trace_does_not_take_the_others(barectf, work, victim, keep):
    broken = Path(shutil.copytree(barectf, work / "broken"))
    os.truncate(broken / victim, keep)
    done = dsutrace("print", broken, barectf, status=3)
    assert "broken" in done.stderr and info(broken, barectf, status=3)["damaged_bytes"] > 0
    assert done.stdout.count("tick") > 100 if victim == "stream" else done.stdout.count("tick") == 100


@needs_traces
@pytest.mark.parametrize("name, count, lost", [("multi-domains", 4272, 728), ("lttng-tracefile-rotation", 12305, None),
                                               ("trace-with-index", 4000, 0)])
def test_real_traces_agree_with_babeltrace(work, name, count, lost):
    path = Path(TRACES) / name
    assert_agrees_with_babeltrace(path)
    summary = info(path)
    assert summary["events"] == count and lost in (None, summary["lost"])
    assert len(babeltrace_lines(merged(work / "ctf", path))) == count
    assert len(Perfetto(work / "trace", "-e", "*", path).tracks) > 0

    middle = f"@{everything(path)[count // 2]['ts']}"
    assert comparable(babeltrace_events(merged(work / "half", "--begin", middle, path))) == comparable(
        events("--begin", middle, path))


@needs_traces
def test_traces_of_different_boots_are_named():
    paths = [Path(TRACES) / name for name in ("multi-domains", "lttng-tracefile-rotation")]
    assert "different boots" in dsutrace("info", *paths).stderr


@needs_traces
@pytest.mark.parametrize("selection", [("-e", "sched_process_exit,sched_process_fork"), ("--begin", "2s")])
def test_a_selection_leaves_no_empty_packet_at_which_trace_compass_would_stop(work, selection):
    trace = Path(TRACES) / "lttng-tracefile-rotation"
    folder = merged(work / "merged", *selection, trace)
    assert comparable(events(folder)) == comparable(events(*selection, trace)) != []
    assert events_after_empty_packets(folder) == 0
