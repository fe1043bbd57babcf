# SPDX-License-Identifier: MIT
"""Damaged CTF that has no manifest. What each packet holds is taken from Babeltrace's reading of the sound trace."""
import os
import random
import shutil
import signal
import struct
import subprocess

import bt2
import pytest

from support import DSUTRACE, wait_until
from support.build import SANITIZERS, sdk_flags
from support.ctf_2 import READS_CTF_2, describe_as_lttng_2_16, integer, structure
from support.lttng import Lttng
from support.machine import Host
from support.read import babeltrace_events, check, column, dsutrace, events, everything, faults, info, merged

pytestmark = pytest.mark.lengthy
PACKET = 4096
COUNT = 3000
# These are offsets in the header of LTTng's packets.
BEGIN, END, CONTENT_SIZE, PACKET_SIZE, SEQUENCE = 32, 40, 48, 56, 64
PROGRAM = f"""#include <dsutrace/tracepoint.h>
DSU_DECLARE_TRACEPOINT(app, n, (DSU_DEC_FIELD(int, n), DSU_DEC_FIELD(uint64_t, square)))
int main(void) {{ for (int n = 0; n < {COUNT}; n++) dsu_tracepoint(app, n, n, n * n); }}"""
CPU = min(os.sched_getaffinity(0))


@pytest.fixture(scope="module")
def recorded(shared):
    """Traces by plain LTTng, in each of the ways in which it lays out its files."""
    work = shared / "sound-ctf"
    host = Host(work / "host")
    work.chmod(0o777)
    (work / "app.c").write_text(PROGRAM)
    host.run("cc", "-o", work / "app", work / "app.c", *SANITIZERS, *sdk_flags("dsutrace-ust"))
    with Lttng(host, work) as lttng:
        for name, options in {"plain": (), "rotated": (), "split": ("--tracefile-size=16k",),
                              "wrapped": ("--tracefile-size=16k", "--tracefile-count=2"),
                              "overwritten": ("--overwrite", "--num-subbuf=2"), "snapshots": ()}.items():
            lttng("create", name, "-o", work / name, *["--snapshot"] * (name == "snapshots"))
            lttng("enable-channel", "-u", "--subbuf-size=4k", "--num-subbuf=64", *options, "c")
            lttng("enable-event", "-u", "-c", "c", "app:n")
            lttng("start")
        lttng.spawn("LTTNG_UST_REGISTER_TIMEOUT=-1", "taskset", "-c", CPU, work / "app").wait()
        lttng("destroy", "plain")
        lttng("rotate", "rotated")
        lttng("snapshot", "record", "--session=snapshots")
        lttng.spawn("LTTNG_UST_REGISTER_TIMEOUT=-1", "taskset", "-c", CPU, work / "app").wait()
        lttng("snapshot", "record", "--session=snapshots")
        for name in ("rotated", "split", "wrapped", "overwritten", "snapshots"):
            lttng("destroy", name)
    return work


@pytest.fixture(scope="module", params=["ctf-1.8", *["ctf-2"] * READS_CTF_2])
def sound(recorded, request):
    if request.param == "ctf-1.8":
        return recorded
    folder = recorded / "ctf-2"
    for path in list(recorded.rglob("metadata")):
        copy = shutil.copytree(path.parent, folder / path.parent.relative_to(recorded))
        describe_as_lttng_2_16(copy / "metadata", "app:n", structure(n=integer(32), square=integer(64)))
    return folder


@pytest.fixture(scope="module")
def packets(sound):
    found = []
    for message in bt2.TraceCollectionMessageIterator(str(sound / "plain")):
        if isinstance(message, bt2._PacketBeginningMessageConst) and message.packet.context_field["cpu_id"] == CPU:
            found.append([])
        elif isinstance(message, bt2._EventMessageConst):
            found[-1].append(int(message.event["n"]))
    assert sum(found, []) == list(range(COUNT)) and len(found) > 8
    return found


@pytest.fixture
def stream(sound, work):
    return next(shutil.copytree(sound / "plain", work / "trace").glob(f"**/c_{CPU}"))


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def survivors(trace):
    assert "damage" in faults(check(trace, status=1))
    return column(events(trace, status=3), "n")


@pytest.mark.parametrize("name", ["plain", "rotated", "split", "wrapped", "overwritten", "snapshots"])
def test_sound_traces_stay_ok(sound, name):
    """Packets that the tracer overwrote are a loss of unknown size, and no damage."""
    assert faults(check(sound / name, status=None)) <= ({"loss"} if name == "overwritten" else set())
    assert column(events(sound / name), "n") == column(babeltrace_events(sound / name), "n") != []


@pytest.mark.parametrize("kept", [None, 0, 3])
def test_a_stream_that_is_missing_emptied_or_cut_at_an_edge(stream, packets, work, kept):
    size = stream.stat().st_size
    stream.unlink() if kept is None else os.truncate(stream, kept * PACKET)
    assert survivors(work / "trace") == sum(packets[:kept or 0], [])
    assert info(work / "trace", status=3)["damaged_bytes"] == size - (kept or 0) * PACKET


@pytest.mark.parametrize("indexed", [True, False])
def test_a_cut_packet_keeps_its_whole_events(stream, packets, work, indexed):
    if not indexed:
        shutil.rmtree(stream.parent / "index")
    os.truncate(stream, 3 * PACKET + PACKET // 2)
    found = survivors(work / "trace")
    assert found == list(range(len(found))) and packets[3][0] < found[-1] < packets[3][-1]


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("victim, offset, data", [
    (0, 0, bytes(PACKET)), (3, 0, bytes(512)), (3, PACKET_SIZE + 6, b"\xff\xff"), (3, END, b"\xff" * 8),
    (3, PACKET_SIZE, struct.pack("<Q", 16 * PACKET)), (3, CONTENT_SIZE, bytes(8))],
    ids=["first", "zeroed", "huge", "end", "doubled", "content"])
def test_a_garbled_header_loses_its_packet_alone(stream, packets, work, indexed, victim, offset, data):
    if not indexed:
        shutil.rmtree(stream.parent / "index")
    overwrite(stream, victim * PACKET + offset, data)
    assert survivors(work / "trace") == sum(packets[:victim] + packets[victim + 1:], [])


@pytest.mark.parametrize("offset, base, change", [
    (BEGIN, BEGIN, -1), (BEGIN, BEGIN, -10**9), (END, END, 10**12), (END, BEGIN, 1), (SEQUENCE, SEQUENCE, 9),
    (SEQUENCE, SEQUENCE, -2)])
def test_a_packet_out_of_order_with_no_index_does_not_stop_a_merge(stream, packets, work, offset, base, change):
    shutil.rmtree(stream.parent / "index")
    value, = struct.unpack_from("<Q", stream.read_bytes(), 3 * PACKET + base)
    overwrite(stream, 3 * PACKET + offset, struct.pack("<Q", value + change))
    assert column(babeltrace_events(merged(work / "ctf", work / "trace", status=3)), "n") == sum(
        packets[:3] + packets[4:], [])


@pytest.mark.parametrize("filler", [b"\0", b"\xfe"])
def test_garbled_events_lose_their_packets_alone(stream, packets, work, filler):
    victims = (0, 3, 4)
    for victim in victims:
        overwrite(stream, victim * PACKET + 1000, filler * 1000)
    others = sum((packet for number, packet in enumerate(packets) if number not in victims), [])
    assert [n for n in survivors(work / "trace") if n in others] == others
    assert info(work / "trace", status=3)["damaged_bytes"] == len(victims) * PACKET
    assert [e["name"] for e in everything(work / "trace", status=3)].count("dsu:lost") == len(victims)


def test_a_stream_in_several_files_goes_on_after_garbled_events(sound, work):
    trace = shutil.copytree(sound / "split", work / "trace")
    overwrite(next(trace.glob(f"**/c_{CPU}_1")), PACKET + 1000, b"\xfe" * 100)
    assert survivors(trace)[-COUNT:] == list(range(COUNT)) and info(trace, status=3)["damaged_bytes"] == PACKET


def test_merge_keeps_the_sound_packets(stream, packets, work):
    overwrite(stream, PACKET, bytes(100))
    overwrite(stream, 3 * PACKET + 1000, b"\xfe" * 100)
    os.truncate(stream, 6 * PACKET + 1000)
    found = column(events(work / "trace", status=3), "n")
    assert column(babeltrace_events(merged(work / "ctf", work / "trace", status=3)), "n") == [
        n for n in found if n not in packets[3]]
    assert packets[6][0] in found


def test_a_trace_without_its_metadata_is_not_overlooked(sound, stream, work):
    shutil.copytree(sound / "split", work / "trace/other")
    (stream.parent / "metadata").unlink()
    assert "metadata is missing" in dsutrace("check", work / "trace", status=1).stdout


def test_a_garbled_index_is_reported_and_loses_nothing(stream, work):
    overwrite(stream.parent / f"index/{stream.name}.idx", 16 + 2 * 72, bytes(200))
    assert survivors(work / "trace") == list(range(COUNT))


def test_random_damage_kills_no_reader(stream, work):
    chance, original = random.Random(1), stream.read_bytes()
    for _ in range(20):
        stream.write_bytes(original)
        for _ in range(4):
            overwrite(stream, chance.randrange(8) * PACKET + chance.randrange(200), chance.randbytes(4))
        assert dsutrace("print", work / "trace", status=None).returncode in (0, 3)


@pytest.mark.parametrize("ending", [signal.SIGPIPE, signal.SIGINT, signal.SIGKILL])
def test_no_copy_is_left_behind(stream, work, ending):
    os.truncate(stream, stream.stat().st_size - 100)
    overwrite(stream, 1000, b"\xfe" * 100)
    (work / "tmp").mkdir()
    with subprocess.Popen([DSUTRACE, "print", "--json", work / "trace"], stdout=subprocess.PIPE,
                          env={**os.environ, "TMPDIR": str(work / "tmp")}) as reader:
        assert reader.stdout.readline() and reader.poll() is None
        reader.send_signal(ending)
    wait_until(lambda: not list((work / "tmp").iterdir()), "the decoder to clean up")


def test_a_clock_without_a_frequency_counts_nanoseconds(work):
    (work / "trace").mkdir()
    (work / "trace/metadata").write_text("""/* CTF 1.8 */
trace { major = 1; minor = 8; byte_order = le; };
clock { name = c; /* freq = 5; */ };
stream { event.header := struct { integer { size = 32; align = 8; map = clock.c.value; } timestamp; }; };
event { name = e; fields := struct { integer { size = 8; align = 8; } n; }; };""")
    (work / "trace/stream").write_bytes(struct.pack("<IBIB", 5, 1, 1234, 2))
    for trace in (work / "trace", merged(work / "ctf", work / "trace")):
        assert [(e["ts"], e["fields"]["n"]) for e in events(trace)] == [(5, 1), (1234, 2)]
