# SPDX-License-Identifier: MIT
"""What must work wherever dsutrace has been installed."""
import os
import re
import subprocess

from . import BUILD, ROOT
from .counting import counts_by_core
from .pages import blocks
from .read import check, events

NOBODY = 65534


def outside_make(**variables):
    """The environment, without what the make that runs the tests has put there."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))} | variables


def make(*arguments, tree=ROOT, **variables):
    subprocess.run(["make", "-s", "-j2", "-C", tree, f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments], check=True,
                   env=outside_make(**variables))


def record_with(card, build, work, *recorder):
    """A recorder-only build's capture is read by the full one."""
    card.run(*recorder, "record", "-e", "test:count", "-o", work / "out", f"{build.firmware('counter', COUNT=100)}@0-1")
    counts = counts_by_core(events(work / "out"))
    assert len(counts) == 34 and all(numbers == list(range(100)) for numbers in counts.values())
    check(work / "out")
    for option in ("-u", "-t"):
        refused = card.run(*recorder, "record", option, "x", "-o", work / "no", "--", "true", status=64)
        assert "full build" in refused.err
    assert not (work / "no").exists()


def trace_the_readmes_firmware(machine, folder, prefix, user, record="--sim"):
    """With nothing but the installed programs on the path."""
    folder.mkdir()
    folder.chmod(0o777)
    (folder / "app.c").write_text(blocks("../README.md", "c")[0])
    script = (f"cd {folder}; dsu-cc --trace-functions -O2 -o app.elf app.c; "
              f"dsutrace record {record} -e 'app:*,func:*' -o run app.elf; dsutrace print -e 'app:*,func:*' run")
    done = machine.run("env", "-i", f"PATH={prefix}/bin:/usr/bin:/bin", "sh", "-ec", script, user=user)
    assert re.findall(r"(?:app|func):\w+", done.out) == ["func:main__in", *["app:work"] * 3, "func:main__out"]
