# SPDX-License-Identifier: MIT
"""query as a command: its outputs, its mistakes, what it refuses, its prompt, and Ctrl-C."""
import csv
import io
import json
import os
import pty
import random
import select
import signal
import subprocess
from fractions import Fraction
from math import ceil

import pytest

from support import DSUTRACE, PATIENCE_S, wait_until
from support.read import dsutrace, refusal
from support.samples import FORMATS
from support.sql import answers, ask, tuples

TRACE = FORMATS / "v1-tasks.dsu"
COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n{})"
ENDLESS = f"{COUNTING.format('')} SELECT count(*) FROM n"
VALUES = ("SELECT 1 AS n, -0.5 AS \"a,b\", NULL AS n, "
          "'=1+' || char(27, 10, 0, 34, 155) || CAST(x'ff' AS TEXT) AS t, x'0aff' AS b")


def piped(text, *arguments):
    return subprocess.run([DSUTRACE, "query", *arguments, TRACE], input=text, capture_output=True, text=True,
                          timeout=PATIENCE_S)


def test_the_three_outputs():
    assert ask(VALUES, TRACE) == [{"n": 1, "a,b": -0.5, "n:1": None, "t": '=1+\x1b\n\0"\x9b\ufffd', "b": "0aff"}]
    shown = '=1+\\x1b\\x0a\\x00"\\xc2\\x9b\\xff'
    assert list(csv.reader(io.StringIO(dsutrace("query", "--csv", VALUES, TRACE).stdout))) == [
        ["n", "a,b", "n:1", "t", "b"], ["1", "-0.5", "", f"'{shown}", "0aff"]]
    assert dsutrace("query", VALUES, TRACE).stdout.split("\n") == [
        f"n   a,b   n:1  {'t':{len(shown)}}  b", f"1  -0.5  NULL  {shown}  0aff", ""]
    assert [dsutrace("query", *style, "SELECT ts FROM event WHERE 0", TRACE).stdout
            for style in (["--json"], ["--csv"], [])] == ["[]\n", "ts\n", "ts\n"]


@pytest.mark.lengthy
def test_a_long_table_and_a_failure_in_its_midst():
    rows = f"{COUNTING.format(' LIMIT 3000')} SELECT i"
    assert dsutrace("query", f"{rows} FROM n", TRACE).stdout.split() == ["i", *map(str, range(1, 3001))]
    done = dsutrace("query", "--json", f"{rows}, json(iif(i < 2000, 1, 'x')) FROM n", TRACE, status=1)
    assert "line 1, column 1: the statement that begins here failed as it ran: malformed JSON" in done.stderr
    with pytest.raises(ValueError):
        json.loads(done.stdout)
    with open("/dev/full", "w") as full:
        done = subprocess.run([DSUTRACE, "query", "SELECT 1", TRACE], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "dsutrace: standard output: No space left on device\n")


@pytest.mark.parametrize("marked, said", [
    ("SELECT 'é',\n\t^nme FROM span", "no such column: nme"),
    ("SELECT 1;\nSELECT 'spam' FROM ^spam", "there are event"),
    ("SELECT 1 FROM span WHERE^", "incomplete"), ("^SELEC 1", "syntax error"), ("SELECT ^nope(1)", "no such function"),
    ('SELECT 1 FROM span WHERE name = ^"x"', "single quotes"), ("SELECT ':', ^:x", "parameter"),
    ("SELECT ^'\x1b[2J", "unrecognized")])
def test_a_mistake_has_its_place_before_the_trace_is_read(marked, said):
    before = marked[:marked.index("^")].split("\n")
    done = dsutrace("query", marked.replace("^", ""), "no-such-trace", status=64)
    message, line, caret = done.stderr.splitlines()
    assert message.startswith(f"dsutrace: line {len(before)}, column {len(before[-1]) + 1}: ") and said in message
    assert line[:caret.index("^")] == "  " + before[-1].replace("\t", " ")
    assert not done.stdout and "\x1b" not in done.stderr


def test_wrong_arguments():
    assert "name a recording" in refusal("query", "SELECT 1", status=64)
    assert "nowhere" in refusal("query", "SELECT 1", "nowhere") and "nowhere" in refusal("query", "nowhere")
    assert "no statement" in refusal("query", " ; ", TRACE, status=64)
    assert "not both" in refusal("query", "--json", "--csv", "SELECT 1", TRACE, status=64)


def test_a_query_only_reads(work):
    (work / "other.db").touch()
    refused = [f"ATTACH '{work}/other.db' AS o", f"ATTACH '{work}/new.db' AS o", f"VACUUM INTO '{work}/copy.db'",
               "VACUUM", "DELETE FROM span", "UPDATE event SET ts = 0", "INSERT INTO loss(id) VALUES (1) RETURNING id",
               "DROP TABLE span", "DROP VIEW span_state", "CREATE TABLE t(x)", "CREATE TEMP TABLE t(x)", "BEGIN",
               "ALTER TABLE span RENAME TO s", "CREATE VIRTUAL TABLE t USING dsutrace", "ANALYZE", "REINDEX",
               "PRAGMA query_only = OFF", f"PRAGMA temp_store_directory = '{work}'", "PRAGMA writable_schema = ON",
               "SELECT * FROM pragma_database_list", f"SELECT load_extension('{work}/other.db')",
               "SELECT fts3_tokenizer('simple')", f"SELECT readfile('{work}/other.db')", "SELECT * FROM dbstat",
               f"SELECT writefile('{work}/new', 1)", f".open {work}/new.db\n", f".shell touch {work}/new\n"]
    count = "SELECT count(*) FROM span"
    done = piped("".join(f"{statement};\n" for statement in (*refused, count)), "--json")
    assert (done.returncode, json.loads(done.stdout)) == (64, ask(count, TRACE))
    assert done.stderr.count("dsutrace: ") == len(refused), done.stderr
    assert [(path.name, path.stat().st_size) for path in work.iterdir()] == [("other.db", 0)]


def test_statements_on_a_pipe():
    done = piped("SELECT ';' AS a; -- ;\n/*\n.quit ; */ SELECT\n 2 AS b; SELECT x;\n.tables\nSELECT 3 AS c", "--json")
    first, second, tables, last = json.loads("[" + done.stdout.replace("]\n[", "],[") + "]")
    assert (first, second, last, done.returncode) == ([{"a": ";"}], [{"b": 2}], [{"c": 3}], 64)
    assert done.stderr.startswith("dsutrace: line 4, column 17: no such column: x")
    columns = {row["table"]: row["columns"] for row in tables}
    assert columns["event"].startswith("id, ts, name, source, thread_id, fields")
    assert columns["span"].startswith("id, ts, dur, self, name, source, thread_id, depth, parent_id, complete, fields")
    assert columns["thread"].startswith("id, tid, name, process")
    assert {"state", "flow", "counter", "loss"} < set(columns)
    done = piped("SELECT 1 AS a;\n.quit\nSELECT x;", "--csv")
    assert (done.returncode, done.stdout, done.stderr) == (0, "a\n1\n", "")


def test_functions():
    rng, statements, expected = random.Random(1), [], []
    for _ in range(60):
        kinds = rng.choice([[lambda: rng.randrange(-2**63 + 1, 2**63)], [lambda: rng.randrange(5)],
                            [lambda: rng.randrange(-99, 99), lambda: rng.randrange(-999, 999) / 8]])
        values = [rng.choice(kinds)() for _ in range(rng.choice([1, 2, 10, 100]))]
        percent = rng.choice(["0", "7", "50", "99", "99.9", "100"])
        statements.append(f"SELECT percentile(value, {percent}) FROM json_each('{json.dumps([None, *values])}')")
        expected.append([(sorted(values)[max(ceil(len(values) * Fraction(percent) / 100), 1) - 1],)])
    statements.append("SELECT median(ts), overlap(0, 10, 7, 9), overlap(0, 1, 5, 1), overlap(0, NULL, 0, 1), "
                      "duration(1500000), bits('18446744073709551615') FROM event WHERE 0")
    assert [tuples(rows) for rows in answers(statements, TRACE)] == [*expected, [(None, 3, 0, None, "1.5 ms", -1)]]
    done = piped("SELECT percentile(1, 101); SELECT median('x'); SELECT percentile(ts, id) FROM event;"
                 "SELECT bits(1e19)")
    assert (done.returncode, done.stdout, done.stderr.count("dsutrace: line 1")) == (1, "", 4)


@pytest.mark.lengthy
def test_a_percentile_of_more_values_than_memory_keeps():
    """The values are 0 to 1,200,006 in another order, and in the second column the last is a real."""
    assert tuples(ask(f"{COUNTING.format(' LIMIT 1200007')} SELECT percentile(i * 7919 % 1200007, 25), "
                      "median(iif(i < 1200007, i, 1e9)) FROM n", TRACE)) == [(300001, 600004.0)]


def is_busy(process):
    """It has used a fifth of a second since the last call that said so."""
    with open(f"/proc/{process.pid}/stat") as stat:
        ticks = sum(map(int, stat.read().rpartition(")")[2].split()[11:13]))
    if ticks < getattr(process, "ticks", 0) + 20:
        return False
    process.ticks = ticks
    return True


@pytest.mark.lengthy
@pytest.mark.parametrize("arguments, text", [([ENDLESS], ""), ([], f"{ENDLESS}; SELECT 1;")])
def test_ctrl_c_ends_the_command(arguments, text):
    with subprocess.Popen([DSUTRACE, "query", *arguments, TRACE], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        print(text, file=process.stdin, flush=True)
        wait_until(lambda: is_busy(process), "the query")
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=PATIENCE_S)[0], process.returncode) == ("", -signal.SIGINT)


@pytest.mark.lengthy
def test_at_the_prompt_ctrl_c_ends_only_the_statement():
    ours, theirs = pty.openpty()
    process = subprocess.Popen(["setsid", "--ctty", DSUTRACE, "query", TRACE], stdin=theirs, stdout=theirs,
                               stderr=theirs)

    def type_in(text, prompt="sql> "):
        os.write(ours, text.encode())
        shown = ""
        while not shown.endswith(prompt):
            assert select.select([ours], [], [], PATIENCE_S)[0], shown
            shown += os.read(ours, 4096).decode()
        return shown

    try:
        type_in("")
        joined = "SELECT count(*) FROM " + ", ".join(f"event e{number}" for number in range(12))
        for statement in ENDLESS, joined:
            os.write(ours, f"{statement}; SELECT 6 * 9;\n".encode())
            wait_until(lambda: is_busy(process), "the query")
            shown = type_in("\x03")
            assert "interrupted" in shown and "54" not in shown
        type_in("SELECT 'half\n", "...> ")
        type_in("\x03")
        type_in("SELECT 6 *\n", "...> ")
        assert "42" in type_in("7;\n") and "line 1, column 8" in type_in("SELECT x;\n")
        os.write(ours, b"\x04")
        assert process.wait(PATIENCE_S) == 64
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
