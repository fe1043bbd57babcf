# SPDX-License-Identifier: MIT
"""The soft DSU in other people's toolchains: that it builds and works, and how large it is."""
import json
import re
import signal
import struct

import pytest

from support.bare import TARGETS, firmware
from support.board import CORES, EXAMPLE, KIT, TOOLCHAINS, board_firmware
from support.counting import assert_unbroken
from support.read import check, dsutrace, events, info
from support.soft_records import THREAD, streams

pytestmark = pytest.mark.lengthy
BOOT_VALUES = {"small": -5, "text": "booted", "large": 0x123456789abcdef0, "real": 0.1, "none": "(null)",
               "medium": -300}
DIFFER, SEND = "-DDSU_PORT_COUNTERS_DIFFER", "-DDSU_PORT_SEND=((int(*)(void*,size_t))64)"
# These have four cores, and send frames.
OVER_THE_TARGET = {("clang-rv32", SEND): 2800, ("clang-rv32", f"{DIFFER} {SEND}"): 3050,
                   ("gcc-rv32", f"{DIFFER} {SEND}"): 2550}


def build_cases():
    for toolchain in TOOLCHAINS:
        for flags in ("-O2", "-O0", "-Os -flto -ffunction-sections -fdata-sections -Wl,--gc-sections"):
            # Clang 14's driver cannot link with LTO for bare metal.
            flags = flags.replace("-flto", "") if "clang" in toolchain else flags
            quick = flags == "-O2" and toolchain in ("gcc-rv32", "clang-thumb")
            yield pytest.param(toolchain, flags, id=f"{toolchain}{flags[:3]}", marks=[] if quick else pytest.mark.slow)


@pytest.mark.parametrize("toolchain, flags", build_cases())
def test_it_runs_from_flash_and_switches(make_board, work, toolchain, flags):
    """The memory holds all of the events, so that a slow recorder loses none."""
    board = make_board(toolchain, *flags.split(), enabled="boot:*", size=4 << 20, wait_ms=20000, burst=500)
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


@pytest.mark.parametrize("options", ["", DIFFER, SEND, f"{DIFFER} {SEND}"], ids=["plain", "differ", "send", "both"])
@pytest.mark.parametrize("toolchain", ["gcc-rv32", "gcc-thumb", "clang-rv32", "clang-thumb"])
def test_it_has_under_2500_bytes_of_code_and_needs_no_library(build, host, toolchain, options):
    board, compiler, *target = TOOLCHAINS[toolchain].split()
    built = build.compile(compiler, "soft.elf", *target, "-Os", "-nostdlib", "-ffreestanding", f"-I{KIT}/include",
                          f'-DDSU_PORT="{EXAMPLE}/{board}/port.h"', *options.split(), "-Wl,-e0", KIT / "dsu_soft.c")
    size = int(host.run("size", built).out.splitlines()[1].split()[0])
    assert 1000 < size < OVER_THE_TARGET.get((toolchain, options), 2500)


def fields_of_stores_c():
    value = 0x8877665544332211
    a, b, c, low, high, word = 0x11, 0x22, 0x33, 0x2211, 0x4433, 0x44332211
    return [struct.pack("<7B", a, a, b, c, a, b, c), struct.pack("<BHHBHH", a, low, high, b, low, high),
            struct.pack("<BIBIBI", a, word, b, word, c, word), struct.pack("<BQBQBQ", a, value, b, value, c, value),
            struct.pack("<BfHd", a, 1.5, low, 0.1),
            struct.pack("<BHHBH", a, 4 * 8 + 1, 4 * 3 + 2, b, 4 * 6 + 3) + b"\0bcdefghi\0\0\0\0\0ghi\0\0\0"
            b"\0\0\0defghi\0\0\0"]


def stores_on_risc_v(host, work, image):
    """QEMU lets them pass unaligned, so it logs the registers before each. Gives addresses and sizes."""
    stores = {int(place, 16): (int(offset), int(base), 1 << "bhw".index(width))
              for place, width, offset, base in re.findall(
                  r"^ *(\w+):.*\ss([bhw])\s+\w+,(-?\d+)\(x(\d+)\)",
                  host.run("riscv64-unknown-elf-objdump", "-d", "-Mnumeric", image.elf).out, re.MULTILINE)}
    has_old_name = "-singlestep" in host.run("qemu-system-riscv32", "-help").out
    one_by_one = ["-singlestep"] if has_old_name else ["-accel", "tcg,one-insn-per-tb=on"]
    reports = image.run(*one_by_one, "-d", "cpu,nochain", "-D", work / "log", "-dfilter",
                        ",".join(f"{place:#x}+1" for place in stores), rounds=1)
    start, size = reports["memory"]
    for state in (work / "log").read_text().split(" pc ")[1:]:
        offset, base, width = stores[int(state.split()[0], 16)]
        address = int(re.search(rf"x{base}/\w+ +(\w+)", state)[1], 16) + offset
        if start <= address < start + size:
            yield address, width


@pytest.mark.parametrize("flags", ["-O2", "-Os -DSENDING"])
@pytest.mark.parametrize("target", ["m3", "clang-m3", "rv32", "clang-rv32"])
def test_no_store_into_the_shared_memory_is_unaligned(build, host, work, target, flags):
    lax = ["-mno-strict-align", "-mtune=size"] if target == "rv32" else []
    image = firmware(build, "stores", target, *flags.split(), *lax)
    stream = streams(image.run())[0]
    fields = [record.payload[:record.tag & 0xfff] for record in stream if record.tag < THREAD]
    assert fields == 2 * fields_of_stores_c()

    # With rounds, the firmware ends with an unaligned store of its own.
    if "rv32" in target:
        stores = list(stores_on_risc_v(host, work, image))
        assert len(stores) > 200 and [store for store in stores if store[0] % store[1]] == stores[-1:]
    else:
        assert image.run(rounds=1).all[-1] == ("fault", struct.pack("<I", 1 << 24))


@pytest.mark.parametrize("target", TARGETS)
def test_a_site_keeps_all_registers(build, target):
    reports = firmware(build, "registers", target, "-DWATCHED").run()
    assert reports["differences"] == [0, 0, 0] and min(reports["spoilt"]) > 50
    assert reports["stack bits"][0] % (4 if target == "rv32e" else 16 if "rv32" in target else 8) == 0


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
