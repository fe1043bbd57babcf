# SPDX-License-Identifier: MIT
"""Priorities, objects and interrupts' names are repeated wherever a trace begins. See firmware/kept.h."""
import re
import signal

import pytest

from support import wait_until
from support.bare import firmware
from support.board import EXAMPLE, TESTS, board_firmware
from support.mpi import table
from support.read import check, dsutrace, everything, info, wait_for_events

pytestmark = pytest.mark.slow
SETTLED, LOWER_RUNS_FIRST = 1000, 1
ENDINGS = ("os:thread_start", "os:thread_end", "dsu:thread_end", "os:object_create", "os:object_delete",
           "dsu:object_delete")


def said_by(event):
    """Gives what the event says, by subject and part. None is for what has ended."""
    fields = event["fields"]
    kind = event["name"].split(":")[1].split("_")[0]
    if kind not in ("thread", "object", "irq") or event["name"].startswith("os:irq__"):
        return {}
    parts = {"name": None, "values": None} if event["name"] in ENDINGS else {}
    if fields.get("name"):
        parts["name"] = fields["name"]
    if "priority" in fields:
        parts["values"] = fields["priority"], fields["base"], fields["order"]
    if fields.get("kind"):
        parts["values"] = fields["kind"], fields["capacity"]
    return {(kind, fields[kind], part): value for part, value in parts.items()}


def truth_of(fields):
    values = {"thread": (fields["first"], fields["second"], LOWER_RUNS_FIRST),
              "object": (fields["first"], fields["second"])}.get(fields["of"])
    return {(fields["of"], fields["id"], part): value if fields["lives"] else None
            for part, value in (("name", fields["name"] or None), ("values", values))}


def faults(traced, since=0):
    """Gives what the trace had wrong or lacked at each app:truth, and whether a later hook speaks of that."""
    last_event = {key: at for at, e in enumerate(traced) if e["name"].startswith("os:") for key in said_by(e)}
    state, found, truths = {}, [], 0
    for at, event in enumerate(traced):
        state.update(said_by(event))
        if event["name"] == "app:truth" and at >= since:
            truths += 1
            found += [("lacks" if state.get(key) is None else "wrong", last_event.get(key, 0) > at, key)
                      for key, value in truth_of(event["fields"]).items() if state.get(key) != value]
    assert truths >= 72
    return found


def kinds(found):
    return {fault[:2] for fault in found}


def notes(traced):
    return {e["name"][4:] for e in traced if e["name"].startswith("dsu:")}


def last(traced, *names):
    return max(at for at, event in enumerate(traced) if event["name"] in names)


REPEATS = {"thread_name", "thread_priority", "object", "irq_name"}


def test_each_dump_of_a_flight_recorder_is_right_from_its_start(record, build):
    image = build.firmware("kept", COUNT=100_000, SETTLED=50_000)
    dumps = record("-e", "*", "--flight", "256k", "--trigger", "app:alarm", "--max-dumps", "2", image)
    traced = everything(dumps)
    assert not faults(traced) and check(dumps)["ok"]
    assert notes(traced) >= REPEATS | {"thread_end", "object_delete"} and "table_full" not in notes(traced)
    labels = {provider: {(field, e["fields"][field], label) for e in traced if e["name"].startswith(provider)
                         for field, label in e.get("labels", {}).items()} for provider in ("os:", "dsu:")}
    assert len(labels["dsu:"]) > 5 and labels["dsu:"] <= labels["os:"]


def test_a_flight_recorder_says_that_its_table_was_full(record, build):
    image = build.firmware("kept", COUNT=20_000, CROWD=66_000)
    traced = everything("-e", "dsu:table_full", record("-e", "*", "--flight", "256k", image))
    assert {e["fields"]["table"] for e in traced} == {"threads", "objects"}


@pytest.mark.parametrize("enabled, crowd", [("*", 0), ("app:*,os:object_*", 0), ("*", 4096)])
def test_a_card_tells_a_late_recorder_what_its_hooks_would_have(simulator, build, work, enabled, crowd):
    card = simulator()
    image = build.firmware("kept", COUNT=10 ** 9, PAUSE_US=200, CROWD=crowd)
    loader = card.spawn(build.program("drive"), "spawn", image, "0", "sleep", "60000")
    for folder, events in ((work / "first", "app:*"), (work / "run", enabled)):
        recorder = card.start_recording(folder, "-e", events)
        wait_for_events(folder, 1200)
        recorder.signal(signal.SIGINT).wait()
    loader.signal(signal.SIGKILL)
    traced = everything(work / "run")
    found = faults(traced, last(traced, "dsu:object"))
    assert not notes(everything(work / "first")) & (REPEATS | {"table_full"})
    if crowd:
        assert [e["fields"] for e in traced if e["name"] == "dsu:table_full"] == [{"table": "objects"}]
        assert {key[0] for _, _, key in found} == {"object", "irq"}
    elif enabled == "*":
        assert not found and notes(traced) >= REPEATS
    else:
        assert {key[0] for _, _, key in found} == {"thread", "irq"} and notes(traced) & REPEATS == {"object"}


@pytest.fixture
def kept_board(make_board, build):
    def make(toolchain, *flags, **settings):
        elf = board_firmware(build, toolchain, *flags, main=TESTS / "kept.c")
        kind = "virt" if "rv" in toolchain else "mps2"
        return make_board(kind, elf=elf, **{"size": 128 << 10, "burst": 100, "cores": 1, **settings})

    return make


def post_mortem(board, folder):
    board.start().wait_for_boot().count_to(20_000)
    board.close()
    warnings = dsutrace("record", "-d", board.ram, "--post-mortem", "--elf", board.elf, "-o", folder).stderr
    return everything(folder), warnings


@pytest.mark.parametrize("toolchain, flags", [
    ("gcc-thumb", ""), ("clang-rv64", "-O0"), ("gcc-thumb", "-DCROWD=100"),
    ("gcc-thumb", "-DEACH=80 -DDSU_PORT_THREAD_NAMES=128 -DDSU_PORT_OBJECTS=128")])
def test_a_post_mortem_has_all_that_its_events_do_not_tell(kept_board, work, toolchain, flags):
    traced, warnings = post_mortem(kept_board(toolchain, *flags.split(), enabled="*", overwrite=1), work / "run")
    found = faults(traced)
    assert notes(traced) >= REPEATS and "was full" not in warnings
    assert ("table_full" in notes(traced)) == ("CROWD" in flags)
    if "CROWD" in flags:
        found = [fault for fault in found if (fault[2][0], fault[2][2]) != ("object", "values")]
    assert kinds(found) == {("lacks", True)}


@pytest.mark.parametrize("setting, table", [("DSU_PORT_THREAD_NAMES", "threads"), ("DSU_PORT_OBJECTS", "objects")])
def test_a_board_says_which_table_was_full(kept_board, work, setting, table):
    traced, warnings = post_mortem(kept_board("gcc-thumb", f"-D{setting}=3", enabled="*", overwrite=1), work / "run")
    assert [e["fields"] for e in traced if e["name"] == "dsu:table_full"] == [{"table": table}]
    assert warnings.count("was full") == 1 and setting in warnings
    found = faults(traced)
    assert kinds(found) == {("lacks", True), ("lacks", False)}
    assert {key[0] == "thread" for _, is_later, key in found if not is_later} == {table == "threads"}


def test_a_board_makes_up_for_lost_events(kept_board, work):
    """The recorder is stopped while the odd ones change for the last time."""
    board = kept_board("gcc-thumb", "-DSETTLED=5000", wait_ms=20000, burst=20)
    recorder = board.start_recording(work / "run", "-e", "*")
    board.start().wait_for_boot().count_to(200)
    wait_for_events(work / "run", 400)
    recorder.signal(signal.SIGSTOP)
    board.count_to(5100)
    recorder.signal(signal.SIGCONT)
    wait_for_events(work / "run", 3000)
    board.count_to(5400)
    recorder.signal(signal.SIGINT).wait()
    traced = everything(work / "run")
    assert info(work / "run")["lost"] and notes(traced) >= REPEATS | {"thread_end", "object_delete"}
    assert {is_later for _, is_later, _ in faults(traced, last(traced, "dsu:lost"))} <= {True}


@pytest.mark.parametrize("flags", ["", "-DDSU_PORT_OBJECTS=3"])
def test_a_board_that_sends_frames_tells_a_late_recorder(kept_board, work, flags):
    board = kept_board("gcc-thumb", "-DSENDING", *flags.split(), burst=20)
    board.start().wait_for_boot().count_to(SETTLED + 100)
    recorder = board.start_recording(work / "run", "-e", "*", device=board.serial_out)
    wait_until(lambda: "dsu:irq_name" in dsutrace("print", work / "run", status=None).stdout, "the tables")
    for count in range(SETTLED + 110, SETTLED + 400, 10):
        board.count_to(count)
    wait_for_events(work / "run", 500)
    warnings = recorder.signal(signal.SIGINT).wait().err
    traced = everything(work / "run")
    assert ("DSU_PORT_OBJECTS" in warnings) == ("table_full" in notes(traced)) == bool(flags)
    assert {key[0] for _, _, key in faults(traced)} == ({"object", "irq"} if flags else set())


def test_a_board_that_sends_has_only_the_tables_that_it_fills(build, host, work):
    def tables(name, call):
        (work / name).write_text(f"#include <dsutrace/hooks.h>\nvoid f(void);\nvoid f(void) {{ {call}; }}\n")
        image = firmware(build, "stores", "m3", "-DSENDING", work / name)
        return [line[-1] for line in host.run("arm-none-eabi-nm", image.elf).out.splitlines() if "dsu__table_" in line]

    assert tables("none.c", "dsu_hook_context_switch(0, 1)") == []
    assert tables("threads.c", "dsu_hook_thread_priority(1, 2, 2, DSU_HIGHER_RUNS_FIRST)") == ["0"]
    assert tables("objects.c", 'dsu_hook_irq_name(1, "uart")') == ["1"]


@pytest.mark.parametrize("target", ["rv32", "m3"])
@pytest.mark.parametrize("slots, least", [(32, 32), (100, 50)])
@pytest.mark.parametrize("link", [(), ("-DSENDING",)], ids=["memory", "frames"])
def test_a_priority_is_kept_within_the_limit_on_masked_instructions(build, target, slots, least, link):
    reports = firmware(build, "priorities", target, f"-DDSU_PORT_THREAD_NAMES={slots}", *link).run(buffer_size=4096)
    assert least <= reports["fitted"][0] <= slots
    assert 100 < reports.instructions(max(reports["off"])) <= 300


def test_the_answers_have_names_and_priorities_after_the_buffers_have_wrapped(make_board, build, work):
    source = (EXAMPLE / "deadline.c").read_text().replace("512 * 1024", "64 * 1024")
    (work / "wrapped.c").write_text(source.replace(".hz =", ".overwrite = 1, .hz =") + "uint32_t counter_lag[4];\n")
    board = make_board("mps2", elf=board_firmware(build, "mps2", EXAMPLE / "sync.c", main=work / "wrapped.c"),
                       enabled="*")
    board.host.run(EXAMPLE / "run", "mps2", board.elf, board.ram, "-icount", "shift=5,sleep=off", "-no-reboot")
    dsutrace("record", "-d", board.ram, "--post-mortem", "--elf", board.elf, "-o", work / "run")
    assert not [e for e in everything(work / "run") if re.match("os:.*(name|create|priority)", e["name"])]
    assert {row["name"]: row["priority"] for row in table("threads", work / "run")} == \
        {"idle": 0, "logger": 1, "radio": 2, "motor": 3}
    assert {row["name"] for row in table("interrupts", work / "run")} == {"tick", "sensor"}
    assert {row["name"]: row["capacity"] for row in table("objects", work / "run")} == {"measured": 1, "readings": 8}
    assert re.search(r"motor .* mutex bus.* logger .* by radio", dsutrace("check", work / "run").stdout)
