# SPDX-License-Identifier: MIT
"""make demo-kernel: the offload example on the real driver, with LTTng or ftrace tracing the kernel."""
import os
import shlex
import subprocess
import sys

from . import BUILD, DSUTRACE
from .build import OFFLOAD
from .guest import Guest

FOLDER = BUILD / "demo-kernel"
# The events of a job's round trip; the others are in the recording too.
SHOWN = r"job__|queue.p.*_E|dsu_pcie_irq|sched_switch|irq_handler_entry"
SHOWN_LINES = 60


def run_in(guest, *argv):
    print("guest#", shlex.join(map(str, argv)), flush=True)
    process = guest.run(*argv)
    print(process.out + process.err, end="", flush=True)


def record(series):
    print(f"Booting Linux {series} under QEMU, with a simulated card in a PCI slot.", flush=True)
    guest = Guest(series, FOLDER)
    try:
        guest.plug(drift_ppm=50)
        run_in(guest, "insmod", guest.driver)
        if guest.probe.exists():
            guest.load_probe()
        run_in(guest, DSUTRACE, "devices")
        run_in(guest, DSUTRACE, "record", "-e", "*", "-u", "*", "-k", "sched_switch,sched_waking",
               "-k", "irq_handler_*", "-k", "dsu_pcie_*", "-o", FOLDER / "recording", "--", *OFFLOAD)
        warnings = guest.warnings()
        assert not warnings, warnings
    finally:
        guest.close()


def show():
    os.chdir(FOLDER)
    for command in ("dsutrace check recording", "dsutrace merge -o merged recording",
                    "dsutrace print merged | sed -n '/host:job__in.*job *= *3/,/host:job__out/p' | "
                    f"grep -E '{SHOWN}' | sed -n '1,{SHOWN_LINES}p'"):
        print("host$", command, flush=True)
        subprocess.run(["bash", "-o", "pipefail", "-c", command], check=True,
                       env={**os.environ, "PATH": f"{DSUTRACE.parent}:{os.environ['PATH']}"})
    print(f"The recording is {FOLDER}/recording; babeltrace2 reads {FOLDER}/merged.")
    print("See it in a browser:\n ", shlex.join([str(DSUTRACE), "view", str(FOLDER / "recording")]))


record(sys.argv[1])
show()
