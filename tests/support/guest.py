# SPDX-License-Identifier: MIT
"""A Debian kernel under QEMU's software emulation, with simulated cards in its PCI slots."""
import itertools
import json
import os
import re
import signal
import socket
import subprocess
import time

from . import BUILD, PATIENCE_S, ROOT, wait_until
from .card import Card
from .machine import Machine

# Cards are not unplugged after a test: QEMU 7.2 crashes after unplugging an ivshmem device.
CROWDED_BUSES, PRIVATE_BUSES, SLOTS = range(1, 4), range(4, 7), range(1, 32)
# This one has room for large BARs.
WIDE_BUS = 7
# In a guest with an IOMMU, each of these is behind a PCIe root port, which reports errors and takes one card.
EXPRESS_BUSES = range(8, 16)
# This is the register in which the kernel names VT-d's root table.
VTD_ROOT_REGISTER = 0xfed90020
RAM_BYTES = 1 << 30
KERNEL_ARGUMENTS = ("console=ttyS0 console_msg_format=syslog ignore_loglevel panic=-1 "
                    "no_timer_check tsc=reliable clocksource=tsc slub_debug=FZP mitigations=off")
LOG_WARNING = 4
# What loading any unsigned module from outside the kernel's tree gives.
TAINT = r"loading out-of-tree module taints kernel|module verification failed"
# An emulated processor was kept waiting by the host.
EMULATION = r"hrtimer: interrupt took|sched: DL replenish lagged|perf: interrupt took too long"
# The kernel patches its code by way of int3. With a thread for each processor, QEMU 7.2 now and then keeps that in a
# translation, and the guest dies or hangs there.
ACCELERATOR = "tcg,thread=single"
# So much is shown of each end of a long console. The first fault is the cause, and the last lines are the end.
CONSOLE_SHOWN = 10_000


class GuestDied(Exception):
    """It is no OSError, so that nobody takes it for the answer of a system call in the guest."""


class Lines:
    """JSON objects, one a line, to and from a socket that QEMU inherits."""

    def __init__(self, guest):
        self.guest = guest
        self.ours, self.theirs = socket.socketpair()
        self.ours.settimeout(2 * PATIENCE_S)
        self.file = self.ours.makefile()

    def send(self, message):
        try:
            self.ours.sendall(f"{json.dumps(message)}\n".encode())
        except OSError as error:
            raise self.guest.died(error) from None

    def receive(self):
        try:
            return json.loads(self.file.readline())
        except OSError as error:
            raise self.guest.died(error) from None
        except ValueError:
            raise self.guest.died("no whole answer") from None

    def close(self):
        self.file.close()
        self.ours.close()


class PciCard(Card):
    def __init__(self, guest, bus, slot, settings):
        if guest.iommu:
            settings = {**settings, "qemu_vtd": f"{guest.iommu_root():x},{bus:x}:{slot:x}.0"}
        super().__init__(guest, settings, guest.ram)
        self.bus = bus
        self.device = guest.add_function(bus, slot, self.socket.with_name("pci"))
        self.sysfs = f"/sys/bus/pci/devices/{self.device}"

    @property
    def bound(self):
        return self.machine.ask("exists", f"{self.sysfs}/driver")

    @property
    def node(self):
        return "/dev/" + min(self.machine.ask("list", f"{self.sysfs}/dsu"))

    def attribute(self, name):
        return self.machine.read(f"/sys/class/dsu/{os.path.basename(self.node)}/{name}").strip()

    def counter(self, name):
        return int(self.attribute(f"counters/{name}"))

    def inject_error(self, name):
        """The card's root port reports the error that QEMU's monitor knows by this name."""
        answer = self.machine.monitor_line(f"pcie_aer_inject_error bus{self.bus} {name}")
        assert answer.startswith("OK"), answer

    def close(self):
        try:
            self.simulator.send_signal(signal.SIGCONT)
            if self.machine.ask("exists", self.sysfs):
                self.machine.write(f"{self.sysfs}/driver_override", "none")
            if self.bound:
                self.machine.write(f"{self.sysfs}/driver/unbind", self.device)
        finally:
            super().close()


class Guest(Machine):
    """It sees this machine's files as they were when first read, and can write only to `shared`."""

    def __init__(self, series, shared, arguments=""):
        """It has an IOMMU and PCIe root ports if the kernel's `arguments` turn the IOMMU on."""
        super().__init__(shared / f"guest-{series}-{os.urandom(3).hex()}")
        self.series, self.kernel = series, BUILD / "guest" / series
        self.driver = self.kernel / "kmod/dsu_pcie.ko"
        self.probe = self.kernel / "kmod/kmod/lttng/lttng-probe-dsu_pcie.ko"
        self.console, self.console_checked, self.cards = self.scratch / "console", 0, []
        self.console.touch()
        self.crowded_slots = itertools.product(CROWDED_BUSES, SLOTS)
        self.private_slots = itertools.product(PRIVATE_BUSES, SLOTS[:1])
        self.wide_slots = itertools.product([WIDE_BUS], SLOTS)
        self.express_slots = itertools.product(EXPRESS_BUSES, [0])
        self.iommu = "intel_iommu=on" in arguments
        self.memory = os.memfd_create("guest")
        os.ftruncate(self.memory, RAM_BYTES)
        self.ram = f"/proc/{os.getpid()}/fd/{self.memory}"
        for name, path in (("shared", shared), ("modules", self.kernel / "modules"),
                           ("agent", ROOT / "tests/guest/agent.py")):
            (self.scratch / name).write_text(str(path))
        self.agent, self.qmp = Lines(self), Lines(self)
        self.qemu = subprocess.Popen(self.command_line(shared, arguments), stdin=subprocess.DEVNULL,
                                     pass_fds=(self.agent.theirs.fileno(), self.qmp.theirs.fileno()))
        self.agent.theirs.close()
        self.qmp.theirs.close()
        try:
            self.qmp.receive()
            self.monitor("qmp_capabilities")
            self.agent.receive()
        except BaseException:
            self.close()
            raise
        # Booting under emulation has its own complaints, before any code of ours has run.
        self.console_checked = self.console.stat().st_size

    def command_line(self, shared, arguments):
        def share(tag, path, options):
            path = str(path).replace(",", ",,")
            return ["-virtfs", f"local,path={path},mount_tag={tag},security_model=none,{options}"]

        return [
            "qemu-system-x86_64", "-accel", ACCELERATOR, "-M", "q35,memory-backend=ram", "-smp", "2",
            "-object", f"memory-backend-file,id=ram,size={RAM_BYTES},mem-path={self.ram},share=on",
            "-nodefaults", "-no-reboot", "-display", "none", "-append", f"{KERNEL_ARGUMENTS} {arguments}",
            "-kernel", self.kernel / "vmlinuz", "-initrd", self.kernel / "initramfs",
            "-serial", f"file:{self.console}",
            "-chardev", f"socket,id=agent,fd={self.agent.theirs.fileno()}",
            "-serial", "chardev:agent",
            "-chardev", f"socket,id=qmp,fd={self.qmp.theirs.fileno()}", "-mon", "qmp,mode=control",
            *(("-device", "intel-iommu,intremap=off") if self.iommu else ()),
            *(word for bus in (*CROWDED_BUSES, *PRIVATE_BUSES)
              for word in ("-device", f"pci-bridge,id=bus{bus},chassis_nr={bus},shpc=on")),
            "-device", f"pci-bridge,id=bus{WIDE_BUS},chassis_nr={WIDE_BUS},shpc=on,pref64-reserve=256M",
            *(word for bus in EXPRESS_BUSES if self.iommu
              for word in ("-device", f"pcie-root-port,id=bus{bus},chassis={bus},io-reserve=0")),
            *share("root", "/", "readonly=on,multidevs=remap"),
            *share("control", self.scratch, "readonly=on"),
            *share("shared", shared, "multidevs=remap"),
        ]

    def recent_console(self):
        """What the kernel has written since it was last checked for warnings."""
        text = self.console.read_bytes()[self.console_checked:].decode(errors="replace").replace("\r", "")
        if len(text) > 2 * CONSOLE_SHOWN:
            return f"{text[:CONSOLE_SHOWN]}\n[...]\n{text[-CONSOLE_SHOWN:]}"
        return text

    def died(self, cause):
        try:
            state = f"QEMU has ended with status {self.qemu.wait(1)}"
        except subprocess.TimeoutExpired:
            state = "QEMU still runs"
        return GuestDied(f"the {self.series} guest does not answer ({cause}); {state}. Its console:\n"
                         f"{self.recent_console() or '(nothing new)'}")

    def monitor(self, command, **arguments):
        self.qmp.send({"execute": command, "arguments": arguments})
        while "event" in (answer := self.qmp.receive()):
            pass
        assert "error" not in answer, answer
        return answer["return"]

    def monitor_line(self, line):
        return self.monitor("human-monitor-command", **{"command-line": line})

    def iommu_root(self):
        return int(self.monitor_line(f"xp /1gx {VTD_ROOT_REGISTER:#x}").split()[-1], 16)

    def ask(self, *request):
        self.agent.send(request)
        answer = self.agent.receive()
        if "errno" in answer:
            raise OSError(answer["errno"], f"{os.strerror(answer['errno'])}: {request}")
        return answer["result"]

    def start(self, argv, out, err, user):
        return self.ask("spawn", argv, out, err, user)

    def status_of(self, pid, timeout):
        """In steps, since an agent that is silent for long is taken to be dead."""
        while (status := self.ask("wait", pid, min(timeout, PATIENCE_S))) is None and timeout > PATIENCE_S:
            timeout -= PATIENCE_S
        return status

    def kill(self, pid, number):
        self.ask("kill", pid, int(number))

    def read(self, path):
        return self.ask("read", str(path))

    def write(self, path, text):
        self.ask("write", str(path), text)

    def suspend(self, seconds):
        """To RAM. The shared folders are dead afterwards."""
        self.agent.send(["write", "/sys/power/state", "mem"])
        wait_until(lambda: self.monitor("query-status")["status"] == "suspended", "the suspend")
        time.sleep(seconds)
        self.monitor("system_wakeup")
        assert "result" in self.agent.receive()

    def load_driver(self):
        if not self.ask("exists", "/sys/module/dsu_pcie"):
            self.run("insmod", self.driver)

    def load_probe(self):
        if not self.ask("exists", "/sys/module/lttng_probe_dsu_pcie"):
            self.run("modprobe", "lttng-tracer")
            self.run("insmod", self.probe)

    def add_function(self, bus, slot, server):
        """An ivshmem device, of the server at that socket. Gives its address."""
        name, device = f"card{next(self.numbers)}", f"0000:{bus:02x}:{slot:02x}.0"
        address = {"type": "unix", "data": {"path": str(server)}}
        self.monitor("chardev-add", id=name, backend={"type": "socket", "data": {"addr": address, "server": False}})
        self.monitor("device_add", driver="ivshmem-doorbell", id=name, chardev=name,
                     vectors=2, bus=f"bus{bus}", addr=f"{slot:x}")
        wait_until(lambda: self.ask("exists", f"/sys/bus/pci/devices/{device}/resource2"), "the card to appear", 20)
        # This returns only when the hot-plug code, and with it any probe, has finished.
        self.write("/sys/bus/pci/rescan", "1")
        return device

    def plug(self, resettable=False, express=False, **settings):
        """A reset takes a bus that the card has to itself, and an injected error a root port."""
        slots = self.private_slots if resettable else self.crowded_slots
        bus, slot = next(self.express_slots if express else slots)
        self.cards.append(PciCard(self, bus, slot, settings))
        return self.cards[-1]

    def close_cards(self):
        while self.cards:
            self.cards.pop().close()

    def warnings(self):
        """What the kernel has logged as a warning or worse since the last call."""
        mark = f"checked {next(self.numbers)}."
        self.write("/dev/kmsg", f"<6>{mark}\n")
        wait_until(lambda: mark.encode() in self.console.read_bytes(), "the console")
        log = self.console.read_bytes()[self.console_checked:]
        self.console_checked += len(log)
        lines = re.findall(r"^<(\d+)>(.*?)\r?$", log.decode(errors="replace"), re.MULTILINE)
        allowed, self.expected_warnings = "|".join([TAINT, EMULATION, *self.expected_warnings]), []
        return [text for level, text in lines
                if int(level) % 8 <= LOG_WARNING and not re.search(allowed, text)]

    def close(self):
        self.qemu.kill()
        self.qemu.wait()
        self.agent.close()
        self.qmp.close()
        for card in self.cards:
            Card.close(card)
        os.close(self.memory)
