# SPDX-License-Identifier: MIT
"""The child processes that run Babeltrace, and the cache of what they have decoded."""
import json
import os
import resource
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest

from support import BUILD, DSUTRACE, PATIENCE_S, wait_until
from support.build import SANITIZERS
from support.ctf import metadata, tick, ticks, write
from support.read import column, dsutrace, events, info

pytestmark = pytest.mark.lengthy
COUNT = 40000
GARBLED = 0x7fffffff
# A file must be so old before its times can show the next change.
SETTLED_S = 0.03


@pytest.fixture(autouse=True)
def cache(work, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(work / "cache"))
    return work / "cache/dsutrace"


def settled(folder):
    wait_until(lambda: all(time.time() > path.stat().st_ctime + SETTLED_S for path in folder.iterdir()), "a tick")
    return folder


@pytest.fixture(scope="module")
def stream():
    return ticks(COUNT // 1000, 1000)


@pytest.fixture
def trace(work, stream):
    return settled(write(work / "trace", metadata(), stream))


def run(*arguments, limits=(), **options):
    """The hard limits too, which dsutrace cannot raise."""
    return subprocess.run([*map(str, arguments)], capture_output=True, text=True, timeout=PATIENCE_S, **options,
                          preexec_fn=lambda: [resource.setrlimit(kind, (value, value)) for kind, value in limits])


def traced(work, *arguments):
    """Gives the output, whether a decoder ran, and how many bytes came from the cache."""
    done = run("strace", "-fy", "-o", work / "calls", "--trace=execve,pread64", "-E", "ASAN_OPTIONS=detect_leaks=0",
               DSUTRACE, *arguments)
    calls = (work / "calls").read_text()
    return (done.returncode, done.stdout, done.stderr), "dsutrace-ctf" in calls, sum(
        int(line.split()[-1]) for line in calls.splitlines() if ".events>" in line)


def test_a_second_reading_comes_from_the_cache_and_seeks(trace, work, cache):
    first, decoded, _ = traced(work, "print", trace)
    entry, = cache.iterdir()
    assert decoded and first[1].count("tick") == COUNT
    assert stat.S_IMODE(entry.stat().st_mode) == 0o600 and stat.S_IMODE(cache.stat().st_mode) == 0o700
    assert traced(work, "print", trace) == (first, False, entry.stat().st_size)
    (_, end, _), decoded, size = traced(work, "print", "--json", "--begin", f"@{1000 + 10 * (COUNT - 5)}", trace)
    assert column(map(json.loads, end.splitlines()), "n") == list(range(COUNT - 5, COUNT))
    assert not decoded and size < entry.stat().st_size / 4


def test_the_cache_keeps_damage(work):
    trace = settled(write(work / "trace", metadata(), ticks(20, 1000, change=lambda n: tick(n, GARBLED * (n == 9500)))))
    late = ("print", "--begin", "@200000", trace)
    first = traced(work, *late)[0]
    assert first[0] == 3 and traced(work, *late)[:2] == (first, False)
    dsutrace("merge", "-o", work / "out", trace, status=3)
    assert info(work / "out", status=3)["events"] == 19000


@pytest.mark.parametrize("name, old, new", [("stream0", tick(77), tick(77)[:9] + tick(78)[9:]),
                                            ("metadata", b"tick", b"tock")], ids=["stream", "metadata"])
def test_a_change_that_keeps_size_and_time_is_seen(trace, cache, name, old, new):
    before, times = events("--end", "@2000", trace), (trace / name).stat()
    assert not list(cache.iterdir()) and info(trace) and list(cache.iterdir())
    with open(trace / name, "r+b") as file:
        file.seek(file.read().index(old))
        file.write(new)
    os.utime(trace / name, ns=(times.st_atime_ns, times.st_mtime_ns))
    after = events("--end", "@2000", settled(trace))[77]
    assert (after["name"], after["fields"]["n"]) == (("tick", 78) if name == "stream0" else ("tock", 77))
    assert (before[77]["name"], before[77]["fields"]["n"]) == ("tick", 77)


@pytest.mark.parametrize("place", [0, 0.5, -60, -1])
def test_a_damaged_entry_changes_nothing(trace, cache, place):
    expected = dsutrace("print", trace).stdout
    entry, = cache.iterdir()
    data = bytearray(entry.read_bytes())
    data[int(place * len(data)) if place >= 0 else place] ^= 0x55
    entry.write_bytes(data)
    assert dsutrace("print", trace).stdout == expected
    assert not entry.exists() or entry.read_bytes() != data


@pytest.mark.parametrize("setup", ["mount -t tmpfs -o ro none cache", "mount -t tmpfs -o size=200k none cache",
                                   "rmdir cache; touch cache", "unset XDG_CACHE_HOME HOME", "ulimit -f 100",
                                   "export DSU_CACHE_SIZE=0"])
def test_the_cache_is_never_needed(trace, work, setup):
    (work / "cache").mkdir()
    done = run("unshare", "-rm", "sh", "-ec", f'{setup}; "$0" info --json trace; find cache -name "*.events"', DSUTRACE,
               cwd=work)
    assert (done.returncode, done.stderr, json.loads(done.stdout)["events"]) == (0, "", COUNT)


def test_the_entries_used_longest_ago_make_room(trace, work, cache, monkeypatch):
    copies = [settled(Path(shutil.copytree(trace, work / name))) for name in "abc"]
    info(copies[0])
    first, = cache.iterdir()
    monkeypatch.setenv("DSU_CACHE_SIZE", str(first.stat().st_size * 5 // 2))
    info(copies[1])
    second, = set(cache.iterdir()) - {first}
    os.utime(second, (1, 1))
    info(copies[2])
    assert first.exists() and not second.exists() and len(list(cache.iterdir())) == 2


def decoders_of(reader):
    return [int(pid) for pid in Path(f"/proc/{reader.pid}/task/{reader.pid}/children").read_text().split()]


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def printing(trace):
    """It waits for its output to be read, in the middle of the trace."""
    reader = subprocess.Popen([DSUTRACE, "print", "--json", trace], stdout=subprocess.PIPE)
    assert reader.stdout.peek(1)
    return reader


def test_a_decoder_that_is_killed_is_replaced(trace, cache):
    with printing(trace) as reader:
        for pid in decoders_of(reader):
            os.kill(pid, signal.SIGKILL)
        assert column(map(json.loads, reader.stdout), "n") == list(range(COUNT))
    assert reader.returncode == 0


def test_a_decoder_ends_with_its_reader(trace, cache):
    with printing(trace) as reader:
        decoders = decoders_of(reader)
        reader.kill()
    assert decoders and not list(cache.iterdir())
    wait_until(lambda: all(state_of(pid) == "Z" for pid in decoders), "the decoders' end")


def test_a_program_with_threads_reads_safely(build, work):
    write(work / "run/sound", metadata(), ticks(20, 1000, cpu=1))
    write(work / "run/garbled", metadata(), ticks(20, 1000, change=lambda n: tick(n, GARBLED * (n == 15000))))
    done = run(build.program("read_in_threads"), "run", cwd=work)
    total = 2 * sum(range(20000)) - sum(range(15000, 16000))
    assert (done.returncode, done.stdout) == (0, f"{39000 + 1} {total} 1\n" * 4), done.stderr


@pytest.mark.slow
def test_there_may_be_more_traces_than_descriptors(work):
    """All are busy at once, and none fits in a block. Every tenth is cut, so that it is read from a copy."""
    data = ticks(3, 1000)
    for number in range(120):
        write(work / f"run/{number}", metadata(), data[:len(data) - (number % 10 == 0)],
              ticks(1, 1 + number, cpu=1))
    done = run(DSUTRACE, "info", "--json", work / "run", limits=[(resource.RLIMIT_NOFILE, 24)])
    assert done.returncode == 3 and json.loads(done.stdout)["events"] == 120 * 3000 - 12 + sum(range(121)), done.stderr
    assert json.loads(done.stdout)["damaged_bytes"] == 12


@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer needs descriptors of its own")
@pytest.mark.parametrize("command", [("check",), ("merge", "-e", "tick", "-o")], ids=["check", "merge"])
def test_a_limit_on_open_files_is_never_damage(work, command):
    trace = write(work / "trace", metadata(), *(ticks(2, 3000, cpu=cpu) for cpu in range(4)))
    statuses = []
    for limit in range(4, 18):
        done = run(DSUTRACE, *command, *[work / f"out{limit}"] * (len(command) > 1), trace,
                   limits=[(resource.RLIMIT_NOFILE, limit)])
        statuses.append(done.returncode)
        assert done.returncode == 0 or done.returncode == 1 and "open files" in done.stderr, (limit, done.stderr)
        assert "damage" not in done.stdout + done.stderr and (done.returncode or "24000" in done.stdout + done.stderr)
    assert (statuses[0], statuses[-1]) == (1, 0)


@pytest.mark.parametrize("failing, said", [("1+", "ulimit -u"), ("2+", "")])
def test_one_process_is_enough_and_none_is_no_damage(work, stream, failing, said):
    trace = write(work / "trace", metadata(), stream, ticks(20, 1000, cpu=1))
    done = run("strace", "-o", "/dev/null", f"--inject=clone,clone3:error=EAGAIN:when={failing}",
               "-E", "ASAN_OPTIONS=detect_leaks=0", DSUTRACE, "check", trace)
    assert done.returncode == bool(said) and said in done.stderr and ("60000" in done.stdout) != bool(said)


def test_a_missing_decoder_is_named(trace, work):
    (work / "a/b/bin").mkdir(parents=True)
    program = shutil.copy(DSUTRACE, work / "a/b/bin")
    done = run(program, "check", trace)
    assert done.returncode == 1 and "dsutrace-ctf" in done.stderr and not done.stdout
    (work / "a/b/lib").symlink_to(BUILD / "lib")
    assert run(program, "check", trace).returncode == 0
