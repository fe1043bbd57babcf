# SPDX-License-Identifier: MIT
"""Programs that follow the manual keep working, and what users stored with a release opens whole.

The samples in formats/ were written by releases, and are never written again.
"""
import json
import lzma
import shutil

import pytest

from support.read import column, dsutrace, events, everything
from support.surface import FORMATS, UAPI, layouts, promised, surface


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


@pytest.mark.parametrize("capture", sorted(path.stem for path in FORMATS.glob("*.dsu")))
def test_a_released_capture_opens_whole(capture):
    expected = [json.loads(line) for line in lzma.open(FORMATS / f"{capture}.jsonl.xz")]
    found = everything(FORMATS / f"{capture}.dsu")
    assert [{key: event[key] for key in old} for event, old in zip(found, expected)] == expected
    assert len(found) == len(expected) > 0


def test_a_released_capture_keeps_its_symbols():
    assert json.loads(dsutrace("profile", "--json", FORMATS / "v1-tasks.dsu").stdout)["functions"][0]["name"] == "right"


def test_a_released_image_is_switched_loaded_and_traced(record, work):
    image = shutil.copy(FORMATS / "v1.elf", work)
    dsutrace("enable", "-i", image, "task:join__in", "func:main*")
    traced = events(record(image))
    assert [traced[0]["name"], traced[-1]["name"]] == ["func:main__in", "func:main__out"]
    assert column(traced[1:-1], "frame") == list(range(12))


def test_a_released_board_image_is_recorded(make_board, work):
    board = make_board("mps2", elf=FORMATS / "v1-board.elf").start().wait_for_boot()
    recorder = board.start_recording(work / "out", "-e", "test:count")
    board.count_to(100)
    board.control.exit_status = 7
    recorder.wait(7)
    assert column(events(work / "out"), "n") == list(range(100))
