# SPDX-License-Identifier: MIT
"""A board as a PCI function of the guest. The board is another QEMU, whose RAM is BAR 2 of an ivshmem device."""
import contextlib
import os
import socket
import struct
import tempfile
import threading

# Writing a vector's number to this register of BAR 0 rings it.
DOORBELL = 12
VECTORS = 2


class BoardFunction:
    def __init__(self, guest, board):
        self.guest, self.board = guest, board
        self.doorbells = [os.eventfd(0, os.EFD_NONBLOCK) for _ in range(VECTORS)]
        with tempfile.TemporaryDirectory(prefix="dsu") as folder, socket.socket(socket.AF_UNIX) as server:
            server.bind(f"{folder}/pci")
            server.listen()
            threading.Thread(target=self.greet, args=(server,), daemon=True).start()
            self.device = guest.add_function(*next(guest.wide_slots), f"{folder}/pci")
        self.sysfs = f"/sys/bus/pci/devices/{self.device}"

    def greet(self, server):
        """ivshmem's protocol: its version, the guest's id, the memory, and the doorbells of peer 0."""
        self.connection = server.accept()[0]
        with self.board.ram.open("r+b") as ram:
            for number, fds in ((0, []), (1, []), (-1, [ram.fileno()]), *((0, [fd]) for fd in self.doorbells)):
                socket.send_fds(self.connection, [struct.pack("<q", number)], fds)

    def rings(self):
        """Gives how often each vector was rung since the last call."""
        counts = [0] * VECTORS
        for vector, fd in enumerate(self.doorbells):
            with contextlib.suppress(BlockingIOError):
                counts[vector] = os.eventfd_read(fd)
        return counts

    def unbind(self):
        self.guest.write(f"{self.sysfs}/driver_override", "none")
        if self.guest.ask("exists", f"{self.sysfs}/driver"):
            self.guest.write(f"{self.sysfs}/driver/unbind", self.device)

    def bind(self, driver):
        self.unbind()
        self.guest.write(f"{self.sysfs}/driver_override", driver)
        self.guest.write(f"/sys/bus/pci/drivers/{driver}/bind", self.device)

    def close(self):
        self.guest.kill_all()
        self.unbind()
        self.connection.close()
        for fd in self.doorbells:
            os.close(fd)
