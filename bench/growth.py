# SPDX-License-Identifier: MIT
"""Growth: ten times as many processes or clock epochs, with 256 descriptors."""
import os
import resource
import subprocess
from pathlib import Path

from support import DSUTRACE, epochs

from .harness import Bench, Word, output_of, remove, report

DESCRIPTORS = 256
ROUNDS = 5
READERS = ("check", "stats", "print", "export", "merge")


def cost(command: str, recording: Path) -> tuple[float, float]:
    """Seconds of processor time, the kernel's included, and the peak in MB."""
    out, peak = recording.with_name("out"), recording.with_name("peak")
    options: dict[str, list[Word]] = {"export": ["-o", "/dev/null"], "merge": ["-o", out]}
    remove(out)
    # A child of this process would inherit its peak.
    argv: list[Word] = ["/usr/bin/time", "-o", peak, "-f", "%M", DSUTRACE, command,
                        *options.get(command, []), recording]
    child = subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                             preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS)))
    _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0, argv
    return usage.ru_utime + usage.ru_stime, int(peak.read_text()) * 1024 / 1e6


def compare(what: str, small: Path, large: Path, most_mb: float | None) -> None:
    """In turns, and by the median round: a shared machine's speed changes within seconds."""
    for command in READERS:
        rounds = sorted(((cost(command, small), cost(command, large)) for _ in range(ROUNDS)),
                        key=lambda pair: pair[1][0] / pair[0][0])
        (few_s, few_mb), (many_s, many_mb) = rounds[ROUNDS // 2]
        report(f"{command}: time, {what}", many_s / few_s, "", at_most=12, detail=f"{many_s:.3f} s, {few_s:.3f} s")
        report(f"{command}: peak memory", many_mb, "MB", at_most=most_mb, detail=f"a tenth: {few_mb:.0f} MB")


def run(bench: Bench) -> None:
    folder = bench.folder
    for count in 1000, 10_000:
        output_of(DSUTRACE, "record", "-t", "posixio", "-o", folder / f"{count}", "--",
                  bench.build.plain("traced/children.c"), str(count))
    compare("10,000 processes over 1,000", folder / "1000", folder / "10000", 200)
    output_of(DSUTRACE, "record", "--sim", "-e", "t:*", "-o", folder / "model",
              f"{bench.build.snippet(epochs.FIRMWARE)}@0")
    small, large = (epochs.with_epochs(folder / "model/card0.dsu", folder / f"{count}.dsu", count)
                    for count in (10_000, 100_000))
    compare("100,000 epochs over 10,000", small, large, None)
