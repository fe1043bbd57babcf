# SPDX-License-Identifier: MIT
"""The simulator: 272 busy cores out of step, with cycle and cache models, beside the same C on one core."""
from support import DSU_SIM

from .harness import FIRMWARE, Bench, output_of, report, seconds

WORK = ("-DFRAMES=400", "-DSAMPLES=512", "-DDSU_TRACE_DISABLE")


def run(bench: Bench) -> None:
    image = f"{bench.receiver(*WORK)}@0-15"
    native = bench.build.compile("cc", "receiver", FIRMWARE / "receiver.c", f"-I{FIRMWARE}/../../lib/include", *WORK)
    assert sorted(output_of(DSU_SIM, image).splitlines()) == sorted(output_of(native).splitlines())
    simulated, peer = seconds(DSU_SIM, image), seconds(native)
    report("slower by", simulated / peer, "times", at_most=60, detail=f"{simulated:.2f} s, native {peer:.3f} s")
