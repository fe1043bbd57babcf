# SPDX-License-Identifier: MIT
"""QEMU's boards, running firmware/board/counter.c on the example's start-up code and scheduler."""
import ctypes
import functools
import mmap
import os
import subprocess

from . import BUILD, DSUTRACE, PATIENCE_S, ROOT, wait_until
from .guest import Lines
from .read import dsutrace, grouped

EXAMPLE, TESTS = ROOT / "examples/board", ROOT / "tests/firmware/board"
KIT = BUILD / "share/dsutrace/target"
RAM_BYTES = 16 << 20
BARECTF_HZ = 10_050_000
HZ = {"virt": 10_000_000, "mps2": 25_000_000}
CORES = {"virt": 4, "mps2": 1}
RISCV = "-misa-spec=2.2 -mcmodel=medany"
CLANG = "-fuse-ld=lld -Wno-unused-command-line-argument"
# The board, the compiler and its flags.
TOOLCHAINS = {
    "gcc-rv32": f"virt riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 {RISCV}",
    "gcc-rv64": f"virt riscv64-unknown-elf-gcc -march=rv64imac -mabi=lp64 {RISCV}",
    "gcc-thumb": "mps2 arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb",
    "clang-rv32": f"virt clang --target=riscv32-unknown-elf -march=rv32imac -mno-relax {CLANG}",
    "clang-rv64": f"virt clang --target=riscv64-unknown-elf -march=rv64imac -mcmodel=medany -mno-relax {CLANG}",
    "clang-thumb": f"mps2 clang --target=thumbv7m-none-eabi {CLANG}",
}
DEFAULT_TOOLCHAINS = {"virt": "gcc-rv32", "mps2": "gcc-thumb"}
STRICT = ("-Wconversion", "-Wundef", "-Wcast-align", "-Wl,--fatal-warnings")


@functools.cache
def board_firmware(build, toolchain, *flags, main=TESTS / "counter.c"):
    board, compiler, *target = TOOLCHAINS[DEFAULT_TOOLCHAINS.get(toolchain, toolchain)].split()
    return build.compile(
        compiler, f"{board}.elf", *target, *STRICT, "-ffreestanding", "-nostdlib", f"-I{KIT}/include",
        f"-I{EXAMPLE}", f"-I{TESTS}", '-DDSU_PORT="test_port.h"', f"-T{EXAMPLE}/{board}/memory.ld",
        f"-T{EXAMPLE}/sections.ld", *(EXAMPLE / board).glob("*.[cS]"), EXAMPLE / "start.c",
        EXAMPLE / "scheduler.c", KIT / "dsu_soft.c", main, *flags)


def assert_bound_holds(traced, kind, bound):
    """Some one offset puts every event within the bound of the true readings before and after it."""
    least, most = [], []
    for on_core in grouped(traced, "source").values():
        pairs = [(a, b) for a, b in zip(on_core, on_core[1:]) if "before" in a["fields"] and "after" in b["fields"]]
        for event, following in pairs:
            least.append(event["ts"] - (following["fields"]["after"] + 1) * 10**9 // HZ[kind])
            most.append(event["ts"] - event["fields"]["before"] * 10**9 // HZ[kind])
    assert len(least) > 50 and max(least) - min(most) <= 2 * bound


class Control(ctypes.Structure):
    WORDS = "cores size overwrite wait_ms hz send_later preempt wanted burst sleep_ms exit_status boots"
    _fields_ = [*((name, ctypes.c_uint32) for name in WORDS.split()), ("counted", ctypes.c_uint32 * 4),
                ("max_wait_ms", ctypes.c_uint32)]


class Board:
    """It is off until start()."""

    def __init__(self, host, kind, elf, **settings):
        self.host, self.kind, self.elf, self.qemu = host, kind, elf, None
        self.ram = host.scratch / f"ram{next(host.numbers)}"
        self.serial_in, self.serial_out = f"{self.ram}.in", f"{self.ram}.out"
        os.mkfifo(self.serial_in)
        os.mkfifo(self.serial_out)
        with self.ram.open("w+b") as file:
            file.truncate(RAM_BYTES)
            self.memory = mmap.mmap(file.fileno(), 0)
        self.control = Control.from_buffer(self.memory)
        for name, value in {"cores": CORES[kind], "size": 256 << 10, "burst": 10, **settings}.items():
            setattr(self.control, name, value)

    def start(self, *qemu_arguments, serial=""):
        self.qmp = Lines(self)
        theirs = self.qmp.theirs.fileno()
        self.qemu = subprocess.Popen([EXAMPLE / "run", self.kind, self.elf, self.ram, "-chardev",
                                      f"socket,id=qmp,fd={theirs}", "-mon", "qmp,mode=control", *qemu_arguments],
                                     pass_fds=[theirs], stdin=subprocess.DEVNULL, env={**os.environ, "SERIAL": serial})
        self.qmp.theirs.close()
        self.qmp.receive()
        self.qmp.send({"execute": "qmp_capabilities"})
        return self

    def start_on_a_pty(self):
        """Gives the pseudo-terminal that takes the place of the serial port's FIFOs."""
        self.start(serial="pty")
        self.qmp.send({"execute": "query-chardev"})
        while not (devices := self.qmp.receive().get("return")):
            pass
        return next(device["filename"][4:] for device in devices if device["filename"].startswith("pty:"))

    def died(self, cause):
        return AssertionError(f"the QEMU of the board {self.kind} does not answer ({cause})")

    def wait_for_boot(self, number=1):
        wait_until(lambda: self.control.boots >= number, "the board to boot", timeout=20)
        return self

    def reset(self):
        boots = self.control.boots
        self.qmp.send({"execute": "system_reset"})
        self.wait_for_boot(boots + 1)

    def count_to(self, number):
        self.control.wanted = number
        wait_until(lambda: self.control.counted[:self.control.cores] == [number] * self.control.cores,
                   f"the cores to count to {number}", timeout=20)

    def start_recording(self, folder, *arguments, device=None):
        doorbell = ["--doorbell", self.serial_in] if self.kind == "mps2" else []
        recorder = self.host.spawn(DSUTRACE, "record", "-d", device or self.ram, *doorbell, "--elf", self.elf,
                                   "-o", folder, *arguments)
        wait_until(lambda: "recording into" in recorder.err or not recorder.running(), "the recorder")
        return recorder

    def close(self):
        if self.qemu:
            self.qemu.kill()
            self.qemu.wait()


def record_with_barectf(make_board, build, host, work, wanted: int) -> tuple:
    """Gives the capture of a board's clock, and the trace that its firmware wrote with barectf."""
    (work / "bare").mkdir()
    host.run("barectf", "generate", "-m", work / "bare", "-c", work, "-H", work, TESTS / "barectf.yaml")
    elf = board_firmware(build, "virt", work / "barectf.c", f"-I{work}", "-w", "-DNDEBUG",
                         "--specs=picolibc.specs", "-lc", "-lgcc", main=TESTS / "with_barectf.c")
    board = make_board("virt", elf=elf, hz=BARECTF_HZ, wanted=wanted)
    recorder = host.spawn(DSUTRACE, "record", "-d", board.ram, "-o", work / "run")
    board.start()
    recorder.wait()
    (work / "bare/stream").write_bytes(board.memory[4 << 20:(4 << 20) + board.control.counted[0]])
    return work / "run", work / "bare"


def deadline_recording(folder):
    """Gives a post-mortem of the tutorial's firmware, which is the same in every run."""
    elf, ram = folder / "out/deadline.elf", folder / "ram"
    subprocess.run(["cmake", "-S", EXAMPLE / "mps2", "-B", elf.parent, f"-DKIT={KIT}"], check=True)
    subprocess.run(["cmake", "--build", elf.parent, "--target", elf.name], check=True)
    dsutrace("enable", "-i", elf, "*")
    subprocess.run([EXAMPLE / "run", "mps2", elf, ram, "-icount", "shift=5,sleep=off", "-no-reboot"], check=True,
                   stdin=subprocess.DEVNULL, timeout=PATIENCE_S)
    dsutrace("record", "-d", ram, "--post-mortem", "--elf", elf, "-o", folder / "run")
    return folder / "run"
