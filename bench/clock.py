# SPDX-License-Identifier: MIT
"""The clock: 20 s at 50 ppm of drift and 9.9 ppm/s of wander, with the default limit of 10."""
import signal
import time

from support.card import Card
from support.read import info
from support.truth import worst_error

from .harness import Bench, report

SECONDS = 20
SETTINGS = {"drift_ppm": 50, "wander_ppm": 9.9}


def measure(bench: Bench, card: Card, transport: str) -> None:
    def processor_ns() -> int:
        return int(card.run("cat", f"/proc/{recorder.pid}/schedstat").out.split()[0])

    folder = bench.folder / transport
    recorder = card.start_recording(folder, "-e", "test:count",
                                    bench.build.firmware("counter", PAUSE_US=1_000_000, ONE_CORE=1))
    before = processor_ns()
    time.sleep(SECONDS)
    used = processor_ns() - before
    recorder.signal(signal.SIGINT).wait()
    bound = info(folder)["sync"]["bound_ns"]
    report(f"{transport}: bound", bound, "ns", at_most=1000)
    if transport == "mapped":
        report("mapped: worst true error", worst_error(card, folder), "ns", at_most=bound)
    report(f"{transport}: recorder's share of a processor", used / SECONDS / 1e7, "%", at_most=0.1)


def run(bench: Bench) -> None:
    measure(bench, bench.simulator(**SETTINGS), "mapped")
    measure(bench, bench.guest().plug(**SETTINGS), "driver")
