# SPDX-License-Identifier: MIT
"""What must work wherever dsutrace has been installed."""
import re

from . import ROOT

NOBODY = 65534


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def trace_the_readmes_firmware(machine, folder, prefix, user, record="--sim"):
    """With nothing but the installed programs on the path."""
    folder.mkdir()
    folder.chmod(0o777)
    (folder / "app.c").write_text(blocks_of("README.md", "c")[0])
    script = (f"cd {folder}; dsu-cc --trace-functions -O2 -o app.elf app.c; "
              f"dsutrace record {record} -e 'app:*,func:*' -o run app.elf; dsutrace print -e 'app:*,func:*' run")
    done = machine.run("env", "-i", f"PATH={prefix}/bin:/usr/bin:/bin", "sh", "-ec", script, user=user)
    assert re.findall(r"(?:app|func):\w+", done.out) == ["func:main__in", *["app:work"] * 3, "func:main__out"]
