# SPDX-License-Identifier: MIT
"""The driver, on both kernels: its ABI, its lifetime, and its place in the system."""
import json
import re
import shutil
import struct

import pytest

from support import DSUTRACE, ROOT, wait_until
from support.counting import assert_unbroken
from support.read import events, info

FULL_GROUP, CAPTURE_GROUP, NOBODY = 4201, 4202, 65534


def test_the_ioctl_abi(guest, build, ticker):
    card = guest.plug()
    card.run(build.program("drive"), "spawn", ticker, "0", "toggle", "test:count", "1")
    assert "7 test(s)" in guest.run(build.program("ioctls"), card.node, f"{card.node}-trace").err


def test_random_ioctls_from_several_threads(guest, build, ticker, work):
    card = guest.plug()
    card.run(build.program("drive"), "spawn", ticker, "5-12", "spawn", build.firmware("echo"), "13",
             "toggle", "test:count", "1")
    counts = guest.run(build.program("random_ioctls"), card.node, f"{card.node}-trace", 1).out.split()
    assert len(counts) == 20 and min(map(int, counts)) > 0, "each request both worked and failed"
    card.dsutrace("record", "--duration", "0.2s", "-o", work / "out", f"{ticker}@15")
    assert_unbroken(events("-s", "card0/node15", work / "out"))


def test_100_rounds_of_insmod_and_rmmod_leak_nothing(boot, series, build):
    guest = boot(series, private=True, arguments="slub_debug=FZP;FZPU,kmalloc-*")
    card = guest.plug()

    def allocations(site):
        traces = guest.run("sh", "-c", "cat /sys/kernel/debug/slab/kmalloc-*/alloc_traces").out
        return sum(int(trace.split()[0]) for trace in traces.split("\n\n") if re.search(site, trace))

    def after_rounds(count):
        guest.run("sh", "-ec", f"for i in $(seq {count}); do insmod {guest.driver}; "
                               f"{build.program('holder')} /dev/dsu0 close; rmmod dsu_pcie; done; sync; "
                               "echo 3 >/proc/sys/vm/drop_caches; sleep 1")
        free = int(re.search(r"MemAvailable: *(\d+)", guest.read("/proc/meminfo"))[1])
        # The code of a module that is gone has no name.
        return allocations(r"0xffffffffc"), len(guest.read("/proc/vmallocinfo").splitlines()), free

    assert allocations(r"\[dsu_pcie\]") > 0 and card.bound
    guest.run("rmmod", "dsu_pcie")
    slab, areas, free_kib = zip(after_rounds(2), *(after_rounds(20) for _ in range(5)))
    assert slab[-1] - slab[0] < 50 and areas[-1] - areas[0] < 50
    # Free memory wanders by megabytes, but a leaked DMA buffer would take 5 MiB in every step.
    assert min(before - after for before, after in zip(free_kib, free_kib[1:])) < 2048


def test_devices_and_counters(guest, build):
    card = guest.plug(clusters=5, cores=3, clock_hz=250e6)
    listed, = [d for d in json.loads(guest.dsutrace("devices", "--json").out) if d["address"] == card.device]
    assert [listed[key] for key in ("driver", "node", "state", "clusters", "cores", "clock_hz")] == [
        "dsu_pcie", card.node, "running", 5, 3, 250_000_000]
    assert "1af4:1110" in guest.dsutrace("devices").out
    for name in (card.device, card.device[5:], card.node, card.node[8:]):
        guest.run("env", f"DSU_DEVICE={name}", build.program("drive"), "spawn", build.firmware("echo"), "0",
                  "ping", "2", "0")
    loaded = card.counter("dma_bytes")
    guest.run(build.program("drive"), "dma", "1")
    assert [card.counter(name) for name in ("pushes", "pops", "dma_bytes")] == [8, 8, loaded + (8 << 20)]
    assert card.counter("interrupts") > 0


def test_ftrace_sees_every_operation(guest, build):
    tracing = "/sys/kernel/tracing"
    card = guest.plug()
    guest.write(f"{tracing}/trace", "")
    guest.write(f"{tracing}/set_event", "".join(
        f"dsu_pcie:{name}\n" for name in guest.ask("list", f"{tracing}/events/dsu_pcie")
        if re.search("queue|dma", name)))
    card.run(build.program("queues"), build.firmware("echo"))
    guest.write(f"{tracing}/events/dsu_pcie/enable", "0")
    seen = guest.run("sh", "-c", f"grep -o 'dsu_pcie_[a-zA-Z_]*' {tracing}/trace | sort -u").out.split()
    assert set(seen) == {f"dsu_pcie_{operation}_{edge}" for edge in ("ENTER", "EXIT") for operation in (
        "queue_connect", "queue_push", "queue_pop", "queue_sync", "dma_read", "dma_write")}

    identity = guest.read(f"{tracing}/events/dsu_pcie/dsu_pcie_queue_push_EXIT/id").strip()
    assert card.run(build.program("perf_count"), identity, build.program("drive"), "spawn",
                    build.firmware("echo"), "0", "ping", "5", "0").out.split()[-1] == "5"


def test_a_card_with_other_ids_binds_through_new_id(guest, build, work):
    """QEMU's ids are fixed, so it is the driver that gets others."""
    ids = struct.pack("<III", 0x1af4, 0x1110, 0xffffffff)
    module = guest.driver.read_bytes()
    assert module.count(ids) == 1
    (work / "dsu_pcie.ko").write_bytes(module.replace(ids, struct.pack("<III", 0x1af4, 0xdead, 0xffffffff)))
    guest.run("rmmod", "dsu_pcie")
    try:
        guest.run("insmod", work / "dsu_pcie.ko")
        card = guest.plug()
        assert not card.bound
        guest.write("/sys/bus/pci/drivers/dsu_pcie/new_id", "1af4 1110")
        card.run(build.program("drive"), "spawn", build.firmware("echo"), "0", "ping", "1", "0")
    finally:
        guest.run("rmmod", "dsu_pcie")


@pytest.fixture
def udev(guest):
    guest.run("sh", "-ec", f"echo 'dsu:x:{FULL_GROUP}:\ndsu-trace:x:{CAPTURE_GROUP}:' >>/etc/group; "
                           f"mkdir -p /etc/udev/rules.d; cp {ROOT}/udev/*.rules /etc/udev/rules.d")
    daemon = guest.spawn("/lib/systemd/systemd-udevd")
    wait_until(lambda: guest.run("udevadm", "control", "--ping", status=None).status == 0, "udev")
    yield
    guest.run("udevadm", "control", "--exit")
    daemon.wait()


def test_udev_gives_stable_names_and_two_groups(guest, udev, ticker, work):
    card = guest.plug()
    stable = f"/dev/dsu/by-path/pci-{card.device}"
    wait_until(lambda: guest.ask("exists", stable) and guest.ask("exists", f"{stable}-trace"), "the links")
    # The checkout may be out of other users' reach.
    program = shutil.copy(DSUTRACE, work)

    def run_as(groups, *arguments, status):
        return card.run(program, *arguments, status=status, user=[NOBODY, *groups]).err

    denied = run_as([], "record", "-o", work / "none", status=1)
    assert "Permission denied" in denied or "group" in denied
    assert not (work / "none").exists()
    assert "group" in card.run(program, "doctor", status=1, user=[NOBODY]).out

    run_as([FULL_GROUP], "record", "-d", stable, "--duration", "0.1s", "-o", work / "full", ticker, status=0)
    assert "capture" in run_as([CAPTURE_GROUP], "record", "-o", work / "none", ticker, status=1)
    run_as([CAPTURE_GROUP], "disable", "test:*", status=1)
    assert "lossy" in run_as([CAPTURE_GROUP], "record", "--duration", "0.2s", "-o", work / "capture", status=0)
    assert_unbroken(events(work / "capture"))
    assert info(work / "capture")["cards"][0]["lossy"]


def test_doctor_says_how_to_mend_what_is_missing(lttng_guest):
    lttng_guest.plug()
    assert "PROBLEM" not in lttng_guest.dsutrace("doctor").out
    lttng_guest.run("rmmod", "lttng_probe_dsu_pcie", "dsu_pcie")
    report = lttng_guest.dsutrace("doctor", status=1).out
    assert "insmod" in report and "lttng-probe-dsu_pcie" in report
