# SPDX-License-Identifier: MIT
"""What an intercepted call costs in wall time, recorder included, beside uftrace and EZTrace."""
import re
from collections.abc import Callable
from pathlib import Path

from support import DSUTRACE, ROOT
from support.read import info

from .harness import Bench, Word, output_of, remove, report, seconds

CALLS = 4_000_000
# Start-up and shut-down are taken off with a run of this many.
FEW = 2
ROUNDS = 7


def uftrace_calls(trace: Path) -> int:
    table = output_of("uftrace", "report", "--no-pager", "-f", "call", "-d", trace)
    return int(re.findall(r"(\d+) +step$", table, re.M)[0])


def eztrace_calls(trace: Path) -> int:
    """It also records some locking of its own."""
    return 2 * int(output_of("sh", "-c", 'otf2-print "$0"/*/*.otf2 | grep -c "^ENTER.*mutex_unlock"', trace))


def our_calls(trace: Path) -> int:
    summary = info(trace)
    assert summary["lost"] == 0
    return summary["events"] // 2


def compare(program: list[Word], tracers: list[tuple[list[Word], Path, Callable[[Path], int]]]) -> list[float]:
    """The nanoseconds that each tracer adds to a call. They take turns, and the best round of each counts."""
    best: dict[tuple[int, int], float] = {}
    for _ in range(ROUNDS):
        for count in FEW, CALLS:
            for index, (command, trace) in enumerate([*(tracer[:2] for tracer in tracers), ([], None)]):
                took = seconds(*command, *program, str(count), makes=trace, runs=1)
                best[index, count] = min(took, best.get((index, count), took))
    for _, trace, count_calls in tracers:
        assert count_calls(trace) == CALLS
        remove(trace)
    *traced, bare = [1e9 * (best[index, CALLS] - best[index, FEW]) / CALLS for index in range(len(tracers) + 1)]
    return [cost - bare for cost in traced]


def run(bench: Bench) -> None:
    program = bench.build.compile("cc", "calls", ROOT / "bench/programs/calls.c", "-pthread")
    ours, theirs = bench.folder / "ours", bench.folder / "theirs"

    def dsutrace(*options: str) -> tuple[list[Word], Path, Callable[[Path], int]]:
        return [DSUTRACE, "record", *options, "-o", ours, "--"], ours, our_calls

    uftrace: list[Word] = ["uftrace", "record", "-P", "step", "--no-libcall", "--no-event", "-d", theirs]
    cost, peer = compare([program, "function"], [dsutrace("-f", "step"), (uftrace, theirs, uftrace_calls)])
    report("-f: cheaper by", peer / cost, "times", at_least=3, detail=f"{cost:.1f} ns, uftrace -P {peer:.0f}")
    eztrace: list[Word] = ["eztrace", "-t", "pthread", "-o", theirs]
    cost, peer = compare([program, "mutex"], [dsutrace("-t", "pthread"), (eztrace, theirs, eztrace_calls)])
    report("-t pthread: cheaper by", peer / cost, "times", at_least=5, detail=f"{cost:.1f} ns, EZTrace {peer:.0f}")
