# SPDX-License-Identifier: MIT
"""The FreeRTOS adapter, against a stand-in that calls its macros as versions 10.0, 10.6 and 11.3 do."""
import re

import pytest

from support.board import EXAMPLE, KIT, TESTS, board_firmware
from support.read import events

pytestmark = pytest.mark.lengthy
STAND_IN = TESTS / "freertos"
RESULTS = ("ok", "failed", "timed_out")
WORDS = {
    ("thread_wait", "reason"): ("delay", "lock", "signal", "receive", "send", "notification", "suspended"),
    ("thread_ready", "reason"): ("unknown", "created", "signalled", "timeout", "resumed"),
    ("object_create", "kind"): ("other", "mutex", "semaphore", "queue", "stream", "flags", "condition", "timer"),
    **{(name, "result"): RESULTS for name in ("lock__out", "give", "take", "send", "receive", "notified")},
}
SHORT = {"context_switch": "switch", "irq__in": "in", "irq__out": "out", "lock__in": "request", "lock__out": "lock"}
TIMEOUT = "in tick; ready high timeout; out tick"
LOW_LOCKS = "switch high low; request mutex; lock mutex ok; switch low high"
HIGH_WAITS = "wait high lock mutex; priority low 5 1; switch high low"
LOW_UNLOCKS = "unlock mutex; ready high signalled; priority low 1 1"


def created(task, priority):
    return f"start {task}; name {task}; priority {task} {priority} {priority}; ready {task} created"


def expected(version, cores):
    """These are worked out from the script. In version 11 a new base above an inherited priority takes its place."""
    def new(text, otherwise=""):
        return text if version >= 110 else otherwise

    scenes = {
        "take_at_boot": "create mutex mutex 0; name mutex",
        "create_objects": """create semaphore semaphore 1; name semaphore; create queue queue 2; name queue;
            create mailbox queue 1; name mailbox; create member semaphore 1; name member; create set queue 1; name set;
            create stream stream 8; name stream; create group flags 0; name group; create blink timer 0; name blink;
            create ? timer 0""",
        "start_tasks": f"""{created("low", 1)}; {created("middle", 3)}; wait middle suspended 0; ready middle resumed;
            {created("high", 5)}; {created("IDLE", 0)}; {created("Tmr Svc", 2)}; switch 0 high""",
        "ticks": """in tick; out tick; wait high delay 0; switch high middle; wait middle delay 0; switch middle IDLE;
            in tick; ready middle timeout; ready high timeout; out tick; switch IDLE high""",
        "pended_tick": "wait high delay 0; switch high low; in tick; out tick; ready high timeout; switch low high",
        "inheritance": f"""{LOW_LOCKS}; request mutex; lock mutex failed; request mutex; {HIGH_WAITS}; {LOW_UNLOCKS};
            switch low high; lock mutex ok; unlock mutex""",
        "timeout_with_a_waiter_left": f"""{LOW_LOCKS}; switch high middle; request mutex; wait middle lock mutex;
            priority low 3 1; switch middle high; request mutex; wait high lock mutex; priority low 5 1; {TIMEOUT};
            priority low 3 1; lock mutex timed_out; priority low 3 2; priority low {new("4", "3")} 4; switch high low;
            unlock mutex; ready middle signalled; {new("", "priority low 4 4")}; switch low middle; lock mutex ok;
            unlock mutex; switch middle high; priority low 1 1""",
        "two_waits_in_one_take": f"""{LOW_LOCKS}; request mutex; {HIGH_WAITS}; {LOW_UNLOCKS}; request mutex;
            lock mutex ok; switch low high; {HIGH_WAITS}; {LOW_UNLOCKS}; switch low high; lock mutex ok;
            unlock mutex""",
        "semaphores": f"""give semaphore 1 ok; give semaphore 1 failed; take semaphore 0 ok; take semaphore 0 failed;
            wait high signal semaphore; {TIMEOUT}; take semaphore 0 timed_out""",
        "queues": f"""send queue 1 ok; send queue 2 ok; send queue 2 failed; wait high send queue; {TIMEOUT};
            send queue 2 timed_out; wait high send queue; switch high low; receive queue 1 ok; ready high signalled;
            switch low high; send queue 2 ok; {new("receive queue 0 ok")}; send mailbox 1 ok; send mailbox 1 ok""",
        "peeking": """wait high receive queue; switch high low; send queue 1 ok; ready high signalled; switch low high;
            receive queue 0 ok""",
        "from_a_handler": """wait high signal semaphore; switch high IDLE; in device; give semaphore 1 ok;
            ready high signalled; give semaphore 1 failed; receive mailbox 0 ok; receive mailbox 0 failed; out device;
            switch IDLE high; take semaphore 0 ok""",
        "careless_handlers": """in device; give semaphore 1 ok; out device; in device; out device; in 70;
            give semaphore 1 failed; out 70; in device; in 70; in 71; out 71; out 70; out device; in device;
            out device; in device; out device; take semaphore 0 ok""",
        "pending_ready": """wait Tmr Svc suspended 0; wait high signal semaphore; switch high middle;
            wait middle notification 0; switch middle low; in device; give semaphore 1 ok; ready high signalled;
            notify middle; ready middle signalled; ready Tmr Svc resumed; out device; switch low middle; notified 0 ok;
            switch middle high; take semaphore 0 ok""",
        "locked_queue": """in device; give semaphore 1 ok; out device; wait high signal semaphore; ready high signalled;
            take semaphore 0 ok""",
        "sets": """wait high receive set; in device; give member 1 ok; out device; in device; send set 1 ok;
            ready high signalled; out device; receive set 0 ok; take member 0 ok; give member 1 ok; send set 1 ok""",
        "notifications": f"""notified 0 failed; wait high notification 0; {TIMEOUT}; notified 0 timed_out;
            wait high notification 0; switch high low; notify high; ready high signalled; switch low high;
            notified 0 ok;
            wait high notification 0; switch high low; {TIMEOUT}; in device; notify high; out device; switch low high;
            notified 0 ok; {"in device; notify high; out device;" * 3} notified 2 ok; notified 0 ok""",
        "notified_while_blocking": new("in device; notify high; out device; notified 0 ok", """wait high notification 0;
            in device; notify high; ready high signalled; out device; notified 0 ok"""),
        "streams": f"""wait high receive stream; in device; notify high; ready high signalled; send stream 3 ok;
            out device; notified 0 ok; receive stream 0 ok; receive stream 0 failed; send stream 6 ok;
            wait high send stream; {TIMEOUT}; notified 0 timed_out; send stream 6 timed_out; send stream 6 failed;
            wait high notification 0; {TIMEOUT}; notified 0 timed_out""",
        "event_groups": f"""wait high signal group; switch high low; wake group; ready high signalled; switch low high;
            woken group; wait high signal group; {TIMEOUT}""",
        "timer_task": """switch high Tmr Svc; timer blink; delete blink; wait Tmr Svc receive mailbox;
            switch Tmr Svc high""",
        "abort_and_delete": """ready Tmr Svc resumed; delete mailbox; delete stream; delete group; switch high Tmr Svc;
            end Tmr Svc; switch Tmr Svc high""",
    }
    if cores > 1:
        scenes["two_cores"] = """request mutex; wait high lock mutex; priority low 5 1; switch high IDLE; in 70; out 70;
            switch IDLE high; lock mutex ok"""
        scenes["core1"] = f"""switch 0 low; request mutex; lock mutex ok; {LOW_UNLOCKS}; in device; out device;
            switch low middle"""
    return {name: [step for step in re.split(r"\s*;\s*", text) if step] for name, text in scenes.items()}


def played(traced, irqs):
    """Gives the events of each scene, and those of core 1, in words."""
    names = {0: "0"} | {next(iter(e["fields"].values())): e["fields"]["name"] for e in traced
                        if e["name"] in ("os:thread_name", "os:object_name")}
    scenes, scene = {}, None
    for event in traced:
        name = event["name"].removeprefix("os:")
        if name == "app:scene":
            scene = event["fields"]["name"]
        if name in ("app:scene", "irq_name"):
            continue
        words = [SHORT.get(name, re.sub("^(thread|object)_", "", name))]
        for field, value in event["fields"].items():
            if (name, field) in WORDS:
                words.append(WORDS[name, field][value])
            elif field in ("thread", "prev", "next", "object", "lock", "queue"):
                words.append(names.get(value, "?"))
            elif field not in ("name", "order"):
                words.append(irqs.get(value, str(value)) if field == "irq" else str(value))
        scenes.setdefault("core1" if event["source"].endswith("core1") else scene, []).append(" ".join(words))
    return scenes


@pytest.mark.slow
@pytest.mark.parametrize("toolchain, version, cores, level", [
    ("gcc-thumb", 100, 1, "-O0"), ("gcc-rv32", 100, 1, "-Os"), ("clang-thumb", 106, 1, "-O2"),
    ("gcc-rv64", 106, 1, "-O2"), ("gcc-thumb", 113, 1, "-O2"), ("clang-rv32", 113, 1, "-O2"),
    ("gcc-rv32", 113, 2, "-O2")])
def test_each_call_gives_the_events_that_tell_what_it_did(make_board, build, work, toolchain, version, cores, level):
    kind = "mps2" if "thumb" in toolchain else "virt"
    parts = (STAND_IN / f"{part}.c" for part in ("tasks", "objects", "interrupts"))
    elf = board_firmware(build, toolchain, *parts, level, "-Wshadow", f"-DVERSION={version}", f"-DCORES={cores}",
                         main=STAND_IN / "script.c")
    board = make_board(kind, elf=elf, enabled="*")
    recorder = board.start_recording(work / "run")
    board.start()
    recorder.wait()
    traced = events(work / "run")
    irq_names = {"mps2": [(15, "SysTick"), (25, "uart_handler")], "virt": [(7, "timer"), (3, "software")]}[kind]
    assert [tuple(e["fields"].values()) for e in traced if e["name"] == "os:irq_name"] == irq_names
    assert played(traced, {irq_names[0][0]: "tick", irq_names[1][0]: "device"}) == expected(version, cores)
    assert {e["fields"]["order"] for e in traced if e["name"] == "os:thread_priority"} == {0}


def compiled(host, work, text, *flags, status=0):
    (work / "user.c").write_text(text)
    return host.run("arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-ffreestanding", "-Wall", "-Wextra", "-Werror",
                    f"-I{KIT}/include", f'-DDSU_PORT="{EXAMPLE}/mps2/port.h"', *flags, "-c", "-o", work / "user.o",
                    work / "user.c", status=status)


HANDLER = """
#ifdef __cplusplus
extern "C" {
#endif
#include <dsutrace/freertos.h>
void handler(void) { traceISR_ENTER(); traceISR_EXIT(); dsu_hook_irq_enter(70); dsu_hook_irq_exit(70); }
#ifdef __cplusplus
}
#endif
"""


def test_handlers_in_cxx_share_the_state_of_those_in_c(host, work):
    compiled(host, work, HANDLER, "-xc++")
    assert re.search(r"(?m) V dsu__open_irqs$", host.run("nm", work / "user.o").out)


def test_handlers_compile_when_tracing_is_compiled_away(host, work):
    compiled(host, work, HANDLER, "-DDSU_TRACE_DISABLE")
    assert "dsu" not in host.run("nm", work / "user.o").out


def test_more_cores_than_the_port_has_are_refused(host, work):
    assert "must define DSU_PORT_CORES" in compiled(host, work, HANDLER, "-DconfigNUMBER_OF_CORES=2", status=1).err
