# SPDX-License-Identifier: MIT
"""The module for Zephyr, configured by Kconfiglib and built by CMake, on the stand-in in firmware/board/zephyr."""
import signal
import subprocess

import kconfiglib
import pytest
import yaml

from support import DSUTRACE, wait_until
from support.board import EXAMPLE, KIT, TESTS
from support.read import dsutrace, events

STAND_IN = TESTS / "zephyr"
MODULE = yaml.safe_load((KIT / "zephyr/module.yml").read_text())
COMPILERS = {"mps2": ("arm-none-eabi-gcc", "-mcpu=cortex-m3 -mthumb", "ARM"),
             "virt": ("riscv64-unknown-elf-gcc", "-march=rv32imac -mabi=ilp32 -misa-spec=2.2", "RISCV")}
RAM = {"mps2": 0x21000000, "virt": 0x80000000}
RESULTS = "ok failed timed_out".split()
WORDS = {"thread_wait": ("reason", "delay lock signal receive send notification suspended".split()),
         "thread_ready": ("reason", "unknown created signalled timeout resumed".split()),
         **dict.fromkeys("lock__out give take send receive".split(), ("result", RESULTS))}
ALIASES = {"main_thread": "main", "idle_threads": "idle", "the_k_mutex": "bus", "the_k_sem": "data",
           "the_k_msgq": "jobs", "the_k_condvar": "condition", "the_k_timer": "timer"}

# What each scene of app.c must record. Priorities are the one in force, the base, and 1 for "lower runs first".
SCENES = {
    "threads": """thread_start high; thread_name high high; thread_priority high 2 2 1; thread_ready high created;
        thread_start low; thread_priority low 8 8 1; thread_name low low; thread_priority low 9 9 1;
        thread_ready low created""",
    "sleeps": """thread_wait main delay 0; context_switch main idle; irq__in TICK; thread_ready main timeout;
        irq__out TICK; context_switch idle main; thread_wait main delay 0; context_switch main low;
        thread_ready main resumed; thread_wait high suspended 0; thread_wait low suspended 0;
        context_switch low main; thread_ready high resumed; thread_ready low resumed""",
    "mutexes": """context_switch main low; lock__in bus; lock__out bus ok; context_switch low high; lock__in bus;
        lock__out bus failed; lock__in bus; thread_priority low 2 9 1; thread_wait high lock bus;
        context_switch high low; irq__in TICK; thread_ready high timeout; irq__out TICK; context_switch low high;
        thread_priority low 9 9 1; lock__out bus timed_out; lock__in bus; thread_priority low 2 9 1;
        thread_wait high lock bus; context_switch high low; unlock bus; thread_priority low 9 9 1;
        thread_ready high signalled; context_switch low high; lock__out bus ok; unlock bus;
        context_switch high main""",
    "semaphores": """take data 0 failed; give data 1 ok; give data 1 failed; take data 0 ok;
        thread_wait main signal data; context_switch main low; irq__in TICK; thread_ready main timeout;
        irq__out TICK; context_switch low main; take data 0 timed_out; thread_wait main signal data;
        context_switch main low; irq__in 5; give data 0 ok; thread_ready main signalled; irq__out 5;
        context_switch low main; take data 0 ok""",
    "races": "irq__in 5; give data 0 ok; irq__out 5; take data 0 ok",
    "queues": """receive jobs 0 failed; thread_wait main receive jobs; context_switch main low; send jobs 0 ok;
        thread_ready main signalled; send jobs 1 ok; send jobs 2 ok; send jobs 2 failed; thread_wait low send jobs;
        context_switch low main; receive jobs 2 ok; receive jobs 2 ok; thread_ready low signalled;
        context_switch main low; send jobs 2 ok; receive jobs 1 ok; context_switch low main""",
    "conditions": """lock__in bus; lock__out bus ok; unlock bus; thread_wait main signal condition;
        context_switch main low; thread_ready main signalled; context_switch low main; lock__in bus;
        lock__out bus ok; unlock bus""",
    "timers": "irq__in TICK; timer timer; give data 1 ok; irq__out TICK; take data 0 ok",
    "migration": """context_switch 0 high @1; thread_wait high signal data @1; context_switch high low @1;
        give data 0 ok; thread_ready high signalled; context_switch main high; take data 0 ok;
        context_switch high main""",
    "crowds": "thread_start crowd; thread_priority crowd 5 5 1;" * 4 + """
        thread_ready crowd unknown; context_switch main crowd; give data 1 ok; take data 0 ok;
        thread_wait crowd signal 0; context_switch crowd main; give data 0 ok; thread_ready crowd unknown;
        context_switch main crowd; take data 0 ok; thread_end crowd; context_switch crowd main; thread_end high;
        thread_start crowd; thread_priority crowd 5 5 1; thread_ready crowd created""",
    "nothing": "",
}


@pytest.fixture
def configure(monkeypatch):
    def load(chosen="", **options):
        monkeypatch.setenv("MODULE_KCONFIG", str(KIT / MODULE["build"]["kconfig"]))
        monkeypatch.setenv("CHOSEN", chosen)
        monkeypatch.setenv("KCONFIG_WARN_UNDEF", "y")
        config = kconfiglib.Kconfig(str(STAND_IN / "Kconfig"), warn_to_stderr=False)
        for name, value in options.items():
            config.syms[name].set_value(value)
        values = {name: symbol.str_value for name, symbol in config.syms.items() if symbol.config_string}
        assert not config.warnings
        return config, {name: value for name, value in values.items() if value != "n"}

    return load


@pytest.fixture
def make_zephyr(configure, host, work):
    def make(board, status=0, **options):
        compiler, flags, architecture = COMPILERS[board]
        config, values = configure(**{architecture: "y"}, **options)
        config.write_autoconf(str(work / "autoconf.h"))
        (work / "config.cmake").write_text("".join(f'set(CONFIG_{name} "{values[name]}")\n' for name in values))
        configured = host.run("cmake", "-S", STAND_IN, "-B", work, f"-DCMAKE_C_COMPILER={compiler}",
                              f"-DCMAKE_C_FLAGS={flags}", f"-DMEMORY_LD={EXAMPLE}/{board}/memory.ld",
                              f"-DMODULE_CMAKE={KIT / MODULE['build']['cmake']}", status=status)
        if status:
            return " ".join(configured.err.split())
        host.run("cmake", "--build", work)
        return work / "zephyr.elf"

    return make


def symbols(elf):
    rows = [line.split() for line in subprocess.check_output(["nm", "-S", elf], text=True).splitlines()]
    return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4 and row[2] in "bBdDsSgG"}


def scenes_of(recording, elf):
    places = symbols(elf)

    def word(value):
        value = int(value, 16) if str(value).startswith("0x") else value
        names = [name for name, (at, size) in places.items() if isinstance(value, int) and at <= value < at + size]
        return ALIASES.get(names[0], names[0]) if names else str(value)

    scenes = {"boot": (lines := [])}
    for event in events(recording):
        name, fields = event["name"].partition(":")[2], event["fields"]
        if name == "scene":
            lines = scenes[fields["name"]] = []
            continue
        if name in WORDS:
            field, words = WORDS[name]
            fields[field] = words[fields[field]]
        lines.append(" ".join([name, *map(word, fields.values()), *["@1"] * event["source"].endswith("1")]))
    return scenes


def test_one_option_selects_what_the_module_needs_and_the_devicetree_chooses_the_link(configure):
    assert MODULE["name"] == "dsutrace"
    assert not {"DSUTRACE", "TRACING"} & configure(ARM="y")[1].keys()
    assert "DSUTRACE" not in configure(DSUTRACE="y")[1]
    plain = configure(ARM="y", DSUTRACE="y")[1]
    assert {"TRACING_NONE", "THREAD_NAME", "DSUTRACE_LINK_MEMORY", "DSUTRACE_OVERWRITE"} <= plain.keys()
    assert not {"SERIAL", "SCHED_CPU_MASK"} & plain.keys()
    assert "SCHED_CPU_MASK" in configure(RISCV="y", SMP="y", DSUTRACE="y")[1]
    for chosen in "dsutrace,uart", "zephyr,tracing-uart":
        assert {"DSUTRACE_LINK_UART", "UART_INTERRUPT_DRIVEN"} <= configure(chosen, ARM="y", DSUTRACE="y")[1].keys()
    assert "DSUTRACE_LINK_MEMORY" in configure("zephyr,console", ARM="y", DSUTRACE="y")[1]


@pytest.mark.slow
@pytest.mark.parametrize("kind, options, tick", [
    ("mps2", {}, 1015), ("mps2", {"OLD_RELEASE": "y"}, 1015), ("virt", {"SMP": "y"}, 7)], ids=["new", "old", "smp"])
def test_each_call_of_the_kernel_gives_its_events(make_zephyr, make_board, work, kind, options, tick):
    elf = make_zephyr(kind, DSUTRACE="y", DSUTRACE_THREADS="6", **options)
    dsutrace("enable", "-i", elf, "*")
    board, places = make_board(kind, elf=elf).start(), symbols(elf)
    finished, (memory, size) = places["has_finished"][0] - RAM[kind], places["dsu_zephyr_memory"]
    wait_until(lambda: board.memory[finished] == 1, "the last scene")
    (work / "dump").write_bytes(board.memory[memory - RAM[kind]:][:size])
    dsutrace("record", "-d", work / "dump", "--post-mortem", "--elf", elf, "-o", work / "run")

    scenes = scenes_of(work / "run", elf)
    boot = scenes.pop("boot")
    wanted = {**SCENES, **({} if "SMP" in options else {"migration": ""})}
    assert scenes == {name: [line.strip().replace("TICK", str(tick)) for line in text.split(";") if line]
                      for name, text in wanted.items()}
    assert {"object_create bus 1 0", "object_create data 2 1", "object_create jobs 3 2", "thread_name main main",
            "thread_name idle idle", "context_switch 0 main",
            f"irq_name {tick} {'timer' if tick == 7 else 'SysTick'}"} <= set(boot)


@pytest.mark.slow
@pytest.mark.parametrize("interrupts", "yn")
def test_a_late_recorder_switches_events_on_through_the_uart(make_zephyr, make_board, host, work, interrupts):
    elf = make_zephyr("mps2", chosen="dsutrace,uart", DSUTRACE="y", UART_INTERRUPT_DRIVEN=interrupts)
    line = make_board("mps2", elf=elf).start_on_a_pty()
    recorder = host.spawn(DSUTRACE, "record", "-d", line, "--elf", elf, "-e", "app:*", "-e", "os:thread_name,os:irq__*",
                          "-o", work / "run")
    wait_until(lambda: dsutrace("print", work / "run", status=None).stdout.count("app:count") > 300, "events")
    recorder.signal(signal.SIGINT).wait()
    counts = events("-e", "app:count", work / "run")
    numbers = [event["fields"]["number"] for event in counts]
    assert len(numbers) > 300 and numbers == list(range(numbers[0], numbers[-1] + 1))
    assert counts[-1]["thread_name"] == "main"
    # The line's own interrupts come while the events are being switched on, and none may stay open.
    edges = "".join(event["name"][8] for event in events("-e", "os:irq__*", work / "run"))
    assert ("io" in edges) == (interrupts == "y") and "ii" not in edges


@pytest.mark.slow
def test_without_the_option_tracepoints_compile_away(make_zephyr):
    elf = make_zephyr("mps2")
    assert "has_finished" in symbols(elf) and b"dsu" not in elf.read_bytes().replace(b"dsutrace_uart", b"")


@pytest.mark.slow
def test_a_port_of_the_user_s_replaces_the_counter(make_zephyr, work):
    (work / "port.h").write_text("#define DSU_PORT_COUNTER() (*(volatile uint32_t *)0x40028018)\n")
    elf = make_zephyr("mps2", DSUTRACE="y", DSUTRACE_PORT=str(work / "port.h"), DSUTRACE_COUNTER_HZ="25000000")
    code = subprocess.check_output(["arm-none-eabi-objdump", "-d", elf], text=True)
    assert "0x40028000" in code and "dsu__zephyr_cycles" not in code


@pytest.mark.slow
@pytest.mark.parametrize("options, message", [
    ({"TRACING_USER": "y"}, "Remove CONFIG_TRACING_USER"),
    ({"DSUTRACE_PORT": "absent.h"}, f"names {STAND_IN}/absent.h, which does not exist")], ids=["format", "port"])
def test_a_configuration_that_cannot_work_is_refused(make_zephyr, options, message):
    assert message in make_zephyr("mps2", status=1, DSUTRACE="y", **options)
