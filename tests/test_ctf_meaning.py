# SPDX-License-Identifier: MIT
"""CTF that would crash a reader or mislead it. The traces are written here, so the right values are known."""
import re
import struct

import pytest

from support import ctf
from support.ctf import counters, event, metadata, packet, tick, ticks, write
from support.ctf_2 import READS_CTF_2
from support.read import (babeltrace_events, check, column, dsutrace, events, everything, faults, info, merged,
                          refusal)

BARE = "/* CTF 1.8 */\n" + ctf.TYPES + "trace { major = 1; minor = 8; byte_order = le; };\n"
NEXT_LINE = BARE.count("\n") + 1
ABORTS = BARE + "stream { event.context := struct { u8 count; u8 tags[count]; }; };\n"


def merged_times(*arguments, status):
    """Babeltrace 2.1 aborts on a stream that has a clock and no times in its packets, so there only we can read it."""
    folder = merged(*arguments, status=status)
    return [e["ts"] for e in (events(folder, status=None) if READS_CTF_2 else babeltrace_events(folder))]


def losses(*arguments, status=0):
    return column([e for e in everything(*arguments, status=status) if e["name"] == "dsu:lost"], "count")


@pytest.mark.parametrize("text, said", [
    (BARE + "event { name = a; fields := struct { u8 n } };", (f"line {NEXT_LINE} ", "syntax error")),
    (BARE + "event { name = a; fields := struct { integer { size = 99; } n; }; };", (f"line {NEXT_LINE} ", "size=99")),
    (BARE + "event { name = a; fields := struct { u8 n[missing]; }; };", ('"missing"',)),
    (BARE + "clock { name = c; freq = 0; };", (f"line {NEXT_LINE}:", "frequency is 0")),
    (BARE.partition("\n")[2], ("signature", "/* CTF 1.8 */")), ("", ("is empty",))],
    ids=["syntax", "size", "path", "frequency", "signature", "empty"])
def test_an_error_in_metadata_is_named(work, text, said):
    message = refusal("check", write(work / "trace", text, b"\1"))
    assert all(part in message for part in (f"{work}/trace/metadata", *said)), message


@pytest.mark.lengthy
@pytest.mark.parametrize("command", ["info", "print", "stats", "export -o {}/out.pftrace", "merge -o {}/out"])
def test_a_crash_of_babeltrace_costs_that_trace_alone(work, command):
    for name in "az":
        write(work / "run" / name, metadata(), ticks(3, 4000, cpu=ord(name)))
    write(work / "run/middle", ABORTS, b"\0")
    done = dsutrace(*command.format(work).split(), work / "run", status=3)
    # Babeltrace 2.0 crashes on the metadata, and 2.1 on the stream.
    assert re.search(r"middle/(metadata.*SIGABRT|stream0.*SIGSEGV)", done.stderr)
    assert command != "print" or done.stdout.count("tick") == 24000


@pytest.mark.lengthy
@pytest.mark.parametrize("victim", [0, 1000, 1003, 1500, 2999])
def test_a_garbled_length_costs_its_packet_alone(work, victim):
    """Babeltrace aborts for want of memory. The other stream has the same decoder, and is in its middle."""
    trace = write(work / "trace", metadata(), ticks(3, 1000, change=lambda n: tick(n, 0x7fffffff * (n == victim))),
                  ticks(2, 6000, cpu=1))
    others = [n for n in range(3000) if n // 1000 != victim // 1000]
    found = events(trace, status=3)
    assert column([e for e in found if e["source"].endswith("cpu1")], "n") == list(range(12000))
    assert [e["fields"]["n"] for e in found if e["source"].endswith("cpu0") and (
        e["fields"]["n"] >= victim or e["fields"]["n"] // 1000 != victim // 1000)] == others
    assert info(trace, status=3)["damaged_bytes"] == len(ticks(1, 1000))
    assert info(merged(work / "out", trace, status=3), status=3)["events"] == 14000


def test_a_merge_finds_damage_beyond_its_window(work):
    trace = write(work / "trace", metadata(), ticks(40, 400, change=lambda n: tick(n, 0x7fffffff * (n == 15500))))
    assert column(babeltrace_events(merged(work / "out", "--end", "@1095", trace, status=3)), "n") == list(range(10))


def unknown_event(n):
    return b"\x77" + tick(n)[1:]


@pytest.mark.lengthy
def test_any_number_of_packets_may_be_garbled(work):
    stream = ticks(240, 3, change=lambda n: (unknown_event if n % 6 == 1 else tick)(n))
    trace = write(work / "trace", metadata(), stream)
    assert column(events(trace, status=3), "n") == [n for n in range(720) if n % 6 not in (1, 2)]


@pytest.mark.parametrize("victim", [4, 14])
@pytest.mark.parametrize("context, data, env", [
    ("", b"", 'tracer_name = "lttng-ust"; tracer_major = 2; tracer_minor = 7;'),
    ("enum : u8 { a, b } mode; floating_point { exp_dig = 8; mant_dig = 24; align = 8; } heat;", bytes(5), ""),
    ("string note;", b"hello\0", "")], ids=["old-lttng", "enum-and-float", "string"])
def test_a_garbled_packet_costs_itself_whatever_frames_it(work, victim, context, data, env):
    """Babeltrace reads the last packet of an old LTTng's stream to open it."""
    stream = b"".join(packet([(unknown_event if n == victim else tick)(n) for n in range(first, first + 3)], data)
                      for first in range(0, 15, 3))
    found = column(events(write(work / "trace", metadata(context=context, env=env), stream), status=3), "n")
    assert [n for n in found if n // 3 != victim // 3] == [n for n in range(15) if n // 3 != victim // 3]


def test_the_packets_of_old_tracers_may_overlap(work):
    stream = b"".join(packet([tick(2 * k), tick(2 * k + 1)], counters(k, discarded=k // 2), late=15) for k in range(6))
    trace = write(work / "trace", metadata(), stream)
    assert column(events(trace), "n") == list(range(12)) and losses(trace) == [1, 1]
    assert column(babeltrace_events(merged(work / "out", "-e", "tick", trace)), "n") == list(range(12))


@pytest.mark.parametrize("times, kept", [([5, 6, 1, 2], [5, 6]), ([5, 6, 2, 6, 7], [5, 6, 6, 7])])
def test_time_that_goes_back_is_reported(work, times, kept):
    text = BARE + """clock { name = c; freq = 1000; };
stream { event.header := struct { integer { size = 64; align = 8; map = clock.c.value; } timestamp; }; };
event { name = e; };"""
    trace = write(work / "trace", text, struct.pack(f"<{len(times)}Q", *times))
    assert [e["ts"] for e in events(trace, status=3)] == [ms * 10**6 for ms in kept]
    assert losses(trace, status=3) == [len(times) - len(kept)]
    assert f"time goes back by {6 - times[2]}" in dsutrace("check", trace, status=1).stdout
    assert merged_times(work / "out", trace, status=3) == [ms * 10**6 for ms in kept]


@pytest.mark.parametrize("bits, order", [(8, "le"), (12, "le"), (12, "be"), (32, "le")])
def test_narrow_counters_wrap(work, bits, order):
    steps, top = [0, 200, 0, 100, 255, 1], 2**bits
    context = "".join(f"integer {{ size = {bits}; align = 1; byte_order = {order}; }} {name};"
                      for name in ("events_discarded", "packet_seq_num"))

    def both(first, second):
        return ((first + second * top).to_bytes(bits // 4, "little") if order == "le" else
                (first * top + second).to_bytes(bits // 4, "big"))

    stream = b"".join(packet([tick(k)], both((top - 250 + sum(steps[:k + 1])) % top, (top - 2 + k) % top))
                      for k in range(len(steps)))
    trace = write(work / "trace", metadata(context=context), stream)
    # The number of the first packet says that it is not the stream's first, so what it has counted is no loss.
    expected = [200, 100, 255, 1]
    assert losses(trace) == expected and info(trace)["lost"] == 556
    assert losses(merged(work / "out", "-e", "tick", trace)) == expected


def test_losses_are_counted_in_the_first_packet_and_after_a_garbled_one(work):
    parts = [packet([tick(2 * k), (unknown_event if k == 1 else tick)(2 * k + 1)], counters(k, discarded))
             for k, discarded in enumerate([3, 3, 10])]
    assert losses(write(work / "trace", metadata(), b"".join(parts)), status=3) == [3, 7, 0]
    assert faults(check(write(work / "first", metadata(), parts[0]), status=1)) == {"loss"}
    assert losses(merged(work / "out", "-e", "tick", work / "first")) == [3]
    assert losses(write(work / "snapshot", metadata(), parts[2])) == []


def test_a_kernels_thread_is_unknown_after_a_loss(work):
    """Events are discarded while a packet is full, so those that it counts may lie before or after it."""
    def switch(n, to):
        return event(1000 + 10 * n, struct.pack("<ii", 0, to), id=1)

    text = metadata(ctf.TICK + "event { name = sched_switch; id = 1; stream_id = 0; "
                    "fields := struct { s32 prev_tid; s32 next_tid; }; };", env='domain = "kernel";')
    stream = b"".join(packet(inside, counters(k, discarded)) for k, (discarded, inside) in enumerate([
        (0, [tick(0), switch(1, 7), tick(2)]), (0, [tick(3)]), (5, [tick(4), switch(5, 8), tick(6)]),
        (5, [tick(7), switch(8, 9), tick(9)]), (5, [tick(10)])]))
    assert [e.get("thread", 0) for e in events("-e", "tick", write(work / "trace", text, stream))] == [
        0, 7, 7, 0, 8, 0, 9, 9]


@pytest.mark.parametrize("in_packet", [False, True])
def test_perf_names_the_thread_and_the_cpu_in_its_fields(work, in_packet):
    """The last CPU appears only after many blocks."""
    rows = [(n % 5 - 1, n % 2) for n in range(9000)] + [(4, 3)]
    text = metadata('event { name = "sched:x"; id = 0; stream_id = 0; '
                    'fields := struct { s32 perf_tid; u32 perf_cpu; }; };',
                    "u32 cpu_id;" * in_packet, 'domain = "kernel"; tracer_name = "perf";')
    fired = [(cpu, event(n, struct.pack("<iI", thread, cpu))) for n, (thread, cpu) in enumerate(rows)]
    streams = [packet([data for on, data in fired if on == cpu], struct.pack("<I", cpu)) for cpu in (0, 1, 3)
               ] if in_packet else [packet([data for _, data in fired], b"")]
    assert [(e.get("thread", 0), e["source"]) for e in events(write(work / "trace", text, *streams))] == [
        (max(thread, 0), f"kernel/cpu{cpu}") for thread, cpu in rows]


@pytest.mark.parametrize("garbled", [None, 13])
@pytest.mark.parametrize("packets_have_times", [False, True])
def test_a_narrow_clock_wraps_between_packets(work, packets_have_times, garbled):
    text = ctf.START + """typealias integer { size = 16; align = 8; map = clock.c.value; } := narrow;
stream { id = 0; event.header := struct { u8 id; narrow timestamp; };
    packet.context := struct { u32 packet_size; %s }; };
""" % ("narrow timestamp_begin; narrow timestamp_end;" * packets_have_times) + ctf.TICK
    stream = b""
    for first in range(0, 30, 3):
        body = struct.pack("<HH", first * 10000 % 2**16, (first + 2) * 10000 % 2**16) * packets_have_times + b"".join(
            struct.pack("<BHII", 77 * (n == garbled), n * 10000 % 2**16, n, 0) for n in range(first, first + 3))
        stream += struct.pack("<III", 0xc1fc1fc1, 0, 8 * (12 + len(body))) + body
    trace, status = write(work / "trace", text, stream), 3 if garbled else 0
    times = [n * 10000 for n in range(30) if not garbled or n not in (13, 14)]
    assert [e["ts"] for e in events(trace, status=status)] == times
    assert merged_times(work / "out", "-e", "tick", trace, status=status) == [
        time for time in times if not garbled or time != 120000]


def test_events_of_no_size_come_to_an_end(work):
    trace = write(work / "trace", BARE + "event { name = e; fields := struct {}; };", b"\1")
    assert "garbled" in dsutrace("merge", "-o", work / "out", trace, status=3).stderr


def test_an_index_of_lttngs_early_format_is_no_damage(work):
    trace = write(work / "trace", metadata(), ticks(2, 3))
    (trace / "index").mkdir()
    (trace / "index/stream0.idx").write_bytes(b"CTFIDX" + struct.pack(">II", 1, 0))
    assert check(trace)["events"] == 6
