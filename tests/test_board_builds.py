# SPDX-License-Identifier: MIT
"""Building with the soft DSU's kit: its CMake and make files, a forgotten port, and tracing compiled away."""
import json
import re
import signal

import pytest

from support import BUILD, wait_until
from support.board import CLANG, EXAMPLE, KIT, TESTS, TOOLCHAINS
from support.read import dsutrace, info

pytestmark = pytest.mark.slow
PORT = f'-DDSU_PORT="{TESTS}/cores/port.h"'
BARE = ("-ffreestanding", "-nostdlib", f"-I{KIT}/include")
CLASH = "compile_every_file_that_traces_with_DSU_PORT"
RV32 = "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32"

MAIN = """#include <dsutrace/soft.h>
#include <dsutrace/tracepoint.h>
DSU_DECLARE_TRACEPOINT(app, began, ())
void step(int n);
int main(void)
{
    static struct dsu_soft_config config;
    dsu_soft_init(&config);
    dsu_tracepoint(app, began);
    step(1);
    return 0;
}
"""
STEP = """#include <dsutrace/tracepoint.h>
DSU_DECLARE_TRACEPOINT(kernel, step, (DSU_DEC_FIELD(int, n)))
void step(int n) { dsu_tracepoint(kernel, step, n); }
"""
PROJECT = """cmake_minimum_required(VERSION 3.17)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_C_COMPILER_WORKS ON)
set(CMAKE_C_FLAGS "-O2 -Wall -Werror -ffreestanding -nostdlib -Wl,-emain")
project(user C)
include(${KIT}/dsutrace.cmake)

# This is how FreeRTOS's own files pass its configuration on.
add_library(config INTERFACE)
add_library(kernel STATIC step.c)
target_link_libraries(kernel PUBLIC config)
add_executable(firmware main.c)
target_link_libraries(firmware PRIVATE kernel)
"""
CORE = "-mcpu=cortex-m3 -mthumb"
WAYS = {
    "library": f"""target_compile_options(config INTERFACE {CORE})
        dsutrace_add_library(dsutrace port.h)
        target_compile_options(dsutrace PRIVATE {CORE})
        target_link_libraries(config INTERFACE dsutrace)""",
    "interface": f"""string(APPEND CMAKE_C_FLAGS " {CORE}")
        dsutrace_add(config port.h)""",
    "own_flags": f"""target_compile_options(config INTERFACE {CORE})
        dsutrace_add(kernel port.h)""",
}


@pytest.fixture
def sources(work):
    (work / "main.c").write_text(MAIN)
    (work / "step.c").write_text(STEP)
    return work / "main.c", work / "step.c"


def traces_left(host, image):
    """The names of an ELF file's sections and symbols that are the kit's."""
    tables = host.run("readelf", "--wide", "--sections", "--symbols", image).out
    assert ".text" in tables
    return [name for name in re.findall(r"\S*dsu\S*", tables) if not name.endswith(".c")]


def built_by_cmake(host, work, way, *options):
    (work / "CMakeLists.txt").write_text(PROJECT + WAYS[way])
    (work / "port.h").write_text((EXAMPLE / "mps2/port.h").read_text())
    host.run("cmake", "-S", work, "-B", work / "out", f"-DKIT={KIT}", *options)
    host.run("cmake", "--build", work / "out")
    return work / "out/firmware"


@pytest.mark.parametrize("way", WAYS)
def test_cmake_gives_the_port_to_every_target(host, work, sources, way):
    listed = json.loads(dsutrace("list", "--json", "-i", built_by_cmake(host, work, way)).stdout)
    assert sorted(tp["name"] for tp in listed) == ["app:began", "kernel:step"]


def test_the_example_that_sends_takes_commands(make_board, work):
    """Its tracepoints are off in the ELF file, and only the serial port leads to them."""
    board = make_board("mps2", elf=BUILD / "examples/board/mps2/serial.elf")
    recorder = board.start_recording(work / "run", "-e", "app:*", device=board.serial_out)
    board.start()
    wait_until(lambda: "app:chore__out" in dsutrace("print", work / "run", status=None).stdout, "a chore")
    recorder.signal(signal.SIGINT).wait()
    assert info(work / "run")["sync"]["bound_ns"] and info(work / "run")["lost"] == 0


def test_cmake_compiles_tracing_away(host, work, sources):
    assert traces_left(host, built_by_cmake(host, work, "library", "-DDSU_TRACE_DISABLE=ON")) == []


@pytest.mark.parametrize("disable", [0, 1])
def test_make_compiles_tracing_away(host, work, disable):
    host.run("make", "-C", EXAMPLE / "virt", f"KIT={KIT}", f"OUT={work}", f"DSU_TRACE_DISABLE={disable}")
    assert bool(traces_left(host, work / "firmware.elf")) != disable


@pytest.mark.parametrize("compiler", [
    RV32, f"{RV32} -O2 -ffunction-sections -Wl,--gc-sections", f"{RV32} -O2 -flto", "aarch64-linux-gnu-gcc -O2 -static",
    f"clang --target=riscv32-unknown-elf -march=rv32imac -mno-relax -O2 -flto {CLANG}"],
    ids=["gcc", "gcc-gc", "gcc-lto", "gcc-for-linux", "clang-lto"])
def test_a_file_without_the_port_does_not_link(host, work, sources, compiler):
    """These compilers have tracepoints without a port too: those of a card, and of Linux."""
    def compiled(name, source, *flags):
        host.run(*compiler.split(), *BARE, *flags, "-c", "-o", work / name, source)
        return work / name

    def link(*objects, status):
        return host.run(*compiler.split(), *BARE, "-Wl,-emain", "-o", work / "image", *objects, status=status).err

    others = compiled("main.o", sources[0], PORT), compiled("kit.o", KIT / "dsu_soft.c", PORT)
    forgotten = compiled("forgotten.o", sources[1])
    assert CLASH in link(forgotten, *others, status=1)
    assert CLASH in link(*others, forgotten, status=1)
    link(*others, compiled("right.o", sources[1], PORT), status=0)


def test_the_function_hooks_need_the_port_too(host, work, sources):
    host.run(*RV32.split(), *BARE, "-c", "-o", work / "hooks.o", KIT / "dsu_functions.c")
    assert CLASH in host.run(*RV32.split(), *BARE, PORT, "-Wl,-emain", "-o", work / "image", *sources,
                             KIT / "dsu_soft.c", work / "hooks.o", status=1).err


@pytest.mark.parametrize("compiler, header", [(f"arm-none-eabi-gcc {CORE}", "tracepoint"), (RV32, "freertos")])
def test_a_file_without_the_port_may_not_even_compile(host, compiler, header):
    done = host.run(*compiler.split(), *BARE, "-fsyntax-only", "-xc", KIT / f"include/dsutrace/{header}.h", status=1)
    assert re.search("error: #error .*DSU_PORT", done.err)


@pytest.mark.parametrize("toolchain, flags", [("gcc-rv32", [PORT]), ("gcc-thumb", []), ("clang-thumb", [PORT]),
                                              ("gcc-rv64", [PORT, "-xc++"])])
def test_tracing_compiled_away_leaves_the_code_of_firmware_that_never_had_it(host, work, toolchain, flags):
    def built(source, *more):
        host.run(*TOOLCHAINS[toolchain].split()[1:], *BARE, "-O2", "-Wall", "-Wextra", "-Werror", "-c",
                 "-DDSU_TRACE_DISABLE", *more, "-o", work / "part.o", source)
        assert traces_left(host, work / "part.o") == []
        return host.run("size", work / "part.o").out.split()[6:9]

    source = TESTS / "every_call.c"
    (work / "plain.c").write_text(re.sub(r"(?mi)^.*(dsu|mppa)(_|trace/)(?!TRACE_DISABLE).*\n", "", source.read_text()))
    assert built(source, *flags) == built(work / "plain.c", *flags) != ["0", "0", "0"]
    assert built(KIT / "dsu_soft.c", *flags[:1]) == ["0", "0", "0"]
