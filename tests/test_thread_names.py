# SPDX-License-Identifier: MIT
"""Threads keep their names wherever a trace begins. Each app:turn says what its thread is called."""
import signal

import pytest

from support.board import TESTS, board_firmware
from support.mpi import table
from support.perfetto import Perfetto
from support.read import check, dsutrace, events, everything, info, merged, wait_for_events

pytestmark = pytest.mark.lengthy
MEMORY, SMALL = 4 << 20, 16 << 10
BEFORE, AFTER = {"uploader", "decoder", "scanner"}, {"sender", "flasher", ""}
LONG = "a name that is far too long…"


def turns_with_right_names(*arguments):
    turns = events("-e", "app:turn", *arguments)
    assert [e.get("thread_name", "") for e in turns] == [e["fields"]["by"] for e in turns]
    return {e["fields"]["by"] for e in turns}


def repeated(recording):
    return sorted(e["fields"]["name"] for e in everything(recording) if e["name"] == "dsu:thread_name")


def test_each_dump_of_a_flight_recorder_has_its_names(record, build, work):
    image = build.firmware("named", COUNT=200_000, REUSE_AT=100_000)
    whole = record("-e", "*", image)
    dumps = record("-e", "*", "--flight", "256k", "--trigger", "app:alarm", "--max-dumps", "2", image)
    assert turns_with_right_names(dumps) == BEFORE | AFTER and check(dumps)["ok"]
    assert repeated(dumps) == ["decoder", "flasher", "scanner", "sender", "uploader"]
    assert info(dumps)["events"] + info(dumps)["skipped"] == info(whole)["events"]
    assert {row["name"] for row in table("threads", dumps)} == \
        {"sender", "decoder", "flasher", "scanner", "thread 3"}
    again = merged(work / "merged", dumps)
    assert turns_with_right_names(again) == BEFORE | AFTER and repeated(again) == repeated(dumps)
    assert not list(again.rglob(".dsutrace-state"))
    assert not [e for e in everything("-e", "dsu:*", whole) if "thread" in e["name"]]


def test_a_card_tells_a_late_recorder_once_the_names_are_switched_on(simulator, build, work):
    card = simulator()
    image = build.firmware("named", COUNT=10 ** 9, REUSE_AT=0, PAUSE_US=200)
    loader = card.spawn(build.program("drive"), "spawn", image, "0", "sleep", "60000")
    card.dsutrace("record", "-e", "app:*", "--duration", "10ms", "-o", work / "first", status=None)
    for folder, switched_later in ((work / "later", True), (work / "at once", False)):
        recorder = card.start_recording(folder, "-e", "app:*")
        wait_for_events(folder, 10)
        if switched_later:
            card.dsutrace("enable", "os:*")
            wait_for_events(folder, info(folder, status=None)["events"] + 500)
        recorder.signal(signal.SIGINT).wait()
        since = ("--begin", f"@{everything('-e', 'dsu:thread_name', folder)[-1]['ts']}") if switched_later else ()
        assert turns_with_right_names(*since, folder) == AFTER and check(folder)["ok"]
        assert repeated(folder) == ["flasher", "sender"]
    loader.signal(signal.SIGKILL)


@pytest.fixture
def named_board(make_board, build):
    def make(*flags, **settings):
        elf = board_firmware(build, "mps2", *flags, main=TESTS / "named.c")
        return make_board("mps2", elf=elf, **{"size": SMALL, "burst": 100, **settings})

    return make


def test_a_dump_of_a_board_whose_buffers_have_wrapped(named_board, work):
    board = named_board(enabled="*", overwrite=1)
    board.start().wait_for_boot().count_to(4000)
    board.close()
    (work / "dump").write_bytes(board.memory[MEMORY:MEMORY + SMALL])
    dsutrace("record", "-d", work / "dump", "--post-mortem", "--elf", board.elf, "-o", work / "run")
    assert turns_with_right_names(work / "run") == AFTER
    assert repeated(work / "run") == [LONG, "flasher", "sender"]


@pytest.mark.parametrize("flags, enabled", [((), None), ((), "*"), (("-DSENDING",), None)],
                         ids=["off", "with the boot's events", "frames"])
def test_a_board_tells_a_late_recorder(named_board, work, flags, enabled):
    board = named_board(*flags, enabled=enabled, burst=20 if flags else 100)
    board.start().wait_for_boot().count_to(2100)
    recorder = board.start_recording(work / "run", "-e", "*", device=board.serial_out if flags else None)
    for count in range(2110, 2200, 10):
        board.count_to(count)
    wait_for_events(work / "run", 30)
    recorder.signal(signal.SIGINT).wait()
    assert turns_with_right_names(work / "run") == (BEFORE | AFTER if enabled else AFTER)
    assert repeated(work / "run") == (["flasher", "sender"] if enabled else [LONG, "flasher", "sender"])
    assert enabled or check(work / "run")["ok"], "only buffers that are full from the boot may lose events"


def test_a_flight_recorder_on_a_board_with_four_cores(make_board, work):
    board = make_board("virt", preempt=1, wait_ms=20000, burst=500, size=4 << 20)
    recorder = board.start_recording(work / "run", "-e", "os:*,test:*", "--flight", "256k")
    board.start().wait_for_boot().count_to(20000)
    recorder.signal(signal.SIGINT).wait()
    named = [e["fields"] for e in everything(work / "run") if e["name"].endswith(":thread_name")]
    assert sorted(fields["thread"] for fields in named) == [1, 4, 7, 10]
    assert repeated(work / "run") == 4 * ["stepper"] and check(work / "run")["ok"]


HOST_NAMES = {"chief", "uploader", "a name that Lin", "flasher"}


def opens_with_right_names(*arguments):
    """The program opens a path that is its thread's name, as Linux gives it."""
    opens = events("-e", "posixio:open__in", "-w", "!(path ~ '^/')", *arguments)
    assert [e.get("thread_name") for e in opens] == [e["fields"]["path"] for e in opens]
    return {e["thread_name"] for e in opens}


@pytest.mark.parametrize("container", [(), ("unshare", "-Urpf", "--mount-proc")], ids=["plain", "in a container"])
def test_a_program_names_its_threads(build, intercept, work, container):
    recorded = intercept("-t posixio", *container, build.plain("traced/names.c"), 5)
    folder, opens = recorded.folder, [e for e in recorded.events if e["fields"].get("path") in HOST_NAMES]
    assert opens_with_right_names(folder) == opens_with_right_names(merged(work / "whole", folder)) == HOST_NAMES
    assert {item["track"][-1] for item in Perfetto(work / "trace", "-s", "*names*", folder).slices} == \
        HOST_NAMES - {"uploader"}
    for first, names in (2, HOST_NAMES), (7, HOST_NAMES - {"uploader"}), (21, {"chief"}):
        window = "--begin", f"@{opens[first]['ts']}", folder
        assert opens_with_right_names(*window) == opens_with_right_names(merged(work / str(first), *window)) == names


def test_a_dump_of_a_program_has_its_names(build, intercept):
    recorded = intercept("-t posixio --flight 256k", build.plain("traced/names.c"), 20000)
    assert opens_with_right_names(recorded.folder) == {"flasher", "chief"} and check(recorded.folder)["ok"]
    assert repeated(recorded.folder) == ["chief", "flasher"]
    assert len(recorded.events) + info(recorded.folder)["skipped"] == 2 * (4 * 20000 + 3)


def test_a_name_that_the_table_is_yet_to_get_is_not_taken_for_an_end(build, make_board, work):
    board = make_board("virt", elf=board_firmware(build, "virt", main=TESTS / "half_named.c"), enabled="os:*")
    board.start().wait_for_boot().close()
    dsutrace("record", "-d", board.ram, "--post-mortem", "--elf", board.elf, "-o", work / "run")
    assert [(e["name"], e["fields"]["thread"]) for e in everything(work / "run")] == \
        [("os:thread_name", 4), ("os:thread_name", 1)]
