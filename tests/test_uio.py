# SPDX-License-Identifier: MIT
"""Boards behind the guest's UIO devices and PCI resource files."""
import re
import signal

import pytest

from support import DSUTRACE, wait_until
from support.board_function import DOORBELL, BoardFunction
from support.read import column, events

pytestmark = pytest.mark.guest
# firmware/board/counter.c keeps the soft DSU's memory there.
MEMORY, SIZE = 4 << 20, 256 << 10
# guest/uio/board_uio.c begins its map "window" there.
WINDOW_START = 0x3ff148
COUNT = 200
NOBODY = (65534,)
# These are bits of PCI's command register.
MEMORY_SPACE, BUS_MASTER = 2, 4
# q35's SMBus controller has I/O ports in this BAR.
IO_BAR = "/sys/bus/pci/devices/0000:00:1f.3/resource4"


class Slot(BoardFunction):
    """The board runs only while it is recorded, which leaves the processors to the guest."""

    def bind_uio(self, module, driver=None):
        """Gives the device. Every module but board_uio is the kernel's own."""
        if module != "board_uio":
            self.guest.run("modprobe", module)
        elif not self.guest.ask("exists", "/sys/module/board_uio"):
            self.guest.run("modprobe", "uio")
            self.guest.run("insmod", self.guest.kernel / "uio/board_uio.ko")
        self.bind(driver or module)
        return "/dev/" + self.guest.ask("list", f"{self.sysfs}/uio")[0]

    def start_recording(self, name, *options):
        self.board.qemu.send_signal(signal.SIGCONT)
        folder = self.board.ram.with_name(f"run{next(self.guest.numbers)}")
        recorder = self.guest.spawn(DSUTRACE, "record", "-d", name, "--elf", self.board.elf, "-o", folder, *options)
        wait_until(lambda: "recording into" in recorder.err or not recorder.running(), "the recorder")
        assert recorder.running(), recorder.err
        return recorder, folder

    def finish_recording(self, recorder, folder):
        """The board counts on, and the recording must hold just that."""
        first = self.board.control.wanted
        self.board.count_to(first + COUNT)
        recorder.signal(signal.SIGINT).wait()
        self.board.qemu.send_signal(signal.SIGSTOP)
        assert column(events("-e", "test:count", folder), "n") == list(range(first, first + COUNT))

    def record(self, name, *options):
        self.finish_recording(*self.start_recording(name, *options))

    def refusal(self, name, *options, status=1, user=None):
        folder = self.board.ram.parent.parent / f"refused{next(self.guest.numbers)}"
        return self.guest.dsutrace("record", "-d", name, "--elf", self.board.elf, "--duration", "1ms", "-o", folder,
                                   *options, status=status, user=user).err

    def command_register(self):
        return int(self.guest.run("od", "-An", "-tu2", "-j4", "-N2", f"{self.sysfs}/config").out)

    def set_command_register(self, value):
        self.guest.run("sh", "-c", f"printf '\\{value:o}' | dd of={self.sysfs}/config bs=1 seek=4 conv=notrunc")


@pytest.fixture
def slot_in(request, make_board):
    def plug(guest):
        board = make_board("virt", enabled="test:*", cores=1, size=SIZE, burst=50).start().wait_for_boot()
        board.qemu.send_signal(signal.SIGSTOP)
        slot = Slot(guest, board)
        request.addfinalizer(slot.close)
        return slot

    return plug


def test_a_map_is_chosen_by_its_number(guest, slot_in):
    slot = slot_in(guest)
    # This driver's maps are BAR 0 and BAR 2.
    uio = slot.bind_uio("uio_cif", "hilscher")
    assert f"has 2 maps; name one of its maps: {uio}:map0 (256 B), {uio}:map1 (16 MiB)\n" in slot.refusal(uio)
    assert "lie beyond map0" in slot.refusal(f"{uio}@0x1000+8M")
    assert "whole pages" in slot.refusal(f"{uio}:map0")
    slot.record(f"{uio}:map1@{MEMORY:#x}+{SIZE}")


def test_the_generic_driver(boot, slot_in):
    slot = slot_in(boot("6.1"))
    slot.guest.expect_warning("No IRQ assigned to device")
    uio, resource = slot.bind_uio("uio_pci_generic"), f"{slot.sysfs}/resource2"
    # Its maps are BAR 0 and BAR 1, and each is called by the function's address.
    assert re.search("has no map called 'map2'.* leaves out BARs that are 64-bit", slot.refusal(f"{uio}:map2"))
    assert "several maps called" in slot.refusal(f"{uio}:{slot.device}")
    assert "offers no irqcontrol; name the register" in slot.refusal(resource, "--doorbell", uio)
    assert "udev rule" in slot.refusal(f"{uio}:map1", user=NOBODY)
    slot.record(f"{resource}@4M+1M", "--doorbell", f"{uio}@{DOORBELL}=1")
    first, second = slot.rings()
    assert first == 0 and second >= 1

    slot.set_command_register(MEMORY_SPACE | BUS_MASTER)
    assert f"DMA is on, and uio_pci_generic stops it whenever a program closes this device; name {slot.sysfs}/" in (
        slot.refusal(resource, "--doorbell", f"{uio}@{DOORBELL}=1"))
    assert slot.command_register() & BUS_MASTER
    slot.guest.run("sh", "-c", f": <{uio}")
    assert not slot.command_register() & BUS_MASTER


def test_named_maps_with_offsets_and_irqcontrol(boot, slot_in, work):
    slot = slot_in(boot("6.1"))
    guest, uio = slot.guest, slot.bind_uio("board_uio")
    # A link of udev's may hold colons.
    link = work / f"pci-{slot.device}"
    link.symlink_to(uio)
    recording = slot.start_recording(f"{link}:window", "--doorbell", link)
    assert "another recorder" in slot.refusal(f"{uio}:map2@{MEMORY - WINDOW_START}+{SIZE}")
    slot.finish_recording(*recording)
    # Opening the doorbell rings once, and each handshake again.
    first, second = slot.rings()
    assert first == 0 and second >= 2

    # The tracepoints' flags lie at the start of the RAM.
    recording = slot.start_recording(f"{uio}:ram@80000000", "--doorbell", f"{uio}=0")
    guest.dsutrace("enable", "-d", f"{link}:ram@80000000@0+5M", "truth:after")
    slot.finish_recording(*recording)
    assert events("-e", "truth:after", recording[1])
    first, second = slot.rings()
    assert first >= 2 and second == 0

    slot.record(f"{uio}:window@{MEMORY - WINDOW_START}+{SIZE}", "--doorbell", f"{uio}:window@0x20=0x44434241")
    assert slot.board.memory[WINDOW_START + 0x20:][:4] == b"ABCD"
    assert "lie beyond map2" in slot.refusal(f"{uio}:window@{MEMORY - WINDOW_START + 4}+1M")
    assert "refuses this value" in slot.refusal(f"{uio}:window", "--doorbell", f"{uio}=2")
    assert "nor a register" in slot.refusal(f"{uio}:window", "--doorbell", f"{uio}:registers", status=64)


def test_a_refused_resource_file_gets_its_cause_and_a_way_out(boot, slot_in):
    slot = slot_in(boot("6.1"))
    guest, resource = slot.guest, f"{slot.sysfs}/resource2"
    # This driver has a single map, of BAR 2.
    uio = slot.bind_uio("uio_netx", "netx")
    assert f"{resource}: the driver netx holds this BAR; name its device {uio} instead" in slot.refusal(resource)
    slot.record(uio)

    virtio = min(guest.ask("list", "/sys/bus/pci/drivers/virtio-pci"))
    assert (f"the driver virtio-pci holds this BAR; unbind it with 'echo {virtio} >/sys/bus/pci/drivers/virtio-pci/"
            in slot.refusal(f"/sys/bus/pci/devices/{virtio}/resource4"))
    assert "BAR 4 holds I/O ports" in slot.refusal(IO_BAR)

    slot.unbind()
    slot.set_command_register(0)
    guest.run("sh", "-c", re.search("the card is disabled.*'(.*)'", slot.refusal(resource))[1])
    assert "permission denied; run as root, or have root give" in slot.refusal(f"{resource}_wc", user=NOBODY)
    slot.record(f"{resource}_wc@4M+1M")


def test_a_bar_that_begins_within_a_page(boot, slot_in):
    """The BARs 0 of a bus share a page."""
    def start(slot):
        return int(slot.guest.read(f"{slot.sysfs}/resource").split()[0], 16) % 4096

    slot = slot_in(boot("6.1"))
    if not start(slot):
        slot = slot_in(slot.guest)
    assert start(slot)
    slot.guest.write(f"{slot.sysfs}/enable", "1")
    slot.record(f"{slot.sysfs}/resource2@4M+1M", "--doorbell", f"{slot.sysfs}/resource0@{DOORBELL}=1")
    assert slot.rings()[1] >= 1


@pytest.mark.release
def test_lockdown_refuses_resource_files_but_not_uio(boot, slot_in):
    """Lockdown cannot be undone, so the guest is the test's own."""
    slot = slot_in(boot("6.1", private=True))
    slot.guest.run("mount", "-t", "securityfs", "none", "/sys/kernel/security")
    slot.guest.write("/sys/kernel/security/lockdown", "integrity")
    slot.guest.write(f"{slot.sysfs}/enable", "1")
    assert re.search("lockdown.* signed UIO driver", slot.refusal(f"{slot.sysfs}/resource2"))
    slot.record(slot.bind_uio("uio_netx", "netx"))
