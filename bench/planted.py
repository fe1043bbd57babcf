# SPDX-License-Identifier: MIT
"""The root that `why` gives for generated programs, each with one planted delay among harmless long spans."""
from support.plans import FIRST_BLIND
from support.planted import RIGHT, WRONG, Disturbed, judge, print_misses, print_table, record_all

from .harness import Bench, remove, report

PROGRAMS, BLIND_PROGRAMS, TARGET = 100, 28, 95


def run(bench: Bench) -> None:
    seeds = [*range(PROGRAMS), *range(FIRST_BLIND, FIRST_BLIND + BLIND_PROGRAMS)]
    verdicts, repeated = [], 0
    for plan, flaws in record_all(seeds, bench.host, bench.build, bench.folder):
        if isinstance(flaws, Disturbed):
            print(f"  not judged, and so not right: {flaws}")
        else:
            verdicts.append(judge(bench.folder / str(plan.seed)))
            repeated += bool(flaws)
        remove(bench.folder / str(plan.seed))
    print_misses(verdicts)
    print_table(verdicts)

    def count(outcome: str, blind: bool) -> int:
        return sum(verdict.outcome == outcome and verdict.plan.blind == blind for verdict in verdicts)

    report("the right root", count(RIGHT, False), f"of {PROGRAMS}", at_least=TARGET,
           detail=f"{repeated} programs were run again, having been disturbed")
    report("a wrong root without a doubt", count(WRONG, False), f"of {PROGRAMS}", at_most=0)
    report("the same, where the recording lacks the cause", count(WRONG, True), f"of {BLIND_PROGRAMS}", at_most=0)
