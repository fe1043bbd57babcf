# SPDX-License-Identifier: MIT
"""Instructions for a tracepoint on RV32, by the simulator's counter, beside barectf with LTO."""
from pathlib import Path

from support import DSU_SIM, DSUTRACE, ROOT
from support.board import KIT
from support.read import babeltrace_events, events

from .harness import FIRMWARE, Bench, output_of, report


def counts(output: str) -> list[int]:
    return [int(word) for word in output.splitlines()[0].split()]


def off_and_on(image: Path) -> tuple[list[int], list[int]]:
    off = counts(output_of(DSU_SIM, image))
    output_of(DSUTRACE, "enable", "-i", image, "cost:*")
    return off, counts(output_of(DSU_SIM, image))


def barectf(bench: Bench, trace: Path, enabled: int) -> list[int]:
    output_of("barectf", "generate", "-c", bench.folder, "-H", bench.folder, "-m", trace, FIRMWARE / "barectf.yaml")
    output = output_of(DSU_SIM, bench.build.firmware(
        "cost", "-flto", "-w", "-include", FIRMWARE / "barectf_sites.h", f"-I{bench.folder}",
        bench.folder / "barectf.c", NDEBUG=1, ENABLED=enabled))
    (trace / "stream").write_bytes(bytes.fromhex(output.splitlines()[1]))
    return counts(output)


def run(bench: Bench) -> None:
    trace, recording = bench.folder / "barectf", bench.folder / "ours"
    trace.mkdir()
    peer_off, peer = barectf(bench, trace, 0), barectf(bench, trace, 1)
    image = bench.build.firmware("cost")
    off, on = off_and_on(image)
    output_of(DSUTRACE, "record", "--sim", "-o", recording, image)
    assert [(e["name"], e["fields"]) for e in events(recording)] == \
        [(f"cost:{e['name']}", e["fields"]) for e in babeltrace_events(trace)]

    report("off", max(off), "instr.", at_most=1, detail=f"barectf {min(peer_off)}")
    for arguments in (0, 1, 4):
        report(f"with {arguments} arguments: fewer by", peer[arguments] / on[arguments], "times", at_least=13,
               detail=f"{on[arguments]}, barectf {peer[arguments]}")
    for cores in (1, 4):
        off, on = off_and_on(bench.build.firmware("cost", f'-DDSU_PORT="{ROOT}/tests/firmware/cost_port.h"',
                                                  KIT / "dsu_soft.c", DSU_PORT_CORES=cores))
        report(f"soft DSU for {cores} cores, 1 argument: fewer by", peer[1] / on[1], "times", at_least=3.5,
               detail=f"{on[1]}, barectf {peer[1]}; off {max(off)}")
