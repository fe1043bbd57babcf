# SPDX-License-Identifier: MIT
"""Capture: the test pattern to tmpfs, beside dd; and the bytes that an event takes."""
import json
import statistics
import time
from collections.abc import Callable

from support import DSUTRACE
from support.card import Card
from support.read import info

from .harness import RUNS, WIDE_LINKS, Bench, Word, output_of, report

MEBIBYTE = 1 << 20
SIZED = """DSU_DECLARE_TRACEPOINT(size, none, ())
DSU_DECLARE_TRACEPOINT(size, one, (DSU_DEC_FIELD(uint32_t, n)))
static void emit(void *unused) { (void)unused; for (uint32_t n = 0; n < 37000; n++) %s; }
int main(void) { fw_parallel(emit, NULL); }"""


def seconds_on(card: Card, out: str, command: Callable[[int], list[Word]], mebibytes: int) -> float:
    """What it takes beyond a run of one mebibyte: under emulation a start alone takes a second."""
    times = []
    for size in (1, mebibytes + 1):
        card.run("rm", "-rf", out)
        start = time.perf_counter()
        card.run(*command(size))
        times.append(time.perf_counter() - start)
    return times[1] - times[0]


def measure_rate(card: Card, transport: str, folder: str, mebibytes: int) -> float:
    def dd(size: int) -> list[Word]:
        return ["dd", "if=/dev/zero", f"of={out}", "bs=1M", f"count={size}"]

    def record(size: int) -> list[Word]:
        return [DSUTRACE, "record", "--test-pattern", "--max-size", f"{size}M", "-o", out]

    out, plain, ours = f"{folder}/out", [], []
    for _ in range(RUNS):
        plain.append(seconds_on(card, out, dd, mebibytes))
        ours.append(seconds_on(card, out, record, mebibytes))
    verdict = json.loads(card.dsutrace("check", "--json", out).out)
    verified = next(finding["count"] for finding in verdict["findings"] if finding["kind"] == "test-pattern")
    assert verified > 0.99 * mebibytes * MEBIBYTE, verdict
    card.run("rm", "-rf", out)
    rate, plain_rate = (mebibytes * MEBIBYTE / statistics.median(times) / 1e6 for times in (ours, plain))
    report(f"{transport}: share of dd's rate", rate / plain_rate, "", at_least=0.5,
           detail=f"{rate:.0f} MB/s, dd {plain_rate:.0f}")
    return rate


def measure_size(bench: Bench, what: str, site: str, most: float) -> None:
    folder = bench.folder / what
    output_of(DSUTRACE, "record", WIDE_LINKS, "-e", "size:*", "-o", folder, f"{bench.build.snippet(SIZED % site)}@0-15")
    report(f"an event with {what}", (folder / "card0.dsu").stat().st_size / info(folder)["events"], "bytes",
           at_most=most)


def run(bench: Bench) -> None:
    report("mapped: rate", measure_rate(bench.simulator(), "mapped", str(bench.folder), 2048), "MB/s", at_least=200)
    measure_size(bench, "no argument", "dsu_tracepoint(size, none)", 8.5)
    measure_size(bench, "one argument", "dsu_tracepoint(size, one, n)", 16.5)
    card = bench.guest().plug()
    card.run("mount", "-t", "tmpfs", "-o", "size=700M", "bench", "/mnt")
    measure_rate(card, "driver", "/mnt", 600)
