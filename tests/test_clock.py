# SPDX-License-Identifier: MIT
"""The bound holds: every event's time beside its true time. How tight it is, make bench shows."""
import os
import signal

import pytest

from support import DSUTRACE, wait_until
from support.capture import epoch_offset, shift_samples
from support.read import check, dsutrace, events, everything, faults, grouped, info
from support.truth import assert_inside_round_trips, worst_error

pytestmark = pytest.mark.lengthy
STEP = {"step_hz": 300e6, "step_at": 0.6, "step_for": 0.7}


def record_ticks(card, build, work, *options, seconds=1.5, pause_us=3000):
    card.dsutrace("record", *options, "--duration", seconds, "-e", "test:count", "-o", work / "out",
                  build.firmware("counter", PAUSE_US=pause_us, ONE_CORE=1))
    return info(work / "out")["cards"][0]


def record_pings(card, build, work, *options, count=30, pause_ms=40):
    return card.dsutrace("record", *options, "-e", "test:echo,fw_queue:*", "-o", work / "out",
                         build.firmware("echo"), "--", build.program("drive"), "ping", count, pause_ms).out


@pytest.mark.parametrize("settings", [
    {"drift_ppm": 50, "wander_ppm": 9.9, "wander_period": 1, "clock_start": 2**40},
    {"drift_ppm": -50, "latency_out": "40us"},
    {"drift_ppm": 50, "latency_back": "40us"},
    {"drift_ppm": 50, **STEP},
], ids=["wander", "slow out", "slow back", "reported steps"])
def test_every_event_is_within_the_bound(simulator, build, work, settings):
    card = simulator(**settings)
    clock = record_ticks(card, build, work)
    assert worst_error(card, work / "out") <= clock["bound_ns"] < 5_000_000
    assert clock["contradictions"] == 0 and clock["samples"] >= 3
    assert abs(clock["drift_ppm"] - settings["drift_ppm"]) <= 3 + 2 * clock["bound_ns"] / 1000
    assert len(everything("-e", "dsu:rate", work / "out")) == (2 if "step_hz" in settings else 0)


@pytest.mark.slow
def test_long_idle_gaps_and_the_largest_wander(simulator, build, work):
    card = simulator(drift_ppm=50, wander_ppm=990, wander_period=3)
    clock = record_ticks(card, build, work, "--wander-limit", "1000", seconds=6, pause_us=500_000)
    assert clock["wander_limit_ppm"] == 1000 and clock["contradictions"] == 0
    assert 1000 < worst_error(card, work / "out") <= clock["bound_ns"]


def test_an_unreported_step_widens_the_bound_and_it_holds(simulator, build, work):
    card = simulator(step_reported=0, **STEP)
    clock = record_ticks(card, build, work, seconds=2)
    assert clock["contradictions"] > 0 and 1_000_000 < worst_error(card, work / "out") <= clock["bound_ns"]
    assert faults(check(work / "out", status=1)) == {"clock"}


def test_on_a_loaded_host_the_bound_does_not_lie(simulator, host, build, work):
    card = simulator(drift_ppm=50, wander_ppm=9.9)
    for _ in range(3 * len(os.sched_getaffinity(0))):
        host.spawn("sh", "-c", "while :; do :; done")
    clock = record_ticks(card, build, work)
    host.kill_all()
    assert worst_error(card, work / "out") <= clock["bound_ns"]


def test_the_sampling_rate_follows_the_bound_wanted(simulator, build, work):
    samples = {}
    for bound in ("1us", "100ms"):
        clock = record_ticks(simulator(), build, work / bound, "--bound", bound, "--wander-limit", "5000", seconds=1)
        samples[bound] = clock["samples"]
        assert clock["wander_limit_ppm"] == 5000
    assert samples["100ms"] <= 3 and samples["1us"] > 15


def test_sampling_interrupts_no_core(simulator, build, work):
    image = build.snippet("""DSU_DECLARE_TRACEPOINT(app, lap, (DSU_DEC_FIELD(uint32_t, cycles)))
int main(void) {
    for (int lap = 0; lap < 100; lap++) {
        uint64_t start = fw_cycles();
        for (volatile int i = 0; i < 50000; i++) {}
        dsu_tracepoint(app, lap, fw_cycles() - start);
    }
}""")
    simulator().dsutrace("record", "--bound", "1ns", "--wander-limit", "1e6", "-e", "*", "-o",
                         work / "out", image)
    assert info(work / "out")["cards"][0]["samples"] > 5
    assert len({(e["name"], e["fields"]["cycles"]) for e in events(work / "out")[2:]}) == 1


@pytest.mark.parametrize("settings", [{"drift_ppm": 50, "wander_ppm": 9.9}, {"latency_out": "300us"}, STEP],
                         ids=["wander", "slow out", "reported steps"])
def test_echoes_lie_inside_their_round_trips(plug, build, work, settings):
    assert_inside_round_trips(work / "out", record_pings(plug(**settings), build, work))


def test_lopsided_round_trips_put_no_effect_before_its_cause_beyond_the_bound(simulator, build, work):
    record_pings(simulator(latency_out="900us"), build, work, "-u", "dsu_queue:*", pause_ms=1)
    named = grouped(events(work / "out"), "name")
    assert any(pop["ts"] < push["ts"] for push, pop in zip(named["dsu_queue:push_ENTER"], named["test:echo"])
               ), "events are not moved to look right"
    assert check(work / "out")["messages"] == 60


@pytest.mark.parametrize("shift", [-20_000_000, 20_000_000])
def test_check_fails_on_shifted_samples(simulator, build, work, shift):
    record_pings(simulator(), build, work, "-u", "dsu_queue:*", count=10, pause_ms=1)
    assert check(work / "out")["ok"]
    shift_samples(work / "out/card0.dsu", shift)
    report = check(work / "out", status=1)
    assert faults(report) == {"causality"}
    assert max(f["count"] for f in report["findings"] if f["kind"] == "causality") >= 8


def test_a_card_that_answers_no_handshake_is_named(plug, ticker, work):
    good, mute = plug(), plug(misbehave="no-handshake")
    said = good.dsutrace("record", "-d", good.device, "-d", mute.device, "--duration", "0.3s", "-o",
                         work / "out", ticker).err
    summary = info(work / "out")
    assert "unsynchronised" in said and summary["sync"]["bound_ns"] is None
    assert [card["bound_ns"] is None for card in summary["cards"]] == [False, True]
    finding, = [f for f in check(work / "out", status=1)["findings"] if f["fault"]]
    assert finding["kind"] == "unsynchronised" and "card1" in finding["text"]
    assert "card1 is unsynchronised" in dsutrace("print", work / "out").stderr


def test_a_stepped_wall_clock_and_another_boottime_change_nothing(lttng_guest, build, work):
    card, drive = lttng_guest.plug(drift_ppm=50), build.program("drive")
    recorder = card.spawn("unshare", "--time", "--boottime", "100000", DSUTRACE, "record", "-e", "fw_queue:*",
                          "-k", "dsu_pcie_queue_*", "-u", "dsu_queue:*", "-o", work / "out", build.firmware("echo"))
    wait_until(lambda: "recording into" in recorder.err or not recorder.running(), "the recorder")
    try:
        # LTTng takes the offset for programs when the first one starts.
        for step in ("+1 hour", "-2 hours"):
            lttng_guest.run("date", "-s", step)
            card.run(drive, "ping", "10", "20")
    finally:
        lttng_guest.run("date", "-s", "+1 hour")
    recorder.signal(signal.SIGINT).wait()
    dsutrace("merge", "-o", work / "ctf", work / "out")
    for path in (work / "out", work / "ctf"):
        assert check(path)["messages"] == 4 * 20 and info(path)["duration_ns"] < 60e9


def pairs(text):
    return [tuple(map(int, line.split())) for line in text.splitlines()]


@pytest.mark.guest
def test_the_bound_holds_while_the_kernel_slews_the_clock(boot, host, build, work):
    card, out = boot("6.1").plug(drift_ppm=50), work / "out"
    # The slews begin once the pings have.
    script = ('stdbuf -oL "$1" ping 250 30 | '
              '{ read -r first && "$2" --slew-this-machine 1 > "$3/marks" && echo "$first" && cat; } > "$3/pings"')
    card.dsutrace("record", "-e", "test:echo", "-f", "mark", "-o", out, build.firmware("echo"), "--", "sh", "-c",
                  script, "-", build.program("drive"), build.plain("slewer.c"), work)
    assert check(out)["ok"]
    offset = epoch_offset(out / "card0.dsu")
    for name, file in (("test:echo", "pings"), ("func:mark__in", "marks")):
        timed, windows = pairs(host.run(build.program("bounds"), out, name).out), pairs((work / file).read_text())
        for (ts, bound), (before, after) in zip(timed, windows, strict=True):
            assert before - bound <= ts - offset <= after + bound
        bounds = sorted(bound for _, bound in timed)
        assert bounds[0] < 100_000 and 1_000_000 < bounds[-1], "only a change of slew widens the bound"
