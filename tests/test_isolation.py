# SPDX-License-Identifier: MIT
"""Tests that run side by side do not meet through LTTng."""
import signal
import sys

from support import ROOT, wait_until

OTHER_WORKER = """import os, sys
from support.isolation import isolate_lttng
isolate_lttng(sys.argv[1])
os.execvp("lttng", ["lttng", "list"])"""


def test_another_worker_does_not_find_this_ones_daemon(host, work):
    daemon = host.spawn("lttng-sessiond", "--no-kernel")
    wait_until(lambda: host.run("lttng", "list", status=None).status == 0, "the daemon")
    other = host.run("env", "-C", ROOT / "tests", sys.executable, "-Bc", OTHER_WORKER, work, status=None)
    daemon.signal(signal.SIGTERM).wait(None)
    assert other.status and "No session daemon" in other.err
