# SPDX-License-Identifier: MIT
"""Logs, counters, scopes, enumerations and arrays, from their macros to the reader, on every kind of target."""
import json
import shutil

import pytest

from support import DSU_CC, DSU_SIM, ROOT
from support.board import TOOLCHAINS, board_firmware
from support.build import SANITIZERS, sdk_flags
from support.read import babeltrace_events, check, column, dsutrace, events, faults, grouped

SOURCES = ROOT / "tests/firmware/written.c", ROOT / "tests/firmware/written.cc"
NO_LIBRARY = ("-fno-exceptions",)
LTO, GC = ("-flto",), ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")


def log(message, provider="app"):
    return {"name": f"{provider}:log", "fields": {"message": message}}


def event(name, labels=None, cut=None, **fields):
    return {"name": f"app:{name}", "fields": fields, **({"labels": labels} if labels else {}),
            **({"cut": {cut: True}} if cut else {})}


def scope(name, *inside):
    return [event(f"{name}__in"), *inside, event(f"{name}__out")]


def samples(first, count):
    return [300 * i for i in range(first, first + count)]


EXPECTED = [
    log("plain"), log("retry 1 of upload"), log("calls 1"), log('100% "q" \\ {|} $0 %0 é€\t7%'),
    log("-2 65535 -1099511627776 x 1.50 0.25"), log("0x10 0x20 |"), log("abcd ab    x e  |"), log("5 -1 (null)"),
    log("efg"), log("left"), log("right"), log("left", "other"),
    event("level", value=200), event("level", value=-2 ** 40), event("level", value=0.5),
    # These are a return, a break, a goto, two continues, and twice the end of the block.
    *scope("walk") * 5, *scope("walk", event("way", value=4)) * 2, event("walk__in", declared=1), event("walk__out"),
    event("step", {"now": "BUSY"}, now=5, samples=samples(1, 3)), event("step", {"now": "FAILED"}, now=-3, samples=[]),
    event("step", now=7, samples=samples(0, 128)),
    event("step", {"now": "IDLE"}, "samples", now=0, samples=samples(1, 128)),
    *[event("step", {"now": "IDLE"}, "samples", now=0, samples=[])] * 2, event("door", {"it": "SHUT"}, it=1),
    *(event("buffers", bytes=list(range(i, 2 * i)), text="text", reals=[0.5, -2][:i % 3], wide=[-1, 2 ** 40], last=9)
      for i in range(4)),
    event("buffers", None, "bytes", bytes=[i % 256 for i in range(3, 259)], text="", reals=[], wide=[], last=9),
    *scope("header", log("header 1")),
    *scope("show", event("level", value=-4), log("template 0x2 -4")),
    *scope("show", event("level", value=4), log("template 0x4 4")),
    log('raw "abc\\n" 2 1'), *scope("lambda", log("lambda 2 5")), *scope("header", log("header 2")),
    event("house", {"it": "gone", "size": "HUGE_ONE"}, it=1, size=2 ** 40),
    event("step", {"now": "BUSY"}, now=5, samples=[]),
]


def written(recording):
    return [{key: e[key] for key in ("name", "fields", "labels", "cut") if key in e} for e in events(recording)]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def words(flags):
    return " ".join(flags) if isinstance(flags, tuple) else flags


def loaded_bytes(host, work, image):
    host.run("aarch64-linux-gnu-objcopy", "-I", "elf64-little" if image.read_bytes()[4] == 2 else "elf32-little",
             "-O", "binary", image, work / "loaded")
    return (work / "loaded").read_bytes()


def assert_texts_are_not_loaded(host, work, image):
    loaded, whole = loaded_bytes(host, work, image), image.read_bytes()
    assert b"upload" in loaded
    for text in b"retry %d", b"lambda %d", b"header %d", b"HUGE_ONE", b"FAILED", b"app:level":
        assert text in whole and text not in loaded


@pytest.mark.parametrize("flags", [(), slow(("-O0",)), slow(("-Os", "-s")), slow(LTO), slow(GC),
                                   slow(("-Os", *LTO, "-flto-partition=max", *GC))], ids=words)
def test_on_a_card(build, host, work, record, flags):
    image = build.compile(DSU_CC, "written.elf", *SOURCES, *NO_LIBRARY, *flags)
    recording = record("-e", "app:*,other:*", image)
    assert written(recording) == EXPECTED and faults(check(recording)) == set()
    assert events(record("-e", "none", image)) == []
    assert_texts_are_not_loaded(host, work, image)


@pytest.mark.slow
@pytest.mark.parametrize("toolchain, flags", [
    *((toolchain, ()) for toolchain in TOOLCHAINS), ("gcc-thumb", ("-O0",)), ("clang-thumb", ("-O0",)),
    ("gcc-rv32", ("-Os", *GC)), ("clang-rv32", GC), ("gcc-thumb", (*LTO, "-flto-partition=max", *GC))],
    ids=words)
def test_on_a_board(build, host, make_board, work, toolchain, flags):
    image = board_firmware(build, toolchain, SOURCES[1], *NO_LIBRARY, *flags, "-lgcc" if "gcc" in toolchain else "-w",
                           main=SOURCES[0])
    board = make_board(toolchain, elf=image)
    recorder = board.start_recording(work / "run", "--blocking", "-e", "app:*,other:*")
    board.start()
    recorder.wait()
    assert written(work / "run") == EXPECTED
    assert_texts_are_not_loaded(host, work, image)


def host_program(build, compiler, *arguments):
    return build.compile(compiler, "written", *arguments, *(SANITIZERS if compiler == "cc" else ()),
                         *sdk_flags("dsutrace-ust"), "-lstdc++")


@pytest.mark.lengthy
@pytest.mark.parametrize("compiler, flags", [
    ("cc", ()), slow("cc", ("-O0", "-no-pie")), slow("cc", (*LTO, *GC)), slow("clang", ("-O0",)),
    slow("clang", (*LTO, *GC, "-fuse-ld=lld"))], ids=words)
def test_in_a_host_program(build, host, work, compiler, flags):
    host.dsutrace("record", "-u", "app:*,other:*", "-o", work / "run", "--",
                  host_program(build, compiler, *SOURCES, *flags))
    assert written(work / "run") == EXPECTED and faults(check(work / "run")) == set()

    plain = grouped(babeltrace_events(work / "run"), "name")
    assert plain["app:log"][1]["fields"] == {"format": "retry %d of %s", "arg0": 1, "arg1": "upload"}
    assert plain["app:step"][0]["fields"] == {"now": 5, "_samples_length": 3, "samples": samples(1, 3),
                                              "_samples_cut": 0}
    assert '"FAILED" : container = -3' in host.run("babeltrace2", work / "run").out
