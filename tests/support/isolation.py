# SPDX-License-Identifier: MIT
"""Keeps tests that run side by side from disturbing each other."""
import contextlib
import ctypes
import fcntl
import os
import subprocess

CLONE_NEWNS = 0x20000
# Root's daemon has its sockets in the first, and wakes waiting programs through the second.
ROOTS_FOLDERS = {"/run/lttng": "755", "/dev/shm": "1777"}


def isolate_lttng(home):
    """From here on, this thread and all that it starts find only the session daemon that they start themselves."""
    if os.geteuid():
        os.environ["LTTNG_HOME"] = str(home)
        return
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNS):
        raise OSError(ctypes.get_errno(), "cannot make a mount namespace; run the tests as an ordinary user")
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    for folder, mode in ROOTS_FOLDERS.items():
        subprocess.run(["mount", "--mkdir", "-t", "tmpfs", "-o", f"mode={mode}", "tmpfs", folder], check=True)


@contextlib.contextmanager
def turn(folder, alone):
    """Of those that name the same folder, any number run together, or one that is `alone`."""
    with open(folder / "running", "w") as running:
        # Whoever waits holds the entrance, so that others cannot keep overtaking.
        with open(folder / "entrance", "w") as entrance:
            fcntl.flock(entrance, fcntl.LOCK_EX)
            fcntl.flock(running, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield
