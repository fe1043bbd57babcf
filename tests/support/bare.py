# SPDX-License-Identifier: MIT
"""Firmware of firmware/board/bare, which needs no recorder, under a QEMU that counts instructions."""
import collections
import functools
import statistics
import struct
import subprocess

from . import PATIENCE_S
from .board import CLANG, EXAMPLE, HZ, KIT, RISCV, STRICT, TESTS
from .read import dsutrace

BARE = TESTS / "bare"
VIRT, MPS2 = "qemu-system-riscv32 -M virt -bios none -m 16M", "qemu-system-arm -M mps2-an385"
GCC_RISCV, GCC_ARM = f"riscv64-unknown-elf-gcc {RISCV}", "arm-none-eabi-gcc -mthumb"
# QEMU, and the compiler.
TARGETS = {
    "rv32": (VIRT, f"{GCC_RISCV} -march=rv32imac -mabi=ilp32"),
    "rv32e": (VIRT, f"{GCC_RISCV} -march=rv32emac -mabi=ilp32e"),
    "rv32f": (VIRT, f"{GCC_RISCV} -march=rv32imafc -mabi=ilp32f"),
    "clang-rv32": (VIRT, f"clang --target=riscv32-unknown-elf -march=rv32imac -mno-relax {CLANG}"),
    "m3": (MPS2, f"{GCC_ARM} -mcpu=cortex-m3"),
    "clang-m3": (MPS2, f"clang --target=thumbv7m-none-eabi {CLANG}"),
    "m4f": ("qemu-system-arm -M mps2-an386", f"{GCC_ARM} -mcpu=cortex-m4 -mfloat-abi=hard"),
    "m55": ("qemu-system-arm -M mps3-an547", f"{GCC_ARM} -mcpu=cortex-m55 -mfloat-abi=hard -DSTILL_COUNTER"),
    "m55-nofp": ("qemu-system-arm -M mps3-an547",
                 f"{GCC_ARM} -march=armv8.1-m.main+mve -mfloat-abi=softfp -DSTILL_COUNTER"),
}
# As in bare.h, with their defaults.
SETTINGS = dict(buffer_size=512, overwrite=0, max_wait_ms=0, poll_budget_us=0, recorder=0, drain_period=0,
                byte_time=0, send_later=0, rounds=0)
LOSSY, BLOCKING = 1, 2


def words(data):
    return list(struct.unpack(f"<{len(data) // 4}I", data))


class Firmware:
    def __init__(self, build, name, target, *flags, cores=1):
        self.qemu, compiler = (command.split() for command in TARGETS[target])
        self.base, self.hz = (0x80000000, HZ["virt"]) if "virt" in self.qemu else (0, HZ["mps2"])
        self.elf = build.compile(
            compiler[0], f"{name}.elf", *compiler[1:], *STRICT, "-ffreestanding", "-nostdlib", f"-I{KIT}/include",
            f"-I{EXAMPLE}", f"-I{BARE}", '-DDSU_PORT="bare_port.h"', f"-DCORES={cores}",
            f"-Wl,--defsym=BASE={self.base}", f"-T{BARE}/bare.ld", BARE / f"{name}.c", KIT / "dsu_soft.c", *flags)

    def run(self, *qemu_arguments, shift=10, **settings):
        """An instruction takes 2 ** shift ns."""
        loaders = [f"loader,addr={self.base + 0x70000 + 4 * place},data={value},data-len=4"
                   for place, value in enumerate({**SETTINGS, **settings}.values())]
        done = subprocess.run([*self.qemu, "-nodefaults", "-display", "none", "-semihosting", "-kernel", self.elf,
                               "-icount", f"shift={shift},sleep=off", *qemu_arguments,
                               *(word for loader in loaders for word in ("-device", loader))],
                              capture_output=True, timeout=PATIENCE_S)
        assert done.returncode == 0, done.stderr
        return Reports(done.stdout, self.hz, shift)


firmware = functools.cache(Firmware)


class Reports:
    def __init__(self, output, hz, shift):
        self.hz, self.shift, self.all, at = hz, shift, [], 0
        while at < len(output):
            end = output.index(0, at)
            size, = struct.unpack_from("<I", output, end + 1)
            self.all.append((output[at:end].decode(), output[end + 5:end + 5 + size]))
            at = end + 5 + size

    def __getitem__(self, name):
        """The words of all reports of that name."""
        assert self.all and self.all[-1][0] == "done", self.all[-1:]
        return [word for its_name, data in self.all if its_name == name for word in words(data)]

    def microseconds(self, ticks):
        return ticks * 1e6 / self.hz

    def instructions(self, ticks):
        return round(self.microseconds(ticks) * 1000 / 2 ** self.shift)


Cost = collections.namedtuple("Cost", "usual mean worst")


def costs(build, target, cores=1, recorder=LOSSY, as_logs=False, **settings):
    """The instructions that each kind of site adds to a function."""
    image = firmware(build, "costs", target, *["-DAS_LOGS"] * as_logs, cores=cores)
    dsutrace("enable", "-i", image.elf, "cost:*")
    reports = image.run(buffer_size=8192, recorder=recorder, **settings)
    base, = {reports.instructions(ticks) for ticks in reports["nothing"]}
    counts = {name: [reports.instructions(ticks) - base for ticks in reports[name]] for name, _ in reports.all[:-1]}
    assert set(counts["five nops"]) == {5}
    return {name: Cost(statistics.median_low(each), statistics.mean(each), max(each)) for name, each in counts.items()}


def longest_masked(reports):
    """Of interrupted.c: the instructions by which each kind of call has delayed an interrupt."""
    unmasked, control, *others = map(reports.instructions, reports["latest"])
    # The control masks 50 instructions, and the one that unmasks. Setting the timer is not exact.
    assert 48 <= control - unmasked <= 52
    masked = dict(zip(("event", "string", "switch", "other"), (late - control + 51 for late in others)))
    return {**masked, "event in a handler": reports.instructions(*reports["in handler"])}
