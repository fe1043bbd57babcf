# SPDX-License-Identifier: MIT
"""The source tree keeps its layers."""
import graphlib
import re

import pytest

from support import ROOT

# Each folder of lib may include these, and whatever they may.
USES = {
    "base": (), "catalog": ("base",), "capture": ("catalog",), "clock": ("capture",),
    # These run inside firmware and traced programs.
    "target": (), "ust": ("base",), "intercept": ("capture",),
    # The recording side.
    "card": ("catalog",), "functions": ("intercept",), "plugin": ("functions",), "record": ("card", "clock", "plugin"),
    # The reading side.
    "timeline": ("clock",), "input": ("timeline",), "model": ("input",), "analysis": ("model",),
    "report": ("analysis",), "store": ("report",), "sql": ("store",), "export": ("report",),
    "view": ("sql", "export"),
}
RECORDING = {"card", "functions", "plugin", "record"}
READING = {"timeline", "input", "model", "analysis", "report", "store", "sql", "export", "view"}


def includes(folder):
    """Pairs of a file and what it includes."""
    return {(path.relative_to(ROOT).as_posix(), name) for path in (ROOT / folder).rglob("*.[ch]")
            for name in re.findall(r'^#\s*include ["<](.+)[">]', path.read_text(), re.M)}


def layer_of(name):
    return re.sub(r"^(\.\./)+", "", name).partition("/")[0]


def allowed(layer):
    return {layer}.union(*map(allowed, USES[layer]))


def test_the_graph_has_every_folder_no_cycle_and_two_sides():
    assert {path.name for path in (ROOT / "lib").iterdir() if path.is_dir()} == {*USES, "include"}
    assert set(graphlib.TopologicalSorter(USES).static_order()) == set(USES)
    for side, other in (RECORDING, READING), (READING, RECORDING):
        assert not [layer for layer in side if allowed(layer) & other]


@pytest.mark.parametrize("layer", USES)
def test_a_folder_uses_only_what_the_graph_allows(layer):
    assert not [(path, name) for path, name in includes(f"lib/{layer}")
                if layer_of(name) in USES.keys() - allowed(layer)]


def test_the_simulator_uses_only_the_base_and_catalogues():
    assert {layer_of(name) for _, name in includes("firmware-sim")} & USES.keys() == {"base", "catalog"}
