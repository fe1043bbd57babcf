# SPDX-License-Identifier: MIT
"""The tables of query: against the other readers on every kind of input, and against SQLite's own tables."""
import json
import os
import random
import sqlite3
import struct
import subprocess

import pytest

from support import DSUTRACE, ctf
from support.read import dsutrace, everything, merged
from support.samples import FORMATS, SAMPLES, sample
from support.sql import answers, ask, assert_agrees, stats, tuples

TRACES = os.environ.get("DSU_TEST_TRACES")
WIDE = "link-rate=1e12,total-rate=1e14"
TABLES = "event", "span", "thread", "state", "flow", "counter", "loss", "trace", "warning", "span_state"
EDGES = "".join(f'event {{ name = "{name}__{side}"; id = {2 * number + end}; stream_id = 0; '
                "fields := struct { u64 n; string text; }; };\n"
                for number, name in enumerate("abc") for end, side in enumerate(("in", "out")))


def middle_third(tables):
    times = [row["ts"] for row in tables["event"]]
    return "--begin", f"{times[len(times) // 3]}ns", "--end", f"{times[2 * len(times) // 3]}ns"


def edges(folder, listed):
    """A trace of (name, n, text), such as ("a<", 1, b""), at the times 0, 10 and so on."""
    events = [ctf.event(1000 + 10 * i, struct.pack("<Q", n) + text + b"\0", 2 * "abc".index(name[0]) + (name[1] == ">"))
              for i, (name, n, text) in enumerate(listed)]
    return ctf.write(folder, ctf.metadata(EDGES), ctf.packet(events, ctf.counters(0)))


@pytest.mark.parametrize("name", [name if name == "v1" else pytest.param(name, marks=pytest.mark.lengthy)
                                  for name in SAMPLES])
def test_the_stored_samples(name, work):
    path = sample(name, work)
    assert_agrees(*middle_third(assert_agrees(path, is_window="window" in name)), path)


@pytest.mark.lengthy
@pytest.mark.skipif(not TRACES, reason="DSU_TEST_TRACES names no folder of LTTng's traces")
@pytest.mark.parametrize("name, lost, has_states",
                         [("multi-domains", 728, False), ("lttng-tracefile-rotation", 0, True)])
def test_lttngs_own_traces(name, lost, has_states):
    tables = assert_agrees(f"{TRACES}/{name}")
    assert (sum(row["count"] or 0 for row in tables["loss"]), bool(tables["state"])) == (lost, has_states)


@pytest.mark.lengthy
def test_selections_declared_spans_and_a_merged_window(work):
    path = sample("v2-ftrace", work)
    window = middle_third(assert_agrees("-s", "kernel/cpu1", "-e", "sys*,sched*", path))
    assert any(row["outcome"] == "clipped" for row in assert_agrees(*window, path)["span"])
    dsutrace("merge", *window, "-o", work / "window", path)
    assert_agrees(work / "window", is_window=True)
    rule = "cluster:slice__in.job=core:axpy__in.job"
    tables = assert_agrees("--span", f"{rule} as deal", "--flow", f"{rule} as dealt", path)
    assert sum(row["complete"] for row in tables["span"] if row["name"] == "deal") == 16
    assert sum(row["complete"] for row in tables["flow"] if row["name"] == "dealt") == 16


@pytest.mark.lengthy
def test_losses_and_damage(build, record, work):
    path = record("--lossy", "-e", "app:*", build.snippet(
        "int main(void) { DSU_SCOPE(app, all); for (int i = 0; i < 3000; i++) { DSU_SCOPE(app, turn); } }"),
        sim="link-rate=1e6")
    tables = assert_agrees(path)
    assert tables["loss"] and not all(row["complete"] for row in tables["span"])
    assert "events were lost" in dsutrace("query", "SELECT 1", path).stderr
    os.truncate(path / "card0.dsu", (path / "card0.dsu").stat().st_size - 100)
    assert_agrees(path, status=3)
    warned = dsutrace("stats", path, status=3).stderr
    assert warned and dsutrace("query", "SELECT 1", path, status=3).stderr == warned
    assert dsutrace("export", "-o", work / "bad.db", path, status=3).stderr == warned
    kept = sqlite3.connect(work / "bad.db").execute("SELECT text FROM warning")
    assert "".join(f"dsutrace: warning: {text}\n" for text, in kept) == warned


def test_a_spans_fields_parents_and_missing_edges(work):
    trace = edges(work / "trace", [("c>", 9, b""), ("a<", 1, b"x"), ("a<", 2, b"\xff\x1b"), ("b<", 3, b""),
                                   ("b>", 3, b"y"), ("a>", 2, b"\xff\x1b"), ("a>", 4, b"x"), ("b<", 5, b""),
                                   ("c<", 0, b"")])
    spans, events = answers(["SELECT id, name, ts, dur, self, recursed, depth, parent_id, complete, fields FROM span",
                             "SELECT span_id FROM event"], trace)
    assert [(*row[:-1], json.loads(row[-1])) for row in tuples(spans)] == [
        (1, "c", 0, None, None, 0, 0, None, 0, {"n": 9, "text": ""}),
        (2, "a", 10, 50, 20, 30, 0, None, 1, {"n": 1, "text": "x", "n_end": 4}),
        (3, "a", 20, 30, 20, 0, 1, 2, 1, {"n": 2, "text": "\ufffd\x1b"}),
        (4, "b", 30, 10, 10, 0, 2, 3, 1, {"n": 3, "text": "", "text_end": "y"}),
        (5, "b", 70, 10, 10, 0, 0, None, 0, {"n": 5, "text": ""}),
        (6, "c", 80, 0, 0, 0, 1, 5, 0, {"n": 0, "text": ""})]
    assert [row["span_id"] for row in events] == [1, 2, 3, 4, 4, 3, 2, 5, 6]


@pytest.mark.lengthy
def test_unsigned_numbers_stay_exact_or_are_warned_of(build, record, work):
    numbers = [2**63 - 1, 2**63, 2**64 - 2, 2**64 - 1]
    calls = "".join(f"dsu_tracepoint(app, big, {n}ULL, -128, 0.1f, \"\\xff\");" for n in numbers)
    card = record("-e", "app:*", build.snippet(
        "DSU_DECLARE_TRACEPOINT(app, big, (DSU_HEX_FIELD(uint64_t, n), DSU_DEC_FIELD(int8_t, small), "
        f"DSU_FLOAT_FIELD(float, real), DSU_STRING_FIELD(const char *, text))) int main(void) {{ {calls} }}"))
    assert_agrees(card)
    assert "rounded" in dsutrace("query", "--counter", "app:big.n", "SELECT value FROM counter", card).stderr
    for path in card, edges(work / "trace", [("a<", n, b"") for n in numbers]):
        rows = "FROM event WHERE name NOT GLOB 'dsu:*'"
        done = dsutrace("query", "--json", f"SELECT fields -> 'n', printf('%x', bits(fields -> 'n')) {rows}", path)
        assert tuples(json.loads(done.stdout)) == [(str(n), f"{n:x}") for n in numbers] and not done.stderr
        assert "exact digits" in dsutrace("query", "SELECT value FROM event, json_each(fields)", path).stderr
        for rounding in "fields ->> 'n'", "json_extract(fields, '$.n')":
            assert "fields -> 'n' has the exact" in dsutrace("query", f"SELECT {rounding} {rows}", path).stderr
        assert not dsutrace("query", f"SELECT fields ->> 'text' {rows}", path).stderr


@pytest.mark.lengthy
def test_counters(work):
    path = sample("v2-kinds", work)
    levels = [(e["rel_ns"], e["source"], e["fields"]["value"]) for e in everything("-e", "app:level", path)]
    assert tuples(ask("SELECT ts, source, value FROM counter WHERE name = 'app:level'", path)) == levels != []
    steps = [(e["fields"]["now"],) for e in everything("-e", "app:step", path)]
    points = ask("SELECT value FROM counter WHERE name = 'app:step.now'", "--counter", "app:step.now", path)
    assert tuples(points) == steps != []


@pytest.mark.lengthy
def test_spans_that_outlast_many_others_keep_their_places(work):
    """Those that stay open for over 16,384 others, or behind 16 MiB of fields, are put in afterwards."""
    inner = [("b<", 0, b""), ("b>", 0, b"")] * 9000
    wide = [("c<", 0, b"w" * 60000), ("c>", 0, b"w" * 60000)] * 150
    listed = [("a<", 1, b"first"), *inner, ("a<", 2, b"second"), *inner, *inner, ("a>", 2, b"second"),
              ("a<", 3, b"third"), *wide, ("a>", 3, b"third"), ("a>", 1, b"first")]
    begins = [(10 * i, name[0], text.decode()[:6]) for i, (name, _, text) in enumerate(listed) if name[1] == "<"]
    rows, orphans = answers(["SELECT id, ts, name, substr(fields ->> 'text', 1, 6) FROM span WHERE complete",
                             "SELECT id FROM span s WHERE NOT EXISTS (SELECT 1 FROM span WHERE id = s.parent_id)"],
                            edges(work / "trace", listed))
    assert tuples(rows) == [(number + 1, *begin) for number, begin in enumerate(begins)] and orphans == [{"id": 1}]


@pytest.mark.lengthy
def test_the_export_has_the_same_rows_also_through_a_pipe(work):
    path = sample("v2-ftrace", work)
    dsutrace("export", "--format", "sqlite", "-o", work / "file:odd?name", path)
    (work / "piped").write_bytes(subprocess.check_output([DSUTRACE, "export", "-f", "sqlite", "-o", "-", path]))
    assert (work / "piped").read_bytes() == (work / "file:odd?name").read_bytes()
    db = sqlite3.connect(work / "piped")
    db.row_factory = sqlite3.Row
    assert db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
    statements = [f"SELECT * FROM {name} ORDER BY 1{', ts' * (name == 'span_state')}" for name in TABLES]
    for statement, rows in zip(statements, answers(statements, path)):
        assert [dict(row) for row in db.execute(statement)] == rows, statement
    asleep = db.execute("SELECT sum(s.dur) FROM span_state s JOIN span ON span.id = span_id "
                        "WHERE s.name = 'syscall_ioctl' AND complete AND state != 'running'").fetchone()[0]
    assert [asleep] == [row["switched_out_ns"] for row in stats("--spans", path)
                        if (row["name"], row["source"]) == ("syscall_ioctl", "all")]


def test_an_export_does_not_replace_its_input(work):
    (work / "run.db").write_bytes(before := (FORMATS / "v1.dsu").read_bytes())
    dsutrace("export", "-o", work / "run.db", work / "run.db", status=1)
    assert (work / "run.db").read_bytes() == before


def random_statement(rng, db):
    table = rng.choice(["span", "span", "event", "state", "flow"])
    kinds = {row[1]: row[2] for row in db.execute(f"PRAGMA table_info({table})")}
    columns = [name for name in kinds if name not in ("fields", "labels", "context", "cut")]

    def value(column):
        own, = db.execute(f"SELECT quote({column}) FROM {table} WHERE id >= (SELECT max(id) FROM {table}) * ? LIMIT 1",
                          [rng.random()]).fetchone()
        odd = ["NULL", "'x'", "x'00'", "1e30", "-1e30", "9223372036854775807", "-9223372036854775808", f"upper({own})"]
        near = [f"{own} + 0.5", f"{own} + 0.0", f"{own} - 1", f"CAST({own} AS TEXT)"]
        return rng.choice([own] * 12 + odd + near * 2)

    def condition():
        column = rng.choice(columns + ["ts", "thread_id", "id"])
        return rng.choice([f"{column} {operator} {value(column)}" for operator in ("=", "<", "<=", ">", ">=")] + [
            f"{column} IN ({value(column)}, {value(column)})", f"{column} = {value(column)} COLLATE NOCASE",
            f"{column} BETWEEN {value(column)} AND {value(column)}", f"({column}, id) > ({value(column)}, 50)"])

    where = rng.choice([" AND ", " AND ", " OR "]).join(condition() for _ in range(rng.randrange(4))) or "1"
    keys = ", ".join(rng.sample(columns, rng.randint(1, 3)))
    rows = f"FROM {table} WHERE {where}"
    return rng.choice([
        f"SELECT count(*), sum(id), sum(ts) {rows}", f"SELECT id {rows} ORDER BY {keys}, id LIMIT 9",
        f"SELECT id {rows} ORDER BY ts, id LIMIT 9", f"SELECT {keys} {rows} ORDER BY {keys} LIMIT 9",
        f"SELECT DISTINCT {keys} {rows} ORDER BY {keys} LIMIT 99",
        f"SELECT {keys}, count(*), sum(ts) {rows} GROUP BY {keys} ORDER BY {keys} LIMIT 99",
        f"SELECT count(*), sum(n * n) FROM (SELECT count(*) AS n {rows} GROUP BY {keys})",
        f"SELECT count(*), sum(t.id) FROM (SELECT * {rows} ORDER BY id LIMIT 40) s LEFT JOIN state t "
        "ON t.thread_id = s.thread_id AND t.end_ts > s.ts AND t.ts <= s.ts + 100000"])


@pytest.mark.lengthy
def test_random_statements_answer_as_on_sqlites_own_tables(build, record, work):
    """Bounds, orders and groups are worked out by the store, and in the export by SQLite."""
    card = record("-e", "*", f"{build.firmware('questions', MANY_CORES=1)}@0-15", sim=WIDE)
    paths = card, sample("v2-ftrace", work), merged(work / "tasks", FORMATS / "v1-tasks.dsu")
    dsutrace("export", "-o", work / "all.db", *paths)
    db, rng = sqlite3.connect(work / "all.db"), random.Random(19)
    assert db.execute("SELECT count(*) FROM span").fetchone()[0] > 3000
    statements = [random_statement(rng, db) for _ in range(500)]
    for statement, rows in zip(statements, answers(statements, *paths)):
        assert tuples(rows) == db.execute(statement).fetchall(), statement


@pytest.mark.lengthy
def test_spans_meet_their_states_among_many_blocks(build, record):
    path = record("-e", "app:*,os:*", build.snippet("""
        static void turns(void *unused) {
            (void)unused; for (int i = 0; i < 9000; i++) { DSU_SCOPE(app, turn); fw_yield(); } }
        int main(void) { struct fw_thread *other = fw_thread_create("other", turns, 0);
                         turns(0); fw_thread_join(other); }
        """), sim=WIDE)
    states, wrong = answers([
        "SELECT count(*) FROM state",
        "SELECT count(*), sum(covered IS NOT dur) FROM span LEFT JOIN (SELECT span_id, sum(dur) AS covered "
        "FROM span_state GROUP BY span_id) ON span_id = id WHERE name = 'app:turn'"], path)
    assert states[0]["count(*)"] > 8 * 4096 and tuples(wrong) == [(18000, 0)]


@pytest.mark.slow
@pytest.mark.parametrize("side", ["card0.dsu", "lttng"])
def test_a_queue_has_its_messages_with_only_one_side_traced(build, record, side):
    recording = record("-e", "fw_queue:*", "-u", "dsu_queue:*", build.firmware("echo"), "--",
                       build.program("drive"), "ping", 4, 0) / side
    rows = ask("SELECT name, queue_name, count(*), sum(complete) FROM flow GROUP BY 1, 2 ORDER BY 1", recording)
    counted = {row["name"] for row in stats("--queues", recording)}
    assert [(name, queue, complete) for name, queue, _, complete in tuples(rows)] == [
        ("card to program", *counted, 0), ("program to card", *counted, 0)]
    assert sum(row[2] for row in tuples(rows)) == sum(row["messages"] for row in stats("--queues", recording)) >= 8
