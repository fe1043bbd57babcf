# SPDX-License-Identifier: MIT
"""What must hold for any capture of firmware/counter.c."""
from .read import column, grouped


def counts_by_core(traced):
    """Also makes sure that no record is torn, doubled or out of order."""
    counted = [e for e in traced if e["name"] == "test:count"]
    assert all(e["fields"]["n"] ^ e["fields"]["inverse"] == 0xffffffff for e in counted)
    counts = {source: column(items, "n") for source, items in grouped(counted, "source").items()}
    assert all(a < b for numbers in counts.values() for a, b in zip(numbers, numbers[1:]))
    return counts


def assert_unbroken(traced):
    counts = counts_by_core(traced)
    assert counts and all(numbers[-1] - numbers[0] == len(numbers) - 1 for numbers in counts.values())
    return counts
