# SPDX-License-Identifier: MIT
"""Instructions for a tracepoint: on a card beside barectf with LTO, and on boards."""
from pathlib import Path

from support import DSU_CC, DSU_SIM, DSUTRACE
from support.bare import BLOCKING, Cost, costs, firmware, longest_masked
from support.read import babeltrace_events, events

from .harness import FIRMWARE, Bench, Word, output_of, report

# Everything in line.
BARECTF_FLAGS = ("-O3", "-flto", "-finline-limit=10000", "--param=inline-unit-growth=1000", "-DNDEBUG", "-w")
# barectf stores through memcpy(), which is a word at a time only if the compiler may ignore alignment.
UNALIGNED = ("-mno-strict-align", "-mtune=size")
BOARDS = {"RV32": ("rv32", 1), "RV32, 4 cores": ("rv32", 4), "Cortex-M3": ("m3", 1)}
# Enough for a full buffer to meet each kind of event.
ROUNDS = 300


def sites(bench: Bench, *flags: Word) -> Path:
    return bench.build.compile(DSU_CC, "sites.elf", FIRMWARE / "sites.c", *flags)


def counts(output: str) -> list[int]:
    return [int(word) for word in output.splitlines()[0].split()]


def off_and_on(image: Path) -> tuple[list[int], list[int]]:
    off = counts(output_of(DSU_SIM, image))
    output_of(DSUTRACE, "enable", "-i", image, "cost:*")
    return off, counts(output_of(DSU_SIM, image))


def barectf(bench: Bench, trace: Path, enabled: int, *flags: str) -> list[int]:
    output_of("barectf", "generate", "-c", bench.folder, "-H", bench.folder, "-m", trace, FIRMWARE / "barectf.yaml")
    output = output_of(DSU_SIM, sites(bench, *BARECTF_FLAGS, *flags, "-include", FIRMWARE / "barectf_sites.h",
                                      f"-I{bench.folder}", bench.folder / "barectf.c", f"-DENABLED={enabled}"))
    (trace / "stream").write_bytes(bytes.fromhex(output.splitlines()[1]))
    return counts(output)


def in_a_loop(cost: dict[str, Cost]) -> int:
    return cost["3 turns"].usual - cost["2 turns"].usual - (cost["3 empty turns"].usual - cost["2 empty turns"].usual)


def report_board(bench: Bench, board: str, cost: dict[str, Cost]) -> None:
    target, cores = BOARDS[board]

    def row(what: str, its_cost: Cost, at_most: int | None = None) -> None:
        report(f"{board}: {what}", its_cost.usual, "instr.", at_most=at_most,
               detail=f"mean {its_cost.mean:.1f}, worst {its_cost.worst}")

    row("off", cost["off"])
    row("event", cost["event"])
    row("log", costs(bench.build, target, cores, as_logs=True)["event"], cost["event"].usual)
    row("event after a switch", cost["event after a switch"], cost["event"].usual)
    row("event after a silent switch", cost["event after a silent switch"], cost["event"].usual)
    row("event, with overwrite", costs(bench.build, target, cores, recorder=0, overwrite=1)["event"])
    row("dropped event", costs(bench.build, target, cores, recorder=0)["event after a switch"])
    row("switch", cost["switch"], 30)
    row("silent switch", cost["silent switch"], 30)
    for length in 0, 16, 255:
        row(f"string of {length} bytes", cost[f"string of {length}"])
    report(f"{board}: a byte of a string", (cost["string of 255"].usual - cost["string of 0"].usual) / 255, "instr.",
           at_most=5, detail=f"{cost['string of 255'].worst / 255:.1f} at worst, with the whole event")

    image = firmware(bench.build, "interrupted", target, cores=cores)
    for mode, overwrite, limit in ("masked", 0, 300), ("masked, with overwrite", 1, 500):
        masked = longest_masked(image.run(rounds=ROUNDS, recorder=BLOCKING, max_wait_ms=10000, drain_period=300,
                                          overwrite=overwrite))
        with_string = masked.pop("string")
        report(f"{board}: {mode}", max(masked.values()), "instr.", at_most=limit,
               detail=f"{with_string} with a string of 255 bytes")


def run(bench: Bench) -> None:
    trace, recording = bench.folder / "barectf", bench.folder / "ours"
    trace.mkdir()
    peer_off = barectf(bench, trace, 0)
    peers = {"": barectf(bench, trace, 1), ", unaligned": barectf(bench, trace, 1, *UNALIGNED)}
    image = sites(bench)
    off, on = off_and_on(image)
    output_of(DSUTRACE, "record", "--sim", "-o", recording, image)
    assert [(e["name"], e["fields"]) for e in events(recording)] == \
        [(f"cost:{e['name']}", e["fields"]) for e in babeltrace_events(trace)]
    soft = {board: costs(bench.build, target, cores) for board, (target, cores) in BOARDS.items()}

    report("off", max(off), "instr.", at_most=1, detail=f"barectf {min(peer_off)}")
    log_off, log_on = off_and_on(sites(bench, "-DAS_LOGS"))
    report("log, off", max(log_off), "instr.", at_most=max(off))
    for arguments, log, tracepoint in zip((0, 1, 4), log_on, on):
        report(f"log of {arguments} arguments", log, "instr.", at_most=tracepoint, detail=f"a tracepoint {tracepoint}")
    for variant, peer in peers.items():
        for arguments, ours, theirs in zip((0, 1, 4), on, peer):
            report(f"{arguments} arguments{variant}: fewer by", theirs / ours, "times", at_least=13,
                   detail=f"{ours}, barectf {theirs}")
        for board in "RV32", "RV32, 4 cores":
            ours = in_a_loop(soft[board])
            report(f"soft DSU, {board}{variant}: fewer by", peer[1] / ours, "times", at_least=3.5,
                   detail=f"{ours} with 1 argument, barectf {peer[1]}")
    for board, cost in soft.items():
        report_board(bench, board, cost)
