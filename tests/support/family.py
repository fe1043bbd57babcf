# SPDX-License-Identifier: MIT
"""Recording trees of processes that count their own calls; see programs/traced/family.c."""
import fcntl
import os
import struct

from . import DSUTRACE, wait_until
from .read import everything, info

# Without root, the kernel gives namespaces only within a user namespace.
UNSHARE = ("unshare",) if os.geteuid() == 0 else ("unshare", "--map-root-user")


class Family:
    def __init__(self, build, host, work):
        self.host, self.work = host, work
        self.dynamic, self.static = build.plain("traced/family.c"), build.plain("traced/family.c", "-static")

    def command(self, plan):
        """Begins a new count."""
        self.tally = self.work / f"tally{next(self.host.numbers)}"
        self.tally.write_bytes(bytes(16))
        self.tally.chmod(0o666)
        return self.dynamic, self.tally, self.dynamic, self.static, plan

    def spawn(self, plan, *options, before=(), through=(), folder=None, dsutrace=DSUTRACE):
        """`before` runs the recorder, and `through` the program."""
        self.folder = folder or self.work / f"recording{next(self.host.numbers)}"
        return self.host.spawn("env", f"TMPDIR={self.work}", *before, dsutrace, "record", "-f", "t_work", *options,
                               "-o", self.folder, "--", *through, *self.command(plan))

    def record(self, *arguments, status=0, **settings):
        return self.spawn(*arguments, **settings).wait(status)

    @property
    def emitted(self):
        """Each call is two events."""
        return 2 * struct.unpack_from("<Q", self.tally.read_bytes())[0]

    def has_ended(self):
        with open(self.tally) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True

    def wait_for_calls(self, count):
        wait_until(lambda: self.emitted >= 2 * count, f"{count} calls")

    def accounted(self):
        summary = info(self.folder)
        return summary["events"] + summary["lost"] + summary["skipped"]

    def untraced(self):
        return [e["fields"] for e in everything(self.folder) if e["name"] == "dsu:untraced"]
