# SPDX-License-Identifier: MIT
"""The soft DSU's defaults for each kind of core, under QEMU, with a port that names only the counter."""
import collections
import functools
import re
import shutil

import pytest

from support import DSUTRACE
from support.board import CLANG, KIT, STRICT, TESTS, board_firmware
from support.read import check, column, dsutrace, events, faults, grouped, info

pytestmark = pytest.mark.lengthy
FIRMWARE = TESTS / "cores"
STEPS = 2000
SHARED_MEMORY = "-M memory-backend=ram -m 16M -object memory-backend-file,id=ram,size=16M,share=on"

# `address` is where the image runs. A machine without `shares` has no memory that the host can map.
Machine = collections.namedtuple("Machine", "start address qemu shares", defaults=[True])
VIRT64 = Machine("aarch64.S", 0x40200000, "aarch64 -M virt -cpu cortex-a53")
VIRT32 = Machine("arm.S", 0x40200000, "arm -M virt -cpu cortex-a15")
VERSATILE = Machine("arm.S", 0, "arm -M versatilepb -cpu cortex-r5 -audiodev none,id=mute -global pl041.audiodev=mute")
MICROBIT = Machine("cortex_m.S", 0x20000000, "arm -M microbit -global nrf51-soc.sram-size=65536 "
                   "-global armv7m.init-nsvtor=0x20000000", shares=False)
MPS2 = Machine("cortex_m.S", 0x21000000, "arm -M mps2-an386 -global armv7m.init-nsvtor=0x21000000")
RV32 = Machine("riscv.S", 0x80000000, "riscv32 -M virt -bios none")
RV64 = RV32._replace(qemu="riscv64 -M virt -bios none")

# Without an MMU all memory is Device memory, and the handler saves no vector register.
BARE = "-mstrict-align -mgeneral-regs-only"
GCC_A64 = f"aarch64-linux-gnu-gcc {BARE} -Wl,--build-id=none"
CLANG_A64 = f"clang --target=aarch64-none-elf {BARE} {CLANG}"
CORES = {
    "aarch64": (VIRT64, f"{GCC_A64} -fno-pie -static"),
    "aarch64-pie": (VIRT64, f"{GCC_A64} -fpie -static-pie"),
    "aarch64-clang": (VIRT64, CLANG_A64),
    "aarch64-pie-clang": (VIRT64, f"{CLANG_A64} -fpie -Wl,-pie,--no-dynamic-linker,-znorelro"),
    "cortex-a": (VIRT32, "arm-none-eabi-gcc -mcpu=cortex-a15 -marm"),
    "cortex-a-thumb-clang": (VIRT32, f"clang --target=thumbv7a-none-eabi -mfpu=none {CLANG}"),
    "cortex-r": (VERSATILE, "arm-none-eabi-gcc -mcpu=cortex-r5 -mthumb"),
    "cortex-r-arm-clang": (VERSATILE, f"clang --target=armv7r-none-eabi {CLANG}"),
    "cortex-m0": (MICROBIT, "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -DMICROBIT"),
    "cortex-m0-clang": (MICROBIT, f"clang --target=thumbv6m-none-eabi -DMICROBIT {CLANG}"),
    # Unlike the micro:bit's core, an M0+ may have an unprivileged mode.
    "cortex-m0plus": (MPS2, "arm-none-eabi-gcc -mcpu=cortex-m0plus -mthumb"),
    "cortex-m4f": (MPS2, "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard"),
    "rv32-without-zicsr": (RV32, "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32"),
    "rv32-supervisor-clang":
        (RV32, f"clang --target=riscv32-unknown-elf -march=rv32imac -mno-relax -DDSU_PORT_SUPERVISOR {CLANG}"),
    "rv64-supervisor":
        (RV64, "riscv64-unknown-elf-gcc -march=rv64gc -mabi=lp64d -mcmodel=medany -DDSU_PORT_SUPERVISOR"),
}


@functools.cache
def image_for(build, core, *flags):
    """Its port is called port.h, and is found on the include path, behind the kit's own folders."""
    machine, command = CORES[core]
    compiler, *target = command.split()
    quiet = [] if compiler == "clang" else ["-Wl,--no-warn-rwx-segments"]
    return build.compile(
        compiler, f"{core}.elf", *target, *STRICT, *quiet, "-ffreestanding", "-nostdlib", f"-I{KIT}/include",
        f"-I{FIRMWARE}", '-DDSU_PORT="port.h"', f"-T{FIRMWARE}/ram.ld",
        f"-Wl,-Ttext={0 if 'pie' in core else machine.address:#x}", FIRMWARE / machine.start, FIRMWARE / "ticked.c",
        KIT / "dsu_soft.c", *flags)


@pytest.fixture
def run_on(build, host, work):
    """Gives the recording. The loader copies the image's bytes, whatever address it was linked for."""
    def run(core, *flags):
        machine = CORES[core][0]
        elf, flat, link = shutil.copy(image_for(build, core, *flags), work / "image.elf"), work / "image", work / "link"
        if machine.shares:
            with link.open("wb") as file:
                file.truncate(16 << 20)
            options = f"{SHARED_MEMORY},mem-path={link}"
            switches = ["-e", "test:*"]
        else:
            dsutrace("enable", "-i", elf, "test:*")
            host.run("mkfifo", link)
            options, switches = f"-serial file:{link}", []
        host.run("aarch64-linux-gnu-objcopy", "-I", "elf64-little" if "64" in core else "elf32-little", "-O", "binary",
                 elf, flat)
        recorder = host.spawn(DSUTRACE, "record", "-d", link, "--elf", elf, *switches, "-o", work / "run")
        if machine.address and machine.start != "cortex_m.S":
            options += f" -device loader,addr={machine.address:#x},cpu-num=0"
        host.spawn(*f"qemu-system-{machine.qemu} {options} -nodefaults -display none -icount shift=5".split(),
                   "-device", f"loader,file={flat},addr={machine.address:#x},force-raw=on")
        recorder.wait()
        return work / "run"

    return run


def assert_all_ticks(traced):
    (ticks,) = column(traced["test:end"], "ticks")
    assert [e["fields"] for e in traced["test:tick"]] == [{"n": n, "may_wait": 0} for n in range(ticks)]
    return ticks


@pytest.mark.parametrize("core", [pytest.param(core, marks=[] if core == "aarch64-pie" else pytest.mark.slow)
                                  for core in CORES])
def test_no_event_is_garbled_by_an_interrupt(run_on, core):
    folder = run_on(core)
    traced = grouped(events(folder), "name")
    assert [e["fields"] for e in traced["test:step"]] == [
        {"low": n % 256, "n": n, "minus": -n, "wide": n << 32 | n ^ 0xffffffff} for n in range(STEPS)]
    assert column(traced["test:text"], "text") == ["masked", *("abcdefgh"[n % 8:] for n in range(STEPS))]
    assert [e["fields"] for e in traced["test:may_wait"]] == [{"masked": 0, "unmasked": 1}]
    assert [traced[f"test:{name}"][0]["fields"] for name in ("scope__in", "log", "level", "array", "scope__out")] == [
        {}, {"message": "a format of more than one piece: -1 ab"}, {"value": 300},
        {"order": 1, "bytes": list(b"bcd")}, {}]
    assert traced["test:array"][0]["labels"] == {"order": "SECOND"}
    assert assert_all_ticks(traced) > 200
    # A clock that counts instructions does not keep pace with the host's.
    assert faults(check(folder, status=None)) <= {"clock", "unsynchronised"} and info(folder)["lost"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("core", ["cortex-a", "cortex-r", "cortex-m0plus", "cortex-m4f"])
def test_unprivileged_events_are_counted_and_garble_nothing(run_on, core):
    folder = run_on(core, "-DUNPRIVILEGED")
    traced = grouped(events(folder), "name")
    assert "test:step" not in traced and assert_all_ticks(traced) > 20
    assert info(folder)["lost"] == 2 * STEPS


def test_the_count_is_exact_when_unprivileged_threads_preempt_each_other(make_board, build, work):
    board = make_board("mps2", elf=board_firmware(build, "mps2", main=TESTS / "unprivileged_cortex_m.c"))
    recorder = board.start_recording(work / "run", "-e", "test:*,os:context_switch")
    board.start("-icount", "shift=8,sleep=off")
    recorder.wait()
    traced = grouped(events(work / "run"), "name")
    assert list(traced) == ["os:context_switch"] and len(traced["os:context_switch"]) > 200
    assert info(work / "run")["lost"] == 200000


def barriers_of(host, work, core, *flags):
    """Those of the compiler's assembly for the test's firmware."""
    host.run(*CORES[core][1].split(), "-O2", "-S", "-ffreestanding", f"-I{KIT}/include", f"-I{FIRMWARE}",
             '-DDSU_PORT="port.h"', *flags, "-o", work / "ticked.s", FIRMWARE / "ticked.c")
    return {" ".join(line.split()) for line in re.findall(r"(?m)^\s*(?:dmb|dsb|fence)\b.*",
                                                          (work / "ticked.s").read_text())}


@pytest.mark.slow
@pytest.mark.parametrize("core, plain, cached", [
    ("aarch64", "dmb sy", "dsb sy"), ("cortex-a", "dmb sy", "dsb sy"), ("cortex-r", "dmb sy", "dsb sy"),
    ("cortex-m0", "dmb sy", "dsb sy"), ("rv32-without-zicsr", "fence iorw, iorw", "fence iorw, iorw")])
def test_the_barrier_is_for_the_whole_system_unless_the_port_has_its_own(host, work, core, plain, cached):
    """QEMU orders all stores, so only the instruction can be checked."""
    assert barriers_of(host, work, core) == {plain}
    assert barriers_of(host, work, core, "-DDSU_PORT_WRITE_BACK(address,size)=") == {cached}
    assert barriers_of(host, work, core, '-DDSU_PORT_BARRIER()=__asm__("fence w, w")') == {"fence w, w"}
