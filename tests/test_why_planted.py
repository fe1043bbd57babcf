# SPDX-License-Identifier: MIT
"""why, on a few of the generated programs that `make bench BENCH=planted` runs by the hundred."""
import pytest

from support.planted import RIGHT, WRONG, judge, record
from support.plans import FIRST_BLIND, plan_of

ON_THE_HOST = {17: "firmware", 18: "later cluster", 2: "firmware mutex", 20: "completion thread", 6: "rwlock",
               8: "OpenMP critical", 10: "second lock", 32: "holder on card", 13: "late condition"}
IN_THE_GUEST = {35: "late futex", 15: "late barrier"}


def assert_finds_the_root(plan, machine, build, work):
    record(plan, machine, build, work / "planted")
    verdict = judge(work / "planted")
    assert verdict.outcome == RIGHT and verdict.first_finding_right, verdict.text


@pytest.mark.slow
@pytest.mark.parametrize("seed, cause", ON_THE_HOST.items())
def test_it_finds_the_root(host, build, work, seed, cause):
    plan = plan_of(seed)
    assert (plan.cause, plan.kernel) == (cause, None)
    assert_finds_the_root(plan, host, build, work)


@pytest.mark.guest
@pytest.mark.parametrize("seed, cause", IN_THE_GUEST.items())
def test_it_finds_the_root_by_the_kernel_s_events(boot, build, work, seed, cause):
    plan = plan_of(seed)
    assert plan.cause == cause
    guest = boot(plan.kernel)
    if plan.kernel == "6.1":
        guest.load_probe()
    assert_finds_the_root(plan, guest, build, work)


@pytest.mark.slow
def test_it_has_a_doubt_where_the_recording_lacks_the_cause(host, build, work):
    plan = plan_of(FIRST_BLIND + 9)
    assert plan.cause == "mutex" and "-t" not in plan.record_options
    record(plan, host, build, work / "planted")
    verdict = judge(work / "planted")
    assert verdict.outcome != WRONG, verdict.text
