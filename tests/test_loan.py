# SPDX-License-Identifier: MIT
"""A vendor's driver lends its board's memory. The board is another QEMU, whose RAM is a BAR in the guest."""
import json
import signal

import pytest

from support import BUILD, DSUTRACE, wait_until
from support.board_function import BoardFunction
from support.read import check, column, events, grouped, info, wait_for_events

FIRMWARE = BUILD / "examples/board/virt/firmware.elf"
# Prints the errors of a private mapping, and of a shared one beyond the end.
MAP_WRONGLY = """import errno, mmap, os, sys
for flags, offset in ((mmap.MAP_PRIVATE, 0), (mmap.MAP_SHARED, 16 << 20)):
    try:
        mmap.mmap(os.open(sys.argv[1], os.O_RDWR), 4096, flags, offset=offset)
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


class Lender(BoardFunction):
    def __init__(self, guest, board):
        super().__init__(guest, board)
        self.modules = guest.kernel / "kmod/examples/board/driver"
        guest.run("insmod", self.modules / "mydrv.ko")

    @property
    def node(self):
        return "/dev/" + self.guest.ask("list", f"{self.sysfs}/dsu")[0]

    def close(self):
        super().close()
        self.guest.run("rmmod", "lttng_probe_mydrv", status=None)
        self.guest.run("rmmod", "mydrv")


@pytest.fixture
def lend(make_board):
    lenders = []

    def start(guest):
        board = make_board("virt", elf=FIRMWARE, size=0).start()
        wait_until(lambda: board.memory[:4] == b"MBOX", "the firmware")
        lenders.append(Lender(guest, board))
        return lenders[-1]

    yield start
    for lender in lenders:
        lender.close()


def test_a_drivers_tracepoints_flow_to_its_firmware(lttng_guest, lend, work):
    guest, lender = lttng_guest, lend(lttng_guest)
    guest.run("insmod", lender.modules / "lttng-probe-mydrv.ko")
    guest.dsutrace("record", "-d", lender.device, "--elf", FIRMWARE, "-e", "app:job*", "-k", "mydrv_*",
                   "-o", work / "run", "--", "sh", "-ec", f"for i in $(seq 20); do echo 1000 >{lender.sysfs}/job; done")
    traced = grouped(events(work / "run"), "name")
    assert column(traced["mydrv_submit"], "seq") == column(traced["app:job__in"], "seq") == list(range(1, 21))
    report = check("--flow", "mydrv_submit.seq=app:job__in.seq", "--flow", "app:job__out.seq=mydrv_complete.seq",
                   work / "run")
    assert report["ok"] and report["messages"] == 40 and lender.rings()[0] >= 2
    [listed] = [card for card in json.loads(guest.dsutrace("devices", "--json").out) if card["state"] == "lent"]
    assert (listed["driver"], listed["node"]) == ("mydrv", lender.node)


def test_memory_is_reclaimed_under_a_recorder(guest, lend, work):
    lender = lend(guest)
    node = lender.node
    assert guest.run("python3", "-c", MAP_WRONGLY, node).out.split() == ["EINVAL"] * 2
    recorder = guest.spawn(DSUTRACE, "record", "-d", node, "--elf", FIRMWARE, "-e", "os:*", "-o", work / "first")
    wait_for_events_of(recorder, work / "first")
    guest.write(f"{lender.sysfs}/driver/unbind", lender.device)
    assert "gone" in recorder.wait(1).err and not guest.ask("exists", node)
    assert info(work / "first", status=None)["damaged_bytes"] == 0
    guest.dsutrace("list", "-d", f"{lender.sysfs}/resource2@0+1M")

    guest.write("/sys/bus/pci/drivers/mydrv/bind", lender.device)
    recorder = guest.spawn(DSUTRACE, "record", "-d", lender.node, "-o", work / "second")
    wait_for_events_of(recorder, work / "second")
    recorder.signal(signal.SIGINT).wait()


def wait_for_events_of(recorder, folder):
    wait_until(lambda: "recording into" in recorder.err or not recorder.running(), "the recorder")
    assert recorder.running(), recorder.err
    wait_for_events(folder)
