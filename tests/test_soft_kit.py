# SPDX-License-Identifier: MIT
"""The soft DSU in other people's toolchains: that it builds and works, and what it costs."""
import json
import signal

import pytest

from support import DSU_SIM, ROOT
from support.board import CORES, EXAMPLE, KIT, TESTS, TOOLCHAINS, board_firmware
from support.counting import assert_unbroken
from support.read import check, dsutrace, events, info

pytestmark = pytest.mark.lengthy
BOOT_VALUES = {"small": -5, "text": "booted", "large": 0x123456789abcdef0, "real": 0.1, "none": "(null)",
               "medium": -300}


def build_cases():
    for toolchain in TOOLCHAINS:
        for flags in ("-O2", "-O0", "-Os -flto -ffunction-sections -fdata-sections -Wl,--gc-sections"):
            # Clang 14's driver cannot link with LTO for bare metal.
            flags = flags.replace("-flto", "") if "clang" in toolchain else flags
            quick = flags == "-O2" and toolchain in ("gcc-rv32", "clang-thumb")
            yield pytest.param(toolchain, flags, id=f"{toolchain}{flags[:3]}", marks=[] if quick else pytest.mark.slow)


@pytest.mark.parametrize("toolchain, flags", build_cases())
def test_it_runs_from_flash_and_switches(make_board, work, toolchain, flags):
    board = make_board(toolchain, *flags.split(), enabled="boot:*", size=32 << 10, wait_ms=20000, burst=500)
    recorder = board.start_recording(work / "run", "-e", "os:*")
    board.start().wait_for_boot().count_to(100)
    dsutrace("enable", "-d", board.ram, "test:*")
    board.count_to(5000)
    dsutrace("disable", "-d", board.ram, "test:*")
    board.count_to(5100)
    recorder.signal(signal.SIGINT).wait()

    traced = events(work / "run")
    assert traced[0]["fields"] == BOOT_VALUES
    assert assert_unbroken(traced) == {f"card0/node0/core{core}": list(range(100, 5000))
                                       for core in range(CORES[board.kind])}
    assert check(work / "run")["ok"] and info(work / "run")["lost"] == 0


@pytest.mark.parametrize("toolchain, options", [
    ("gcc-rv32", ""), ("gcc-rv32", "-DDSU_PORT_COUNTERS_DIFFER"), ("gcc-thumb", ""), ("clang-rv32", ""),
    ("clang-thumb", ""), ("gcc-rv32", "-DDSU_PORT_COUNTERS_DIFFER -DDSU_PORT_SEND=((int(*)(void*,size_t))64)")])
def test_it_has_under_2_kb_of_code_and_needs_no_library(build, host, toolchain, options):
    board, compiler, *target = TOOLCHAINS[toolchain].split()
    built = build.compile(compiler, "soft.elf", *target, "-Os", "-nostdlib", "-ffreestanding", f"-I{KIT}/include",
                          f'-DDSU_PORT="{EXAMPLE}/{board}/port.h"', *options.split(), "-Wl,-e0", KIT / "dsu_soft.c")
    size = int(host.run("size", built).out.splitlines()[1].split()[0])
    assert size < 2000


@pytest.mark.parametrize("cores, most", [(1, 18), (4, 20)])
def test_cost_by_the_instruction_counter(build, host, cores, most):
    image = build.firmware("cost", f'-DDSU_PORT="{ROOT}/tests/firmware/cost_port.h"', KIT / "dsu_soft.c",
                           DSU_PORT_CORES=cores)
    off = list(map(int, host.run(DSU_SIM, image).out.split()))
    dsutrace("enable", "-i", image, "cost:*")
    on = list(map(int, host.run(DSU_SIM, image).out.split()))
    assert max(off) <= 3 < on[1] <= most, (off, on)


def test_the_headers_are_cxx_too(build, work):
    (work / "part.cc").write_text("""#include <dsutrace/hooks.h>
#include <dsutrace/soft.h>
enum class colour : short { red };
DSU_DECLARE_TRACEPOINT(cxx, paint, (DSU_DEC_FIELD(colour, c), DSU_STRING_FIELD(const char *, text)))
template <int N> void paint() { dsu_tracepoint(cxx, paint, colour::red, "x"); dsu_hook_context_switch(1, N); }
template void paint<2>();
template void paint<3>();""")
    for toolchain in ("gcc-rv32", "clang-thumb"):
        image = board_firmware(build, toolchain, work / "part.cc", "-fno-exceptions")
        listed = {tp["name"]: tp for tp in json.loads(dsutrace("list", "--json", "-i", image).stdout)}
        assert len(listed["cxx:paint"]["locations"]) == 2


def test_the_freertos_adapter_against_a_mock(make_board, build, work):
    board = make_board("mps2", elf=board_firmware(build, "mps2", main=TESTS / "freertos_mock.c"), enabled="os:*")
    recorder = board.start_recording(work / "run")
    board.start()
    recorder.wait()
    traced = [(e["name"][3:], *e["fields"].values()) for e in events(work / "run")]
    task, queue = traced[0][1], traced[3][1]
    assert traced == [("thread_start", task), ("thread_name", task, "idle"), ("context_switch", 0, task),
                      ("lock__in", queue), ("lock__out", queue), ("unlock", queue), ("irq__in", 0), ("irq__out", 0),
                      ("thread_end", task)]
