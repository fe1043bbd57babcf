# SPDX-License-Identifier: MIT
"""The source tree keeps its layers."""
import re

from support import ROOT

LAYERS = ("base", "catalog", "card", "capture", "clock", "timeline", "input", "model", "analysis", "report",
          "store", "export", "intercept", "functions", "plugin", "record", "view", "target", "ust")


def used_by(folder):
    return {used for path in folder.rglob("*.[ch]") for used in re.findall(r'#include "(\w+)/', path.read_text())}


def test_a_folder_uses_only_those_before_it():
    assert {path.name for path in (ROOT / "lib").iterdir() if path.is_dir()} == {*LAYERS, "include"}
    for index, layer in enumerate(LAYERS):
        assert used_by(ROOT / "lib" / layer) <= {*LAYERS[:index + 1], "uapi"}, layer
    assert used_by(ROOT / "firmware-sim") & set(LAYERS) == {"base", "catalog"}
