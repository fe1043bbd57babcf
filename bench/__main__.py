# SPDX-License-Identifier: MIT
"""make bench [BENCH='PART ...']: figures, each beside its peer or its target. Run it on a quiet machine."""
import importlib
import sys
import tempfile
from pathlib import Path

from .harness import Bench

PARTS = ["cost", "calls", "mpi", "capture", "readers", "kernel", "scale", "query",
         "growth", "view", "live", "simulator", "clock", "diff", "planted"]

for part in sys.argv[1:] or PARTS:
    if part not in PARTS:
        sys.exit(f"bench: there is no part '{part}'; there are: {' '.join(PARTS)}")
    with tempfile.TemporaryDirectory(prefix="dsu-bench-", dir="/dev/shm") as folder:
        module = importlib.import_module(f"bench.{part}")
        print(f"\n{module.__doc__}", flush=True)
        with Bench(Path(folder)) as bench:
            module.run(bench)
