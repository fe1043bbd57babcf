# SPDX-License-Identifier: MIT
"""What -t mpi adds to a message, and how well and how fast two hosts' clocks are aligned."""
import resource
from pathlib import Path

from support import DSUTRACE, ROOT
from support.capture import epoch_offset
from support.mpi import elsewhere, mpirun, recorded, table
from support.read import events, info

from .harness import RUNS, Bench, Word, output_of, remove, report

ROUNDS = 1_000_000
AHEAD_S = 1000


def error_in_the_middle(job: Path) -> int:
    """Read alone, a rank has the times of its own clock, whose distance from the other's is known."""
    first, second = (next(job.glob(f"rank{rank}/*.dsu")) for rank in (0, 1))
    choice = "--source", "rank1/*", "-e", "mpi:send", "--where", f"sequence == {ROUNDS // 2}"
    truth = events(*choice, second)[0]["ts"] - epoch_offset(second) - AHEAD_S * 10**9 + epoch_offset(first)
    return abs(events(*choice, job)[0]["ts"] - truth)


def processor_s(*argv: Word) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output_of(*argv)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run(bench: Bench) -> None:
    program: list[Word] = [bench.build.compile("mpicc", "ping_pong", ROOT / "bench/programs/ping_pong.c"), str(ROUNDS)]
    near, far = bench.folder / "near", bench.folder / "far"

    def message_ns(*command: Word) -> float:
        remove(near)
        return float(mpirun(bench.host, (1, *command)).out)

    bare = min(message_ns(*program) for _ in range(RUNS))
    traced = min(message_ns(*recorded(near, *program)) for _ in range(RUNS))
    report("added to a message", traced - bare, "ns", detail=f"{bare:.0f} ns untraced")
    mpirun(bench.host, (1, *recorded(far, *program)), (1, *elsewhere(AHEAD_S), *recorded(far, *program)))
    report("two hosts: the worst bound", info(far)["sync"]["bound_ns"] / 1e3, "us")
    report("the error in the middle", error_in_the_middle(far), "ns")
    report("the quickest message", min(row["min_ns"] for row in table("messages", far)), "ns", at_least=0)
    one, two = (min(processor_s(DSUTRACE, "info", job) for _ in range(RUNS)) for job in (near, far))
    report("aligning adds to each reading", 1e9 * (two - one) / (2 * ROUNDS), "ns", detail="a message")
