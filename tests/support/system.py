# SPDX-License-Identifier: MIT
"""A copy of this system in which root can install and remove packages, and leave no trace."""
import subprocess
from pathlib import Path

from .installed import outside_make

ENTER = """for folder in usr var etc; do
    mkdir -p "$0/$folder" "$0/work/$folder"
    mount -t overlay -o "lowerdir=/$folder,upperdir=$0/$folder,workdir=$0/work/$folder" overlay "/$folder"
done
exec "$@"
"""


class ScratchSystem:
    """Each command gets a mount namespace of its own. What it changes in /usr, /var and /etc goes to `changes`."""

    def __init__(self, changes: Path) -> None:
        self.changes = changes

    def run(self, *argv: object, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        """Any status will do if `status` is None. Both outputs are in stdout."""
        done = subprocess.run(["unshare", "--mount", "sh", "-ec", ENTER, self.changes, *map(str, argv)], text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              env=outside_make())
        assert status in (None, done.returncode), f"status {done.returncode}: {argv}\n{done.stdout[-4000:]}"
        return done

    def hide(self, *packages: str) -> "ScratchSystem":
        """Deletes the files of the installed packages that match these patterns."""
        columns = "${db:Status-Status} ${binary:Package}\n"
        listed = subprocess.check_output(["dpkg-query", "-W", "-f", columns, *packages], text=True)
        names = [line.split()[1] for line in listed.splitlines() if line.startswith("installed ")]
        files = subprocess.check_output(["dpkg-query", "-L", *names], text=True).splitlines()
        self.changes.mkdir(parents=True, exist_ok=True)
        (self.changes / "hidden").write_text("\0".join(name for name in files if Path(name).is_file()))
        self.run("xargs", "-0", "-a", self.changes / "hidden", "rm", "-f")
        return self
