# SPDX-License-Identifier: MIT
"""Keeps the LTTng sessions of tests that run side by side, and the machine's own, apart."""
import ctypes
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
