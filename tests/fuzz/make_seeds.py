# SPDX-License-Identifier: MIT
"""make fuzz-seeds: record the binary seeds anew. They are stored, since no two recordings are the same."""
import dataclasses
import os
import tempfile
from pathlib import Path

from support import ROOT, wait_until
from support.board import EXAMPLE, TESTS, Board, board_firmware
from support.build import Builder
from support.capture import BLOCK, BOOT_ID_AT, HEADER, read_chunks, stretched, write_chunks
from support.machine import Host
from support.mpi import elsewhere, mpi_program, mpirun, recorded
from support.read import dsutrace, events
from support.samples import sample
from support.trace_dat import BLOCK as BLOCK_HEAD, blocks

SEEDS = ROOT / "tests/fuzz/seeds"
SMALL_CARD = "--sim=clusters=2,cores=5,io-clusters=0"
BOARD_SIZE = 448 + 128 + 8 * 256 + 512


def store(name, contents):
    (SEEDS / name).parent.mkdir(parents=True, exist_ok=True)
    (SEEDS / name).write_bytes(contents)


def anonymous(chunk, boot):
    """Without this machine's boot and paths."""
    payload = chunk.payload
    if chunk.kind == HEADER:
        payload = payload[:BOOT_ID_AT] + bytes([boot] * 16) + payload[BOOT_ID_AT + 16:]
    for folder in (ROOT, Path.cwd()):
        payload = payload.replace(bytes(folder), b"/" * len(bytes(folder)))
    return dataclasses.replace(chunk, payload=payload)


def record(name, *arguments, sim=""):
    dsutrace("record", SMALL_CARD + sim, "-o", name, *arguments, status=None)
    return store_capture(name, Path(name) / "card0.dsu")


def record_ranks(build):
    command = recorded("job", mpi_program(build, "ring"), 3)
    mpirun(Host(Path.cwd() / "host"), (1, *command), (1, *elsewhere(700), *command))
    for rank in range(2):
        store_capture(f"rank{rank}", next(Path(f"job/rank{rank}").glob("*.dsu")), boot=rank)


def store_capture(name, path, boot=0):
    """Each chunk is kept once."""
    chunks = {(chunk.kind, chunk.payload): anonymous(chunk, boot) for chunk in read_chunks(path)}
    store(f"capture/{name}.dsu", write_chunks(Path("seed"), chunks.values()).read_bytes())
    return chunks.values()


def run_board(build, name, *flags):
    """Gives its memory after a few events and after many, and what it has sent."""
    host = Host(Path.cwd() / name)
    elf = board_firmware(build, "mps2", "-Os", "-Wl,-n", f"-ffile-prefix-map={ROOT}=.", *flags)
    dsutrace("enable", "-i", elf, "test:*,boot:*,os:context_switch,os:thread_name")
    store(f"elf/{name}.elf", elf.read_bytes())
    board = Board(host, "mps2", elf, size=BOARD_SIZE, overwrite=1, burst=200, preempt=1)
    reader = os.open(board.serial_out, os.O_RDWR | os.O_NONBLOCK)
    memories = []
    board.start().wait_for_boot()
    for number in (20, 60):
        board.count_to(number)
        memories.append(board.memory[4 << 20:][:BOARD_SIZE])
    board.close()
    return memories, os.read(reader, 65536) if flags else b""


def store_boards(build):
    (early, late), _ = run_board(build, "board")
    _, sent = run_board(build, "sending-board", "-DSENDING")
    store("board/dump", b"\0" + late)
    store("board/live", b"\1" + early + late)
    store("board/two-images", b"\2" + early + late)
    store("board/frames", b"\3" + sent + sent[:700])


def record_rtos(build):
    elf = board_firmware(build, "mps2", EXAMPLE / "sync.c", f"-ffile-prefix-map={ROOT}=.", main=TESTS / "synced.c")
    dsutrace("enable", "-i", elf, "os:*")
    board = Board(Host(Path.cwd() / "synced"), "mps2", elf)
    board.start("-icount", "shift=6,sleep=off").wait_for_boot().close()
    dsutrace("record", "-d", board.ram, "--post-mortem", "--elf", elf, "-o", "rtos")
    store_capture("rtos", Path("rtos/card0.dsu"))


def record_kinds(build):
    """Logs, counters, enumerations and arrays: a card's capture, and a board's image and memory."""
    record("kinds", "-e", "app:*", build.firmware("kinds"))
    elf = board_firmware(build, "mps2", "-Os", "-Wl,-n", "-DFOR_A_DUMP", f"-ffile-prefix-map={ROOT}=.",
                         main=ROOT / "tests/firmware/kinds.c")
    dsutrace("enable", "-i", elf, "app:*")
    store("elf/kinds.elf", elf.read_bytes())
    board = Board(Host(Path.cwd() / "kinds-board"), "mps2", elf).start()

    def has_written_all():
        dsutrace("record", "-d", board.ram, "--post-mortem", "--elf", elf, "--overwrite", "-o", "dump", status=None)
        return "app:no_counter" in dsutrace("print", "dump", status=None).stdout

    wait_until(has_written_all, "the board's events")
    board.close()
    start = next(at for at in range(0, len(board.memory), 64) if board.memory[at:at + 4] == b"DSUS")
    store("board/kinds", b"\4" + board.memory[start:start + 12 * 1024])


def store_names():
    """Windows of the capture "threads", and its blocks for a flight recorder that can hold only the last."""
    capture = SEEDS / "capture/threads.dsu"
    times = [event["ts"] for event in events(capture)]
    for number in (1, 2, 4):
        dsutrace("merge", "--begin", f"@{times[len(times) * number // 5]}", "--end", f"@{times[-2]}", "-o",
                 f"window{number}", capture)
        store(f"carried/window{number}", Path(f"window{number}/card0/.dsutrace-state").read_bytes()[:-8])
    store("wire/flight", (SEEDS / "wire/blocks").read_bytes() + bytes(3))


def store_ftrace():
    """The metadata and the threads of a sample, and the first pages of each CPU."""
    folder = sample("v2-ftrace", Path.cwd()) / "ftrace"
    files = {"metadata": None, "threads": None, "cpu0": 2, "cpu1": 2}
    store("ftrace/offload", b"".join(BLOCK_HEAD.pack(0, 0, len(payload), kind, 0, name == "cpu1", 0, 0) + payload
                                     for name, count in files.items()
                                     for kind, payload in list(blocks(folder / f"{name}.ftrace"))[:count]))


def record_names(build):
    dsutrace("record", "-t", "posixio", "-o", "names", "--", build.plain("traced/names.c"), 1)
    store_capture("names", next(Path("names").glob("*.dsu")))


def bare_image(build, name, *flags):
    """Without the runtime, so that most of it is what we parse."""
    Path("bare.ld").write_text("SECTIONS { . = 0x10000000; .text : { *(.text* .rodata* .srodata*) } }")
    image = build.firmware(name, "-nostdlib", "-Wl,-e,main,-n,--unresolved-symbols=ignore-all", "-Tbare.ld",
                           "-Wl,--no-warn-rwx-segments", f"-ffile-prefix-map={ROOT}=.",
                           f"-ffile-prefix-map={Path.cwd()}=.", *flags)
    store(f"elf/{name}.elf", image.read_bytes())


def make_seeds(build):
    assorted, without_lines = (f"{build.firmware('assorted', *flags)}@0-1" for flags in ((), ("-Wl,-S",)))
    everything = record("threads", "-e", "*", assorted)
    record("tasks", "-e", "task:*,channel:*,os:context_switch", build.firmware("agents", FRAMES=3))
    record("counts", "--counters=dcache", "-e", "app:*,os:thread_name", assorted)
    record("profile", "--profile=2us", without_lines)
    record("losses", "--lossy", "-e", "test:*", build.firmware("counter", COUNT=100, CRASH=1),
           sim=",fifo=1k,step-hz=3e8,step-at=1us,step-for=2us")
    record("strings", build.firmware("hostile"))
    record_ranks(build)
    record_rtos(build)
    record_kinds(build)
    for name in ("threads", "tasks", "profile", "rank1", "rtos"):
        stretched(SEEDS / f"capture/{name}.dsu", SEEDS / f"capture/{name}-for-decades.dsu", 0)
    store("wire/blocks", b"".join(chunk.payload for chunk in everything if chunk.kind == BLOCK))
    store_names()
    store_ftrace()
    record_names(build)
    store_boards(build)
    bare_image(build, "hostile")
    bare_image(build, "calls", "-finstrument-functions", ROOT / "lib/target/dsu_functions.c",
               "-DDSU_FUNCTION_CODE_SIZE=8192", "-g1")


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    make_seeds(Builder(Path(scratch) / "built"))
