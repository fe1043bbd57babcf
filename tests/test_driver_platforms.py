# SPDX-License-Identifier: MIT
"""The driver with what real machines have: an IOMMU, bounce buffers, narrow DMA, PREEMPT_RT and PCIe errors."""
import os
import re
import signal

import pytest

from support import wait_until
from support.counting import assert_unbroken, counts_by_core
from support.read import check, events, everything, faults, info, wait_for_events
from support.truth import assert_inside_round_trips

pytestmark = pytest.mark.guest
# The kernel is told to leave this memory alone.
CARVE_OUT = 0x30000000
# Linux 5.10 knows only the first way to ask for strict mode.
IOMMU = f"intel_iommu=on,strict iommu.strict=1 memmap=1M${CARVE_OUT:#x}"
BOUNCING = "swiotlb=force"
# The root port reports these. The first is fatal, and resets the link.
FATAL, NOT_FATAL = "DLP", "COMP_TIME"
# Prints how the first page of a lent node is cached, before and after an mprotect().
SHOW_CACHING = """import ctypes, mmap, os, sys
memory = mmap.mmap(os.open(sys.argv[1], os.O_RDWR), 4096)
address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
for _ in range(2):
    memory[0]
    with open("/sys/module/lender/parameters/entry", "w") as entry:
        entry.write(str(address))
    with open("/sys/module/lender/parameters/entry") as entry:
        print({0: "write-back", 0x10: "uncached"}[int(entry.read()) & 0x98])
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), 4096, mmap.PROT_READ) == 0
"""


@pytest.fixture(scope="module", autouse=True)
def own_guests(booted):
    yield
    for key in [key for key in booted if key[1] in (IOMMU, BOUNCING)]:
        booted.pop(key).close()


@pytest.fixture(params=["6.12", *(pytest.param(series, marks=pytest.mark.release) for series in ("6.1", "5.10"))])
def iommu(boot, request):
    return boot(request.param, arguments=IOMMU)


@pytest.fixture
def real_time(boot):
    return boot("rt", arguments=BOUNCING)


@pytest.fixture
def drive(build):
    return build.program("drive")


def assert_all_dma_works(card, build, folder):
    """Messages and copies of every size, and a ring that wraps many times."""
    card.run(build.program("queues"), build.firmware("echo"))
    recorder = card.start_recording(folder, "--buffer-size", "16k", "-e", "test:count",
                                    build.firmware("counter", PAUSE_US=200, ONE_CORE=1))
    wait_until(lambda: card.counter("trace_bytes") > 4 * 16384, "the ring to wrap")
    recorder.signal(signal.SIGINT).wait()
    assert assert_unbroken(events(folder))["card0/node0/core0"][0] == 0
    assert "DMA fault" not in card.log.read_text()


def test_behind_a_strict_iommu(iommu, build, work):
    card = iommu.plug(express=True)
    assert iommu.read(f"{card.sysfs}/iommu_group/type") == "DMA\n"
    assert_all_dma_works(card, build, work / "out")


def test_a_narrow_card_behind_an_iommu(iommu, build, work):
    assert_all_dma_works(iommu.plug(dma_bits=28), build, work / "out")


def test_a_narrow_card_gets_memory_that_it_reaches(boot, build, work):
    card = boot("6.1").plug(dma_bits=28)
    assert_all_dma_works(card, build, work / "out")
    refusal = card.dsutrace("record", "--buffer-size", "256M", "-o", work / "large", status=1).err
    assert "the card's DMA reaches; give a smaller --buffer-size" in refusal


def test_a_width_that_is_not_reported_or_out_of_range(boot, build, drive):
    guest = boot("6.1")
    card = guest.plug(dma_bits=0)
    assert guest.read(f"{card.sysfs}/dma_mask_bits") == "64\n"
    card.run(drive, "spawn", build.firmware("echo"), "0", "ping", "1", "0")
    guest.expect_warning("DMA has 16 address bits")
    assert not guest.plug(dma_bits=16).bound and "DMA has 16 address bits" in guest.recent_console()


def test_the_capture_node_takes_no_bounce_buffers(real_time, build, work):
    def bounce_buffers(name):
        return int(real_time.read(f"/sys/kernel/debug/swiotlb/io_tlb_{name}"))

    card = real_time.plug()
    # Each has 2 KiB, so the largest ring is as large as all of them.
    assert bounce_buffers("nslabs") == (64 << 20) // 2048
    for size in "16M", "64M":
        recorder = card.start_recording(work / size, "-d", f"{card.node}-trace", "--buffer-size", size)
        assert card.attribute("state") == "recording", recorder.err
        assert bounce_buffers("used") == 0
        recorder.signal(signal.SIGINT).wait()
    assert_all_dma_works(card, build, work / "out")


def test_a_storm_masks_no_vector_for_good_on_preempt_rt(real_time):
    def interrupts():
        rows = [line.split() for line in real_time.read("/proc/interrupts").splitlines()]
        return [int(row[1]) + int(row[2]) for row in rows if row[0].rstrip(":") in vectors]

    assert real_time.read("/sys/kernel/realtime") == "1\n"
    real_time.expect_warning("No irq handler for vector|RT throttling activated")
    card = real_time.plug()
    vectors = real_time.ask("list", f"{card.sysfs}/msi_irqs")
    real_time.run("insmod", real_time.kernel / "late_irq/late_irq.ko")
    # Under emulation the storm would seldom reach the usual budget.
    real_time.write("/sys/module/dsu_pcie/parameters/irq_budget", "1")
    card.misbehave("storm")
    wait_until(lambda: card.counter("throttles") > 20, "throttling")
    assert int(real_time.read("/sys/module/late_irq/parameters/raised")) > 10
    before = interrupts()
    assert len(before) == 2
    wait_until(lambda: all(a < b for a, b in zip(before, interrupts())), "both vectors")
    card.misbehave("no")
    real_time.write("/sys/module/dsu_pcie/parameters/irq_budget", "64")
    real_time.run("rmmod", "late_irq")


def test_surprise_removal(iommu, build, drive, ticker, work):
    """Each card has one kind of user, so that each kind is the first to find its card gone."""
    recorded, read, polled, copying, waited_for, idle = cards = [iommu.plug(clusters=1) for _ in range(6)]
    recorder = recorded.start_recording(work / "out", "-e", "test:count", f"{ticker}@0")
    holders = [card.spawn(build.program("holder"), card.node, wait)
               for card, wait in ((read, "read"), (polled, "poll"))]
    waiters = [waited_for.spawn(drive, "pop", "silent"), copying.spawn(drive, "dma", "1000000")]
    wait_until(lambda: all("waiting" in process.out for process in holders + waiters), "the waiters")
    for card in read, polled:
        card.run(drive, "spawn", ticker, "0", "toggle", "test:count", "1")
        wait_until(lambda card=card: card.counter("trace_bytes"), "a block")
    wait_for_events(work / "out")
    iommu.expect_warning("the card is gone: its link is down")
    for card in cards:
        card.misbehave("unplugged")
    for process in recorder, *waiters, idle.spawn(drive, "stop", "0"):
        assert "the card is gone" in process.wait(1).err
    for holder in holders:
        holder.wait()
    assert assert_unbroken(events(work / "out", status=3))["card0/node0/core0"][0] == 0
    assert info(work / "out", status=3)["damaged_bytes"] == 0
    assert "the card is gone" in idle.run(drive, status=1).err
    for card in cards:
        assert card.attribute("state") == "gone" and card.counter("timeouts") == card.counter("protocol_errors") == 0

    recorded.misbehave("no")
    iommu.write(f"{recorded.sysfs}/driver/unbind", recorded.device)
    iommu.write("/sys/bus/pci/drivers_probe", recorded.device)
    recorded.run(drive, "spawn", build.firmware("echo"), "0", "ping", "1", "0")


def inject(card, error, outcome="successful"):
    def recoveries():
        return re.findall(r"device recovery (\w+)", card.machine.recent_console(), re.IGNORECASE)

    before = len(recoveries())
    card.machine.expect_warning("pcieport")
    card.inject_error(error)
    assert wait_until(lambda: recoveries()[before:], "the recovery") == [outcome]


def assert_a_capture_survives_errors(guest, build, folder):
    """The firmware runs on. It loses events only in a fatal error, and the capture says so."""
    card = guest.plug(express=True, drift_ppm=50)
    recorder = card.start_recording(folder, "-e", "test:count", build.firmware("counter", PAUSE_US=200, ONE_CORE=1))
    waiter = card.spawn(build.program("drive"), "pop", "silent")
    wait_until(lambda: "waiting" in waiter.out, "the waiter")
    for error in NOT_FATAL, FATAL, FATAL, None:
        samples = card.counter("clock_samples")
        wait_until(lambda: card.counter("clock_samples") > samples + 1, "clock samples")
        wait_for_events(folder, info(folder, status=None)["events"] + 100)
        assert waiter.running() == (card.counter("resets") == 0)
        if error:
            inject(card, error)
    assert "reset" in waiter.wait(1).err and card.counter("resets") == 2
    interrupts = card.counter("interrupts")
    recorder.signal(signal.SIGINT).wait(None)
    assert card.counter("interrupts") > interrupts and "DMA fault" not in card.log.read_text()
    assert info(folder)["cards"][0]["segments"] == 4

    stretches = [[]]
    for event in everything("-s", "card0/node0", folder):
        stretches += [[]] if event["name"] == "dsu:reset" else []
        stretches[-1].append(event)
    assert len(stretches) == 3 and all(map(assert_unbroken, stretches)) and counts_by_core(sum(stretches, []))
    assert faults(check(folder, status=None))


def test_a_capture_survives_pcie_errors(iommu, build, work):
    assert_a_capture_survives_errors(iommu, build, work / "out")


def test_a_link_that_is_down_before_its_error_is_reported(iommu, build, drive, work):
    """As under Downstream Port Containment. This card loses its firmware and its clock too."""
    card = iommu.plug(express=True, drift_ppm=50)
    recorder = card.start_recording(work / "out", "-e", "test:echo")
    pings = card.run(drive, "spawn", build.firmware("echo"), "0", "ping", "20", "5").out
    wait_for_events(work / "out", 20)
    card.misbehave("unplugged")
    wait_until(lambda: card.attribute("state") == "offline", "the driver")
    # The guest's clock stands still meanwhile, and with it the driver's limit.
    iommu.monitor("stop")
    card.misbehave("no")
    iommu.monitor("cont")
    inject(card, FATAL)
    pings += card.run(drive, "spawn", build.firmware("echo"), "0", "ping", "20", "5").out
    recorder.signal(signal.SIGINT).wait(None)
    assert info(work / "out")["cards"][0]["segments"] == 2
    assert_inside_round_trips(work / "out", pings)


def test_a_card_that_does_not_come_back_from_an_error(iommu, drive):
    card = iommu.plug(express=True)
    card.misbehave("unplugged")
    iommu.expect_warning("did not come back from the reset")
    inject(card, FATAL, "failed")
    assert card.attribute("state") == "gone" and "the card is gone" in card.run(drive, status=1).err


@pytest.mark.parametrize("start, cached, caching", [(CARVE_OUT, 1, "write-back"), (CARVE_OUT, 0, "uncached"),
                                                    (0, 1, "write-back")])
def test_lent_memory_is_cached_as_its_lender_says(iommu, start, cached, caching):
    iommu.run("insmod", iommu.kernel / "lender/lender.ko", f"start={start}", f"cached={cached}")
    try:
        node, = iommu.ask("list", "/sys/devices/virtual/dsu")
        assert iommu.run("python3", "-IS", "-c", SHOW_CACHING, f"/dev/{node}").out.split() == [caching] * 2
    finally:
        iommu.run("rmmod", "lender")
    assert f"{CARVE_OUT:016x}" not in iommu.read("/sys/kernel/debug/x86/pat_memtype_list")


def test_an_ivshmem_device_does_not_load_the_driver(boot, work):
    """udev gives a new device's alias to modprobe."""
    guest = boot("6.1")
    card = guest.plug()
    modules = work / "lib/modules" / guest.read("/proc/sys/kernel/osrelease").strip()
    modules.mkdir(parents=True)
    os.symlink(guest.driver, modules / "dsu_pcie.ko")
    guest.run("depmod", "-b", work)
    guest.run("modprobe", "-d", work, "--show-depends", "dsu_pcie")
    guest.run("modprobe", "-d", work, "--show-depends", guest.read(f"{card.sysfs}/modalias").strip(), status=1)
    assert card.bound
