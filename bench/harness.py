# SPDX-License-Identifier: MIT
"""What the benchmarks share."""
import contextlib
from pathlib import Path

from support.build import Builder
from support.card import Card
from support.guest import Guest
from support.machine import Host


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


def report(what: str, figure: float, unit: str, at_least: float | None = None, at_most: float | None = None,
           detail: str = "") -> None:
    missed = at_least is not None and figure < at_least or at_most is not None and figure > at_most
    target = f">= {at_least:g}" if at_least is not None else f"<= {at_most:g}" if at_most is not None else ""
    print(f"  {what:<50}{figure:>9.4g} {unit:<7}{target:<9}{'MISSED' if missed else '':<7}{detail}", flush=True)
