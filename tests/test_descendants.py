# SPDX-License-Identifier: MIT
"""-t and -f follow every descendant of the command, or say which they could not."""
import os
import shutil
import signal

import pytest

from support import BUILD, DSUTRACE, wait_until
from support.family import UNSHARE
from support.read import check, events, faults, info, merged, refusal

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


def assert_whole(family, calls):
    assert family.emitted == len(events(family.folder)) == 2 * calls
    assert check(family.folder)["ok"]


@pytest.mark.parametrize("plan", [
    "3d..4", "3[..4]", "3[d[.4]]", "3X4", "3p4", "3y4", "3f4", "3l4", "3cX4", "3n(4)", "3nX4", "3(2k)2",
    "3m(X4)", "3j4", pytest.param("3u(X4)", marks=needs_root)])
def test_a_descendant_is_followed(family, plan):
    family.record(plan)
    assert_whole(family, 7)


@pytest.mark.parametrize("through", [
    ("env", "-i"), ("env", "LD_PRELOAD=libm.so.6"), ("env", "-u", "DSU_RECORDER"),
    ("sh", "-c", 'ulimit -n 4; ulimit -f 0; exec "$@"', "-"),
    ("sh", "-c", 'export $(seq -f V%g=1 3000); LD_PRELOAD= exec "$@"', "-"),
    (*UNSHARE, "--net"), (*UNSHARE, "--pid", "--fork", "--mount-proc"), ("unshare", "--map-root-user", "--net")],
    ids=lambda words: " ".join(words)[:40])
def test_a_script_may_change_what_it_likes(family, through):
    family.record("3(X4)", through=through)
    assert_whole(family, 7)


@pytest.mark.parametrize("namespaces", [("--mount",), pytest.param(("--mount", "--net"), marks=needs_root)])
def test_a_sandbox_may_hide_the_recorder_s_socket(family, work, namespaces):
    (work / "tmp").mkdir()
    family.record("3(X4)", before=(f"TMPDIR={work}/tmp",),
                  through=(*UNSHARE, *namespaces, "sh", "-c", f'mount -t tmpfs none {work}/tmp; exec "$@"', "-"))
    assert_whole(family, 7)


@needs_root
def test_another_user_need_not_be_able_to_read_our_libraries(family, host, work):
    private = work / "private"
    shutil.copytree(BUILD / "lib/dsutrace", private / "lib/dsutrace")
    (private / "bin").mkdir()
    private.chmod(0o700)
    done = family.record("1uX2(x4)", "-t", "posixio", dsutrace=shutil.copy(DSUTRACE, private / "bin"))
    assert len(events("-e", "func:*", family.folder)) == 14 and check(family.folder)["ok"]
    assert "ld.so" not in done.err
    listing = ("setpriv", "--reuid=65534", "ls", "/proc/self/fd")
    assert host.run(private / "bin/dsutrace", "record", "-t", "posixio", "-o", work / "run", "--", *listing).out == \
        host.run(*listing).out


def test_a_script_keeps_its_own_preloaded_library(intercept):
    run = intercept("-t posixio", "env", "LD_PRELOAD=libm.so.6", "cat", "/proc/self/maps")
    assert "libm.so.6" in run.out and run.calls["read"]


@pytest.mark.parametrize("limit", ["-n 24", "-f 2000"])
def test_the_recorder_may_have_low_limits(family, limit):
    family.record("[5..5]" * 40, before=("sh", "-c", f'ulimit {limit}; exec "$@"', "-"))
    assert_whole(family, 400)


def test_record_says_what_it_waits_for_and_kill_reaches_a_daemon(family):
    recorder = family.spawn("3d4" + "." * 5000, "--kill")
    wait_until(lambda: "still recording" in recorder.err, "the message")
    assert f"still recording {family.dynamic.name} (" in recorder.err
    recorder.signal(signal.SIGINT).wait()
    assert family.has_ended()
    assert_whole(family, 7)


@pytest.mark.parametrize("plan, reason", [
    ("3(s4)", "linked statically"), ("3s4x0", "linked statically"),
    ("3S4" + "." * 50, "linked statically"), ("3r4" + "." * 50, "without the tracer")], ids=lambda text: text[:5])
def test_what_cannot_be_traced_fails_the_check(family, work, plan, reason):
    said = family.record(plan).err
    program = str(family.dynamic if "r" in plan else family.static)
    note, = family.untraced()
    assert note["program"] == program and reason in note["reason"]
    assert f"warning: {program} (" in said
    assert [info(family.folder)[key] for key in ("events", "untraced", "complete")] == [6, 1, False]
    assert faults(check(family.folder, status=1)) == {"untraced"}
    assert faults(check(merged(work / "merged", family.folder), status=1)) == {"untraced"}


@pytest.mark.parametrize("plan, recorded, reason", [
    ("3j(9000)1", 4, "keeps it from reaching"), ("3jx9001", 3, "keeps it from reaching"),
    ("3J4000(X5000)1", 3, "forbids system calls"), ("3t9001", 3, "cycle counter")])
def test_the_tracer_keeps_to_a_sandbox_that_would_kill_the_program(family, plan, recorded, reason):
    family.record(plan, "-t", "posixio", "--thread-buffer-size", "16K")
    note, = family.untraced()
    assert family.emitted == 2 * 9004 and reason in note["reason"]
    assert len(events("-e", "func:*", family.folder)) == 2 * recorded


@pytest.mark.parametrize("options, call, reason", [
    ("-t posixio", "dlopen(b'libm.so.6', 2)", None), ("-f getppid", "dlopen(b'libm.so.6', 10)", None),
    ("-t posixio", "dlopen(b'libm.so.6', 10)", "RTLD_DEEPBIND"),
    ("-f getppid", "dlmopen(ctypes.c_long(-1), b'libm.so.6', 2)", "dlmopen")])
def test_a_library_that_is_loaded_out_of_reach_is_untraced(intercept, options, call, reason):
    run = intercept(options, "/usr/bin/python3", "-ISc", f"import ctypes; assert ctypes.CDLL(None).{call}")
    assert (reason or "0 lost") in run.err and check(run.folder, status=int(bool(reason)))


def test_a_program_may_be_run_through_its_loader(family):
    family.record("3(4)", through=("/lib64/ld-linux-x86-64.so.2",))
    assert_whole(family, 7)


def test_a_program_that_is_not_there_is_not_untraced(intercept, work):
    (work / "text").write_text("true\n")
    run = intercept("-t posixio", "sh", "-c", f"{work}/absent; {work}/text; chmod +x {work}/text; env {work}/text")
    assert check(run.folder)["ok"]


def test_a_program_of_another_c_library_runs_unharmed(build, intercept, work):
    """Its loader is a stand-in, which ends it if there is anything to preload, as musl's does."""
    loader = work / "ld-musl-x86_64.so.1"
    shutil.copy(build.plain("traced/picky_loader.c", "-static-pie", "-nostdlib", "-fno-stack-protector"), loader)
    program = build.plain("traced/family.c", f"-Wl,--dynamic-linker={loader}")
    run = intercept("-t posixio", "env", program)
    assert "not glibc" in run.err and faults(check(run.folder, status=1)) == {"untraced"}
    assert "uses musl" in refusal("record", "-t", "posixio", "-o", work / "run", "--", program)


def test_a_go_program_that_can_start_others_is_untraced(host, intercept, work):
    """The stand-in has the section and the name by which such a program is known."""
    (work / "name").write_text("syscall.forkExec")
    host.run("objcopy", "--add-section", f".go.buildinfo={work}/name", "/usr/bin/true", work / "program")
    run = intercept("-t posixio", "env", work / "program")
    assert "written in Go" in run.err and faults(check(run.folder, status=1)) == {"untraced"}


@needs_root
def test_a_set_user_id_program_is_untraced(intercept, work):
    program = shutil.copy("/usr/bin/true", work)
    os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755)
    run = intercept("-t posixio", "env", program)
    honoured = not os.statvfs(work).f_flag & os.ST_NOSUID
    assert ("set-user-ID" in run.err) == honoured and check(run.folder, status=int(honoured))


def test_a_recorder_within_a_recorder_keeps_its_command(family, intercept, work):
    family.folder = work / "inner"
    run = intercept("-t posixio", DSUTRACE, "record", "-f", "t_work", "-o", family.folder, "--", *family.command("3X4"))
    assert len(events("-e", "func:*", family.folder)) == 14 and check(family.folder)["ok"]
    assert "another recorder traces it" in run.err


@pytest.mark.lengthy
def test_a_stopped_recorder_holds_nobody_up_and_the_losses_are_counted(family):
    recorder = family.spawn("1zw5000(X4)(X4)", "--thread-buffer-size", "16K")
    family.wait_for_calls(5009)
    recorder.signal(signal.SIGCONT).wait()
    assert family.accounted() == 10002 and info(family.folder)["lost"] > 8000
    assert {note["reason"] for note in family.untraced()} == {"the recorder was stopped when it began"}


@pytest.mark.lengthy
def test_a_program_that_gave_up_joining_is_untraced(family):
    recorder = family.spawn("1szwx4")
    family.wait_for_calls(5)
    recorder.signal(signal.SIGCONT).wait()
    assert {note["reason"] for note in family.untraced()} == {"it is linked statically",
                                                              "the recorder was stopped when it began"}


@pytest.mark.lengthy
def test_a_program_outlives_its_recorder_and_all_its_folders(family, work):
    family.spawn("1K..5000(X5000)y1", "--thread-buffer-size", "16K").wait(-signal.SIGKILL)
    for folder in filter(os.path.isdir, [family.folder, *work.glob("dsutrace-*")]):
        shutil.rmtree(folder)
    family.wait_for_calls(10002)


CONTAINER = (*UNSHARE, "--pid", "--fork", "--mount-proc")


def writers(*recordings):
    return sorted((e["source"], e["thread"]) for e in events("-e", "posixio:write__in", *recordings))


def test_a_forked_child_s_events_have_its_own_thread(build, host, work):
    host.dsutrace("record", "-t", "posixio", "-o", work / "run", "--", build.plain("traced/children.c"), 3)
    pids = {process["name"]: process["pid"] for process in info(work / "run")["processes"]}
    found = writers(work / "run")
    assert len(set(found)) == 3 and all(thread == pids[source] for source, thread in found)


def test_equal_ids_in_two_containers_are_two_threads(build, host, work):
    """Each container has a recorder of its own, so the processes' ids are equal too."""
    for name in "ab":
        host.run(*CONTAINER, DSUTRACE, "record", "-t", "posixio", "-o", work / "both" / name, "--",
                 build.plain("traced/children.c"))
    for trace in work / "both", merged(work / "merged", work / "both"):
        (first, first_thread), (second, second_thread) = writers(trace)
        assert first != second and first_thread == second_thread
