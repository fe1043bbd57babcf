# SPDX-License-Identifier: MIT
"""make install and uninstall, the man pages and the completion."""
import os
import re
import subprocess

import pytest

from support import BUILD, DSUTRACE, ROOT
from support.installed import NOBODY, make, record_with, trace_the_readmes_firmware
from support.read import dsutrace
from support.surface import COMMANDS

pytestmark = pytest.mark.slow


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def test_an_installation_works_for_any_user_and_goes_away_whole(host, build, work):
    prefix = work / "prefix"
    (prefix / "include").mkdir(parents=True)
    (prefix / "include/stdint.h").write_text("#error The host's headers have reached the firmware.\n")
    make("install", f"PREFIX={prefix}", "LIBDIR=lib64")
    (prefix / "lib/dsutrace/modules/users-own").write_text("")
    trace_the_readmes_firmware(host, work / "user", prefix, [NOBODY] if os.geteuid() == 0 else None)
    (prefix / "include/stdint.h").unlink()

    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "dsutrace-read"], text=True,
                                    env={**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib64/pkgconfig"}).split()
    program = build.compile("cc", "slowest", ROOT / "examples/slowest.c", *flags)
    assert f"{prefix}/lib64/libdsutrace-read.so.0" in subprocess.check_output(["ldd", program], text=True)
    assert "card0/node0/core0" in host.run(program, "func:main__in", "func:main__out", work / "user/run").out
    for header in (prefix / "include/dsutrace/uapi").iterdir():
        subprocess.run(["cc", "-fsyntax-only", header], check=True)

    assert len(COMMANDS) >= 19
    for command in COMMANDS:
        page = (prefix / f"share/man/man1/dsutrace-{command}.1").read_text().replace("\\-", "-")
        assert all(option in page for option in re.findall(r"--[a-z-]+", dsutrace(command, "--usage").stdout))
    assert "dsu_timeline_open" in (prefix / "share/man/man3/libdsutrace-read.3").read_text()
    make("uninstall", f"PREFIX={prefix}", "LIBDIR=lib64")
    assert files_in(prefix) == {"lib/dsutrace/modules/users-own"}


def completions(*words):
    script = f"""source /usr/share/bash-completion/bash_completion; source {ROOT}/share/completion.bash
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*" COMP_POINT=${{#COMP_LINE}}
        _dsutrace "$1"; echo "${{COMPREPLY[@]}}" """
    return subprocess.check_output(["bash", "-c", script, "-", DSUTRACE, *words], text=True).split()


def test_commands_options_and_tracepoints_are_completed(build):
    assert completions("") == COMMANDS
    assert completions("record", "--fl") == ["--flight"]
    assert completions("enable", "-i", build.firmware("counter"), "test:c") == ["count"]


def test_the_recorder_alone_needs_few_libraries(build, simulator, work):
    make("recorder")
    recorder = BUILD / "recorder/dsutrace"
    needed = re.findall(r"NEEDED +lib([a-z+-]+)", subprocess.check_output(["objdump", "-p", recorder], text=True))
    assert set(needed) == {"elf", "dw", "xxhash", "pci", "json-c", "uuid", "z", "tracefs", "traceevent", "m", "c"}
    record_with(simulator(), build, work, recorder)
    done = subprocess.run([recorder, "record", "--sim", "--view", "-o", work / "viewed"], capture_output=True,
                          text=True)
    assert done.returncode == 64 and "built without the viewer" in done.stderr and not (work / "viewed").exists()
