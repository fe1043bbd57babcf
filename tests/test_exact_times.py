# SPDX-License-Identifier: MIT
"""Firmware's times on the simulator, against its own cycle counter."""
import json
import signal
import statistics
import time

import pytest

from support.read import dsutrace, everything, info

NS_PER_CYCLE = 2.5
CALLS = 400

# Core 0 of cluster 0 echoes, so the host makes time jump while core 1 of each cluster is in its spans.
FIRMWARE = """
DSU_DECLARE_TRACEPOINT(app, loop__in, (DSU_DEC_FIELD(uint32_t, now)))
DSU_DECLARE_TRACEPOINT(app, loop__out, (DSU_DEC_FIELD(uint32_t, now)))
DSU_DECLARE_TRACEPOINT(app, nap__in, ())
DSU_DECLARE_TRACEPOINT(app, nap__out, ())
static inline uint32_t now(void) { uint32_t cycles; __asm__ volatile("rdcycle %0" : "=r"(cycles)); return cycles; }
static void run(void *unused) {
    uint32_t message;
    (void)unused;
    if (fw_core() == 0 && fw_cluster() == 0) {
        struct fw_queue *queue = fw_queue_connect("echo0");
        while (fw_queue_pop(queue, &message, sizeof(message)) > 0)
            fw_queue_push(queue, &message, sizeof(message));
    }
    if (fw_core() != 1)
        return;
    for (int call = 0; call < CALLS; call++) {
        dsu_tracepoint(app, loop__in, now());
        for (volatile int i = 0; i < 2000; i++);
        dsu_tracepoint(app, loop__out, now());
    }
    dsu_tracepoint(app, nap__in);
    fw_sleep_us(200000);
    dsu_tracepoint(app, nap__out);
}
int main(void) { fw_parallel(run, NULL); }
"""


@pytest.mark.slow
def test_a_fixed_loop_and_a_sleep_keep_their_lengths_on_two_cards(simulator, build, work):
    image = build.snippet(FIRMWARE, f"-DCALLS={CALLS}")
    drifts = (0, 40)
    cards = [simulator(clusters=3, cores=2, drift_ppm=drift) for drift in drifts]
    recorders = [card.start_recording(work / f"card{n}", "-e", "app:*") for n, card in enumerate(cards)]
    drivers = [card.spawn(build.program("drive"), "spawn", image, "0-2", "ping", 300, 0, "ping", 50, 1,
                          "wait", "1-2", "sleep", 20) for card in cards]
    # The second card falls far behind, again and again, as on a loaded host.
    while any(driver.running() for driver in drivers):
        for number in (signal.SIGSTOP, signal.SIGCONT):
            cards[1].simulator.send_signal(number)
            time.sleep(0.007)
    for driver, recorder in zip(drivers, recorders):
        driver.wait()
        recorder.signal(signal.SIGINT)
        recorder.wait()

    paths = [work / "card0", work / "card1"]
    rows = {(row["source"], row["name"]): row for row in json.loads(dsutrace("stats", "--json", *paths).stdout)}
    jumped, began, lengths, rates = {}, {}, {}, {}
    for event in everything(*paths):
        source, card = event["source"], event["source"].split("/")[0]
        if event["name"] == "dsu:sim_lag":
            jumped[card] = jumped.get(card, 0) + event["fields"]["cycles"]
        elif event["name"] == "app:loop__in":
            began[source] = event["cycles"] - jumped.get(card, 0), event["fields"]["now"], event
        elif event["name"] == "app:loop__out":
            lengths.setdefault(source, []).append((event["cycles"] - jumped.get(card, 0) - began[source][0],
                                                   (event["fields"]["now"] - began[source][1]) % 2**32))
            # On a busy host the clock's samples give the rate only roughly, and times follow that.
            begin = began[source][2]
            rates.setdefault(source, []).append((event["ts"] - begin["ts"]) / (event["cycles"] - begin["cycles"]))
    assert len(lengths) == 6
    bound = max(info(path)["sync"]["bound_ns"] for path in paths)
    for source, calls in lengths.items():
        # The first call also waits for the caches.
        assert len(calls) == CALLS and len(set(calls[1:])) == 1
        traced, counted = calls[-1]
        assert abs(traced - counted) <= 4
        loop, nap = rows[source, "app:loop"], rows[source, "app:nap"]
        assert rates[source] == pytest.approx([NS_PER_CYCLE] * CALLS, abs=0.02)
        ns = sorted(cycles * rate for (cycles, _), rate in zip(calls, rates[source]))
        expected = {"min_ns": ns[0], "median_ns": statistics.median(ns), "p99_ns": ns[CALLS * 99 // 100 - 1],
                    "mean_ns": statistics.mean(ns), "max_ns": ns[-1]}
        assert {key: loop[key] for key in expected} == pytest.approx(expected, abs=2 * NS_PER_CYCLE), source
        assert nap["mean_ns"] == pytest.approx(200e6, abs=20_000 + 2 * bound)
    assert rows["all", "app:loop"]["sim_lag_ns"] > 0
