# SPDX-License-Identifier: MIT
"""For random trees of processes and random faults, every event is decoded or counted, or `check` fails."""
import json
import os
import random
import signal

import pytest

from support import wait_until
from support.family import UNSHARE
from support.read import dsutrace, faults

pytestmark = pytest.mark.lengthy
SEEDS = range(int(os.environ.get("DSU_TEST_SEEDS", 48)))
FAULTS = ["none", "static", "kill", "stop", "long stop", "full disk", "cut", "removed"]
MODES = [(), (), ("--lossy",), ("--flight", "256K")]


def random_steps(rng, depth=0):
    """Gives the steps of a plan for programs/traced/family.c, each bracket apart."""
    steps = []
    for _ in range(rng.randint(2, 5)):
        kind = rng.random()
        if kind < 0.3 and depth < 3:
            opening, closing = rng.choice(["()", "[]"])
            steps += [opening, *random_steps(rng, depth + 1), *rng.choice(["", "", "k"]), closing]
        elif kind < 0.6:
            steps.append(rng.choice("xXpyfldc."))
        steps += [str(rng.choice([1, 7, 300, 4000])), " "]
    return steps


def with_fault(rng, steps, fault):
    """The fault strikes just before some calls."""
    at = rng.choice([i for i, step in enumerate(steps) if step.isdigit()])
    added = {"static": "s", "kill": "K", "stop": "[z..Z]", "long stop": "z"}.get(fault, "")
    return "".join([*steps[:at], added, *steps[at:]])


def harm_a_part(rng, folder, fault):
    part = rng.choice(sorted(folder.glob("*.dsu" if fault == "removed" else "*")))
    if fault == "removed":
        part.unlink()
    else:
        os.truncate(part, rng.choice([0, part.stat().st_size - 1, rng.randrange(part.stat().st_size)]))


def on_a_small_disk(rng, work):
    """The disk is gone with its namespace, so the recording is copied out."""
    (work / "disk").mkdir()
    script = (f'mount -t tmpfs -o size={rng.choice([8, 16, 64, 256])}k none {work}/disk || exit 99; "$@"; status=$?; '
              f'cp -r {work}/disk/run {work}; exit $status')
    return {"before": (*UNSHARE, "--mount", "sh", "-c", script, "-"), "folder": work / "disk/run"}


@pytest.mark.parametrize("seed", SEEDS)
def test_every_event_is_decoded_or_counted_or_the_check_fails(family, work, seed):
    rng, fault = random.Random(seed), FAULTS[seed % len(FAULTS)]
    steps, mode = random_steps(rng), rng.choice(MODES)
    calls = sum(int(step) for step in steps if step.isdigit())
    recorder = family.spawn(with_fault(rng, steps, fault), *mode, "--thread-buffer-size", rng.choice(["16K", "1M"]),
                            **on_a_small_disk(rng, work) if fault == "full disk" else {})

    # No fault of the recording keeps the program from doing all its work.
    family.wait_for_calls(calls)
    if fault == "long stop":
        wait_until(family.has_ended, "the last process")
        recorder.signal(signal.SIGCONT)
    status = recorder.wait({"kill": -signal.SIGKILL, "full disk": None}.get(fault, 0)).status
    wait_until(family.has_ended, "the last process")
    assert family.emitted == 2 * calls
    if fault == "full disk":
        family.folder = work / "run"
    if fault in ("cut", "removed"):
        harm_a_part(rng, family.folder, fault)

    checked = dsutrace("check", "--json", family.folder, status=None)
    found = faults(json.loads(checked.stdout)) if checked.stdout else {"unreadable"}
    assert checked.returncode == int(bool(found))
    if found <= {"loss"}:
        assert family.accounted() == family.emitted
    # Nor may it fail without a cause.
    if fault in ("none", "stop") or (fault, status) == ("full disk", 0):
        assert found <= ({"loss"} if "--lossy" in mode else set())
    if fault in ("static", "kill", "cut", "removed") or status:
        assert found - {"loss"}
