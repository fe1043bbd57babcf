# SPDX-License-Identifier: MIT
"""Reading the guest's events from ftrace, beside `trace-cmd report` on a trace.dat with the very same pages."""
import contextlib

from support import DSUTRACE, ROOT
from support.guest import Guest
from support.read import info
from support.trace_dat import from_recording, version_7

from .harness import Bench, Word, remove, report, seconds
from .readers import lines_of

ROUNDS, TARGET = "300000", 15


def run(bench: Bench) -> None:
    recording, out = bench.folder / "recording", bench.folder / "out"
    program = bench.build.compile("cc", "pipes", ROOT / "bench/programs/pipes.c")
    with contextlib.closing(Guest("6.12", bench.folder)) as guest:
        # The guest writes to this machine's folders too slowly to keep up.
        guest.dsutrace("record", "--kernel-tracer", "ftrace", "-k", "sched_*,irq_*", "--syscall", "read,write",
                       "--kernel-buffer-size", "64M", "-o", "/tmp/recording", "--", program, ROUNDS)
        guest.run("cp", "-r", "/tmp/recording", recording)
    plain = from_recording(recording, bench.folder / "trace.dat")
    compressed = version_7(plain)
    events = info(recording)["events"]
    assert events == info(compressed)["events"] == sum(b"] " in line for line in lines_of("trace-cmd", "report", plain))
    print(f"  {events:,} events")

    peer = min(seconds("trace-cmd", "report", path) for path in (plain, compressed))
    jobs: list[tuple[str, list[Word], int | None]] = [
        ("check of the recording", ["check", recording], TARGET),
        ("print of the recording", ["print", recording], TARGET),
        ("merge of the recording", ["merge", "-o", out, recording], None),
        ("check of trace.dat, version 7", ["check", compressed], None),
        ("print of trace.dat, version 7", ["print", compressed], None),
    ]
    for what, arguments, target in jobs:
        ours = seconds(DSUTRACE, *arguments, makes=out)
        report(f"{what}: faster by", peer / ours, "times", at_least=target,
               detail=f"{events / ours / 1e6:.1f} M events/s, trace-cmd {events / peer / 1e6:.2f}")
    remove(out)
