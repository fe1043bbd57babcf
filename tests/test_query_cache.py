# SPDX-License-Identifier: MIT
"""The tables in the cache: used, never stale, and never needed."""
import json
import os
import shutil
import signal
import subprocess

import pytest

from support import BUILD, DSUTRACE, PATIENCE_S, wait_until
from support.read import dsutrace, events
from support.sql import answers, ask, tuples

pytestmark = pytest.mark.lengthy
QUESTION = "SELECT count(*), sum(fields ->> 'n') FROM event WHERE name = 'app:tick'"
TICKS = """DSU_DECLARE_TRACEPOINT(app, tick, (DSU_DEC_FIELD(int, n)))
int main(void) { for (int n = 0; n < COUNT; n++) dsu_tracepoint(app, tick, FIRST + n); }"""
COUNT = 30000
ANSWER = [(COUNT, sum(range(COUNT)))]


def ticks(build, path, first=0, count=COUNT):
    dsutrace("record", "--sim=link-rate=1e12,total-rate=1e14", "-e", "app:*", "-o", path,
             build.snippet(TICKS, f"-DFIRST={first}", f"-DCOUNT={count}"))
    return path


@pytest.fixture(scope="module")
def original(build, shared):
    return ticks(build, shared / "query-ticks")


@pytest.fixture
def run(original, work, monkeypatch):
    (work / "cache").mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(work / "cache"))
    return shutil.copytree(original, work / "run")


def entries(work):
    return {path: path.stat().st_ino for path in work.glob("cache/dsutrace/*")}


def cached(work, *arguments):
    """Asks until the inputs are old enough to be kept, and gives their entry."""
    before = entries(work)

    def new_entries():
        ask(QUESTION, *arguments)
        return entries(work).keys() - before.keys()

    entry, = wait_until(new_entries, "an entry")
    return entry


def test_an_entry_is_private_and_is_used(run, work):
    entry = cached(work, run)
    assert (entry.stat().st_mode & 0o777, entry.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    os.link(entry, work / "held")
    assert tuples(ask(QUESTION, run)) == ANSWER and entry.samefile(work / "held")


def test_other_options_files_and_programs_get_tables_of_their_own(build, run, work):
    cached(work, run)
    times = [e["rel_ns"] for e in events(run)]
    for options in ["-w", "n < 10"], ["-w", "n < 11"], ["--end", f"{times[99]}ns"], ["--begin", f"{times[99]}ns"]:
        numbers = [e["fields"]["n"] for e in events(*options, run)]
        assert tuples(ask(QUESTION, *options, run)) == [(len(numbers), sum(numbers))]
    for options, points in ([], 0), (["--counter", "app:tick.n"], COUNT):
        assert len(ask("SELECT id FROM counter", *options, run)) == points

    (work / "prefix/bin").mkdir(parents=True)
    (work / "prefix/lib").symlink_to(BUILD / "lib")
    before = entries(work)
    subprocess.check_output([shutil.copy(DSUTRACE, work / "prefix/bin"), "query", QUESTION, run])
    assert len(entries(work)) == len(before) + 1

    shutil.copytree(ticks(build, work / "other", first=1), run / "more")
    assert tuples(ask(QUESTION, run)) == [(2 * COUNT, 2 * ANSWER[0][1] + COUNT)]
    shutil.rmtree(run / "more")
    # A byte changes, and the size and the time of modification do not.
    old = (run / "card0.dsu").stat()
    with open(run / "card0.dsu", "r+b") as capture:
        byte = os.pread(capture.fileno(), 1, old.st_size // 2)
        os.pwrite(capture.fileno(), bytes([byte[0] ^ 1]), old.st_size // 2)
    os.utime(run / "card0.dsu", ns=(old.st_atime_ns, old.st_mtime_ns))
    for _ in range(2):
        assert tuples(ask(QUESTION, run, status=3))[0][0] == len(events(run, status=3)) < COUNT


def test_a_recording_that_grows(run, work):
    whole, counts = (run / "card0.dsu").read_bytes(), []
    for size in len(whole) // 2, 3 * len(whole) // 4, len(whole):
        (run / "card0.dsu").write_bytes(whole[:size])
        counts.append(tuples(ask(QUESTION, run, status=0 if size == len(whole) else 3))[0][0])
    assert 0 < counts[0] < counts[1] < counts[2] == COUNT


def test_a_damaged_entry_is_made_again(run, work):
    entry = cached(work, run)
    whole = entry.read_bytes()
    every_cell = "SELECT * FROM event"
    expected = dsutrace("query", "--csv", every_cell, run).stdout
    garbled = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:] for at in (0, len(whole) // 2, -300, -40, -2)]
    for data in *garbled, whole[:len(whole) // 2], b"":
        entry.write_bytes(data)
        assert dsutrace("query", "--csv", every_cell, run).stdout == expected and entry.read_bytes() == whole


def test_several_at_once(run, work):
    cached(work, run).unlink()
    askers = [subprocess.Popen([DSUTRACE, "query", "--json", QUESTION, run], stdout=subprocess.PIPE) for _ in range(4)]
    assert [tuples(json.loads(asker.communicate(timeout=PATIENCE_S)[0])) for asker in askers] == 4 * [ANSWER]
    assert len(entries(work)) == 1 and tuples(ask(QUESTION, run)) == ANSWER


def after(setup, work, *arguments):
    (work / "tmp").mkdir()
    return subprocess.run(["unshare", "-rm", "sh", "-ec", f'{setup}; "$@"; ls -A tmp', "-", DSUTRACE, *arguments],
                          cwd=work, env={**os.environ, "TMPDIR": str(work / "tmp")}, capture_output=True, text=True,
                          timeout=PATIENCE_S)


@pytest.mark.parametrize("setup", [
    "mount -t tmpfs -o ro none cache", "mount -t tmpfs -o size=200k none cache", "unset XDG_CACHE_HOME HOME",
    "export DSU_CACHE_SIZE=0", "export DSU_CACHE_SIZE=100K", "rmdir cache; touch cache",
    "mount -t tmpfs -o size=100k none cache; mount -t tmpfs -o size=200k none tmp",
    "export DSU_CACHE_SIZE=0 TMPDIR=gone"])
def test_the_cache_is_never_needed(setup, run, work):
    done = after(setup, work, "query", "--json", QUESTION, run)
    assert (done.returncode, done.stderr, tuples(json.loads(done.stdout))) == (0, "", ANSWER) and not entries(work)


@pytest.mark.parametrize("setup, arguments, said", [
    ("ulimit -f 100", ["query", QUESTION], "set TMPDIR"),
    ("mount -t tmpfs -o size=200k none tmp", ["query", "SELECT zeroblob(2000) || id FROM event ORDER BY 1"],
     "set TMPDIR"),
    ("mount -t tmpfs -o size=200k none tmp", ["export", "-o", "tmp/run.db"], "tmp/run.db: No space left")])
def test_no_room_at_all_is_told(setup, arguments, said, run, work):
    done = after(setup, work, *arguments, run)
    assert (done.returncode, done.stdout) == (1, "") and said in done.stderr


def test_the_cache_keeps_to_its_size(run, work, monkeypatch):
    first = cached(work, run)
    monkeypatch.setenv("DSU_CACHE_SIZE", str(first.stat().st_size * 3 // 2))
    assert [cached(work, "-w", "n >= 0", run)] == list(entries(work))


@pytest.mark.slow
def test_ctrl_c_while_the_trace_is_read_leaves_nothing(build, run, work):
    long = ticks(build, work / "long", count=3_000_000)
    asker = subprocess.Popen([DSUTRACE, "query", QUESTION, long], stdout=subprocess.PIPE,
                             preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))

    def has_written():
        with open(f"/proc/{asker.pid}/io") as counts:
            return "wchar: 0\n" not in counts.read()

    wait_until(has_written, "the tables")
    asker.send_signal(signal.SIGINT)
    assert (asker.communicate(timeout=PATIENCE_S)[0], asker.returncode) == (b"", -signal.SIGINT) and not entries(work)


@pytest.mark.slow
def test_groups_that_take_several_passes(build, run, work):
    """A batch holds 12 Mi numbers. Of five columns, the first group has more, and the others fit two at a time."""
    names = "".join(f"DSU_DECLARE_TRACEPOINT(app, {name}, ())" for name in "abcd")
    calls = "".join(f"dsu_tracepoint(app, {name});" for name in "bacadaa")
    dsutrace("record", "--sim=link-rate=1e12,total-rate=1e14", "-e", "app:*", "-o", work / "long", build.snippet(
        f"{names} int main(void) {{ for (int n = 0; n < 850000; n++) {{ {calls} }} }}"))
    sums = "count(*), sum(id), sum(ts), max(source), sum(thread_id), count(span_id) FROM event"
    grouped, *each = answers([f"SELECT name, {sums} WHERE name GLOB 'app:*' GROUP BY name",
                              *(f"SELECT name, {sums} WHERE name = 'app:{name}'" for name in "abcd")], work / "long")
    assert grouped == [rows[0] for rows in each] and [row["count(*)"] for row in grouped] == [3400000, *3 * [850000]]
