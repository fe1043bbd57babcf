# SPDX-License-Identifier: MIT
"""Programs with host tracepoints that behave as daemons, and session daemons and disks that fail."""
import ctypes.util
import itertools
import os
import signal
import sys

import pytest

from support import DSUTRACE, ROOT, wait_until
from support.build import SANITIZERS, sdk_flags
from support.lttng import ENVIRONMENT, NOBODY, Lttng
from support.read import babeltrace_events, check, column, events, everything, faults, info, merged

pytestmark = pytest.mark.lengthy
BURST = 3000
CPUS = sorted(os.sched_getaffinity(0))
CLOSINGS = ("close", "closefrom", "close_range", "syscall", "dup2")


def start_recording(lttng, *command):
    return lttng.spawn(lttng.work / "bin/dsutrace", "record", "-u", "daemon:*", "-o", lttng.work / "out", "--",
                       *command)


def trace_plainly(lttng, *command):
    """The buffers are small, so that the program must wake the consumer, and waits for it."""
    lttng("create", "-o", lttng.work / "out")
    lttng("enable-channel", "-u", "--subbuf-size=4k", "--blocking-timeout=inf", "small")
    lttng("add-context", "-u", "-t", "vpid", "-t", "vtid")
    lttng("enable-event", "-u", "-c", "small", "daemon:*")
    lttng("start")
    program = lttng.spawn("env", "LTTNG_UST_ALLOW_BLOCKING=1", "LTTNG_UST_REGISTER_TIMEOUT=-1", *command).wait()
    wait_until(lambda: "done" in program.out or program.err, "the daemon's work")
    assert program.err == ""
    lttng("destroy")
    return lttng.work / "out"


@pytest.fixture
def lttng(host, work):
    with Lttng(host, work) as own:
        yield own


def assert_all_is_there(trace, steps, processes):
    traced = events(trace)
    places = [e for e in traced if e["name"] == "daemon:at" and e["fields"]["step"] != "waited"]
    assert column(places, "step") == ["start", *steps]
    assert all(e["context"]["vpid"] == e["context"]["vtid"] == e["fields"]["pid"] for e in places)
    assert len(set(column(places, "pid"))) == processes
    assert column([e for e in babeltrace_events(trace) if e["name"] == "daemon:burst"], "n") == list(range(BURST))


@pytest.mark.parametrize("preloaded", [(), ("lttng-ust-fork", "lttng-ust-fd")])
def test_a_program_forks_daemonises_and_closes_its_descriptors(lttng, build, preloaded):
    steps = (*CLOSINGS, "fork", "daemon", *CLOSINGS, "fork")
    preload = " ".join(ctypes.util.find_library(name) for name in preloaded)
    assert_all_is_there(trace_plainly(lttng, "env", f"LD_PRELOAD={preload}", build.program("daemon"), *steps), steps, 4)


def test_a_title_over_the_environment_does_not_hide_the_daemon(lttng, build):
    steps = ("title", "fork", "fork")
    assert_all_is_there(trace_plainly(lttng, build.program("daemon"), *steps), steps, 3)


@pytest.mark.skipif(bool(SANITIZERS), reason="Python is not built with the sanitizers")
def test_tracepoints_in_a_library_that_is_loaded_late(lttng, build):
    """The C library is searched before ours, and it is Python that closes and forks."""
    library = build.compile("cc", "daemon.so", "-shared", "-fPIC", "-D_GNU_SOURCE", ROOT / "tests/programs/daemon.c",
                            *sdk_flags("dsutrace-ust"))
    script = f"""import ctypes, os
library = ctypes.CDLL("{library}")
os.closerange(3, 1 << 20)
if not os.fork():
    os.closerange(3, 1 << 20)
    os._exit(library.run((ctypes.c_char_p * 2)(b"closefrom")))
exit(os.wait()[1])"""
    assert_all_is_there(trace_plainly(lttng, sys.executable, "-Wignore", "-c", script), ["closefrom"], 1)


def test_a_session_that_starts_later_reaches_a_daemon(lttng, build, work):
    """By then its connection to the session daemon has made way for a dup2()."""
    program = lttng.spawn(build.program("daemon"), "closefrom", "dup2", "wait")
    wait_until(lambda: "waiting" in program.out, "the program")
    lttng("create", "-o", work / "out")
    lttng("enable-event", "-u", "daemon:*")
    lttng("start")
    program.signal(signal.SIGUSR1).wait()
    lttng("destroy")
    assert len(babeltrace_events(work / "out")) == 1 + BURST


def test_posixio_records_the_programs_own_closes_too(build, host, work):
    host.run(*ENVIRONMENT, DSUTRACE, "record", "-u", "daemon:*", "-t", "posixio", "-o", work / "out", "--",
             build.program("daemon"), "fork", "close")
    assert_all_is_there(work / "out/lttng", ["fork", "close"], 2)
    assert set(range(3, 500)) <= {e["fields"].get("fd") for e in events("-e", "posixio:close*", work / "out")}


def test_a_slow_daemon_loses_no_first_events(lttng, build, work):
    """LTTng's own limit is 3 s."""
    pid = lttng.daemon.pid
    script = f"kill -STOP {pid}; (sleep 3.3; kill -CONT {pid}) & {build.program('daemon')}"
    start_recording(lttng, "sh", "-c", script).wait()
    assert_all_is_there(work / "out", [], 1)


@pytest.mark.parametrize("script", ["kill -STOP {pid}; LTTNG_UST_REGISTER_TIMEOUT=100 {program}; kill -CONT {pid}",
                                    "{program}; LTTNG_HOME=/nowhere {program}"])
def test_a_program_that_starts_untraced_fails_the_recording(lttng, build, script):
    script = script.format(pid=lttng.daemon.pid, program=build.program("daemon"))
    done = start_recording(lttng, "sh", "-c", script).wait(1)
    assert "done" in done.out and "daemon (pid" in done.err and "out of its reach" in done.err


@pytest.mark.parametrize("step", ["chroot", "fill"])
def test_a_confined_program_exits_as_usual(build, host, step):
    """LTTng cancels its threads then, for which the C library would load libgcc_s."""
    assert host.run(*ENVIRONMENT, "unshare", "--map-root-user", build.program("daemon"), step, "exit").err == ""


LIMITED = pytest.mark.skipif(bool(SANITIZERS), reason="the sanitizers need descriptors and memory of their own")


@pytest.mark.parametrize("script, cause", [
    ("{} sockets fork exit", "may not open a socket"), ("{} sockets exec exit", "may not open a socket"),
    ("{} fill fork exit", "ulimit -n"), ("LTTNG_HOME=/nowhere unshare -cn {} exit", "out of its reach"),
    pytest.param("prlimit --nofile=5 {} exit", "ulimit -n", marks=LIMITED),
    pytest.param("prlimit --nofile=9 {} exit", "ulimit -n", marks=LIMITED),
    pytest.param("prlimit --stack=1000000000 --as=500000000 {} exit", "threads could not start", marks=LIMITED),
    pytest.param("prlimit --stack=200000 --as=14000000 {} fork fork exit", "could not map", marks=LIMITED)])
def test_a_program_that_lacks_something_says_what(lttng, build, work, script, cause):
    """With this timeout, a program that waited for the daemon would hang the test."""
    program = build.program("daemon")
    script = f"{program} exit; export LTTNG_UST_REGISTER_TIMEOUT=1000000; {script.format(program)} && echo survived"
    done = start_recording(lttng, "sh", "-c", script).wait(1)
    assert "survived" in done.out and "ran untraced" in done.err and cause in done.err
    assert "damage" in faults(check(work / "out", status=1))


@pytest.mark.parametrize("limit, hint", [("--nofile=64", "ulimit -n"),
                                         pytest.param("--as=100000000", "ulimit -v", marks=LIMITED)])
def test_a_daemon_that_our_limits_stop_is_not_blamed(lttng, work, limit, hint):
    lttng.daemon.signal(signal.SIGTERM).wait(None)
    assert hint in lttng.spawn("prlimit", limit, work / "bin/dsutrace", "record", "-u", "*", "-o", work / "out", "--",
                               "true").wait(1).err


@pytest.mark.parametrize("options", [("--live",), ("--flight", "1M", "--trigger", "app:n")])
def test_lttngs_events_cannot_be_watched(host, work, options):
    assert "not LTTng's" in host.dsutrace("record", "-u", "app:*", *options, "-o", work / "out", "--", "true",
                                          status=1).err


@pytest.mark.parametrize("script, shape", [
    ("few", "e"), ("many", "se"), ("many; dump; many; dump", "seses"), ("few; dump; few", "es"), ("dump; few", "s")])
def test_a_flight_recorder_marks_what_it_leaves_out(lttng, build, work, script, shape):
    """In `shape`, e stands for events that follow each other, and s for dsu:skipped."""
    program = f"taskset -c {CPUS[0]} {build.program('daemon')}"
    recorder = lttng.spawn(work / "bin/dsutrace", "record", "-u", "daemon:*", "--flight", "1M", "--lttng-buffer-size",
                           "32k", "-o", work / "out", "--", "sh", "-c", f"""
        few() {{ {program} fork exit; }}; many() {{ {program}; }}
        dump() {{ n=$((n + 1)); kill -USR1 $PPID; until [ -e {work}/go$n ]; do sleep .02; done; }}; {script}""")
    for number in range(1, script.count("dump") + 1):
        wait_until(lambda: f"dump {number} written" in recorder.err, "the dump")
        (work / f"go{number}").touch()
    recorder.wait()
    for trace in (work / "out", merged(work / "copy", work / "out"),
                  merged(work / "part", "-s", "user*", work / "out")):
        marks = [{"dsu:skipped": "s"}.get(e["name"], "e") for e in everything(trace)
                 if e["source"] == f"user/cpu{CPUS[0]}"]
        assert "".join(mark for mark, _ in itertools.groupby(marks)) == shape
        assert not faults(check(trace)) and bool(info(trace)["uncounted_skips"]) == ("s" in shape)
        assert len(babeltrace_events(trace)) == len(events(trace))


@pytest.mark.parametrize("victim", ["daemon", "consumer"])
def test_a_daemon_that_dies_fails_the_recording(lttng, build, work, victim):
    script = f"{build.program('daemon')}; until [ -e {work}/go ]; do sleep .02; done"
    recorder = start_recording(lttng, "sh", "-c", script)
    wait_until(lambda: "done" in recorder.out, "the program")
    os.kill(lttng.daemon.pid if victim == "daemon" else lttng.consumer(), signal.SIGKILL)
    (work / "go").touch()
    assert "LTTng: cannot stop the session" in recorder.wait(1).err


@pytest.mark.skipif(bool(SANITIZERS), reason="the sanitizers have their own strlen()")
def test_a_program_that_dies_inside_an_event_fails_the_recording(lttng, host, work):
    """LTTng's buffer waits for the event's end, and would never deliver what follows."""
    (work / "dies.c").write_text("""#include <dsutrace/tracepoint.h>
#include <string.h>
#include <sys/mman.h>
DSU_DECLARE_TRACEPOINT(daemon, text, (DSU_STRING_FIELD(const char *, text)))
static char *page;
size_t strlen(const char *text) { return text == page ? 5 : (char *)rawmemchr(text, 0) - text; }
int main(void) { page = mmap(0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0); dsu_tracepoint(daemon, text, page); }""")
    host.run("cc", "-D_GNU_SOURCE", "-fno-builtin", "-o", work / "dies", work / "dies.c", *sdk_flags("dsutrace-ust"))
    said = start_recording(lttng, "sh", "-c", f"prlimit --core=0 {work}/dies; true").wait(1).err
    assert "killed in the middle of an event" in said and "dsutrace-" not in lttng("list")
    lttng.daemon.signal(signal.SIGKILL).wait(None)


def fill_a_disk(host, work, size, cpus, *options):
    """Gives the numbers that were recorded on the first of `cpus`."""
    (work / "flood.c").write_text("""#include <dsutrace/tracepoint.h>
DSU_DECLARE_TRACEPOINT(app, n, (DSU_DEC_FIELD(int, n)))
int main(void) { for (int n = 0; n < 200000; n++) dsu_tracepoint(app, n, n); }""")
    host.run("cc", "-O2", "-o", work / "flood", work / "flood.c", *SANITIZERS, *sdk_flags("dsutrace-ust"))
    (work / "disk").mkdir()
    command = "; ".join(f"taskset -c {cpu} ./flood" for cpu in cpus)
    # The daemon must see the small disk, so it is one of the namespace's own.
    said = host.run("unshare", "--map-root-user", "--mount", "sh", "-c", f"""cd {work}
        mount -t tmpfs -o size={size} none disk && mount -t tmpfs none /dev/shm || exit 2
        LTTNG_HOME={work} unshare --map-user={NOBODY} --map-group={NOBODY} \\
            {DSUTRACE} record -u app:n {" ".join(options)} -o disk/out -- sh -c '{command}'
        status=$?; cp -r disk/out .; exit $status""", status=1).err
    assert "disk/out/lttng: No space left on device" in said and "0 events lost" not in said
    assert "damage" in faults(check(work / "out", status=1))
    return column([e for e in events(work / "out", status=3) if e["source"] == f"user/cpu{cpus[0]}"], "n")


@pytest.mark.parametrize("size", ["512k", "3m"])
def test_a_full_disk_leaves_a_readable_beginning(host, work, size):
    assert fill_a_disk(host, work, size, CPUS[:1])[:2000] == list(range(2000))


@pytest.mark.skipif(len(CPUS) < os.cpu_count(), reason="LTTng shares a snapshot's room among all processors")
def test_a_dump_is_cut_to_fit_the_disk(host, work):
    numbers = fill_a_disk(host, work, f"{len(CPUS) * 750}k", CPUS, "--flight", "1M", "--lttng-buffer-size", "1M")
    assert numbers[-2000:] == list(range(198000, 200000))
