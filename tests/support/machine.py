# SPDX-License-Identifier: MIT
"""Running programs in the same way on this machine and in the guest."""
import itertools
import os
import shlex
import signal
import subprocess

from . import DSUTRACE, PATIENCE_S


class Process:
    """Its output goes to files, so that it can be read while the process runs."""

    def __init__(self, machine, argv, user):
        name = machine.scratch / f"process{next(machine.numbers)}"
        self.machine, self.argv, self.status = machine, [str(word) for word in argv], None
        self.out_path, self.err_path = name.with_suffix(".out"), name.with_suffix(".err")
        self.pid = machine.start(self.argv, str(self.out_path), str(self.err_path), user)

    @property
    def out(self):
        return self.out_path.read_text(errors="surrogateescape")

    @property
    def err(self):
        return self.err_path.read_text(errors="surrogateescape")

    def running(self, for_seconds=0):
        if self.status is None:
            self.status = self.machine.status_of(self.pid, for_seconds)
        return self.status is None

    def signal(self, number):
        self.machine.kill(self.pid, number)
        return self

    def wait(self, status=0, timeout=PATIENCE_S):
        """Any status will do if `status` is None."""
        assert not self.running(timeout), f"still running: {shlex.join(self.argv)}\n{self.err}"
        assert status in (None, self.status), \
            f"status {self.status}: {shlex.join(self.argv)}\n{self.out[-3000:]}{self.err[-3000:]}"
        return self


class Machine:
    def __init__(self, scratch):
        self.scratch, self.numbers, self.processes = scratch, itertools.count(), []
        self.expected_warnings = []
        scratch.mkdir(parents=True)

    def expect_warning(self, text):
        """Lets the guest's kernel log this during the current test."""
        self.expected_warnings.append(text)

    def spawn(self, *argv, user=None):
        """`user` is a user id, then the ids of more groups."""
        self.processes.append(Process(self, argv, user))
        return self.processes[-1]

    def run(self, *argv, status=0, user=None):
        return self.spawn(*argv, user=user).wait(status)

    def dsutrace(self, *arguments, status=0, user=None):
        return self.run(DSUTRACE, *arguments, status=status, user=user)

    def kill_all(self):
        while self.processes:
            process = self.processes.pop()
            if process.running():
                self.kill(-process.pid, signal.SIGKILL)
                process.wait(None)


class Host(Machine):
    def __init__(self, scratch):
        super().__init__(scratch)
        self.children = {}

    def start(self, argv, out, err, user):
        identity = {"user": user[0], "group": user[0], "extra_groups": user[1:]} if user else {}
        with open(out, "wb") as stdout, open(err, "wb") as stderr:
            child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr,
                                     start_new_session=True, **identity)
        self.children[child.pid] = child
        return child.pid

    def status_of(self, pid, timeout):
        try:
            return self.children[pid].wait(timeout)
        except subprocess.TimeoutExpired:
            return None

    def kill(self, pid, number):
        os.kill(pid, number)
