# SPDX-License-Identifier: MIT
"""Scale: 100 million events beside 10 million, 288 sources beside one, and a window beside the whole."""
from pathlib import Path

from support import DSUTRACE
from support.read import info

from .harness import RUNS, Bench, Word, output_of, remove, report, seconds

RING_MB = 16 * 1.048576


def reader_commands(recording: Path, out: Path) -> dict[str, list[Word]]:
    return {"check": [DSUTRACE, "check", recording], "print": [DSUTRACE, "print", recording],
            "merge": [DSUTRACE, "merge", "-o", out, recording],
            "export": [DSUTRACE, "export", "-o", "/dev/null", recording]}


def measure(bench: Bench, name: str, events: float, clusters: str = "0-15",
            sources: int = 272) -> dict[str, tuple[float, float]]:
    """For each command, nanoseconds an event and the peak of its memory in MB."""
    recording, out, peak = bench.folder / name, bench.folder / "out", bench.folder / "peak"
    commands = {"record": bench.record_command(recording, events, clusters, sources), **reader_commands(recording, out)}
    figures = {}
    for command, argv in commands.items():
        took = seconds("/usr/bin/time", "-o", peak, "-f", "%M", *argv, makes=recording if command == "record" else out,
                       runs=1 if events > 50e6 else RUNS)
        figures[command] = (took * 1e9, int(peak.read_text()) * 1024 / 1e6)
        remove(out)
    count = info(recording)["events"]
    assert count >= events
    return {command: (ns / count, memory) for command, (ns, memory) in figures.items()}


def measure_window(recording: Path) -> None:
    middle = info(recording)["duration_ns"] // 2
    window: list[Word] = ["--begin", f"{middle}ns", "--end", f"{middle + 1_000_000}ns", recording]
    lines = output_of(DSUTRACE, "print", *window).count("\n")
    took = seconds(DSUTRACE, "print", *window)
    report("1 ms in the middle: share of printing all", 100 * took / seconds(DSUTRACE, "print", recording, runs=1), "%",
           detail=f"{lines} events in {took * 1000:.0f} ms")


def run(bench: Bench) -> None:
    small, large = measure(bench, "small", 10e6), measure(bench, "large", 100e6)
    for command, (ns, memory) in large.items():
        report(f"{command}: time per event, 100 M over 10 M", ns / small[command][0], "", at_most=1.2,
               detail=f"{ns:.0f} ns, {small[command][0]:.0f} ns")
        # Of record it is the larger of the recorder's and its simulator's.
        report(f"{command}: peak memory", max(memory, small[command][1]) - (RING_MB if command == "record" else 0),
               "MB", at_most=64)
    measure_window(bench.folder / "large")
    remove(bench.folder / "large")
    one, many = measure(bench, "one", 10e6, "0", 1), measure(bench, "many", 10e6, "all", 288)
    for command in reader_commands(bench.folder, bench.folder):
        report(f"{command}: time per event, 288 sources over one", many[command][0] / one[command][0], "", at_most=2,
               detail=f"{many[command][0]:.0f} ns, {one[command][0]:.0f} ns")
