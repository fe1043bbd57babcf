# SPDX-License-Identifier: MIT
"""print --csv, read by Python's csv module, says what print --json does."""
import csv
import io
import json
import re
import struct
import unicodedata

import pytest

from support import ctf
from support.read import dsutrace, everything, refusal
from support.samples import SAMPLES, sample

HEADER = "ts,rel_ns,domain,source,thread,thread_name,cycles,name,fields,labels,cut,context"
NUMBERS, OBJECTS = ("ts", "rel_ns", "thread", "cycles"), ("fields", "labels", "cut", "context")


def as_cell(text):
    """What the manual says becomes of a text."""
    shown = "".join("".join(f"\\x{byte:02x}" for byte in c.encode()) if unicodedata.category(c) == "Cc" else c
                    for c in text)
    return "'" + shown if re.match(" *[-=+@\t\r\n]", text) else shown


def assert_csv_is_json(*arguments):
    """Gives the rows."""
    text = dsutrace("print", "--csv", *arguments).stdout
    assert text.startswith(HEADER + "\n") and not re.search("[\0-\t\v-\x1f\x7f-\x9f]", text)
    rows, expected = list(csv.DictReader(io.StringIO(text), strict=True)), everything(*arguments)
    assert len(rows) == len(expected) == text.count("\n") - 1
    for row, event in zip(rows, expected):
        assert {key: json.loads(cell) if key in NUMBERS + OBJECTS else cell for key, cell in row.items()
                if cell != ""} == {key: as_cell(value) if isinstance(value, str) else value
                                   for key, value in event.items()}
    return rows


@pytest.mark.parametrize("name", [pytest.param(name, marks=[] if name == "v2-kinds" else [pytest.mark.lengthy])
                                  for name in SAMPLES])
def test_each_stored_kind_of_input(work, name):
    rows = assert_csv_is_json(sample(name, work))
    assert rows and (name != "v2-kinds" or all(any(row[key] for row in rows) for key in OBJECTS))


def test_names_and_fields_stay_text(work):
    names = "=cmd|'x'!A0", " +1", "@a", "-2", '"q",\\"', "a\nb\r\033[2J\x7f\x9b", "é€"
    declared = "".join('event { name = "%s"; id = %d; stream_id = 0; fields := struct { string s; u64 big; s8 low; '
                       "struct { u8 pair[2]; } inner; }; };\n" % ("".join(f"\\{b:03o}" for b in name.encode()), number)
                       for number, name in enumerate(names))
    listed = [ctf.event(1000 + number, name.encode() * 700 + b"\xff\0" + struct.pack("<Qb2B", 2**64 - 1, -1, 1, 2),
                        number) for number, name in enumerate(names)]
    trace = ctf.write(work / '=a,"b"', ctf.metadata(declared), ctf.packet(listed, ctf.counters(0)))
    rows = assert_csv_is_json(trace)
    assert [row["name"] for row in rows] == [
        "'=cmd|'x'!A0", "' +1", "'@a", "'-2", '"q",\\"', r"a\x0ab\x0d\x1b[2J\x7f\xc2\x9b", "é€"]
    assert len(assert_csv_is_json("--begin", "2ns", "--end", "4ns", trace)) == 3
    assert dsutrace("print", "--csv", "-w", "low > 0", trace).stdout == HEADER + "\n"
    assert "one of" in refusal("print", "--csv", "--json", trace, status=64)
    assert "--wall" in refusal("print", "--csv", "--wall", trace, status=64)


def test_a_cards_strings_floats_and_threads(build, record):
    assert assert_csv_is_json(record("-e", "*", build.firmware("hostile")))
    assert any(row["thread_name"] for row in assert_csv_is_json(record("-e", "*", build.firmware("named"))))
