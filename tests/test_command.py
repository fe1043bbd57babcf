# SPDX-License-Identifier: MIT
"""A command lives under record as it does untraced."""
import contextlib
import os
import pty
import signal
import subprocess

import pytest

from support import DSUTRACE, PATIENCE_S, wait_until
from support.build import OFFLOAD
from support.read import check, events, info

PYTHON = ("/usr/bin/python3", "-I", "-S", "-u", "-c")
# It names each signal, marks it with a call that is traced, and ends with 5 when a file appears.
LISTENER = """if True:
    import os, signal, sys
    heard = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGQUIT}
    signal.pthread_sigmask(signal.SIG_BLOCK, heard)
    if len(sys.argv) > 2:
        os.setpgid(0, 0)
    print("ready")
    while not os.path.exists(sys.argv[1]):
        if got := signal.sigtimedwait(heard, 0.01):
            os.getppid()
            print(signal.Signals(got.si_signo).name)
    sys.exit(5)"""


@pytest.fixture
def listener(host, work):
    def start(*options, arguments=()):
        recorder = host.spawn(DSUTRACE, "record", "-f", "getppid", *options, "-o", work / "run", "--", *PYTHON,
                              LISTENER, work / "end", *arguments)
        wait_until(lambda: "ready" in recorder.out, "the program")
        return recorder

    return start


def heard(recorder, count):
    wait_until(lambda: len(recorder.out.split()) > count, "the signal")
    return recorder.out.split()[1:]


def let_end(recorder, work):
    (work / "end").touch()
    return recorder.wait(5)


@pytest.mark.parametrize("limit, script", [
    (("--duration", "0.1s"), ""), (("--max-size", "128K"), "dd if=/dev/zero of=/dev/null bs=1 count=100000;")])
def test_at_a_limit_the_recording_is_finished_and_the_command_goes_on(host, work, limit, script):
    recorder = host.spawn(DSUTRACE, "record", *limit, "-t", "posixio", "-o", work / "run", "--", "sh", "-c",
                          f"{script} until [ -e {work}/end ]; do sleep .02; done; /bin/echo finished; exit 7")
    wait_until(lambda: "waiting for sh" in recorder.err, "the message")
    assert f"{limit[0]} is reached" in recorder.err and check(work / "run")["ok"] and recorder.running()
    assert (info(work / "run")["skipped"] > 0) == bool(script)
    (work / "end").touch()
    assert recorder.wait(7).out == "finished\n" and "ld.so" not in recorder.err


def test_a_simulated_card_stays_up_for_the_command(host, work):
    recorder = host.spawn(DSUTRACE, "record", "--sim", "--duration", "10ms", "-o", work / "run", "--", "sh", "-c",
                          f'until [ -e {work}/end ]; do sleep .02; done; exec "$@"', "-", *OFFLOAD)
    wait_until(lambda: "waiting for sh" in recorder.err, "the message")
    (work / "end").touch()
    assert recorder.wait().out


def test_the_command_learns_of_every_card(host, work):
    script = 'test -S "$DSU_DEVICE_1" && echo $DSU_DEVICE $DSU_DEVICE_0 $DSU_DEVICE_1 $DSU_DEVICE_2'
    default, first, second = host.run("env", "DSU_DEVICE_2=stale", DSUTRACE, "record", "--sim", "--sim", "-o",
                                      work / "run", "--", "sh", "-c", script).out.split()
    assert default == first != second


def test_kill_ends_the_command_and_says_so(host, work):
    done = host.dsutrace("record", "--sim", "--duration", "0.1s", "--kill", "-o", work / "run", "--", "sleep", 1000)
    assert "SIGTERM to sleep" in done.err and "SIGKILL" not in done.err


@pytest.mark.lengthy
def test_kill_insists(listener):
    recorder = listener("--kill")
    heard(recorder.signal(signal.SIGINT), 1)
    assert "SIGKILL to python3" in recorder.signal(signal.SIGINT).wait(137).err and "SIGTERM" in recorder.out


@pytest.mark.parametrize("to_group", [False, True])
@pytest.mark.parametrize("arguments", [(), ("leads its own group",)])
def test_each_signal_reaches_the_command_once(listener, work, to_group, arguments):
    recorder = listener(arguments=arguments)
    names = ["SIGUSR1", "SIGQUIT", "SIGUSR2", "SIGHUP", "SIGTERM", "SIGINT"]
    for count, name in enumerate(names, 1):
        os.kill(-recorder.pid if to_group else recorder.pid, signal.Signals[name])
        heard(recorder, count)
    wait_until(lambda: "waiting for" in recorder.err, "the recording's end")
    assert let_end(recorder, work).out.split()[1:] == names


def test_the_shutdown_after_ctrl_c_is_recorded(listener, work):
    recorder = listener()
    os.killpg(recorder.pid, signal.SIGINT)
    wait_until(lambda: "another Ctrl-C" in recorder.err, "the message")
    heard(recorder.signal(signal.SIGUSR2), 2)
    let_end(recorder, work)
    assert len(events(work / "run")) == 4 and check(work / "run")["ok"]


def test_a_second_ctrl_c_on_a_terminal_finishes_the_recording_but_not_the_command(work):
    terminal, other_end = pty.openpty()
    with open(work / "out", "w") as out:
        recorder = subprocess.Popen(["setsid", "--ctty", DSUTRACE, "record", "-f", "getppid", "-o", work / "run", "--",
                                     *PYTHON, LISTENER, work / "end"], stdin=other_end, stdout=out, stderr=out)
    try:
        for awaited in "ready", "another Ctrl-C":
            wait_until(lambda: awaited in (work / "out").read_text(), awaited)
            os.write(terminal, b"\x03")
        wait_until(lambda: "waiting for" in (work / "out").read_text(), "the recording's end")
        wait_until(lambda: (work / "out").read_text().count("SIGINT") == 2, "both signals")
        assert check(work / "run")["ok"] and recorder.poll() is None
    finally:
        (work / "end").touch()
        assert recorder.wait(PATIENCE_S) == 5
        os.close(terminal)
        os.close(other_end)
    assert (work / "out").read_text().count("SIGINT") == 2


def test_the_command_inherits_signals_limits_and_descriptors_unchanged(host, work):
    launcher = (*PYTHON, """if True:
        import os, resource, signal, sys
        for number in signal.SIGCHLD, signal.SIGHUP:
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 1000))
        os.execvp(sys.argv[1], sys.argv[1:])""")
    for number, command in enumerate([("grep", "-hE", "^Sig(Blk|Ign)|Umask|open files", "/proc/self/status",
                                       "/proc/self/limits"), ("ls", "/proc/self/fd")]):
        traced = host.run(*launcher, DSUTRACE, "record", "--sim", "-t", "posixio", "-o", work / str(number), "--",
                          *command)
        assert traced.out == host.run(*launcher, *command).out != ""


def test_ctrl_c_still_ends_a_loop_in_a_script(host, work):
    script = host.spawn("env", "--default-signal=INT", "bash", "-c", 'for i in 1 2; do "$@"; echo again; done', "-",
                        DSUTRACE, "record", "-t", "posixio", "--overwrite", "-o", work / "run", "--",
                        "sh", "-c", "echo ready; exec sleep 1000")
    wait_until(lambda: script.out, "the program")
    os.killpg(script.pid, signal.SIGINT)
    assert script.wait(-signal.SIGINT).out == "ready\n" and check(work / "run")["ok"]


def test_a_pipe_ends_when_the_command_closes_it(host, work):
    host.run("sh", "-c", f'"$@" | (cat; touch {work}/end)', "-", DSUTRACE, "record", "-t", "posixio", "-o",
             work / "run", "--", "sh", "-c", f"exec >&-; until [ -e {work}/end ]; do sleep .02; done")
    assert check(work / "run")["ok"]


@pytest.mark.lengthy
def test_a_recorded_shell_keeps_its_prompt_and_can_suspend_itself(work):
    terminal, other_end = pty.openpty()
    shell = subprocess.Popen(["setsid", "--ctty", "env", "PS1=outer>", "bash", "--norc"], stdin=other_end,
                             stdout=other_end, stderr=other_end)
    os.set_blocking(terminal, False)
    screen = bytearray()

    def enter(line, awaited):
        def appeared():
            with contextlib.suppress(BlockingIOError):
                screen.extend(os.read(terminal, 4096))
            return awaited.encode() in screen[start:].partition(b"\n")[2]

        start = len(screen)
        os.write(terminal, f"{line}\n".encode())
        wait_until(appeared, awaited)

    try:
        enter(f"PS1=in\\\\156er {DSUTRACE} record -t posixio -o {work}/run -- bash --norc", "inner")
        enter("sleep .6", "inner")
        enter("suspend", "Stopped")
        enter("fg", "inner")
        enter("exit 4", "outer>")
        enter("echo status $?", "status 4")
    finally:
        shell.kill()
        shell.wait()
        os.close(terminal)
        os.close(other_end)
    assert b"Ctrl-C" not in screen and check(work / "run")["ok"]


def test_a_pattern_that_has_had_no_time_to_match_is_no_failure(host, work):
    recorder = host.spawn(DSUTRACE, "record", "--duration", "1us", "-f", "later", "-o", work / "run", "--", "sh", "-c",
                          f"until [ -e {work}/end ]; do sleep .02; done")
    wait_until(lambda: "waiting for sh" in recorder.err, "the message")
    (work / "end").touch()
    assert "not traced" not in recorder.wait().err and check(work / "run")["ok"]
