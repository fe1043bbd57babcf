# SPDX-License-Identifier: MIT
"""What the benchmarks share."""
import contextlib
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from support import DSU_CC, DSUTRACE, ROOT
from support.build import Builder
from support.card import Card
from support.guest import Guest
from support.machine import Host

FIRMWARE = ROOT / "bench/firmware"
RUNS = 3
# So that the recording is not mostly stalls.
WIDE_LINKS = "--sim=link-rate=1e12,total-rate=1e14"
# Of receiver.c, on average.
EVENTS_PER_FRAME = 6.9

Word = str | Path


class Bench(contextlib.ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.host, self.build = folder, Host(folder / "host"), Builder(folder / "built")
        self.callback(self.host.kill_all)

    def simulator(self, **settings: float | str) -> Card:
        return self.enter_context(contextlib.closing(Card(self.host, settings)))

    def guest(self) -> Guest:
        guest = self.enter_context(contextlib.closing(Guest("6.1", self.folder)))
        guest.load_driver()
        return guest

    def receiver(self, *flags: str) -> Path:
        return self.build.compile(DSU_CC, "receiver.elf", FIRMWARE / "receiver.c", *flags)

    def record_command(self, folder: Path, events: float, clusters: str = "0-15", sources: int = 272) -> list[Word]:
        """For at least so many of the receiver's events."""
        image = self.receiver(f"-DFRAMES={round(1.02 * events / sources / EVENTS_PER_FRAME)}",
                              f"-DCORES={min(sources, 17)}")
        return [DSUTRACE, "record", WIDE_LINKS, "-e", "rx:*", "-o", folder, f"{image}@{clusters}"]


def output_of(*argv: Word) -> str:
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0, (argv, done.stdout[-2000:], done.stderr)
    return done.stdout


def remove(path: Path | None) -> None:
    if path and path.is_dir():
        shutil.rmtree(path)
    elif path:
        path.unlink(missing_ok=True)


def seconds(*argv: Word, makes: Path | None = None, runs: int = RUNS) -> float:
    """The median wall time, with standard output going to /dev/null."""
    times = []
    for _ in range(runs):
        remove(makes)
        start = time.perf_counter()
        done = subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        times.append(time.perf_counter() - start)
        assert done.returncode == 0, (argv, done.stderr)
    return statistics.median(times)


def report(what: str, figure: float, unit: str, at_least: float | None = None, at_most: float | None = None,
           detail: str = "") -> None:
    missed = at_least is not None and figure < at_least or at_most is not None and figure > at_most
    target = f">= {at_least:g}" if at_least is not None else f"<= {at_most:g}" if at_most is not None else ""
    print(f"  {what:<50}{figure:>9.4g} {unit:<7}{target:<9}{'MISSED' if missed else '':<7}{detail}", flush=True)
