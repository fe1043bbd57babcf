# SPDX-License-Identifier: MIT
"""Instructions for a tracepoint on RV32, by the simulator's counter, beside barectf with LTO."""
from pathlib import Path

from support import DSU_CC, DSU_SIM, DSUTRACE, ROOT
from support.board import KIT
from support.read import babeltrace_events, events

from .harness import FIRMWARE, Bench, Word, output_of, report

# Everything in line.
BARECTF_FLAGS = ("-O3", "-flto", "-finline-limit=10000", "--param=inline-unit-growth=1000", "-DNDEBUG", "-w")
# barectf stores through memcpy(), which is a word at a time only if the compiler may ignore alignment.
UNALIGNED = ("-mno-strict-align", "-mtune=size")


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
    soft = {cores: off_and_on(sites(bench, f'-DDSU_PORT="{ROOT}/tests/firmware/cost_port.h"', KIT / "dsu_soft.c",
                                    f"-DDSU_PORT_CORES={cores}")) for cores in (1, 4)}

    report("off", max(off), "instr.", at_most=1, detail=f"barectf {min(peer_off)}")
    for variant, peer in peers.items():
        for arguments, ours, theirs in zip((0, 1, 4), on, peer):
            report(f"{arguments} arguments{variant}: fewer by", theirs / ours, "times", at_least=13,
                   detail=f"{ours}, barectf {theirs}")
        for cores, (soft_off, soft_on) in soft.items():
            report(f"soft DSU, {cores} cores, 1 argument{variant}: fewer by", peer[1] / soft_on[1], "times",
                   at_least=3.5, detail=f"{soft_on[1]}, barectf {peer[1]}; off {max(soft_off)}")
