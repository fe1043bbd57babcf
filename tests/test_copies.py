# SPDX-License-Identifier: MIT
"""Each event counts once, however often it was copied or merged, and a merge hides no fault."""
import os
import re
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


def test_a_merge_that_includes_another_is_read_in_its_place(record, build, work):
    run = record(build.firmware("counter", COUNT=120))
    core = events(run)[-1]["source"]
    selections = {"card": "-s card0", "core": f"-s {core}", "count": "-e test:count", "rare": "-e test:hundredth",
                  "wide": "-e test:* -w n<110", "narrow": "-w n<99", "equal": "-w n<=98", "high": "-w n>=98",
                  "between": f"-s {core} -w n>10&&n<=99", "holes": "-w n!=50", "fewer": "-w n!=50 -w n<70",
                  "all": "-w n<200", "roomy": "-e test:* -w n<600"}
    for name, selection in selections.items():
        merged(work / name, *selection.split(), run)
    merged(work / "twice", "-s", core, work / "narrow")
    for whole, piece in (("card", "core"), ("card", "rare"), ("count", "narrow"), ("wide", "narrow"),
                         ("narrow", "equal"), ("wide", "between"), ("core", "between"), ("holes", "fewer"),
                         ("wide", "twice"), ("core", "twice"), ("roomy", "all")):
        expected = events(work / whole)
        assert events(work / piece) and events(work / whole, work / piece) == expected, (whole, piece)
        assert events(work / piece, work / whole) == expected, (whole, piece)
    for pair in (("narrow", "high"), ("narrow", "between"), ("holes", "narrow"), ("count", "wide"), ("core", "wide")):
        assert "would count twice" in refusal("print", *(work / name for name in pair)), pair


def test_texts_that_look_like_numbers_make_no_range(record, build, work):
    run = record(build.snippet("""
        DSU_DECLARE_TRACEPOINT(test, word, (DSU_STRING_FIELD(const char *, text)))
        int main(void)
        {
            for (int i = 0; i < 3; i++)
                dsu_tracepoint(test, word, i == 1 ? "50" : "0");
            return 0;
        }"""))
    three, two = (merged(work / limit, "-w", f"text<{limit}", run) for limit in ("99", "100"))
    assert (len(events(three)), len(events(two))) == (3, 2)
    assert "would count twice" in refusal("print", three, two)


def test_a_merge_of_a_merge_keeps_the_names_of_its_folders(run, work):
    def folders(top):
        return {path.parent.relative_to(top) for path in top.rglob("metadata")}

    for number, path in enumerate((run, sample("v1-ranks", work))):
        first = merged(work / f"first{number}", path)
        assert folders(merged(work / f"copied{number}", first)) == folders(first)
        assert folders(merged(work / f"rewritten{number}", "--end", "1000s", first)) == folders(first)
    metadata = work / "first0/card0/metadata"
    metadata.write_text(metadata.read_text().replace('card = "card0"', 'card = "../../out"'))
    assert len(events(merged(work / "last", work / "first0"))) == len(events(run)) and not (work / "out").exists()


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


def test_a_folder_does_not_pass_for_a_file_of_a_merged_trace(run, work):
    folder = merged(work / "merged", run)
    stream = next((folder / "user").glob("dsutrace_*"))
    stream.unlink()
    stream.mkdir()
    # A folder often has the size of one packet of LTTng.
    origin = folder / "user/.dsutrace-origin"
    origin.write_text(re.sub(rf"\w+(?= {stream.name}$)", f"{stream.stat().st_size:x}", origin.read_text(), flags=re.M))
    assert "damage" in faults(check(folder, status=1))


def test_no_selection_hides_that_a_process_went_untraced(build, host, work):
    (work / "static.c").write_text("int main(void) { return 0; }")
    static = build.compile("cc", "static", work / "static.c", "-static")
    host.dsutrace("record", "-t", "posixio", "-o", work / "run", "--", "sh", "-c", f"{static}; echo", status=None)
    last = events(work / "run")[-1]
    for number, selection in enumerate((["-e", last["name"]], ["--begin", f"@{last['ts']}"])):
        dsutrace("merge", "-o", work / f"merged{number}", *selection, work / "run")
        assert "untraced" in faults(check(work / f"merged{number}", status=1))
