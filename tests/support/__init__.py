# SPDX-License-Identifier: MIT
"""What the tests, the benchmarks and the kernel demo share."""
import os
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("DSU_BUILD", "build")
DSUTRACE = BUILD / "bin/dsutrace"
DSU_SIM = BUILD / "bin/dsu-sim"
DSU_CC = BUILD / "bin/dsu-cc"

# Long enough for an emulated guest on a loaded machine.
PATIENCE_S = 150


def wait_until(condition, what, timeout=PATIENCE_S):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result
