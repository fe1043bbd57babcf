# SPDX-License-Identifier: MIT
"""A simulated card, reached through its socket or, in the guest, through the driver."""
import json
import signal
import subprocess
import tempfile
from pathlib import Path

from . import DSU_SIM, DSUTRACE, wait_until


class Card:
    """`machine` is where its programs run, and `device` is its name there."""

    def __init__(self, machine, settings, ram=None):
        self.machine, self.settings = machine, settings
        # Not in the test's folder: a socket's path has room for only 107 bytes.
        self.folder = tempfile.TemporaryDirectory(prefix="dsu")
        self.socket = Path(self.folder.name) / "card"
        self.device = str(self.socket)
        self.log, self.truth = self.socket.with_name("log"), self.socket.with_name("truth")
        argv = [DSU_SIM, "--control", "--truth", self.truth, "--listen", self.socket]
        if ram:
            argv += ["--qemu", self.socket.with_name("pci"), "--qemu-ram", ram]
        for key, value in settings.items():
            argv.append(f"--{key.replace('_', '-')}={value}")
        with self.log.open("wb") as log:
            self.simulator = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=log, stderr=log,
                                              text=True, bufsize=1)
        self.misbehave(settings.get("misbehave", "no"))

    def misbehave(self, kind):
        def answers():
            assert self.simulator.poll() is None, self.log.read_text()
            return self.log.read_text().count("control: done")

        before = answers()
        print("misbehave", kind, file=self.simulator.stdin)
        wait_until(lambda: answers() > before, "the simulator")

    def epochs(self):
        return [json.loads(line) for line in self.truth.read_text().splitlines()]

    def spawn(self, *argv, **options):
        return self.machine.spawn("env", f"DSU_DEVICE={self.device}", *argv, **options)

    def run(self, *argv, status=0, **options):
        return self.spawn(*argv, **options).wait(status)

    def dsutrace(self, *arguments, **options):
        return self.run(DSUTRACE, *arguments, **options)

    def start_recording(self, folder, *arguments, **options):
        """Returns once the recorder is attached, and has started the images among `arguments`."""
        recorder = self.spawn(DSUTRACE, "record", "-o", folder, *arguments, **options)
        wait_until(lambda: "recording into" in recorder.err or not recorder.running(),
                   "the recorder")
        return recorder

    def close(self):
        self.simulator.send_signal(signal.SIGCONT)
        self.simulator.terminate()
        self.simulator.communicate()
        log = self.log.read_text(errors="replace")
        self.folder.cleanup()
        assert self.simulator.returncode in (0, -signal.SIGTERM, -signal.SIGKILL), log
