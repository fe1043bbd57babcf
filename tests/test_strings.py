# SPDX-License-Identifier: MIT
"""A string is whole, or it is cut between two characters and says so."""
import json

import pytest

from support import ROOT
from support.board import board_firmware
from support.build import SANITIZERS, sdk_flags
from support.hpc_formats import Otf2, Paje
from support.read import babeltrace_events, column, dsutrace, events, merged

MARK, LIMIT = "…", 255
SOURCE = ROOT / "tests/firmware/texts.c"
# As firmware/texts.h makes them. The last ending is a byte that is no UTF-8.
TEXTS = ["a" * letters + ending * count
         for ending in "xé€😀\udc80" for letters in range(240, 258) for count in (1, 10)]


def size(text):
    return len(text.encode(errors="surrogateescape"))


def shown(text):
    return text.replace("\udc80", "\ufffd")


def by_firmware(text):
    """The characters that begin within the limit. Stray bytes count as the rest of a character, which has up to 3."""
    kept = next((text[:n] for n in range(len(text)) if size(text[:n]) >= LIMIT + 3 * (text[n] == "\udc80")), text)
    return shown(text if kept == text else kept + MARK)


def by_module(text):
    """What fits within the limit, with the mark."""
    fitting = (text[:n] + MARK for n in range(len(text), 0, -1) if size(text[:n] + MARK) <= LIMIT)
    return shown(text if size(text) <= LIMIT else next(fitting))


def assert_texts(recording, expected):
    traced = events(recording)
    assert column(traced, "text") == expected and column(traced, "number") == list(range(len(TEXTS)))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_on_a_card(build, record, level):
    assert_texts(record("-e", "test:*", build.firmware("texts", level)), list(map(by_firmware, TEXTS)))


@pytest.mark.parametrize("kind", ["virt", "mps2"])
def test_on_a_board(build, make_board, work, kind):
    board = make_board(kind, elf=board_firmware(build, kind, main=SOURCE), enabled="test:*")
    recorder = board.start_recording(work / "run", "--blocking")
    board.start()
    recorder.wait()
    assert_texts(work / "run", list(map(by_firmware, TEXTS)))


def test_a_host_program_s_are_never_cut(build, host, work):
    program = build.compile("cc", "texts", SOURCE, *SANITIZERS, *sdk_flags("dsutrace-ust"))
    host.dsutrace("record", "-u", "test:*", "-o", work / "run", "--", program)
    assert_texts(work / "run", list(map(shown, TEXTS)))


def test_in_a_module(build, intercept):
    run = intercept("-t posixio", build.plain("traced/paths.c"))
    assert [call["path"] for call in run.fields("open__in")] == [*map(by_module, TEXTS), "edge" + MARK]


def test_a_large_struct_in_a_plugin(build, intercept, work):
    (work / "take.h").write_text("struct whole { char bytes[64]; }; struct large { char bytes[65]; };\n"
                                 "void take(struct whole whole, struct large large);\n")
    (work / "take.c").write_text('#include "take.h"\nvoid take(struct whole w, struct large l) { (void)w, (void)l; }')
    (work / "main.c").write_text('#include "take.h"\nint main(void) { take((struct whole){0}, (struct large){0}); }')
    (work / "take.tpl").write_text(f'BEGIN_MODULE\nNAME take\nBEGIN_INCLUDE\n#include "{work}/take.h"\nEND_INCLUDE\n'
                                   "void take(struct whole whole, struct large large)\nEND_MODULE\n")
    dsutrace("plugin", "-o", work, work / "take.tpl")
    run = intercept(f"-t {work}/libdsutrace-module-take.so",
                    build.plain(work / "main.c", build.plain(work / "take.c", "-shared", "-fPIC")))
    assert run.fields("take__in") == [{"whole": "00" * 64, "large": "00" * 64 + MARK}]


def test_the_mark_comes_through_merge_and_every_export(build, record, work):
    recording = record("-e", "test:*", build.firmware("texts", "-O2"))
    cut, valid = "a" * 254 + "😀" + MARK, ("-w", f"number < {len(TEXTS) * 4 // 5}", recording)
    assert cut in column(babeltrace_events(merged(work / "ctf", *valid)), "text")
    assert cut in column(events(work / "ctf"), "text") and cut in dsutrace("print", recording).stdout
    dsutrace("export", "--format", "perfetto", "-o", work / "out.pftrace", recording)
    assert cut.encode() in (work / "out.pftrace").read_bytes()
    dsutrace("export", "--format", "chrome", "-o", work / "out.json", recording)
    assert cut in json.dumps(json.loads((work / "out.json").read_bytes()), ensure_ascii=False)
    assert any(cut in fields for fields in Paje(work / "out", recording).fields)
    assert cut in Otf2(work / "out", recording).text


def test_otf2_marks_what_it_has_no_room_for(build, host, work):
    (work / "long.c").write_text("""#include <dsutrace/tracepoint.h>
DSU_DECLARE_TRACEPOINT(test, text, (DSU_STRING_FIELD(const char *, text)))
int main(void) { dsu_tracepoint(test, text, "%s"); }""" % ("€" * 30000))
    program = build.compile("cc", "long", work / "long.c", *SANITIZERS, *sdk_flags("dsutrace-ust"))
    host.dsutrace("record", "-u", "test:*", "-o", work / "run", "--", program)
    assert f'"{"€" * (65536 // 3)}{MARK}"' in Otf2(work / "out", work / "run").text
