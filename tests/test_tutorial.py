# SPDX-License-Identifier: MIT
"""The pages on the flat card, done as they are written."""
import json
import re

import pytest

from support import BUILD, ROOT
from support.build import SANITIZERS
from support.pages import blocks
from support.read import check, dsutrace, events, info

pytestmark = pytest.mark.lengthy


def follow(page, host, work):
    """Runs its commands, in a folder that looks like a built tree, and gives what they have printed."""
    (work / "build").mkdir()
    for link, target in (("examples", ROOT / "examples"), ("build/bin", BUILD / "bin"), ("build/lib", BUILD / "lib")):
        (work / link).symlink_to(target)
    return host.run("env", "-C", work, "-u", "MAKEFLAGS", "-u", "MAKELEVEL", f"CC=cc {' '.join(SANITIZERS)}", "sh",
                    "-ec", "PATH=$PWD/build/bin:$PATH\n" + "".join(blocks(page, "sh"))).out


def analysis(*arguments):
    return json.loads(dsutrace(arguments[0], "--json", *arguments[1:]).stdout)


def test_the_tutorial_finds_each_bottleneck_and_mends_it(host, work):
    printed = follow("tutorial.md", host, work)
    assert printed.count("8 frames of 256 x 192, 0 pixels wrong") == 3
    for language, name in (("dot", "graph.dot"), ("yaml", "plan.yaml")):
        assert blocks("tutorial.md", language)[0] in (ROOT / "examples/pipeline" / name).read_text()

    runs = [work / "build/tutorial" / name for name in ("first", "second", "third")]
    for run, bottleneck in zip(runs, ("task:histogram", "io:camera")):
        frames = analysis("why", "--frames", run)
        assert frames["count"] == 8
        assert max(frames["typical"]["parts"], key=lambda part: part["ns"])["name"] == bottleneck
    for run, histograms in zip(runs, (1, 12, 12)):
        assert [finding["kind"] for finding in check(run)["findings"]] == ["kept"]
        firings = {row["name"]: row["firings"] for row in analysis("stats", "--tasks", run) if row["source"] == "all"}
        assert firings["task:histogram"] == 8 * histograms and firings["task:blur"] == 8 * 48

    # In cycles and in shares, which the host's load cannot change.
    page = "".join(blocks("tutorial.md", "text"))
    clips = [events("-e", "app:*", run) for run in runs]
    stated = [float(ms) for ms in dict.fromkeys(sum(re.findall(r"app:clip .* (\S+) ms +(\S+) ms", page), ()))]
    assert [(end["cycles"] - begin["cycles"]) / 400e3 for begin, end in clips] == pytest.approx(stated, rel=0.05)
    assert [100 * analysis("profile", run)["utilisation"]["running"] for run in runs[::2]] == pytest.approx(
        [float(share) for share in re.findall(r"(\S+)% running", page)], abs=3)


@pytest.mark.parametrize("page, files, count", [
    ("task-graphs.md", {"dot": "camera.dot", "c": "camera.c"}, 2 * 100 * 33),
    ("bandwidth.md", {"yaml": "plan.yaml", "c": "app.c"}, 2),
])
def test_the_example_of_a_page_works(host, work, page, files, count):
    for language, name in files.items():
        (work / name).write_text(blocks(page, language)[0])
    follow(page, host, work)
    assert info(work / "run")["events"] == count
