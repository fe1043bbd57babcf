# SPDX-License-Identifier: MIT
"""query, beside check on the same 10 million events; and its memory at 100 million."""
import json
import statistics
from pathlib import Path

from support import DSUTRACE
from support.read import info

from .harness import Bench, Word, output_of, remove, report, seconds

ROUNDS = 5
SUMS = "SELECT name, count(*) AS calls, sum(dur) AS total_ns FROM span WHERE complete{} GROUP BY name"
# The second is grouped in several batches, the third has its values in a file, and SQLite sorts the last.
HEAVY = {"a first query": SUMS.format(""),
         "events by name and source": "SELECT name, source, count(*), max(ts) FROM event GROUP BY name, source",
         "a percentile of all spans": "SELECT percentile(dur, 99) FROM span",
         "spans by a field's value": "SELECT fields ->> 'length', median(dur) FROM span GROUP BY 1"}


class Subject:
    """A recording, with a cache of its own."""

    def __init__(self, bench: Bench, name: str, events: float, clusters: str = "0-15", sources: int = 272) -> None:
        self.path, self.cache = bench.folder / name, bench.folder / f"{name}-cache"
        output_of(*bench.record_command(self.path, events, clusters, sources))
        self.info = info(self.path)
        assert self.info["events"] >= events

    def command(self, *arguments: Word) -> list[Word]:
        return ["env", f"XDG_CACHE_HOME={self.cache}", DSUTRACE, *arguments, self.path]

    def rows(self, *arguments: Word) -> list[dict[str, str | int]]:
        return list(json.loads(output_of(*self.command(*arguments, "--json"))))

    def assert_sums(self, sql: str, *window: str) -> int:
        """They are those of stats. This gives how many spans there are."""
        ours = {row["name"]: (int(row["calls"]), row["total_ns"]) for row in self.rows("query", sql)}
        assert ours == {row["name"]: (row["calls"], row["total_ns"]) for row in self.rows("stats", *window)
                        if row["source"] == "all"} != {}
        return sum(calls for calls, _ in ours.values())

    def compare(self, what: str, sql: str, most: float | None, makes: Path | None = None, detail: str = "") -> None:
        """In turns, and by the median round: a shared machine's speed changes within seconds."""
        pairs = [(seconds(*self.command("query", sql), makes=makes, runs=1), seconds(*self.command("check"), runs=1))
                 for _ in range(ROUNDS)]
        own, check = (statistics.median(times) for times in zip(*pairs))
        report(f"{what}, over check", own / check, "", at_most=most, detail=f"{own:.3f} s, {check:.3f} s{detail}")

    def compare_millisecond(self, what: str, most: float | None) -> None:
        begin = (self.info["duration_ns"] - 1_000_000) // 2
        end = begin + 1_000_000
        sql = SUMS.format(f" AND ts BETWEEN {begin} AND {end} AND end_ts <= {end}")
        spans = self.assert_sums(sql, "--begin", f"{begin}ns", "--end", f"{end}ns")
        self.compare(f"1 ms of {self.info['duration_ns'] / 1e6:.0f}, {what}", sql, most, detail=f", {spans} spans")

    def remove(self) -> None:
        remove(self.path)
        remove(self.cache)


def run(bench: Bench) -> None:
    dense = Subject(bench, "dense", 10e6)
    dense.compare("a first query", SUMS.format(""), 7, makes=dense.cache)
    dense.compare("a later one", SUMS.format(""), 3)
    dense.assert_sums(SUMS.format(""))
    # On 272 cores a millisecond is a quarter of the trace.
    dense.compare_millisecond("on 272 cores", 0.1)
    dense.remove()

    sparse = Subject(bench, "sparse", 10e6, "0", 17)
    sparse.compare_millisecond("on 17 cores", 0.1)
    sparse.remove()

    large, peak = Subject(bench, "large", 100e6), bench.folder / "peak"
    for what, sql in HEAVY.items():
        took = seconds("/usr/bin/time", "-o", peak, "-f", "%M", *large.command("query", sql), runs=1)
        report(f"100 M, {what}: peak memory", int(peak.read_text()) * 1024 / 1e6, "MB", at_most=512,
               detail=f"{took:.1f} s")
    large.assert_sums(SUMS.format(""))
