# SPDX-License-Identifier: MIT
"""The guest that other tests stand on: it survives patching its code, and says why when it dies."""
import contextlib
import os
import signal

import pytest

from support.guest import Guest, GuestDied

pytestmark = pytest.mark.guest


@pytest.fixture
def doomed(shared):
    with contextlib.closing(Guest("6.1", shared)) as guest:
        yield guest


def test_the_kernel_survives_switching_tracepoints_beside_a_loop_that_forks(boot):
    guest = boot("6.12")
    guest.expect_warning("Scheduler tracepoints stat_sleep")
    forks = guest.spawn("sh", "-c", "while :; do /bin/true; done")
    for _ in range(20):
        for state in "10":
            guest.write("/sys/kernel/tracing/events/sched/enable", state)
    assert forks.running()


def test_a_panic_shows_the_console_to_whoever_asks_next(doomed):
    with pytest.raises(GuestDied, match="(?s)QEMU has ended.*Kernel panic.*sysrq triggered crash"):
        doomed.write("/proc/sysrq-trigger", "c")
    for ask in (lambda: doomed.ask("exists", "/"), lambda: doomed.monitor("query-status")):
        with pytest.raises(GuestDied, match="(?s)Broken pipe.*sysrq triggered crash"):
            ask()


def test_a_hang_and_a_reset_connection_show_the_console(doomed):
    doomed.write("/dev/kmsg", "<6>last words\n")
    doomed.monitor("stop")
    doomed.agent.ours.settimeout(0.2)
    with pytest.raises(GuestDied, match="(?s)timed out.*QEMU still runs.*last words"):
        doomed.ask("exists", "/")
    # A socket that is closed with unread data resets its peer.
    doomed.qemu.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, doomed.qemu.pid, os.WSTOPPED)
    doomed.qmp.send({"execute": "cont"})
    doomed.qemu.kill()
    with pytest.raises(GuestDied, match="(?s)Connection reset.*status -9.*last words"):
        doomed.qmp.receive()


def test_a_failed_boot_shows_the_console(shared):
    with pytest.raises(GuestDied, match="(?s)Linux version.*Kernel panic"):
        Guest("6.1", shared, "rdinit=/nothing")
