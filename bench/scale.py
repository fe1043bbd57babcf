# SPDX-License-Identifier: MIT
"""Scale: 100 million events beside 10 million, 288 sources beside one, and a window beside the whole."""
from pathlib import Path

from support import DSUTRACE
from support.read import info

from .harness import RUNS, Bench, Word, output_of, report, seconds

RING_MB = 16 * 1.048576
READERS = ("check", "print", "merge", "export")


class Subject:
    """A recording, and what commands cost on it."""

    def __init__(self, bench: Bench, name: str, events: float, clusters: str = "0-15", sources: int = 272) -> None:
        self.path, self.out, self.peak = bench.folder / name, bench.folder / "out", bench.folder / "peak"
        self.commands: dict[str, list[Word]] = {
            "record": bench.record_command(self.path, events, clusters, sources),
            "check": [DSUTRACE, "check", self.path], "print": [DSUTRACE, "print", self.path],
            "merge": [DSUTRACE, "merge", "-o", self.out, self.path],
            "export": [DSUTRACE, "export", "-o", "/dev/null", self.path]}
        self.peak_mb: dict[str, float] = {}
        self.seconds("record")
        self.events = info(self.path)["events"]
        assert self.events >= events

    def seconds(self, command: str) -> float:
        took = seconds("/usr/bin/time", "-o", self.peak, "-f", "%M", *self.commands[command], runs=1,
                       makes=self.path if command == "record" else self.out)
        self.peak_mb[command] = max(self.peak_mb.get(command, 0), int(self.peak.read_text()) * 1024 / 1e6)
        return took

    def ns_per_event(self, command: str) -> float:
        return self.seconds(command) * 1e9 / self.events


def compare(what: str, command: str, subject: Subject, base: Subject, rounds: int, most: float) -> None:
    """In turns, and by the median round: a shared machine's speed changes within seconds."""
    pairs, before = [], base.ns_per_event(command)
    for _ in range(rounds):
        own, after = subject.ns_per_event(command), base.ns_per_event(command)
        pairs.append((own, (before + after) / 2))
        before = after
    own, other = sorted(pairs, key=lambda pair: pair[0] / pair[1])[rounds // 2]
    report(f"{command}: time per event, {what}", own / other, "", at_most=most, detail=f"{own:.0f} ns, {other:.0f} ns")


def measure_window(recording: Path) -> None:
    middle = info(recording)["duration_ns"] // 2
    window: list[Word] = ["--begin", f"{middle}ns", "--end", f"{middle + 1_000_000}ns", recording]
    lines = output_of(DSUTRACE, "print", *window).count("\n")
    took = seconds(DSUTRACE, "print", *window)
    report("print of 1 ms in the middle: time per event", took * 1e9 / lines, "ns", detail=f"{lines} events")


def run(bench: Bench) -> None:
    one, many = Subject(bench, "one", 10e6, "0", 1), Subject(bench, "many", 10e6, "all", 288)
    for command in READERS:
        compare("288 sources over one", command, many, one, 7, 2)
    small, large = Subject(bench, "small", 10e6), Subject(bench, "large", 100e6)
    for command in ("record", *READERS):
        compare("100 M over 10 M", command, large, small, 1 if command == "record" else RUNS, 1.2)
        # Of record it is the larger of the recorder's and its simulator's.
        report(f"{command}: peak memory", large.peak_mb[command] - (RING_MB if command == "record" else 0), "MB",
               at_most=64)
    measure_window(large.path)
