# SPDX-License-Identifier: MIT
"""The tutorial on a missed deadline, done as it is written."""
import json
import re

import pytest

from support import BUILD, ROOT
from support.pages import blocks
from support.read import check, dsutrace, events

pytestmark = pytest.mark.slow
PAGE, DEADLINE_NS = "tutorial-deadline.md", 2_000_000
TIME = r"([\d.]+) (ns|us|ms|s)\b"


def wording(line):
    return re.sub(r"[\d.]+", "N", re.sub(TIME, "TIME", line)).split()


def nanoseconds(line):
    return [float(number) * 1000 ** ("ns", "us", "ms", "s").index(unit) for number, unit in re.findall(TIME, line)]


def rows(*arguments):
    return {row["name"]: row for row in json.loads(dsutrace("stats", "--json", *arguments).stdout)}


def test_the_reader_finds_the_inversion_and_mends_it(host, work):
    (work / "build").mkdir()
    (work / "examples").symlink_to(ROOT / "examples")
    for folder in "bin", "share":
        (work / "build" / folder).symlink_to(BUILD / folder)
    printed = host.run("env", "-C", work, "-u", "MAKEFLAGS", "-u", "MAKELEVEL", "sh", "-ec",
                       "".join(blocks(PAGE, "sh"))).out.splitlines()
    # Another compiler's code takes a little more or less time.
    for shown in "".join(blocks(PAGE, "text")).splitlines():
        assert pytest.approx(nanoseconds(shown), rel=0.05, abs=50_000) in \
            [nanoseconds(line) for line in printed if wording(line) == wording(shown)], shown

    first, second = (work / "build/deadline" / name for name in ("first", "second"))
    # The firmware judges its deadline by its own timer.
    late = dict(map(int, re.findall(r"\d+", e["fields"]["message"])) for e in events("-e", "app:log", first))
    assert len(late) == 7 and not events("-e", "app:log", second)
    slowest = json.loads(dsutrace("why", "--json", "--of", "app:control", "-n", "7", first).stdout)["requests"]
    assert {request["number"] for request in slowest} == set(late) and slowest[0]["number"] == 65
    for request in slowest:
        assert request["duration_ns"] == pytest.approx(DEADLINE_NS + 1000 * late[request["number"]], abs=30_000)
        part = max(request["parts"], key=lambda part: part["ns"])
        assert (part["kind"], part["holder"], part["behind"]) == ("inversion", "logger", "radio")

    assert rows("--spans", first)["app:control"]["calls"] == 200
    assert rows("--spans", second)["app:control"]["max_ns"] < 1_050_000
    threads = rows("--threads", first)
    assert threads["idle"]["load"] > 0.5 and threads["motor"]["mean_latency_ns"] < 10_000
    assert [[finding["kind"] for finding in check(run)["findings"]] for run in (first, second)] == \
        [["nominal", "inversion"], ["nominal"]]
