# SPDX-License-Identifier: MIT
"""Threads, other tracers' spans, windows and declared meanings, through the commands and on real tracers."""
import collections
import itertools
import json
import struct
import subprocess

import pytest

from support.mpi import mpi_program, mpirun, recorded, table
from support.read import check, dsutrace, events, everything, merged

WIDE = "link-rate=1e12,total-rate=1e14"
SLEEPER = """
static void spin(uint32_t us) { for (uint64_t end = fw_cycles() + 400 * us; fw_cycles() < end;); }
static void sleeper(void *unused) { (void)unused; for (int i = 0; i < 5; i++) { spin(20); fw_sleep_us(1000); } }
static void spinner(void *unused) { (void)unused; spin(8000); }
int main(void) {
    struct fw_thread *threads[] = { fw_thread_create("sleeper", sleeper, 0), fw_thread_create("left", spinner, 0),
                                    fw_thread_create("right", spinner, 0) };
    for (int i = 0; i < 3; i++) fw_thread_join(threads[i]);
}"""
# A cooperative scheduler, whose two threads each run a motor under one lock.
OWN_WORDS = """
#include <dsutrace/hooks.h>
DSU_DECLARE_TRACEPOINT(rt, swap, (DSU_DEC_FIELD(int, old), DSU_DEC_FIELD(int, fresh)))
DSU_DECLARE_TRACEPOINT(rt, call, (DSU_DEC_FIELD(int, task), DSU_STRING_FIELD(const char *, name)))
DSU_DECLARE_TRACEPOINT(rt, go, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(rt, halt, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(rt, ask, (DSU_DEC_FIELD(int, object)))
DSU_DECLARE_TRACEPOINT(rt, got, ())
DSU_DECLARE_TRACEPOINT(rt, give, (DSU_DEC_FIELD(int, object)))
DSU_DECLARE_MEANING(rt, swap, "switch from=old to=fresh")
DSU_DECLARE_MEANING(rt, call, "thread_name thread=task")
DSU_DECLARE_MEANING(rt, go, "begin motor")
DSU_DECLARE_MEANING(rt, halt, "end motor")
DSU_DECLARE_MEANING(rt, ask, "lock_request")
DSU_DECLARE_MEANING(rt, got, "lock_acquired")
DSU_DECLARE_MEANING(rt, give, "unlock")
#define SAY(...) do { dsu_tracepoint(rt, __VA_ARGS__); fw_sleep_us(10); } while (0)
#define SWAP(old, fresh) do { SAY(swap, old, fresh); /* hook */ } while (0)
int main(void) {
    SAY(call, 5, "pump"); SAY(go, 0); SAY(ask, 1); SAY(got); SWAP(0, 5);
    SAY(go, 5); SAY(ask, 1); SWAP(5, 0);
    SAY(give, 1); SAY(halt, 0); SWAP(0, 5);
    SAY(got); SAY(give, 1); SAY(halt, 5); SWAP(5, 0);
}"""
# As Zephyr writes it: no packets, no clock, no thread in an event's header, and 32 bits of nanoseconds.
ZEPHYR = """/* CTF 1.8 */
typealias integer { size = 32; align = 8; } := word;
typealias integer { size = 8; align = 8; encoding = ASCII; } := letter;
trace { major = 1; minor = 8; byte_order = le; };
stream { event.header := struct { word timestamp; word id; }; };
""" + "".join(f"event {{ name = {name}; id = {number}; fields := struct {{ {fields} }}; }};\n"
              for number, (name, fields) in enumerate([
                  *((f"thread_{verb}", "word thread_id; letter name[8];")
                    for verb in ("switched_out", "switched_in", "ready")),
                  ("mutex_lock_enter", "word id;"), ("mutex_lock_exit", "word id; word ret;"),
                  ("mutex_unlock_enter", "word id;"), ("mutex_unlock_exit", "word id;")]))
RECURSIVE = """#include <unistd.h>
int descend(int depth) { return depth ? descend(depth - 1) + 1 : usleep(20000); }
int main(void) { descend(9); }"""
HOARDER = """#include <pthread.h>
#include <unistd.h>
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t held;
void hoard(void) {
    pthread_mutex_lock(&mutex);
    pthread_barrier_wait(&held);
    usleep(300000);
    pthread_mutex_unlock(&mutex);
}
void *other(void *unused) { hoard(); return unused; }
void job(void) { pthread_mutex_lock(&mutex); pthread_mutex_unlock(&mutex); }
int main(void) {
    pthread_t thread;
    job();
    job();
    pthread_barrier_init(&held, 0, 2);
    pthread_create(&thread, 0, other, 0);
    pthread_barrier_wait(&held);
    job();
    pthread_join(thread, 0);
}"""


def by_name(rows):
    return {row["name"]: row for row in rows}


def spans(*arguments):
    return by_name(row for row in table("spans", *arguments) if row["source"] == "all")


def program(work, text, *flags):
    subprocess.run(["cc", "-pthread", *flags, "-o", work / "program", "-xc", "-"], input=text, text=True, check=True)
    return work / "program"


def turns_of(items):
    """By thread, the intervals in which it ran."""
    turns, since = collections.defaultdict(list), {}
    for event in items:
        if event["name"] == "os:context_switch":
            fields = event["fields"]
            if fields["prev"] in since:
                turns[fields["prev"]].append((since[fields["prev"]], event["ts"]))
            since[fields["next"]] = event["ts"]
    return turns


def test_a_card_s_threads_run_wait_and_sleep(build, record):
    recording = record("-e", "os:*", build.snippet(SLEEPER), sim=WIDE)
    rows, turns = by_name(table("threads", recording)), turns_of(events(recording))
    naps = collections.Counter()
    for event in events("-e", "os:core_*", recording):
        naps[event.get("thread")] += event["ts"] if event["name"] == "os:core_resume" else -event["ts"]
    created = {e["fields"]["thread"]: e["ts"] for e in reversed(events("-e", "os:thread_ready", recording))}
    alive = {}
    for name in "sleeper", "left", "right":
        row = rows[name]
        own = turns[row["thread"]]
        switched_in = sum(end - begin for begin, end in own)
        assert row["running_ns"] == switched_in - naps[row["thread"]]
        assert (row["switches"], row["unknown_ns"]) == (len(own), 0)
        alive[name] = own[-1][1] - created[row["thread"]] - switched_in - row["ready_ns"]
    # What is left of a thread's life is its sleep.
    assert alive == {"left": 0, "right": 0, "sleeper": pytest.approx(5 * 1000e3, rel=0.02)}
    own = turns[rows["left"]["thread"]]
    assert rows["left"]["max_ready_ns"] == max(b[0] - a[1] for a, b in itertools.pairwise(own))


def test_a_host_s_threads_and_system_calls_are_as_the_kernel_counts(lttng_guest, build, work):
    done = lttng_guest.dsutrace("record", "-k", "sched_switch,sched_wak*,sched_process_*,irq_softirq_*", "--syscall",
                                "clock_nanosleep", "-o", work / "out", "--", build.plain("scheduled.c"))
    rows = {row["thread"]: row for row in table("threads", work / "out")}
    counted = [list(map(int, line.split())) for line in done.out.splitlines()]
    assert {rows[thread]["name"] for thread, *_ in counted} == {"sleeper", "spinner"}
    for thread, ran, waited, turns in counted:
        # A thread goes on for a moment after it has asked.
        assert rows[thread]["running_ns"] == pytest.approx(ran, rel=0.25)
        assert rows[thread]["ready_ns"] == pytest.approx(waited, rel=0.25)
        assert turns <= rows[thread]["switches"] <= 1.25 * turns + 10
    sleep = spans("--where", "procname==sleeper", work / "out")["syscall_clock_nanosleep"]
    assert sleep["calls"] == 10 and sleep["switched_out_ns"] > 0.8 * sleep["total_ns"] > 0.8 * 200e6
    assert spans(work / "out")["softirq"]["calls"] > 0 and check(work / "out")["ok"]


@pytest.mark.slow
@pytest.mark.parametrize("helper", ["cyg-profile", "cyg-profile-fast"])
def test_lttng_s_function_tracing_gives_each_function_its_name(host, work, helper):
    host.dsutrace("record", "-u", "lttng_ust_cyg_profile*,lttng_ust_statedump:*", "-o", work / "out", "--", "sh", "-c",
                  f'LD_PRELOAD="$LD_PRELOAD liblttng-ust-{helper}.so.1" exec "$0"',
                  program(work, RECURSIVE, "-finstrument-functions"))
    rows = spans(work / "out")
    assert {name: row["calls"] for name, row in rows.items()} == {"func:main": 1, "func:descend": 10}
    assert 20e6 < rows["func:descend"]["total_ns"] < rows["func:main"]["total_ns"]


def test_zephyr_s_calls_are_spans_of_the_thread_that_was_switched_in(work):
    low, high, mutex = struct.pack("<I8s", 1, b"low"), struct.pack("<I8s", 2, b"high"), struct.pack("<I", 64)
    got = mutex + bytes(4)
    steps = [(1, low), (3, mutex), (4, got), (2, high), (0, low), (1, high), (3, mutex), (0, high), (1, low),
             (5, mutex), (2, high), (6, mutex), (0, low), (1, high), (4, got), (0, high)]
    (work / "metadata").write_text(ZEPHYR)
    (work / "channel0_0").write_bytes(b"".join(struct.pack("<II", (second + 1) * 10**9 % 2**32, number) + fields
                                               for second, (number, fields) in enumerate(steps)))
    lock = spans(work)["mutex_lock"]
    assert (lock["calls"], lock["total_ns"], lock["switched_out_ns"]) == (2, 9e9, 6e9)
    assert {name: (row["running_ns"], row["ready_ns"]) for name, row in by_name(table("threads", work)).items()} == \
        {"low": (8e9, 4e9), "high": (4e9, 5e9)}
    assert [(row["contended"], row["wait_ns"]) for row in table("locks", work)] == [(1, 8e9)]


def test_a_recursion_counts_each_moment_once(intercept, work):
    run = intercept("-f descend", program(work, RECURSIVE))
    row = spans(run.folder)["func:descend"]
    assert row["calls"] == 10 and row["total_ns"] == row["self_ns"] == run.events[-1]["ts"] - run.events[0]["ts"]


@pytest.mark.lengthy
def test_why_sees_the_lock_that_stats_sees(intercept, work):
    folder = intercept("-t pthread -f job,hoard", program(work, HOARDER)).folder
    lock, = table("locks", folder)
    assert dsutrace("stats", folder).stderr == ""
    cause = json.loads(dsutrace("why", "--json", "--of", "func:job", folder).stdout)["requests"][0]["cause"]
    assert cause["kind"] == "lock" and cause["behind"].endswith(" in func:hoard")
    assert cause["ns"] == pytest.approx(lock["wait_ns"], rel=0.05)


def windows(edges):
    """Both edges belong to a window, so neighbours share a moment, which takes no time."""
    return [("--begin", f"@{begin}", "--end", f"@{end}") for begin, end in itertools.pairwise(edges)]


def sums(name, keys, recording, selections):
    total = collections.Counter()
    for selection in selections:
        for row in table(name, *selection, recording):
            total[row["source"], row.get("name"), row.get("thread")] += sum(row[key] or 0 for key in keys)
    return +total


@pytest.mark.lengthy
@pytest.mark.parametrize("name, keys", [("tasks", ["running_ns"]), ("spans", ["total_ns", "clipped_ns"]),
                                        ("spans", ["self_ns", "clipped_self_ns"]), ("threads", ["running_ns"])])
def test_the_windows_of_a_card_add_up_to_the_whole(build, record, name, keys):
    recording = record("-e", "*", build.firmware("agents", SHARED=1), sim=WIDE)
    items = everything(recording)
    # Nothing says which thread runs in a window that ends before the first switch.
    switch, last = next(e["ts"] for e in items if e["name"] == "os:context_switch"), items[-1]["ts"]
    edges = [items[0]["ts"], *(switch + (last - switch) * i // 7 for i in range(1, 8))]
    whole = sums(name, keys, recording, [()])
    assert whole and sums(name, keys, recording, windows(edges)) == whole


@pytest.mark.slow
def test_the_windows_of_a_rank_add_up_to_the_whole(build, host, work):
    mpirun(host, (2, *recorded(work / "job", mpi_program(build, "ring"), 40)))
    receives = events("-e", "mpi:receive", work / "job")
    edges = [event["ts"] - 500 for event in receives[1::6]]
    parts = windows(edges)
    for part, length in zip(parts, (end - begin for begin, end in itertools.pairwise(edges))):
        assert [row["computing_ns"] + row["mpi_ns"] for row in table("ranks", *part, work / "job")] == [length] * 2
    for key in "computing_ns", "waiting_ns":
        assert sums("ranks", [key], work / "job", parts) == \
            sums("ranks", [key], work / "job", [(*parts[0][:2], *parts[-1][2:])])


@pytest.mark.parametrize("hook", ["", "dsu_hook_context_switch(old, fresh);"])
def test_firmware_says_what_its_own_events_mean(build, record, work, hook):
    recording = record("-e", "*", build.snippet(OWN_WORDS.replace("/* hook */", hook)))
    swaps, go, halt, asks, gots = ([e["ts"] for e in events("-e", f"rt:{name}", recording)]
                                   for name in ("swap", "go", "halt", "ask", "got"))
    pump, motor = by_name(table("threads", recording))["pump"], spans(recording)["motor"]
    assert (pump["running_ns"], pump["switches"]) == (swaps[1] - swaps[0] + swaps[3] - swaps[2], 2)
    assert [motor["min_ns"], motor["max_ns"]] == sorted(end - begin for begin, end in zip(go, halt))
    assert [e.get("thread_name") for e in events("-e", "rt:halt", recording)] == [None, "pump"]
    assert [row["wait_ns"] for row in table("locks", recording)] == [gots[1] - asks[1]]
    for end in swaps[2], halt[1]:
        window = "--begin", f"@{swaps[1] + 5}", "--end", f"@{end}"
        part = merged(work / f"{end}", *window, recording)
        assert [row["wait_ns"] for row in table("locks", part)] == [min(end, gots[1]) - swaps[1] - 5]
        assert table("locks", part) == table("locks", *window, recording)
    assert spans(part) == spans(*window, recording)


@pytest.mark.lengthy
@pytest.mark.parametrize("right, wrong, warning", [
    ("to=fresh", "to=next", "rt:swap has no field next"),
    ("to=fresh", "to=fresh to_name=title", "rt:swap has no field title"),
    ("thread=task", "thread=name", "the field name has the wrong type"),
    ("end motor", "end motr", "no event is that span's other edge"),
    ("MEANING(rt, ask", "MEANING(rt, aks", "rt:aks has a declared meaning, but is no tracepoint"),
    ("MEANING(rt, ask", "MEANING(rt, give", "rt:give is declared to mean both")])
def test_a_wrong_meaning_is_a_warning(build, record, right, wrong, warning):
    recording = record("-e", "rt:*", build.snippet(OWN_WORDS.replace(right, wrong)))
    assert warning in dsutrace("stats", recording).stderr
    assert warning in dsutrace("check", recording, status=None).stdout


def test_a_core_s_sleep_is_no_thread_s_running_time(build, record, work):
    recording = record("-e", "os:*", build.snippet(SLEEPER.replace("spin(8000)", "spin(1)")), sim=WIDE)
    assert 100e3 < by_name(table("threads", recording))["sleeper"]["running_ns"] < 150e3
    window = "--begin", "2500us", "--end", "4500us"
    rows = by_name(table("threads", *window, recording))
    assert 40e3 < rows["sleeper"]["running_ns"] < 60e3
    assert by_name(table("threads", merged(work / "part", *window, recording)))["sleeper"] == rows["sleeper"]


def test_print_shows_a_name_that_was_given_before_its_window(build, record):
    recording = record("-e", "*", build.firmware("busy"), sim=WIDE)
    items = events("-e", "app:level", recording)
    late = events("-e", "app:level", "--begin", f"@{items[300]['ts']}", recording)
    assert [e.get("thread_name") for e in late] == ["helper" if e.get("thread") else None for e in items[300:]]
    assert "helper" in dsutrace("print", "-e", "app:level", "--begin", f"@{items[300]['ts']}", recording).stdout


@pytest.mark.slow
def test_two_containers_have_two_threads_of_one_id(host, work):
    contained = 'unshare --user --map-root-user --pid --fork env LD_PRELOAD=liblttng-ust-cyg-profile.so.1 "$0"'
    host.dsutrace("record", "-u", "lttng_ust_cyg_profile*", "-o", work / "out", "--", "sh", "-c",
                  f"{contained} & {contained}; wait",
                  program(work, RECURSIVE.replace("20000", "500000"), "-finstrument-functions", "-no-pie"))
    items = events(work / "out")
    assert {e["thread"] for e in items} == {1}
    lives = [[e["ts"] for e in items if e["context"]["pid_ns"] == namespace]
             for namespace in {e["context"]["pid_ns"] for e in items}]
    main = next(row for row in spans(work / "out").values() if row["calls"] == 2)
    assert [main["min_ns"], main["max_ns"]] == sorted(life[-1] - life[0] for life in lives)
