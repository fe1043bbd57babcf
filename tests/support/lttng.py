# SPDX-License-Identifier: MIT
"""A session daemon that a test may stop or kill."""
import os
import shutil
import signal
from pathlib import Path

from . import BUILD, wait_until

NOBODY = 65534
# AddressSanitizer insists on being the first library, and its leak check cannot follow a fork.
ENVIRONMENT = ("env", f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0:detect_leaks=0")


class Lttng:
    """A session daemon that is this test's own. Root has no such thing, so it becomes another user."""

    def __init__(self, host, work):
        self.host, self.work = host, work
        # The checkout may be out of other users' reach.
        for name in ("lib/libdsutrace-ust.so.0", "lib/libdsutrace.so.0"):
            shutil.copy(BUILD / name, work)
        host.run("env", "-C", BUILD, "cp", "--parents", "bin/dsutrace", "lib/dsutrace/dsutrace-ctf", work)
        self.daemon = self.spawn("lttng-sessiond", "--no-kernel")
        wait_until(lambda: self.spawn("lttng", "list").wait(None).status == 0, "the daemon")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.daemon.running():
            self.daemon.signal(signal.SIGCONT).signal(signal.SIGTERM).wait(None)

    def spawn(self, *argv):
        return self.host.spawn(*ENVIRONMENT, f"LTTNG_HOME={self.work}", f"LD_LIBRARY_PATH={self.work}", *argv,
                               user=None if os.geteuid() else [NOBODY])

    def __call__(self, *arguments):
        return self.spawn("lttng", *arguments).wait().out

    def consumer(self):
        children = " ".join(path.read_text() for path in Path(f"/proc/{self.daemon.pid}/task").glob("*/children"))
        return next(int(pid) for pid in children.split() if "consumerd" in Path(f"/proc/{pid}/comm").read_text())
