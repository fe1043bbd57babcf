# SPDX-License-Identifier: MIT
"""A trace.dat in every reader, held to what was put into it and to `trace-cmd report`."""
import itertools
import json
import random
import re

import pytest

from support.build import OFFLOAD
from support.capture import epoch_offset
from support.read import (babeltrace_events, check, comparable, dsutrace, events, events_after_empty_packets,
                          everything, faults, info, merged, refusal)
from support.samples import sample
from support.trace_dat import PAGE_SIZE, Event, Kernel, from_recording, reported, trace_cmd, version_7
from support.viewer import Viewer

NAMES = {17: "worker", 4_000_000: "a b-c"}
CONSTANTS = b'0xc0de0000 : "first"\n0xc0de0010 : "second"\n'
MONO = "trace-cmd record -C mono"


def generated(path, seed, order="<", long_size=8, count=1500, **settings):
    """This gives the file, its events, and its losses by CPU."""
    chance, kernel, truth, losses = random.Random(seed), Kernel(order, long_size), [], []

    def text(longest):
        return "".join(chance.choices("abcXYZ019_/", k=chance.randint(1, longest)))

    def number(bits, signed=False):
        return chance.getrandbits(chance.randint(1, bits - signed)) * (chance.choice((1, -1)) if signed else 1)

    kinds = [
        ("numbers", [("u8 tiny", 1, 0), ("u8 odd", 1, 0), ("short half", 2, 1), ("int whole", 4, 1), ("u64 big", 8, 0),
                     ("long word", long_size, 1)],
         lambda: [number(8), number(8), number(16, True), number(32, True), number(64), number(8 * long_size, True)]),
        ("texts", [("char comm[16]", 16, 1), ("__data_loc char[] name", 4, 1), ("__rel_loc char[] path", 4, 1)],
         lambda: [text(15), text(20), text(200)]),
        ("bare", [], lambda: []),
    ]
    makers = [kernel.declare("test", name, *fields) for name, fields, _ in kinds]
    cpus, time = [[] for _ in range(3)], 5_000_000_000
    for _ in range(count):
        time += 1 + chance.getrandbits(chance.choice((1, 10, 10, 10, 20, 30)))
        cpu, thread, kind = chance.choice((0, 2)), chance.choice(list(NAMES)), chance.randrange(len(kinds))
        name, fields, values = kinds[kind][0], kinds[kind][1], kinds[kind][2]()
        if chance.random() < 0.01 and cpus[cpu]:
            losses.append((cpu, chance.choice((0, chance.randint(1, 9999)))))
            cpus[cpu].append((time, [losses[-1][1] or None]))
        elif chance.random() < 0.05 and cpus[cpu]:
            cpus[cpu].append((cpus[cpu][-1][0] + 1, 4 * chance.randint(1, 9)))
            time += 1
        cpus[cpu].append((time, makers[kind](thread, *(v.encode() if isinstance(v, str) else v for v in values))))
        truth.append(Event(time, cpu, thread, NAMES[thread], name,
                           {re.search(r"(\w+)(\[\d+])?$", f[0])[1]: v for f, v in zip(fields, values)}))
    return kernel.write(path, [kernel.pages(each) for each in cpus], NAMES.items(), **settings), truth, sorted(losses)


def as_read(*paths, status=0):
    items = everything(*paths, status=status)
    cpu = {item["source"]: int(item["source"].removeprefix("kernel/cpu")) for item in items}
    return ([Event(e["ts"], cpu[e["source"]], e.get("thread", 0), e["context"]["procname"], e["name"], e["fields"])
             for e in items if e["name"] != "dsu:lost"],
            sorted((cpu[e["source"]], e["fields"]["count"]) for e in items if e["name"] == "dsu:lost"))


def agrees(ours, theirs):
    """trace-cmd prints a number as its format says: in decimal, hex or octal, and with or without its sign."""
    theirs = theirs.strip()
    if isinstance(ours, str):
        return ours.strip() == theirs
    readings = [int(theirs, base) for base, form in ((10, r"-?\d+"), (16, r"(0x)?[0-9a-f]+"), (8, "0[0-7]+"))
                if re.fullmatch(form, theirs)] + [0] * (theirs == "(nil)")
    return any((reading - ours) % (1 << bits) == 0 and max(abs(reading), abs(ours)) < 1 << bits
               for reading in readings for bits in (8, 16, 32, 64))


def assert_agrees_with_trace_cmd(path):
    """This gives how many fields it has compared. Arrays, and addresses that trace-cmd names, are passed over."""
    (ours, our_losses), (theirs, their_losses), compared = as_read(path), reported(path), 0
    assert our_losses == their_losses and len(ours) == len(theirs) > 0
    for our, their in zip(*(sorted(each, key=lambda e: (e.cpu, e.ts)) for each in (ours, theirs))):
        assert (our.ts, our.cpu, our.thread, our.name) == (their.ts, their.cpu, their.thread, their.name)
        assert their.procname == (our.procname or "<...>" if our.thread else "<idle>")
        texts = re.fullmatch(" ".join(f"{name}=(.*?)" for name in our.fields), their.fields).groups()
        for value, text in zip(our.fields.values(), texts):
            if not isinstance(value, list) and not (isinstance(value, int) and value >> 47 == 0x1ffff):
                assert agrees(value, text), (our, their)
                compared += 1
    return compared


@pytest.mark.parametrize("order,long_size", itertools.product("<>", (4, 8)))
def test_any_kernels_pages_read_as_they_were_written(work, order, long_size):
    path, truth, losses = generated(work / "trace.dat", long_size + ord(order), order, long_size)
    assert as_read(path) == (truth, losses) and len(losses) > 5
    assert assert_agrees_with_trace_cmd(path) > len(truth)


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_version_7_reads_like_version_6(work, compression):
    path, truth, losses = generated(work / "trace.dat", 7, count=20_000)
    converted = version_7(path, compression)
    assert converted.read_bytes()[10:11] == b"7" and as_read(converted) == (truth, losses)
    middle = truth[15_000].ts
    for each in (path, converted):
        assert as_read("--begin", f"@{middle}", each)[0] == truth[15_000:]


def test_a_merge_keeps_every_event_and_every_loss(work):
    path, truth, losses = generated(work / "trace.dat", 1)
    folder = merged(work / "merged", path)
    assert babeltrace_events(folder) == [{"ts": e.ts, "name": e.name, "fields": e.fields} for e in truth]
    assert everything(folder) == everything(path)
    assert info(folder)["lost"] == sum(count for _, count in losses)
    assert as_read(folder, path) == (truth, losses), "a merged trace and its source are not both read"
    window = merged(work / "window", "--begin", f"@{truth[500].ts}", "--end", f"@{truth[900].ts}", "-e", "texts", path)
    assert as_read(window)[0] == [e for e in truth[500:901] if e.name == "texts"]
    rare = merged(work / "rare", "-e", "numbers", "-w", "tiny == 3", path)
    assert info(rare)["lost"] == info(folder)["lost"]
    for each in (folder, window, rare):
        assert events_after_empty_packets(each) == 0


def test_arrays_constants_and_text_that_is_none_come_through(work):
    kernel = Kernel()
    odd = kernel.declare("test", "odd", ("u8 bytes[4]", 4, 0), ("char full[4]", 4, 1), ("const char * what", 8, 0),
                         ("__data_loc u8[] more", 4, 0), ("int event", 4, 1), ("int event", 4, 1))
    pages = kernel.pages([(9, odd(17, b"\1\2\3\4", b"abcd", 0xc0de0010, b"\7\10", 1, 2)),
                          (10, odd(99, b"", b"\x1b[\xff", 0xbad, b"", 3, 4))])
    path = kernel.write(work / "trace.dat", [pages], NAMES.items(), constants=CONSTANTS)
    expected = [{"bytes": [1, 2, 3, 4], "full": "abcd", "what": "second", "more": [7, 8, 0], "event": 1, "event_": 2},
                {"bytes": [0] * 4, "full": "\x1b[\ufffd", "what": "0xbad", "more": [0], "event": 3, "event_": 4}]
    assert [e["fields"] for e in events(path)] == expected
    assert [e["fields"] for e in babeltrace_events(merged(work / "merged", path))] == \
        [fields | {"_more_length": len(fields["more"])} for fields in expected]
    assert r'full="\x1b[\xff"' in dsutrace("print", path).stdout


@pytest.fixture
def real(work):
    """This is a card's capture, its recording, and the kernel's pages of that recording as a trace.dat."""
    recording = sample("v2-ftrace", work)
    return recording / "card0.dsu", recording, from_recording(recording, work / "trace.dat")


def table(name, *paths):
    return json.loads(dsutrace("stats", "--json", name, *paths).stdout)


def test_a_trace_dat_lines_up_with_a_capture_and_says_that_the_boot_is_assumed(work, real):
    capture, recording, path = real
    assert [e["ts"] for e in events(capture, path)] == [e["ts"] for e in events(recording)]
    for inputs in ([capture, path], [path, capture], [merged(work / "merged", capture, path)],
                   [capture, merged(work / "alone", path)]):
        report = check(*inputs)
        assert report["messages"] == check(recording)["messages"] == 51
        assert [finding["fault"] for finding in report["findings"] if finding["kind"] == "assumed"] == [False]
        assert info(*inputs)["sync"]["assumed"] and "assumed" in dsutrace("print", *inputs).stderr
        assert table("--spans", *inputs) == table("--spans", recording)
        assert table("--threads", *inputs) == [row | {"pid": None} for row in table("--threads", recording)]
    assert not info(path)["sync"]["assumed"] and not info(recording)["sync"]["assumed"]


def test_the_same_events_from_two_tracers_are_refused_and_pieces_in_a_row_are_not(work, real):
    _, recording, path = real
    for inputs in ([recording, path], [path, version_7(path)], [merged(work / "merged", recording), path]):
        for command in (["check"], ["stats"], ["merge", "-o", work / "both"]):
            assert "count twice" in dsutrace(*command, *inputs, status=1).stderr
    trace_cmd("split", "-i", path, "-o", work / "piece", "-r", "-m", "100")
    pieces = sorted(work.glob("piece*"))
    assert len(pieces) > 3 and info(*pieces)["events"] == sum(len(reported(piece)[0]) for piece in pieces)
    assert info(merged(work / "calls", "-e", "sys_*", path), merged(work / "others", "-s", "card0,kernel", "-e",
                                                                    "sched_*,io:*", recording))["events"] > 500


def test_every_reader_takes_a_trace_dat(host, work, real):
    capture, recording, path = real
    assert assert_agrees_with_trace_cmd(path) > 5000
    assert dsutrace("why", "--json", capture, path).stdout == dsutrace("why", "--json", recording).stdout
    for form in ("perfetto", "chrome", "paje", "otf2"):
        dsutrace("export", "-f", form, "-o", work / form, path)
    assert "syscall_ioctl" in (work / "chrome").read_text() and "syscall_ioctl" in (work / "paje").read_text()
    viewer = Viewer(host, work, path)
    assert viewer.ask("statistics")["spans"] == table("--spans", path)
    viewer.stop()


@pytest.mark.parametrize("clock", ["local", "boot", "global"])
def test_another_clock_is_read_alone_and_not_lined_up(work, real, clock):
    path, truth, _ = generated(work / "other.dat", 2, count=20, clock=clock)
    assert as_read(path)[0] == truth
    for kernel in (path, merged(work / "alone", path)):
        report = check(real[0], kernel, status=1)
        assert "unsynchronised" in faults(report) and MONO in json.dumps(report)
        assert MONO in refusal("merge", "-o", work / "merged", real[0], kernel)


def test_a_clock_that_counts_no_time_is_refused(work):
    path, *_ = generated(work / "trace.dat", 2, count=20, clock="x86-tsc")
    assert re.search(f"trace.dat: .*'x86-tsc'.*{MONO}", refusal("print", path))


def test_a_date_tells_another_boot(work, real):
    offset_us = epoch_offset(real[0]) // 1000
    same, truth, _ = generated(work / "same.dat", 3, count=20, date_us=offset_us + 300)
    other, *_ = generated(work / "other.dat", 3, count=20, date_us=offset_us - 3600_000_000)
    assert [e.ts for e in as_read(same)[0]] == [e.ts for e in reported(same)[0]]
    assert events("-s", "kernel", real[0], same)[0]["ts"] == truth[0].ts + epoch_offset(real[0])
    assert "unsynchronised" in faults(check(real[0], other, status=1)) & faults(check(same, other, status=1))


def test_between_two_boots_none_is_assumed(work, real):
    report = check(real[0], sample("v2-recording", work) / "card0.dsu", real[2], status=1)
    assert "could be of several" in json.dumps(report) and "assumed" not in {f["kind"] for f in report["findings"]}


@pytest.mark.parametrize("name,head,way_out", [
    ("perf.data", b"PERFILE2" + bytes(100), "perf data convert"),
    ("trace.txt", b"# tracer: nop\n#\n", "trace-cmd extract"),
    ("report.txt", b"cpus=2\n", "trace-cmd extract"),
    ("pipe", b"     kworker/0:1-10      [000] d..2.    65.510978: sched_switch: prev_comm=a\n", "trace-cmd extract"),
])
def test_other_forms_get_the_conversion(work, name, head, way_out):
    (work / name).write_bytes(head)
    assert re.search(f"{name}: .*{way_out}", refusal("print", work / name))


def test_a_garbled_page_costs_only_itself_and_is_reported(work):
    path, truth, _ = generated(work / "trace.dat", 4)
    data = bytearray(path.read_bytes())
    data[-3 * PAGE_SIZE + 16:-2 * PAGE_SIZE] = b"\1" * (PAGE_SIZE - 16)
    path.write_bytes(data)
    assert "damage" in faults(check(path, status=1))
    found = as_read(path, status=None)[0]
    assert len(truth) - 200 < len(found) < len(truth) and all(event in truth for event in found[::10])
    assert found[-1] == truth[-1]


@pytest.mark.lengthy
@pytest.mark.parametrize("version", [6, 7])
def test_no_damage_crashes_a_reader_and_no_cut_passes(work, version):
    path, chance = generated(work / "trace.dat", 5, count=600)[0], random.Random(version)
    whole = (path if version == 6 else version_7(path)).read_bytes()
    count = info(path)["events"]
    for turn in range(40):
        data = bytearray(whole[:chance.randrange(8, len(whole))] if turn % 4 == 0 else whole)
        for _ in range(turn % 4 * 3):
            data[chance.randrange(8, chance.choice((2000, len(data))))] = chance.randrange(256)
        path.write_bytes(data)
        done = dsutrace("check", "--json", path, status=None)
        assert done.returncode in (0, 1) and (done.stdout or "trace.dat" in done.stderr)
        if done.stdout and turn % 4 == 0:
            report = json.loads(done.stdout)
            assert "damage" in faults(report) or report["events"] == count
        assert dsutrace("merge", "-o", work / f"merged{turn}", path, status=None).returncode in (0, 1, 3)


@pytest.mark.guest
def test_what_trace_cmd_records_beside_us_lines_up_and_agrees(boot, work):
    """The second buffer has the driver's events, whose messages must fit the card's in time."""
    guest = boot("6.12")
    guest.plug(clusters=2, cores=2)
    guest.expect_warning("Scheduler tracepoints stat_sleep")
    guest.run("sh", "-c", "mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing")
    guest.dsutrace("record", "-e", "*", "-o", work / "recording", "--", "trace-cmd", "record", "-o", "/tmp/real.dat",
                   "-C", "mono", "-e", "sched", "-e", "irq", "-e", "timer", "-e", "signal", "-e", "workqueue",
                   "-B", "second", "-C", "mono", "-e", "dsu_pcie", *OFFLOAD)
    guest.run("mv", "/tmp/real.dat", work / "trace.dat")
    assert assert_agrees_with_trace_cmd(work / "trace.dat") > 1000
    matched = [finding["text"] for finding in check(work / "recording", work / "trace.dat")["findings"]]
    assert any(text.startswith("driver to card: 9 in order") for text in matched), matched
    assert len(comparable(babeltrace_events(merged(work / "merged", work / "recording", work / "trace.dat")))) == \
        len(everything(work / "recording", work / "trace.dat"))
