# SPDX-License-Identifier: MIT
"""Readers, beside babeltrace2 on our CTF of the same 10 million events of 272 cores; and on LTTng's own."""
import collections
import re
import subprocess
from collections.abc import Iterator

from support import DSUTRACE
from support.build import sdk_flags
from support.read import check, info

from .harness import FIRMWARE, Bench, Word, output_of, report, seconds

# An event's name and one of its values, in either program's text.
NAME, VALUE = re.compile(rb"rx:\w+"), re.compile(rb" (?:length|status|bytes|value) ?= ?(-?\d+)")


def lines_of(*argv: Word) -> Iterator[bytes]:
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        yield from process.stdout or ()
    assert process.returncode == 0, argv


def digest(*argv: Word) -> dict[bytes, tuple[int, int]]:
    """For each event of the receiver, how often it is printed, and the sum of a field."""
    counts: collections.Counter[bytes] = collections.Counter()
    sums: collections.Counter[bytes] = collections.Counter()
    for line in lines_of(*argv):
        if name := NAME.search(line):
            counts[name[0]] += 1
            if value := VALUE.search(line, name.end()):
                sums[name[0]] += int(value[1])
    return {name: (counts[name], sums[name]) for name in counts}


def compare(what: str, ours: float, peer: float, events: int, target: float) -> None:
    report(f"{what}: faster by", peer / ours, "times", at_least=target,
           detail=f"{events / ours / 1e6:.1f} M events/s, babeltrace2 {events / peer / 1e6:.2f}")


def measure_card(bench: Bench) -> None:
    recording, ctf, out = (bench.folder / name for name in ("recording", "ctf", "out"))
    output_of(*bench.record_command(recording, 10e6))
    output_of(DSUTRACE, "merge", "-o", ctf, recording)
    printed, verdict = digest(DSUTRACE, "print", recording), check(recording)
    events = sum(count for count, _ in printed.values())
    assert printed == digest("babeltrace2", ctf) and verdict["events"] == events >= 10e6

    compare("check", seconds(DSUTRACE, "check", recording), seconds("babeltrace2", "-o", "dummy", ctf, runs=1),
            events, 20)
    compare("print", seconds(DSUTRACE, "print", recording), seconds("babeltrace2", ctf, runs=1), events, 15)
    rewriting = seconds("babeltrace2", "-o", "ctf", "-w", out, ctf, makes=out, runs=1)
    compare("merge", seconds(DSUTRACE, "merge", "-o", out, recording, makes=out), rewriting, events, 15)
    compare("export", seconds(DSUTRACE, "export", "-o", out, recording, makes=out), rewriting, events, 8)


def measure_lttng(bench: Bench) -> None:
    program = bench.build.compile("cc", "receiver", FIRMWARE / "receiver.c", "-DFRAMES=1000",
                                  *sdk_flags("dsutrace-ust"))
    recording = bench.folder / "host-recording"
    output_of(DSUTRACE, "record", "-u", "rx:*", "--lttng-buffer-size", "256M", "-o", recording, "--", program)
    trace = recording / "lttng"
    # A reading that comes from the cache would be no match for babeltrace2's.
    first_reading = ("env", "DSU_CACHE_SIZE=0", DSUTRACE, "print", trace)
    assert digest(*first_reading) == digest("babeltrace2", trace)
    compare("print of LTTng-UST", seconds(*first_reading), seconds("babeltrace2", trace),
            info(trace)["events"], 2)


def run(bench: Bench) -> None:
    measure_card(bench)
    measure_lttng(bench)
