# SPDX-License-Identifier: MIT
"""The three libraries: every exported function is documented, has a page, and is called."""
import json
import os
import re
import shutil
import struct

import pytest

from support import BUILD, ROOT
from support.installed import make
from support.read import babeltrace_events, dsutrace, events, everything, info, merged

HEADERS = ROOT / "lib/include/dsutrace"
# It takes the place of LTTng's function of that name, and only LTTng calls it.
NOT_OURS = {"lttng_ust_add_fd_to_tracker"}
METADATA = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; signed = false; } := u8;
trace { major = 1; minor = 8; byte_order = le; };
clock { name = c; freq = 1000000000; };
stream {
    event.header := struct { integer { size = 64; align = 8; map = clock.c.value; } timestamp; };
    event.context := struct { integer { size = 32; align = 8; signed = true; } vtid; };
};
event { name = nested; fields := struct { struct { u8 low; string text; } pair; u8 grid[2][2]; }; };
"""


def symbols(host, *arguments):
    return set(re.findall(r"^[\da-f ]+ [TU] (\w+)", host.run("nm", *arguments).out, re.M))


@pytest.fixture
def exported(host):
    libraries = (BUILD / f"lib/lib{name}.so" for name in ("dsutrace", "dsutrace-read", "dsutrace-ust"))
    names = symbols(host, "-D", "--defined-only", *libraries) - NOT_OURS
    assert len(names) > 60
    return names


def test_every_exported_function_is_documented_and_has_a_page(host, exported):
    headers = "".join(path.read_text() for path in HEADERS.rglob("*.h"))
    make("reference")
    for name in sorted(exported):
        found = re.search(rf"^/\*\*\n \* {name}\(\) - \w.*\.\n((?: \*(?: .*)?\n)*) \*/\n([^;(]*)\b{name}\(([^;]*)\);",
                          headers, re.M)
        assert found, f"{name} has no kernel-doc comment with a summary"
        comment, result, declared = found.groups()
        parameters = re.findall(r"(\w+)(?:,|$)", declared)
        assert re.findall(r"^ \* @(\w+): \S", comment, re.M) == parameters, name
        assert (" * Return: " in comment) == (result != "void "), name
        if not name.startswith("dsu__"):
            page = (BUILD / f"share/man/man3/{name}.3").read_text()
            assert re.findall(r"^\.I (\w+)", page, re.M) == parameters and f"{name}(" in page
            assert (".SH RETURN VALUE" in page) == (result != "void "), name
    rendered = host.run("groff", "-man", "-ww", "-Tascii", "-P-cbu", *BUILD.glob("share/man/man3/lib*.3"))
    assert not rendered.err and all(f"{name}(3)" in rendered.out for name in exported if "__" not in name)


def test_every_exported_function_is_called_by_a_test_or_an_example(host, work, exported):
    sources = [path for pattern in ("tests/programs/*.c", "examples/*.c", "examples/offload/host.c")
               for path in ROOT.glob(pattern) if re.search(r"<dsutrace/(dsutrace|timeline)\.h>", path.read_text())]
    sources.append(ROOT / "tests/firmware/written.c")
    host.run("env", "-C", work, "cc", "-c", "-D_GNU_SOURCE", f"-I{BUILD}/include", f"-I{ROOT}/kmod", *sources)
    assert exported - symbols(host, "--undefined-only", *work.glob("*.o")) == set()


def test_an_image_goes_from_its_file_to_a_card(build, host, simulator, work):
    program, original = build.program("catalogs"), build.firmware("counter", COUNT=100, ONE_CORE=1)
    ours, commands = shutil.copy(original, work / "ours.elf"), shutil.copy(original, work / "commands.elf")
    file, line = host.run(program, "image", ours).out.split(":")
    assert "dsu_tracepoint(test, hundredth" in (ROOT / file).read_text().splitlines()[int(line) - 1]
    dsutrace("enable", "-i", commands, "test:hundredth")
    assert ours.read_bytes() == commands.read_bytes() != original.read_bytes()
    simulator().dsutrace("record", "-o", work / "run", "--", program, "card", ours)
    assert sorted((e["source"], e["name"]) for e in events(work / "run")) == [
        ("card0/node0/core0", "test:hundredth"), *[("card0/node1/core0", "test:count")] * 100,
        ("card0/node1/core0", "test:hundredth")]


def test_a_board_is_told_its_image(build, host, make_board):
    board = make_board("virt").start().wait_for_boot()
    listed = host.run("env", f"DSU_DEVICE={board.ram}", build.program("catalogs"), "board", board.elf).out.split()
    assert listed == sorted(listed) and {"test:count", "os:context_switch"} <= set(listed)


def dump(build, host, *arguments):
    """Gives the events, and the damaged bytes."""
    *found, damaged = map(json.loads, host.run(build.program("dump"), *arguments).out.splitlines())
    return found, damaged


def test_a_capture_reads_as_in_babeltrace(build, host, record, work):
    recording = record("-e", "test:*", build.firmware("values", ROUNDS=3))
    found, damaged = dump(build, host, recording, "s64")
    assert damaged == 0 and all(e["on_card"] and e["context"] == {} for e in found)
    keys = "ts", "name", "source", "cycles"
    assert [[e[key] for key in keys] for e in found] == [[e[key] for key in keys] for e in everything(recording)]
    theirs = [e for e in babeltrace_events(merged(work / "ctf", recording)) if e["name"] == "test:values"]
    assert [(e["ts"], e["fields"], e["found"]) for e in found if e["name"] == "test:values"] == [
        (e["ts"], e["fields"], e["fields"]["s64"]) for e in theirs] != []

    middle = found[len(found) // 2]["ts"]
    assert dump(build, host, recording, "s64", middle)[0] == [e for e in found if e["ts"] >= middle]
    capture, = recording.glob("*.dsu")
    os.truncate(capture, capture.stat().st_size - 5)
    assert dump(build, host, recording, "s64")[1] == info(recording, status=3)["damaged_bytes"] > 0


def test_contexts_structs_and_arrays(build, host, work):
    (work / "ctf").mkdir()
    (work / "ctf/metadata").write_text(METADATA)
    (work / "ctf/stream").write_bytes(struct.pack("<Qi", 500, 77) + b"\x09hi\0\1\2\3\4")
    (event,), damaged = dump(build, host, work / "ctf", "vtid")
    assert event["fields"] == {"pair": {"low": 9, "text": "hi"}, "grid": [[1, 2], [3, 4]]}
    assert (event["context"], event["found"], event["thread"]) == ({"vtid": 77}, 77, 77)
    assert (event["ts"], event["on_card"], event["cycles"], damaged) == (500, 0, 0, 0)
