# SPDX-License-Identifier: MIT
"""Each event counts once, however often it was copied or merged, and a merge hides no fault."""
import os
import shutil

import pytest

from support.read import check, comparable, dsutrace, events, faults, merged, refusal
from support.samples import sample


@pytest.fixture
def run(work):
    """A recording with a card, a process and a trace of LTTng."""
    return sample("v1-recording", work)


def test_copies_and_merges_beside_or_inside_a_recording_add_nothing(run, work):
    expected, copy = events(run), shutil.copytree(run, work / "copy")
    whole, part = merged(work / "whole", run), merged(work / "part", "--begin", f"@{expected[50]['ts']}", run)
    again = merged(work / "again", whole)
    for paths in ((run, copy), (whole, run), (part, run), (again, part, copy, whole)):
        assert events(*paths) == expected
    for paths in ((whole, again), (part, again)):
        assert comparable(events(*paths)) == comparable(expected)
    shutil.copytree(copy, run / "backup")
    merged(run / "a", run)
    merged(run / "z", "-s", "card0", run)
    assert events(run) == expected and check(run)["ok"]


def test_what_the_first_release_merged_counts_once_beside_its_recording_only(run, record, build, work):
    old, expected = sample("v1-merged", work), events(run)
    assert events(old, run) == expected
    other = record(build.firmware("counter", COUNT=3))
    assert len(events(old, other)) == len(expected) + len(events(other))
    shutil.move(old, run / "merged")
    assert events(run) == expected
    # It rewrote LTTng's trace for a selection, and named no origin.
    for hidden in merged(run / "window", "--end", "1000s", run).rglob(".dsutrace-origin"):
        hidden.unlink()
    assert events(run) == expected


def test_two_runs_of_one_image_both_count(record, build):
    first, second = (record(build.firmware("counter", COUNT=3)) for _ in range(2))
    assert len(events(first, second)) == 2 * len(events(first)) > 0


def test_pieces_of_one_recording_add_up_or_are_refused(run, work):
    expected = events(run)
    names = sorted({event["name"] for event in expected})
    for domain in ("card", "user"):
        times = [event["ts"] for event in expected if event["domain"] == domain]
        folder, middle = work / domain, times[len(times) // 2]
        early, late = merged(folder / "early", "--end", f"@{middle - 1}", run), merged(
            folder / "late", "--begin", f"@{middle}", run)
        assert comparable(events(early, late)) == comparable(expected)
        inner = merged(folder / "inner", "--begin", f"@{times[-2]}", late)
        assert comparable(events(inner, early, late)) == comparable(expected)
        across = merged(folder / "across", "--end", f"@{middle}", run)
        assert "would count twice" in refusal("print", across, late)
        assert events(across, late, run) == expected
    for option, one, rest in (("-e", names[0], ",".join(names[1:])), ("-s", "card0", "user,*-*")):
        pieces = [merged(work / f"{option}{number}", option, glob, run) for number, glob in enumerate((one, rest))]
        assert comparable(events(*pieces)) == comparable(expected)


def test_a_merge_of_damaged_input_fails_the_check_however_it_is_read(run, work):
    os.truncate(run / "card0.dsu", (run / "card0.dsu").stat().st_size - 1)
    first = merged(work / "first", run, status=3)
    second = merged(work / "second", "-s", "user", first, status=3)
    for path in (first, first / "card0", second):
        report = check(path, status=1)
        texts = [finding["text"] for finding in report["findings"] if finding["fault"]]
        assert faults(report) == {"damage"} and len(texts) == 1 and "card0.dsu" in texts[0]


def test_a_merged_trace_that_has_lost_a_part_fails_the_check(run, work):
    for number, harm in enumerate((lambda card: shutil.rmtree(card), lambda card: (card / "node0").unlink(),
                                   lambda card: os.truncate(card / "node0", 0),
                                   lambda card: os.truncate(card / ".dsutrace-origin", 30))):
        folder = merged(work / f"merged{number}", run)
        harm(folder / "card0")
        assert "damage" in faults(check(folder, status=1))
        assert check(folder / "user")["ok"]


def test_no_selection_hides_that_a_process_went_untraced(build, host, work):
    (work / "static.c").write_text("int main(void) { return 0; }")
    static = build.compile("cc", "static", work / "static.c", "-static")
    host.dsutrace("record", "-t", "posixio", "-o", work / "run", "--", "sh", "-c", f"{static}; echo", status=None)
    last = events(work / "run")[-1]
    for number, selection in enumerate((["-e", last["name"]], ["--begin", f"@{last['ts']}"])):
        dsutrace("merge", "-o", work / f"merged{number}", *selection, work / "run")
        assert "untraced" in faults(check(work / f"merged{number}", status=1))
