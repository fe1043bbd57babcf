# SPDX-License-Identifier: MIT
"""Programs that follow the manual keep working, and what users stored with a release opens whole.

The samples in formats/ were written by releases, and are never written again.
"""
import json
import shutil

import pytest

from support import wait_until
from support.read import (babeltrace_events, check, column, comparable, dsutrace, events, everything, faults, info,
                          merged, refusal)
from support.samples import FORMATS, SAMPLES, printed_by_its_release, sample
from support.surface import UAPI, layouts, promised, surface
from support.viewer import Browser, Viewer


@pytest.fixture(scope="module")
def offered():
    return surface()


def test_what_the_manual_has_shown_is_still_there(offered):
    assert promised() - set(offered) == set(), "a program that follows the manual would break; see CONTRIBUTING.md"


def test_what_the_manual_names_is_guarded(offered):
    unguarded = {line for line, named in offered.items() if named} - promised()
    assert unguarded == set(), "run: cd tests && python3 -m support.surface"


def test_the_abi_is_laid_out_alike_for_32_bit_programs(work):
    machine = "-I/usr/include/x86_64-linux-gnu"
    assert layouts(work, UAPI, "clang", "--target=i386-linux-gnu", machine) == layouts(work, UAPI, "cc")


@pytest.mark.parametrize("name", SAMPLES)
def test_what_a_release_wrote_opens_whole(name, work):
    expected, found = printed_by_its_release(name), everything(sample(name, work))
    assert [{key: event[key] for key in old} for event, old in zip(found, expected)] == expected
    assert len(found) == len(expected) > 0


def stats(table, path):
    return json.loads(dsutrace("stats", "--json", table, path).stdout)


@pytest.mark.parametrize("name", ["v1-recording", "v1-merged"])
def test_a_released_recording_gives_what_its_program_did(name, work):
    """The program is examples/offload: 8 jobs of 1,024 elements, here on 2 clusters of 2 cores."""
    path = sample(name, work)
    report, counts = check(path), info(path)
    assert (report["ok"], report["events"], report["messages"]) == (True, 2604, 17)
    assert (counts["complete"], counts["lost"], counts["damaged_bytes"]) == (True, 0, 0)
    calls = {row["name"]: row["calls"] for row in stats("--spans", path) if row["source"] == "all"}
    assert [calls[span] for span in ("func:run_job", "host:job", "io:job", "cluster:slice", "core:axpy")] == \
        [8, 8, 8, 16, 32]
    assert column(events("-e", "host:job__in", path), "job") == list(range(8))
    assert column(events("-e", "cluster:slice__in", path), "count") == [512] * 16
    job, stop = 16 + 8 * 1024, 16
    assert [row["bytes"] for row in stats("--queues", path)] == [8 * job + stop, 8 * job]


@pytest.mark.parametrize("name", ["v2-recording", "v2-merged"])
def test_a_released_recording_is_held_to_its_manifest(name, work):
    """A script ran examples/offload, and then a static program."""
    path = sample(name, work)
    report = check(path, status=1)
    assert (faults(report), report["events"], report["messages"]) == ({"untraced"}, 376, 17)
    assert column(events("-e", "host:job__in", path), "job") == list(range(8))
    dsutrace("print", path)
    part, = path.glob("card0*")
    part.rename(work / "elsewhere")
    assert "damage" in faults(check(path, status=1))


def test_released_dumps_and_a_released_window_keep_their_names_and_meanings(work):
    """Each app:turn says what its thread is called. The window begins 100 us into a span that firmware declared."""
    dumps, window = sample("v2-names", work), sample("v2-window", work)
    assert {(e["thread"], e["thread_name"], e["fields"]["by"]) for e in events("-e", "app:turn", dumps)} == \
        {(thread, name, name) for thread, name in [(1, "uploader"), (2, "decoder"), (1, "sender"), (2, "flasher")]}
    assert [(row["name"], row["running_ns"]) for row in stats("--threads", window)] == [("sender", 800_000)]
    go, halt = (e["ts"] for e in events("-e", "app:go,app:halt", dumps))
    assert {(row["name"], row["clipped_ns"]) for row in stats("--spans", window)} == {("motor", halt - go - 100_000)}


def test_overwrite_knows_a_recording_that_has_no_manifest(host, work):
    path = sample("v1-recording", work)
    host.dsutrace("record", "-t", "posixio", "--overwrite", "-o", path, "--", "true")
    assert len(list(path.iterdir())) == 2 and check(path)["ok"]


def test_a_released_recording_merges_as_it_did(work):
    now = merged(work / "now", sample("v1-recording", work))
    assert comparable(babeltrace_events(now)) == comparable(babeltrace_events(sample("v1-merged", work)))


def test_a_released_recording_of_ranks_keeps_its_messages(work):
    """Rank 0 sent 1 to 5 ints, and rank 1 answered each with twice as many."""
    path = sample("v1-ranks", work)
    assert check(path)["messages"] == 10
    assert [(row["from"], row["to"], row["bytes"]) for row in stats("--messages", path)] == [(0, 1, 60), (1, 0, 120)]


@pytest.mark.slow
def test_what_a_released_viewer_saved_is_shown(host, work):
    """It saved a bookmark at the slowest io:job of v1-recording, a red rule for ^io:, and a filter of names."""
    shutil.copytree(FORMATS / "v1-viewer", work / "state/dsutrace")
    viewer, page = Viewer(host, work, sample("v1-recording", work)), Browser()
    try:
        page.open(viewer.url)
        wait_until(lambda: page.texts("#saved-filters button") and page.table("#bookmark-list"), "what was saved")
        page.click("#saved-menu summary").click_text("#saved-filters button", "slices")
        assert {line[3] for line in page.table("#event-rows")} == {"cluster:slice__in", "cluster:slice__out"}
        state = page.click("#tab-bookmarks").click_text("#bookmark-list td", 'the "slowest" job, été').state
        assert (state["from"], state["cursor"], state["to"]) == (42_694_251, 42_724_108, 43_052_543)
        assert state["row"] == page.module("trace", "m.rowAt('card0/io0/core0', 0).id")
        assert page.colour_at(*page.offset_of(42_900_000, state["row"])) == pytest.approx([0xe5, 0x48, 0x4d], abs=30)
    finally:
        page.close()
    viewer.stop()


def test_a_released_capture_keeps_its_symbols():
    assert json.loads(dsutrace("profile", "--json", FORMATS / "v1-tasks.dsu").stdout)["functions"][0]["name"] == "right"


def test_a_released_image_is_switched_loaded_and_traced(record, work):
    image = shutil.copy(FORMATS / "v1.elf", work)
    dsutrace("enable", "-i", image, "task:join__in", "func:main*")
    traced = events(record(image))
    assert [traced[0]["name"], traced[-1]["name"]] == ["func:main__in", "func:main__out"]
    assert column(traced[1:-1], "frame") == list(range(12))


def test_a_released_board_image_is_listed_and_told_to_be_rebuilt(make_board, work):
    board = make_board("mps2", elf=FORMATS / "v1-board.elf").start().wait_for_boot()
    message = refusal("record", "-d", board.ram, "--elf", board.elf, "-o", work / "out")
    assert "version 1" in message and "rebuild" in message
    assert "test:count" in dsutrace("list", "-i", board.elf).stdout
