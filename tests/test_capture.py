# SPDX-License-Identifier: MIT
"""From a site to the file, over both transports: nothing changes, and nothing vanishes unannounced."""
import ctypes
import signal
import struct

from support import wait_until
from support.capture import BLOCK, SAMPLE, epoch_offset, read_chunks
from support.counting import assert_unbroken, counts_by_core
from support.read import (babeltrace_events, check, column, comparable, events, everything, faults,
                          grouped, info, merged)


def values_of(cluster, core, turn):
    n = (cluster << 16 | core << 8 | turn) * 0x9e3779b97f4a7c15 % 2**64
    return {"s8": ctypes.c_int8(n >> 56).value, "u16": n >> 48, "s32": ctypes.c_int32(n >> 32).value,
            "u64": n, "text": "abcdefghijklmnopq"[core:], "s64": ctypes.c_int64(~n).value,
            "single": turn / 4, "twice": (n >> 12) / 8, "pointer": n % 2**32, "round": turn}


def test_every_value_of_all_272_cores_arrives(card, build, work):
    card.dsutrace("record", "-e", "test:*", "-o", work / "out", f"{build.firmware('values')}@0-15")
    traced = events(work / "out")
    assert {source: [e["fields"] for e in items] for source, items in grouped(traced, "source").items()
            } == {f"card0/node{cluster}/core{core}": [values_of(cluster, core, n) for n in range(20)]
                  for cluster in range(16) for core in range(17)}
    assert [e["ts"] for e in traced] == sorted(e["ts"] for e in traced)
    independent = [e for e in babeltrace_events(merged(work / "ctf", work / "out"))
                   if e["name"] == "test:values"]
    for event in traced:
        event["fields"].update(single=float(event["fields"]["single"]), twice=float(event["fields"]["twice"]))
    assert comparable(independent) == comparable(traced)


def test_a_short_timestamp_wraps_while_idle(plug, build, work):
    """The stamp has 24 bits; the clock also passes 2^32 and 2^48."""
    pauses = [1, 41_000, 41_943, 41_944, 42_000, 83_886, 300_000, 5]
    image = build.snippet(f"""DSU_DECLARE_TRACEPOINT(app, tick, (DSU_DEC_FIELD(uint32_t, cycles)))
static const uint32_t pauses[] = {{ {str(pauses)[1:-1]} }};
int main(void) {{
    for (int i = 0; i < {len(pauses)}; i++) {{
        uint32_t now;
        fw_sleep_us(pauses[i]);
        __asm__ volatile("rdcycle %0" : "=r"(now));
        dsu_tracepoint(app, tick, now);
    }}
}}""")
    card = plug(clock_start=2**48 - 200_000_000)
    card.dsutrace("record", "-e", "app:*", "-o", work / "out", image)
    jumped, offsets = 0, []
    for event in everything(work / "out"):
        if event["name"] == "dsu:sim_lag":
            jumped += event["fields"]["cycles"]
        else:
            offsets.append(event["cycles"] - jumped - event["fields"]["cycles"])
    # The first also waits for the instruction cache.
    assert len(offsets) == len(pauses) and len(set(offsets[1:])) == 1
    assert abs(offsets[0] - offsets[1]) < 100


def test_ten_times_the_ring_is_offered_while_it_stays_full(card, build, work):
    image, drive = build.firmware("counter", COUNT=2000), build.program("drive")
    recorder = card.start_recording(work / "out", "--lossy", "--buffer-size", "16k", "-e", "test:count")
    recorder.signal(signal.SIGSTOP)
    card.run(drive, "spawn", image, "0-3", "wait", "0-3")
    assert "lost" in recorder.signal(signal.SIGCONT).wait().err

    traced = everything(work / "out")
    counts, losses = counts_by_core(traced), grouped(grouped(traced, "name")["dsu:lost"], "source")
    assert len(losses) == 4 * 17
    for source, lost in losses.items():
        assert len(counts.get(source, [])) + sum(column(lost, "count")) == 2000
    summary = info(work / "out")
    assert summary["events"] + summary["lost"] == 4 * 17 * 2000 > 10 * summary["events"]
    assert faults(check(work / "out", status=1)) == {"loss"}


def test_blocking_stalls_cores_and_loses_nothing(card, build, work):
    card.dsutrace("record", "--buffer-size", "16k", "-e", "test:count", "-o", work / "out",
                  f"{build.firmware('counter', COUNT=1000)}@0-1")
    traced = everything(work / "out")
    assert list(assert_unbroken(traced).values()) == [list(range(1000))] * 34
    assert "dsu:stall" in grouped(traced, "name") and info(work / "out")["lost"] == 0


def test_records_straddle_the_end_of_the_ring_at_every_offset(card, build, work):
    """The lengths have no short period, which could fall into step with the ring."""
    image = build.snippet("""#define W(name) DSU_DEC_FIELD(uint32_t, name)
DSU_DECLARE_TRACEPOINT(app, e, (W(n), W(a), W(b), DSU_STRING_FIELD(const char *, s)))
int main(void) {
    for (uint32_t n = 0; n < 100000; n++) dsu_tracepoint(app, e, n, n * 3, ~n, &"abcdefghij"[(n * 40503 >> 8) % 11]);
}""")
    card.dsutrace("record", "--buffer-size", "16k", "-e", "app:e", "-o", work / "out", image)
    assert [tuple(e["fields"].values()) for e in events(work / "out")] == [
        (n, n * 3, n ^ 0xffffffff, "abcdefghij"[(n * 40503 >> 8) % 11:]) for n in range(100000)]

    position, splits = 0, set()
    for chunk in read_chunks(work / "out/card0.dsu"):
        if chunk.kind != BLOCK:
            continue
        at = 64
        while at < len(chunk.payload):
            size = 8 + (struct.unpack_from("<I", chunk.payload, at)[0] % 4096 + 3) // 4 * 4
            if -(position + at) % 16384 < size:
                splits.add(-(position + at) % 16384)
            at += size
        position += len(chunk.payload)
    assert splits >= set(range(0, 24, 4))


def test_a_reload_and_a_rebuild_leave_each_event_its_own_name(card, build, work):
    def version(extra):
        return build.snippet(f"""DSU_DECLARE_TRACEPOINT(app, added, (DSU_STRING_FIELD(char *, s)))
DSU_DECLARE_TRACEPOINT(app, kept, (DSU_DEC_FIELD({'uint64_t, wide' if extra else 'int8_t, n'})))
int main(void) {{ {extra} dsu_tracepoint(app, kept, 5); }}""")

    old, new = version(""), version('dsu_tracepoint(app, added, "new");')
    steps = [word for image in (old, new, old) for word in ("spawn", image, "0", "wait", "0")]
    card.dsutrace("record", "-e", "app:*", "-o", work / "out", "--", build.program("drive"), *steps)
    old.write_bytes(new.read_bytes())
    expected = [("app:kept", {"n": 5}), ("app:added", {"s": "new"}), ("app:kept", {"wide": 5}),
                ("app:kept", {"n": 5})]
    for traced in (events(work / "out"), babeltrace_events(merged(work / "ctf", work / "out"))):
        assert [(e["name"], e["fields"]) for e in traced if e["name"].startswith("app")] == expected


def test_one_event_and_then_silence_reaches_the_file(plug, build, work):
    """Clock samples, taken every 2 ms and written in turn with the blocks, are the stopwatch."""
    card = plug()
    image = build.snippet("""DSU_DECLARE_TRACEPOINT(app, lonely, ())
int main(void) { fw_sleep_us(20000); dsu_tracepoint(app, lonely); fw_sleep_us(1000000000); }""")
    recorder = card.start_recording(work / "out", "--bound", "1ns", "--wander-limit", "1e6", "-e", "app:*",
                                    image)
    path = work / "out/card0.dsu"
    wait_until(lambda: any(chunk.events for chunk in read_chunks(path)), "the event")
    recorder.signal(signal.SIGKILL).wait(-signal.SIGKILL)
    event, = events(path, status=3)
    chunks = read_chunks(path)
    earlier = chunks[:[bool(chunk.events) for chunk in chunks].index(True)]
    sampled = [struct.unpack_from("<Q", chunk.payload)[0] for chunk in earlier if chunk.kind == SAMPLE]
    assert max(sampled) + epoch_offset(path) - event["ts"] < 100_000_000
