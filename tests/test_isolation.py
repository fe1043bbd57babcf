# SPDX-License-Identifier: MIT
"""Tests that run side by side do not disturb each other."""
import signal
import sys
import threading

from support import ROOT, wait_until
from support.isolation import turn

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


def test_a_test_that_is_alone_waits_for_the_others(work):
    entered = threading.Event()

    def enter():
        with turn(work, alone=True):
            entered.set()

    with turn(work, alone=False), turn(work, alone=False):
        threading.Thread(target=enter).start()
        assert not entered.wait(0.1)
    wait_until(entered.is_set, "its turn")
