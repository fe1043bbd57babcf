# SPDX-License-Identifier: MIT
"""How often diff fails identical runs, and how often it catches a slowdown of 25%."""
import contextlib
import itertools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from support import DSU_CC, DSUTRACE, ROOT
from support.build import sdk_flags
from support.read import dsutrace

from .harness import FIRMWARE, Bench, output_of, report

RUNS = 18
REQUESTS = "500"
SLOWED = "125"


@contextlib.contextmanager
def load(bench: Bench, processes: int) -> Iterator[None]:
    for _ in range(processes):
        bench.host.spawn(sys.executable, "-c", "while True: pass")
    yield
    bench.host.kill_all()


def slower(before: list[Path], after: list[Path]) -> set[str]:
    done = dsutrace("diff", "--json", *(f"--baseline={path}" for path in before), *after, status=None)
    names = {row["name"] for row in json.loads(done.stdout)["spans"] if row["verdict"] == "slower"}
    assert done.returncode == bool(names), done.stderr
    return names


def comparisons(before: list[Path], after: list[Path], runs: int) -> list[set[str]]:
    """Each side is a stretch of consecutive runs, and the two do not overlap in time."""
    return [slower(before[first:first + runs], after[second:second + runs])
            for first, second in itertools.permutations(range(RUNS - runs + 1), 2) if abs(first - second) >= runs]


def share(found: list[set[str]], name: str | None = None) -> float:
    return 100 * sum(name in names if name else bool(names) for names in found) / len(found)


def run(bench: Bench) -> None:
    os.environ["XDG_CACHE_HOME"] = str(bench.folder / "cache")
    image = bench.build.compile(DSU_CC, "server.elf", FIRMWARE / "server.c")
    client = bench.build.compile("cc", "client", ROOT / "bench/programs/client.c",
                                 *sdk_flags("dsutrace", "dsutrace-ust"))
    for machine, processes in (("quiet", 0), ("loaded", 2 * len(os.sched_getaffinity(0)))):
        usual, slowed = ([bench.folder / f"{machine}-{kind}{n}" for n in range(RUNS)] for kind in ("usual", "slowed"))
        with load(bench, processes):
            for pair in zip(usual, slowed):
                for folder, scale in zip(pair, ("100", SLOWED)):
                    output_of(DSUTRACE, "record", "--sim=clusters=1", "-e", "*", "-u", "host:*,dsu_queue:*", "-o",
                              folder, "--", client, image, REQUESTS, scale, scale)
        for runs in (3, 1):
            alike, unlike = comparisons(usual, usual, runs), comparisons(usual, slowed, runs)
            what, detail = f"{machine}, {runs} a side:", f"of {len(alike)}, from {RUNS} runs of each kind"
            detail += "".join(f"; {name} {share(alike, name):.1f}%" for name in sorted(set().union(*alike)))
            report(f"{what} false alarms", share(alike), "%", at_most=5, detail=detail)
            report(f"{what} caught in firmware", share(unlike, "firmware:job"), "%", at_least=95)
            report(f"{what} caught on the host", share(unlike, "host:prepare"), "%", at_least=95 if runs > 1 else None)
    del os.environ["XDG_CACHE_HOME"]
