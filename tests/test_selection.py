# SPDX-License-Identifier: MIT
"""Windows, sources, globs and conditions, beside the same filter in Python, in every reader."""
import re
import subprocess

import pytest

from support import DSUTRACE
from support.perfetto import Perfetto
from support.read import babeltrace_events, check, events, info, merged, refusal


@pytest.fixture(scope="module")
def recording(build, shared):
    subprocess.run([DSUTRACE, "record", "--sim", "-e", "test:*", "-o", shared / "selection",
                    f"{build.firmware('values', ROUNDS=10)}@0-1,10",
                    f"{build.firmware('counter', COUNT=100)}@io0"], check=True)
    return shared / "selection"


@pytest.mark.parametrize("options, wanted", [
    (["-s", "card0/node1"], lambda e, f: e["source"].startswith("card0/node1/")),
    (["-s", "*/core3", "-s", "card0/io*"], lambda e, f: re.search("core3$|io0", e["source"])),
    (["-e", "*:hun*,test:values"], lambda e, f: e["name"] != "test:count"),
    (["--begin", "500ns", "--end", "0.002ms"], lambda e, f: 500 <= e["rel_ns"] <= 2000),
    (["-w", "s8 < -100 || n == 0x10"], lambda e, f: f.get("s8", 0) < -100 or f.get("n") == 16),
    (["-w", "u64 >= 0x8000000000000000 && !(round != 3)"], lambda e, f: f.get("u64", 0) >> 63 and f["round"] == 3),
    (["-w", "text ~ '^[n-p].*q$'", "-w", "single > 1.5"],
     lambda e, f: f.get("text", "a")[0] in "nop" and f["single"] > 1.5),
    (["-w", 'text == "pq"'], lambda e, f: f.get("text") == "pq"),
])
def test_every_reader_selects_the_same(recording, work, options, wanted):
    everything = events(recording)
    expected = [e for e in everything if wanted(e, e["fields"])]
    assert 0 < len(expected) < len(everything)
    assert events(*options, recording) == expected
    assert info(*options, recording)["events"] == check(*options, recording)["events"] == len(expected)
    for exported in (babeltrace_events(merged(work / "ctf", *options, recording)),
                     Perfetto(work / "trace", *options, recording).instants):
        assert [e["ts"] for e in exported if e["name"].startswith("test")] == [e["ts"] for e in expected]


def test_a_regular_expression_that_reaches_its_limit_fails_every_reader(recording, work):
    for command in (["print"], ["info"], ["check"], ["stats"], ["merge", "-o", work / "ctf"],
                    ["export", "-o", work / "trace.json"]):
        said = refusal(*command, "-e", "test:values", "-w", r"!(text ~ '^(.?|.?){40}\b\B')", recording, status=64)
        assert "needs more than 1000000 steps" in said, command
    assert not list(work.iterdir())


def test_an_absolute_window(recording):
    everything = events(recording)
    first, last = everything[100]["ts"], everything[300]["ts"]
    assert events("--begin", f"@{first}", "--end", f"@{last}", recording) == [
        e for e in everything if first <= e["ts"] <= last]


@pytest.mark.parametrize("options, status, said", [
    (["-e", "test:valeus"], 1, "test:values"), (["-s", "card0/nod1"], 1, "card0/node1"),
    (["-w", "rounds > 1"], 1, "round"), (["-w", "round >"], 64, "round >"), (["-w", "text ~ '('"], 64, "("),
    (["-w", "(" * 33 + "n == 1" + ")" * 33], 1, "32"), (["--begin", "soon"], 64, "soon"),
])
def test_a_wrong_selection_is_explained(recording, options, status, said):
    assert said in refusal("print", *options, recording, status=status)
