# SPDX-License-Identifier: MIT
"""The same tracepoints in host programs, and the LTTng sessions that record runs."""
import os
import signal

import pytest

from support import BUILD, DSUTRACE, wait_until
from support.build import OFFLOAD, SANITIZERS, STRICT, sdk_flags
from support.perfetto import Perfetto
from support.read import (babeltrace_events, babeltrace_lines, check, column, events, everything, grouped, info,
                          merged)

pytestmark = pytest.mark.lengthy
NOBODY = 65534
PROJECT = {
    "events.h": """#pragma once
#include <dsutrace/tracepoint.h>
DSU_DECLARE_TRACEPOINT(app, step, (DSU_DEC_FIELD(int, n), DSU_STRING_FIELD(const char *, who),
    DSU_HEX_FIELD(uint64_t, wide), DSU_FLOAT_FIELD(float, half), DSU_DEC_FIELD(int8_t, small)))
DSU_DECLARE_TRACEPOINT(other, bare, ())
#define STEP(n, who) dsu_tracepoint(app, step, n, who, UINT64_MAX - n, n / 2.0f, -n)
""",
    "main.c": """#include <dlfcn.h>
#include "events.h"
void second(void);
int main(int argc, char **argv) {
    STEP(1, "main"); second();
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(argv[argc - 1], RTLD_NOW);
        ((void (*)(int))dlsym(library, "plugin"))(3 + i);
        dlclose(library);
    }
    STEP(5, "main"); dsu_tracepoint(other, bare);
}""",
    "second.c": '#include "events.h"\nvoid second(void) { STEP(2, "second"); }',
    "plugin.cc": '#include "events.h"\nextern "C" void plugin(int n) { STEP(n, "C++"); }',
}


@pytest.fixture
def program(host, work):
    for name, text in PROJECT.items():
        (work / name).write_text(text)
    flags = ("-O2", *STRICT, *SANITIZERS, *sdk_flags("dsutrace-ust"))
    host.run("cc", "-o", work / "main", work / "main.c", work / "second.c", *flags)
    host.run("c++", "-shared", "-fPIC", "-o", work / "plugin.so", work / "plugin.cc", *flags)
    return work / "main", work / "plugin.so"


@pytest.fixture
def lttng(host):
    """The user's own daemon and sessions."""
    daemon = host.spawn("lttng-sessiond", "--no-kernel")
    wait_until(lambda: host.run("lttng", "list", status=None).status == 0, "the daemon")
    yield lambda *arguments: host.run("lttng", *arguments).out
    host.run("lttng", "destroy", "--all")
    daemon.signal(signal.SIGTERM).wait(None)


def steps(traced):
    return [tuple(e["fields"].values()) for e in traced if e["name"] == "app:step"]


def expected_steps(*numbers):
    return [(n, ["main", "second", "C++", "C++", "main"][n - 1], 2**64 - 1 - n, n / 2, -n) for n in numbers]


def test_a_plain_lttng_session_with_a_filter(host, lttng, program, work):
    lttng("create", "plain", "-o", work / "trace")
    lttng("enable-event", "-u", "app:*", "--filter", 'n >= 4 || who == "sec*" || (small == -1 && half < 0.6)')
    lttng("enable-event", "-u", "other:bare")
    lttng("start")
    host.run(*program)
    lttng("destroy")
    traced = babeltrace_events(work / "trace")
    assert steps(traced) == expected_steps(1, 2, 4, 5) and traced[-1]["name"] == "other:bare"
    assert steps(events(work / "trace")) == steps(traced)


def test_record_needs_no_card_and_no_root(host, program, work):
    # The checkout may be out of other users' reach.
    host.run("env", "-C", BUILD, "cp", "--parents", "bin/dsutrace", "lib/libdsutrace-ust.so.0",
             "lib/dsutrace/dsutrace-ctf", work)
    host.run("env", f"HOME={work}", f"LD_LIBRARY_PATH={work}/lib", work / "bin/dsutrace", "record", "-u", "app:*",
             "-o", work / "out", "--", *program, user=None if os.geteuid() else [NOBODY])
    traced = everything(work / "out")
    assert steps(traced) == expected_steps(1, 2, 3, 4, 5)
    assert all(e["domain"] == "user" and e["context"]["procname"] == "main" and e["context"]["vtid"] for e in traced)
    assert not (work / ".lttng/client-lttng-sessiond").exists(), "the daemon that it started has ended"


@pytest.mark.parametrize("ending", [signal.SIGABRT, signal.SIGKILL])
def test_a_program_that_crashes_or_is_killed_keeps_its_events(host, work, ending):
    (work / "events.h").write_text(PROJECT["events.h"])
    (work / "dies.c").write_text(f"""#include <signal.h>
#include "events.h"
int main(void) {{ STEP(1, "main"); STEP(5, "main"); return raise({int(ending)}); }}""")
    host.run("cc", "-o", work / "dies", work / "dies.c", *SANITIZERS, *sdk_flags("dsutrace-ust"))
    host.dsutrace("record", "-u", "app:*", "-o", work / "out", "--", "prlimit", "--core=0", work / "dies",
                  status=128 + ending)
    assert steps(events(work / "out")) == expected_steps(1, 5)


def test_a_pattern_that_no_program_has_is_an_error(host, program, work):
    said = host.dsutrace("record", "-u", "app:stpe", "-o", work / "out", "--", *program, status=1).err
    assert "app:stpe" in said and "app:step" in said


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_the_session_is_removed_on_every_exit(host, lttng, work, ending):
    recorder = host.spawn(DSUTRACE, "record", "-u", "*", "-o", work / "out")
    wait_until(lambda: "recording into" in recorder.err, "the recorder")
    assert "dsutrace-" in lttng("list")
    recorder.signal(ending).wait(None)
    wait_until(lambda: "dsutrace-" not in lttng("list"), "the session to go")


def test_a_session_of_the_users_is_used_and_left(host, lttng, program, work):
    lttng("create", "mine", "-o", work / "own")
    lttng("enable-event", "-u", "app:step", "--filter", "n != 3")
    assert "mine" in host.dsutrace("record", "--session", "mien", "-o", work / "out", status=1).err
    host.dsutrace("record", "--session", "mine", "-o", work / "out", "--", *program)
    assert steps(events(work / "out")) == expected_steps(1, 2, 4, 5) and "mine [inactive]" in lttng("list")


def test_a_running_session_misses_nothing_while_it_is_copied(host, lttng, build, work):
    (work / "tick.c").write_text("""#include <dsutrace/tracepoint.h>
        #include <unistd.h>
        DSU_DECLARE_TRACEPOINT(app, tick, (DSU_DEC_FIELD(int, n)))
        int main(void) { for (int n = 0;; n++) { dsu_tracepoint(app, tick, n); usleep(200); } }""")
    ticking = build.compile("cc", "tick", work / "tick.c", *SANITIZERS, *sdk_flags("dsutrace-ust"))
    lttng("create", "mine", "-o", work / "own")
    lttng("enable-event", "-u", "app:tick")
    lttng("start")
    host.spawn(ticking)
    wait_until(lambda: "app:tick" in lttng("list", "-u"), "the program")
    for name in "first", "second":
        host.dsutrace("record", "--session", "mine", "--duration", "50ms", "-o", work / name)
    lttng("stop")
    first, second, own = (column(events(work / name), "n") for name in ("first", "second", "own"))
    assert 0 < len(first) < len(second) < len(own) and own == list(range(len(own))) and second == own[:len(second)]


def test_merge_takes_a_session_run_by_hand(lttng, record, work):
    lttng("create", "-o", work / "own")
    lttng("enable-event", "-u", "dsu_queue:*")
    lttng("start")
    recording = record("-e", "fw_queue:*", "--", *OFFLOAD)
    lttng("destroy")
    assert check(merged(work / "ctf", recording, work / "own"))["messages"] == 17


def test_a_trigger_snapshots_lttng_too(build, record):
    recording = record("--flight", "1M", "--trigger", "test:echo", "-e", "test:echo", "-u", "drive:*",
                       build.firmware("echo"), "--", build.program("drive"), "ping", "1", "700", "ping", "3", "0")
    assert sorted(e["name"] for e in events(recording)) == ["drive:done", "drive:submit", "test:echo"]


def test_what_lttng_discards_is_counted(host, work):
    (work / "flood.c").write_text("""#include <dsutrace/tracepoint.h>
#include <unistd.h>
DSU_DECLARE_TRACEPOINT(app, n, (DSU_DEC_FIELD(int, n)))
int main(void) { for (int n = 0; n < 500000; n++) dsu_tracepoint(app, n, n); }""")
    host.run("cc", "-O2", "-o", work / "flood", work / "flood.c", *SANITIZERS, *sdk_flags("dsutrace-ust"))
    # On one processor, and ahead of the consumer.
    cpu = min(os.sched_getaffinity(0))
    said = host.run("taskset", "-c", cpu, DSUTRACE, "record", "-u", "app:n", "--lttng-buffer-size", "32k", "-o",
                    work / "out", "--", work / "flood").err
    summary = info(work / "out")
    assert summary["lost"] > 0 and summary["events"] + summary["lost"] == 500_000 and "--lttng-buffer-size" in said


def test_program_kernel_driver_and_card_on_one_timeline(lttng_guest, work):
    card = lttng_guest.plug(drift_ppm=50)
    card.dsutrace("record", "-e", "*", "-u", "*", "-k", "sched_switch,sched_waking", "-k", "irq_handler_*", "-k",
                  "dsu_pcie_*", "--syscall", "ioctl", "--kprobe", "dsu_queue_push", "-o", work / "out", "--", *OFFLOAD)
    named = grouped(events(work / "out"), "name")
    assert len(named["dsu_queue_push"]) == 9 and len(named["syscall_entry_ioctl"]) > 9
    assert column(named["dsu_pcie_queue_push_EXIT"], "sequence") == column(named["fw_queue:pop_EXIT"], "sequence")
    assert check(work / "out")["messages"] == 2 * (9 + 8) + 272

    lines = babeltrace_lines(merged(work / "ctf", work / "out"), "--clock-seconds")
    assert len(lines) == len(everything(work / "out"))
    story = ["host:job__in", "dsu_pcie_queue_push_ENTER", "io:job__in", "core:axpy__in", "io:job__out",
             "dsu_pcie_queue_pop_EXIT", "host:job__out"]
    times = [next(int(line.split()[0].strip("[]").replace(".", "")) for line in lines if f" {name}: " in line)
             for name in story]
    bound = info(work / "out")["cards"][0]["bound_ns"]
    assert all(cause <= effect + bound for cause, effect in zip(times, times[1:]))

    kernel = grouped([{"kind": event.WhichOneof("event"), "cpu": cpu, "event": event}
                      for cpu, event in Perfetto(work / "trace", work / "out").kernel], "kind")
    for name in ("sched_switch", "sched_waking", "irq_handler_entry", "irq_handler_exit"):
        assert len(kernel[name]) == len(named[name])
    assert [(f"kernel/cpu{k['cpu']}", k["event"].timestamp, k["event"].sched_switch.next_pid)
            for k in kernel["sched_switch"]] == [
        (e["source"], e["ts"], e["fields"]["next_tid"]) for e in named["sched_switch"]]


def test_a_kernel_pattern_that_matches_nothing(lttng_guest, work):
    for option, wrong, right in (("-k", "sched_swtich", "sched_switch"), ("--syscall", "ioclt", "ioctl"),
                                 ("--kprobe", "no_such_function", "kallsyms")):
        said = lttng_guest.dsutrace("record", option, wrong, "-o", work / "out", "--", "true", status=1).err
        assert wrong in said and right in said and not (work / "out").exists()
        lttng_guest.expect_warning("LTTng|kprobe")
