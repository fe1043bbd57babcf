# SPDX-License-Identifier: MIT
"""What a user meets at a terminal: help, text that must not steer it, and the browser's command line."""
import json
import os
import pty
import re
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from support import DSU_CC, DSU_SIM, DSUTRACE, PATIENCE_S, wait_until
from support.read import dsutrace, events, merged, refusal
from support.viewer import Browser

# A new title, a bell, DEL, and CSI as a character and as a byte.
HOSTILE = "a\x1b]0;b\x07\x7f\u009bc\udc9b'é"
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def shown_by(*argv):
    done = subprocess.run(argv, capture_output=True, timeout=PATIENCE_S)
    text = (done.stdout + done.stderr).decode()
    assert not CONTROL.search(text), (argv, text)
    return text


def test_every_program_and_command_takes_h_and_help():
    overview = dsutrace("--help").stdout
    assert dsutrace("-h").stdout == dsutrace("help").stdout == overview
    commands = re.findall(r"^  (\w+)  ", overview.split("Commands:")[1], re.MULTILINE)
    assert len(commands) > 15
    for command in commands:
        text = dsutrace(command, "--help").stdout
        assert text.startswith(f"Usage: dsutrace {command} ")
        assert dsutrace(command, "-h").stdout == dsutrace("help", command).stdout == text
    for program in (DSU_SIM, DSU_CC):
        assert subprocess.check_output([program, "-h"]) == subprocess.check_output([program, "--help"])
    assert "nearest: print" in refusal("help", "pint", status=64)


def test_h_is_left_alone_as_a_value_and_after_two_dashes(host, work):
    assert "-h: No such file" in refusal("print", "--", "-h")
    assert "name a recording" in refusal("export", "-o", "-h", status=64)
    assert host.dsutrace("record", "--sim", "-o", work / "run", "--", "echo", "-h").out == "-h\n"


def test_no_name_or_field_reaches_the_terminal_raw(build, work):
    literal = "".join(f"\\{byte:03o}" for byte in os.fsencode(HOSTILE))
    image = build.snippet(f"""
        DSU_DECLARE_TRACEPOINT(test, work__in, (DSU_STRING_FIELD(const char *, text)))
        DSU_DECLARE_TRACEPOINT(test, work__out, ())
        int main(void) {{ dsu_tracepoint(test, work__in, "{literal}"); dsu_tracepoint(test, work__out); }}""")
    image = shutil.copy(image, work / f"{HOSTILE}.elf")
    top = work / "top"
    run, missing = top / HOSTILE, work / f"missing{HOSTILE}"
    shown_by(DSUTRACE, "record", "--sim", "-o", run, image)
    hint = shown_by(DSUTRACE, "merge", "-o", top / f"ctf{HOSTILE}", run).split("next: ")[1]
    assert b"test:work__in" in subprocess.check_output(["bash", "-c", hint])
    # Another tracer's names may be anything.
    foreign = merged(work / "foreign", run) / "card0"
    metadata = (foreign / "metadata").read_text().replace("test:work", HOSTILE[:-3]).replace('"dsutrace"', '"other"')
    (foreign / "metadata").write_text(metadata)
    (foreign / ".dsutrace-origin").unlink()
    foreign.rename(top / f"foreign{HOSTILE}")
    os.truncate(run / "card0.dsu", (run / "card0.dsu").stat().st_size - 1)

    for command in ("print", "print --json", "info", "info --json", "check", "check --json", "stats", "stats --json",
                    "stats --csv", "stats --sources --csv", "why", "why --json", "profile", "export -f chrome -o -",
                    "export -f paje -o -", "print -e nothing", "print -s nothing"):
        shown_by(DSUTRACE, *command.split(), top)
    assert HOSTILE[:-3] in {row["name"] for row in json.loads(dsutrace("stats", "--json", top, status=3).stdout)}
    assert events(run, status=3)[0]["fields"]["text"] == HOSTILE.replace("\udc9b", "\ufffd")
    assert "\\x1b" in shown_by(DSUTRACE, "stats", "--csv", top)
    for style in [], ["--json"], ["--csv"]:
        shown_by(DSUTRACE, "query", *style, f'SELECT *, 1 AS "{HOSTILE}" FROM event; SELECT * FROM warning', top)
    shown_by(DSUTRACE, "diff", run, top)
    shown_by(DSUTRACE, "list", "-i", image)
    for argv in ([DSUTRACE, HOSTILE], [DSUTRACE, "print", f"--{HOSTILE}"], [DSUTRACE, "export", "-f", HOSTILE],
                 [DSUTRACE, "print", missing], [DSUTRACE, "print", "-w", HOSTILE, run], [DSU_SIM, missing],
                 [DSUTRACE, "taskgraph", missing], [DSU_SIM, f"--{HOSTILE}"]):
        assert "\\x1b" in shown_by(*argv)
    assert shown_by(DSUTRACE, "print", work / "two\nlines").count("\n") == 1


@pytest.mark.lengthy
def test_the_browser_gets_the_token_through_a_private_file(build, record, work):
    opener = work / "bin/xdg-open"
    opener.parent.mkdir()
    opener.write_text(f'#!/bin/sh\necho "$*" >{work}/new && mv {work}/new {work}/arguments\n')
    opener.chmod(0o755)
    ours, terminal = pty.openpty()
    viewer = subprocess.Popen([DSUTRACE, "view", record(build.firmware("counter", COUNT=3))], stdout=terminal,
                              env={**os.environ, "PATH": f"{opener.parent}:{os.environ['PATH']}", "DISPLAY": "none",
                                   "XDG_CACHE_HOME": str(work), "XDG_STATE_HOME": str(work)})
    browser = Browser()
    try:
        wait_until((work / "arguments").exists, "the browser's start")
        url, page = os.read(ours, 200).decode().strip(), Path((work / "arguments").read_text().strip())
        assert url.split("/")[3] not in str(page)
        assert [stat.S_IMODE(path.stat().st_mode) for path in (page, page.parent)] == [0o600, 0o700]
        browser.driver.get(page.as_uri())
        wait_until(lambda: browser.driver.current_url.startswith(url), "the viewer's page")
    finally:
        browser.close()
        viewer.terminate()
        os.close(ours)
        os.close(terminal)
    assert viewer.wait(PATIENCE_S) == 0 and not page.parent.exists()
