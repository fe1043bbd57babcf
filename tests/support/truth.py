# SPDX-License-Identifier: MIT
"""When events really happened, known without the recorder's clock samples."""
import math

from .capture import epoch_offset
from .read import events, info

HZ = 400e6


def reference_cycles(ns, drift_ppm=0, wander_ppm=0, wander_period=2, step_hz=0, step_at=1, step_for=1,
                     **_):
    """The simulator's clock, `ns` after its origin, as docs/simulator.md defines it."""
    omega = 2 * math.pi / (wander_period * 1e9)
    own_ns = ns * (1 + drift_ppm / 1e6) + wander_ppm / 1e15 * (1 - math.cos(omega * ns)) / omega**2
    stepped_ns = min(max(own_ns - step_at * 1e9, 0), step_for * 1e9) if step_hz else 0
    return (own_ns * HZ + stepped_ns * (step_hz - HZ)) / 1e9


def true_time(card, cycles):
    epoch = card.epochs()[-1]
    low, high = 0, 10**13
    while high - low > 1:
        middle = (low + high) // 2
        if reference_cycles(middle, **card.settings) < cycles - epoch["origin_cycles"]:
            low = middle
        else:
            high = middle
    return epoch["origin_ns"] + high


def worst_error(card, recording):
    """Over every event, for a card on the mapped transport."""
    offset, traced = epoch_offset(recording / "card0.dsu"), events(recording)
    assert len(traced) >= 10
    return max(abs(e["ts"] - offset - true_time(card, e["cycles"])) for e in traced)


def assert_inside_round_trips(recording, pings):
    """`pings` is the output of programs/drive.c: the host's clock around each echo."""
    path, = recording.glob("card*.dsu")
    offset, bound = epoch_offset(path), info(path)["sync"]["bound_ns"]
    echoes = [e["ts"] - offset for e in events("-e", "test:echo", path)]
    windows = [tuple(map(int, line.split())) for line in pings.splitlines()]
    assert len(echoes) == len(windows) > 0
    for echo, (before, after) in zip(echoes, windows):
        assert before - bound <= echo <= after + bound
    return bound
