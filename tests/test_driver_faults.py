# SPDX-License-Identifier: MIT
"""The driver, on both kernels, when the card goes away, stops answering or lies."""
import base64
import re
import signal

import pytest

from support import DSUTRACE, wait_until
from support.capture import GARBAGE, read_chunks
from support.counting import assert_unbroken, counts_by_core
from support.truth import assert_inside_round_trips
from support.read import events, everything, grouped, info, wait_for_events


@pytest.fixture
def drive(build):
    return build.program("drive")


def start_waiters(card, drive):
    waiters = [card.spawn(drive, "pop", "silent"), card.spawn(drive, "dma", "1000000")]
    wait_until(lambda: all("waiting" in waiter.out for waiter in waiters), "the waiters")
    return waiters


def take_away(card, how):
    if how == "unbind":
        card.machine.write(f"{card.sysfs}/driver/unbind", card.device)
    else:
        card.machine.write(f"{card.sysfs}/remove", "1")


def bring_back(card):
    card.machine.write("/sys/bus/pci/rescan", "1")
    card.machine.write("/sys/bus/pci/drivers_probe", card.device)


def assert_works(card, ticker, folder):
    card.dsutrace("record", "-e", "test:count", "--duration", "0.2s", "-o", folder, f"{ticker}@1")
    assert_unbroken(events("-s", "card*/node1", folder))


@pytest.mark.parametrize("how", ["unbind", "remove"])
def test_the_card_goes_while_recorded_polled_and_in_mid_dma(guest, drive, ticker, work, how):
    card = guest.plug()
    recorder = card.start_recording(work / "out", "-e", "test:count", ticker)
    waiters = start_waiters(card, drive)
    wait_for_events(work / "out")
    take_away(card, how)
    for process in (recorder, *waiters):
        assert "the card is gone" in process.wait(1).err
    assert assert_unbroken(events(work / "out", status=3))["card0/node0/core0"][0] == 0
    assert info(work / "out", status=3)["damaged_bytes"] == 0
    bring_back(card)
    assert_works(card, ticker, work / "again")


@pytest.mark.parametrize("wait", ["read", "poll"])
def test_a_mapped_ring_outlives_the_card(guest, build, drive, ticker, wait):
    card = guest.plug()
    holder = card.spawn(build.program("holder"), card.node, wait)
    wait_until(lambda: "waiting" in holder.out, "the holder")
    card.run(drive, "spawn", ticker, "0", "toggle", "test:count", "1")
    assert "in use" in guest.run("rmmod", "dsu_pcie", status=1).err
    take_away(card, "remove")
    holder.wait()
    bring_back(card)


@pytest.mark.parametrize("kind", ["no", "forgetful"])
def test_a_reset_while_recording_starts_a_new_segment(guest, build, drive, ticker, work, kind):
    """A forgetful card loses its images and its clock in a reset, and the other only pauses."""
    card = guest.plug(resettable=True, misbehave=kind, drift_ppm=50)
    recorder = card.start_recording(work / "out", "-e", "test:echo")
    pings = card.run(drive, "spawn", build.firmware("echo"), "0", "ping", "20", "5").out
    waiter = card.spawn(drive, "pop", "silent")
    wait_until(lambda: "waiting" in waiter.out, "the waiter")
    guest.write(f"{card.sysfs}/reset", "1")
    if kind == "forgetful":
        assert "reset" in waiter.wait(1).err and card.counter("resets") == 1
        card.run(drive, "spawn", build.firmware("echo"), "0")
    pings += card.run(drive, "ping", "20", "5").out
    recorder.signal(signal.SIGINT).wait()
    assert info(work / "out")["cards"][0]["segments"] == 2
    assert_inside_round_trips(work / "out", pings)


def test_a_suspend_while_recording_starts_a_new_segment(boot, series, build, work):
    """The shared folders do not survive a suspend, so all that runs is copied out of them."""
    guest = boot(series, private=True)
    card = guest.plug(drift_ppm=50)
    drive, echo = build.program("drive"), build.firmware("echo")
    guest.run("sh", "-c", f"cp {DSUTRACE} $(ldd {DSUTRACE} {drive} | grep -o '/[^ ]* ' | sort -u) /run && "
                          f"cp {drive} /run/drive")
    loader = "/run/ld-linux-x86-64.so.2 --library-path /run"
    recorder = card.spawn("LANG=C", "sh", "-c",
                          f"exec {loader} /run/dsutrace record -e test:echo -o /run/out {echo} -- "
                          f"{loader} /run/drive ping 40 100 >/run/pings 2>/run/log")
    wait_until(lambda: guest.ask("exists", "/run/pings") and guest.read("/run/pings"), "a ping")
    guest.suspend(2)
    wait_until(lambda: "next:" in guest.read("/run/log"), "the summary")
    # It cannot finish exiting: that closes a file of the dead shares.
    guest.processes.remove(recorder)
    (work / "card0.dsu").write_bytes(base64.b64decode(guest.ask("download", "/run/out/card0.dsu")))
    assert info(work / "card0.dsu")["cards"][0]["segments"] == 2
    assert_inside_round_trips(work, guest.read("/run/pings"))


@pytest.mark.parametrize("how", ["hangs", "dies", "falls off the bus"])
def test_every_wait_has_a_deadline(guest, drive, ticker, work, how):
    card = guest.plug()
    recorder = card.start_recording(work / "out", "-e", "test:count", ticker)
    waiters = start_waiters(card, drive)
    wait_for_events(work / "out")
    guest.expect_warning("no answer to command")
    if how == "falls off the bus":
        guest.run("dd", "if=/dev/zero", f"of={card.sysfs}/config", "bs=1", "count=1", "seek=4", "conv=notrunc")
    else:
        card.simulator.send_signal(signal.SIGSTOP if how == "hangs" else signal.SIGKILL)
    assert re.search("does not answer|out of range", recorder.wait(1).err)
    for waiter in waiters:
        assert "does not answer" in waiter.wait(1).err
    assert card.attribute("state") == "failed" and card.counter("timeouts") == 1
    assert_unbroken(events(work / "out", status=3))
    if how == "hangs":
        card.simulator.send_signal(signal.SIGCONT)
        assert_works(card, ticker, work / "again")


@pytest.mark.parametrize("kind", ["bad-head", "bad-length"])
def test_indices_and_lengths_out_of_range(guest, ticker, work, kind):
    card = guest.plug()
    recorder = card.start_recording(work / "out", "-e", "test:count", ticker)
    wait_for_events(work / "out")
    card.misbehave(kind)
    assert "out of range" in recorder.wait(1).err and card.counter("protocol_errors") > 0
    assert_unbroken(events(work / "out", status=3))
    card.misbehave("no")
    assert_works(card, ticker, work / "again")


def test_garbage_in_the_ring(guest, ticker, work):
    card = guest.plug()
    recorder = card.start_recording(work / "out", "-e", "test:count", ticker)
    wait_for_events(work / "out")
    card.misbehave("garbage")
    wait_until(lambda: GARBAGE in [chunk.kind for chunk in read_chunks(work / "out/card0.dsu")], "garbage")
    card.misbehave("no")
    wait_for_events(work / "out", info(work / "out", status=3)["events"] + 100)
    recorder.signal(signal.SIGINT).wait(3)
    assert len(counts_by_core(events(work / "out", status=3))["card0/node0/core0"]) > 200


@pytest.mark.alone
def test_an_interrupt_storm_is_throttled(guest, build, drive, work):
    # The storm goes on while the driver unbinds, so an interrupt may be on its way to a vector that is freed.
    guest.expect_warning("No irq handler for vector")
    card = guest.plug(misbehave="storm")
    wait_until(lambda: card.counter("throttles") > 2, "throttling")
    card.dsutrace("record", "-e", "test:echo", "-o", work / "out", build.firmware("echo"), "--", drive,
                  "ping", "20", "0")
    assert len(grouped(everything(work / "out"), "name")["test:echo"]) == 20


@pytest.mark.parametrize("kind, logged", [("bad-magic", "no BAR has the magic"),
                                          ("bad-version", "interface version 2"),
                                          ("mute", "no answer to command")])
def test_a_card_that_is_not_ours_is_not_bound(guest, kind, logged):
    guest.expect_warning(f"{logged}|probe .*failed with error")
    card = guest.plug(misbehave=kind)
    assert not card.bound and f"{card.device}: " in guest.console.read_text().split(logged)[-2][-100:]
