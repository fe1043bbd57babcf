# SPDX-License-Identifier: MIT
"""In blocking mode a core waits for a slow recorder, but only for a limited time for one that is stopped."""
import re
import signal
import socket
import time

import pytest

from support import wait_until
from support.counting import assert_unbroken, counts_by_core
from support.read import check, column, events, everything, faults, grouped, info

pytestmark = pytest.mark.lengthy
LIMIT_S, COMMAND_TIMEOUT_S = 2, 5
# In gdb's remote protocol.
RESUME, INTERRUPT = b"$vCont;c#a8", b"\x03"
RING_BYTES = 16384
OPTIONS = ("--buffer-size", RING_BYTES, "-e", "test:count")


def wait_until_room_is_made(folder):
    capture = folder / "card0.dsu"
    size = capture.stat().st_size
    wait_until(lambda: capture.stat().st_size > size + 4 * RING_BYTES, "the recorder to drain the ring")


@pytest.fixture
def flood(build, work):
    """Records a core that emits for ever, as fast as it can."""
    def start(card):
        recorder = card.start_recording(work / "out", *OPTIONS, build.firmware("counter", ONE_CORE=1))
        wait_until_room_is_made(work / "out")
        return recorder

    return start


def assert_nothing_is_lost(recorder, folder):
    wait_until_room_is_made(folder)
    recorder.signal(signal.SIGINT).wait()
    assert_unbroken(events(folder))
    assert info(folder)["lost"] == 0


def test_cores_go_on_without_a_stopped_recorder_and_wait_again_once_it_drains(card, build, work):
    image, drive = build.firmware("counter", COUNT=1000), build.program("drive")
    # The sleeper keeps the recording open.
    recorder = card.start_recording(work / "out", *OPTIONS, f"{build.firmware('counter', PAUSE_US=10 ** 9)}@3")
    recorder.signal(signal.SIGSTOP)
    card.run(drive, "spawn", image, "0-1", "wait", "0-1")
    recorder.signal(signal.SIGCONT)
    wait_until(lambda: info(work / "out", status=None)["lost"], "the losses")
    card.run(drive, "spawn", image, "2", "wait", "2")
    assert "lost" in recorder.signal(signal.SIGINT).wait().err

    traced = everything(work / "out")
    counts, named = counts_by_core(traced), grouped(traced, "name")
    losses, stalls = grouped(named["dsu:lost"], "source"), grouped(named["dsu:stall"], "source")
    assert set(losses) == {f"card0/node{node}/core{core}" for node in (0, 1) for core in range(17)}
    for source, lost in losses.items():
        assert len(counts.get(source, [])) + sum(column(lost, "count")) == 1000
    assert max(column(named["dsu:stall"], "duration_ns")) > 0.9 * LIMIT_S * 1e9
    later = [f"card0/node2/core{core}" for core in range(17)]
    assert all(counts[source] == list(range(1000)) for source in later) and set(later) & set(stalls)
    assert faults(check(work / "out", status=1)) == {"loss"}


def test_a_slow_recorder_loses_nothing(simulator, flood, work):
    recorder = flood(simulator())
    for _ in range(4):
        wait_until_room_is_made(work / "out")
        recorder.signal(signal.SIGSTOP)
        time.sleep(LIMIT_S / 3)
        recorder.signal(signal.SIGCONT)
    assert_nothing_is_lost(recorder, work / "out")


@pytest.mark.slow
@pytest.mark.parametrize("how", ["signal", "debugger"])
def test_the_time_in_which_the_simulator_is_stopped_does_not_count(simulator, flood, work, how):
    card = simulator(gdb=0)
    port = wait_until(lambda: re.search(r"127.0.0.1:(\d+)\n", card.log.read_text()), "gdb's port")[1]
    with socket.create_connection(("127.0.0.1", int(port))) as gdb:
        gdb.sendall(RESUME)
        recorder = flood(card).signal(signal.SIGSTOP)
        time.sleep(0.2)
        if how == "signal":
            card.simulator.send_signal(signal.SIGSTOP)
        else:
            gdb.sendall(INTERRUPT)
        time.sleep(LIMIT_S + 0.2)
        if how == "signal":
            card.simulator.send_signal(signal.SIGCONT)
        else:
            gdb.sendall(RESUME)
        time.sleep(0.2)
        assert_nothing_is_lost(recorder.signal(signal.SIGCONT), work / "out")


@pytest.mark.slow
def test_a_recorder_that_is_stopped_with_its_simulator_in_mid_command_keeps_the_card(simulator, flood, work):
    card = simulator()
    recorder = flood(card)
    card.simulator.send_signal(signal.SIGSTOP)
    # The recorder asks for the card's status once a second.
    time.sleep(1.3)
    recorder.signal(signal.SIGSTOP)
    time.sleep(COMMAND_TIMEOUT_S)
    assert recorder.signal(signal.SIGCONT).running(0.3), recorder.err
    card.simulator.send_signal(signal.SIGCONT)
    assert_nothing_is_lost(recorder, work / "out")
