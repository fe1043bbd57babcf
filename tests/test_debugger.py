# SPDX-License-Identifier: MIT
"""dsu-sim --gdb, under the real gdb."""
import collections
import itertools
import os
import re
import signal

import pytest

from support import DSU_CC, DSU_SIM, DSUTRACE, PATIENCE_S, ROOT, wait_until
from support.flat import FLAT, header_of
from support.installed import NOBODY
from support.read import check, events, info

pytestmark = pytest.mark.lengthy
ROUNDS, STATUS = 12, 7


def port_in(text_of):
    return wait_until(lambda: re.search(r"target remote 127.0.0.1:(\d+)\n", text_of()), "gdb's port")[1]


@pytest.fixture
def image(build):
    return build.firmware("debugged", "-O1")


@pytest.fixture
def spawn_gdb(host, work):
    def spawn(port, elf, script):
        """It ends at its first error."""
        path = work / f"script{next(host.numbers)}"
        path.write_text(f"set remotetimeout {PATIENCE_S}\ntarget remote 127.0.0.1:{port}\n{script}\n")
        return host.spawn("sh", "-c", 'exec gdb-multiarch -nx -batch -iex "set debuginfod enabled off" "$@" 2>&1',
                          "-", "-x", path, elf)

    return spawn


@pytest.fixture
def debug(host, spawn_gdb):
    """Gives all that gdb has said, and the simulator once it has ended."""
    def run(elf, script, *arguments, status=STATUS, gdb_status=0):
        simulator = host.spawn(DSU_SIM, "--gdb", 0, *(arguments or [elf]))
        gdb = spawn_gdb(port_in(lambda: simulator.err), elf, script).wait(gdb_status)
        return gdb.out, simulator.wait(status)

    return run


def marked(said):
    """The numbers of each line that a script has printed after '='."""
    return [tuple(int(word) for word in line.split()[1:]) for line in said.splitlines() if line.startswith("= ")]


def at_each_hit(*expressions):
    return f'commands\nsilent\nprintf "={" %d" * len(expressions)}\\n", {", ".join(expressions)}\ncontinue\nend\n'


def test_each_core_is_a_thread_with_its_own_registers_and_its_clusters_memory(image, debug):
    said, _ = debug(image, """info threads
thread 23
printf "= %d\\n", $mhartid
set var status = 9
thread 1
printf "= %d %d\\n", $mhartid, status
set var status = 0
continue""", f"{image}@0-15,io0-io3", status=9)
    threads = re.findall(r'^[* ] +(\d+) +Thread \d+ "(\S+)" \(awake\) +_start', said, re.M)
    names = [f"node{n}/core{c}" for n in range(16) for c in range(17)] + \
        [f"io{n}/core{c}" for n in range(4) for c in range(4)]
    assert threads == [(str(number), name) for number, name in enumerate(names, 1)]
    assert marked(said) == [(5,), (0, STATUS)] and "exited with code 011" in said


@pytest.mark.parametrize("kind", ["break", "hbreak"])
def test_a_breakpoint_is_hit_at_every_pass_of_every_core(image, debug, kind):
    said, _ = debug(image, f"{kind} visit\n" + at_each_hit("$_thread", "$mhartid", "round") + "continue",
                    "--cores", 8, image)
    assert sorted(marked(said)) == [(core + 1, core, turn) for core in range(8) for turn in range(ROUNDS)]


def test_a_hit_stops_all_cores_at_the_same_time_and_memory_stands_still(image, debug, work):
    snapshot = 'dump binary memory {} 0x10000000 0x10020000\nthread apply all -q printf "= %u\\n", $mcycle\n'.format
    said, _ = debug(image, "break on_core_5 if round == 3\ncontinue\nbacktrace\n" + snapshot(work / "first") +
                    "shell sleep 0.1\nmaintenance flush register-cache\nmaintenance flush dcache\n" +
                    snapshot(work / "second") + 'info threads\nprint $mcycle', "--shape", "flat", image)
    assert re.search(r'Thread 6 "node0/core5" hit Breakpoint 1, on_core_5 \(round=(round@entry=)?3\)', said)
    assert re.search(r"#1 .* in roam ", said)
    cycles = [count for count, in marked(said)]
    assert len(cycles) == 128 and cycles[:64] == cycles[64:]
    assert (work / "first").read_bytes() == (work / "second").read_bytes()
    awake = [cycles[64 - int(thread)] for thread in re.findall(r"(\d+) +Thread .*\(awake\)", said)]
    assert len(awake) > 5 and max(awake) - min(awake) < 2 * 200


def test_watchpoints_see_each_write_read_and_atomic_operation(image, debug):
    def hits(command, *expressions):
        return marked(debug(image, f"{command}\n" + at_each_hit(*expressions) + "continue", "--cores", 6, image)[0])

    assert hits("watch visits", "visits") == [(count + 1,) for count in range(6 * ROUNDS)]
    assert hits("watch arrived", "arrived") == [(count + 1,) for count in range(6)]
    assert hits("rwatch status", "$_thread") == [(1,)]
    assert collections.Counter(hits("awatch last_core", "last_core")) == {(core,): ROUNDS for core in range(6)}


def test_a_watchpoint_with_a_value_stops_only_at_that_value(image, debug):
    said, _ = debug(image, """watch visits if visits == 20
continue
printf "= %d\\n", visits
delete
eval "monitor watch %u 150", &visits
continue
printf "= %d\\n", visits
eval "monitor watch %#x 11 2", &last_core
continue
printf "= %d %d\\n", last_core, $mhartid
monitor unwatch
continue""")
    assert marked(said) == [(20,), (150,), (11, 11)] and "node0/core11 has stored 0xb at" in said
    assert "exited with code 07" in said


def test_a_step_is_one_instruction_of_the_core_in_focus(image, debug):
    said, _ = debug(image, """tbreak on_core_5
continue
thread 4
set $i = 0
while $i++ < 250
stepi
printf "= %d %u\\n", $_thread, $minstret
end""")
    assert marked(said) == [(4, marked(said)[0][1] + step) for step in range(250)]


def test_a_step_passes_over_interrupts(debug, build, image):
    """Core 1 has a timer."""
    said, _ = debug(image, "tbreak visit thread 2\ncontinue\n" + "next\n" * 5, "--cores", 2, image)
    assert re.findall(r"^\d+\t\t(\w+)", said, re.M)[-5:] == [
        "fw_mutex_lock", "visits", "last_core", "fw_mutex_unlock", "dsu_tracepoint"]

    # This one never sleeps, so the timer must strike between two steps.
    spinner = build.snippet("""static volatile unsigned ticks;
        static void tick(void *unused) { (void)unused; ticks++; }
        __attribute__((noinline)) void spin(void) { while (ticks < 100) continue; }
        int main(void) { fw_timer_start(300, 900, tick, NULL); spin(); return 7; }""", "-g")
    said, _ = debug(spinner, """tbreak spin
continue
set $i = 0
while $i++ < 1000
stepi
printf "= %u\\n", $minstret
end""", spinner)
    retired = [b - a for (a,), (b,) in itertools.pairwise(marked(said))]
    assert min(retired) == 1 and max(retired) > 64 and "ticks++" not in said


MEDDLING = """break on_core_5
hbreak tick thread 2
ignore 2 10
continue
thread 3
stepi 40
tbreak visit
continue
next
step
finish
delete
watch visits
ignore $bpnum 30
continue
set scheduler-locking on
stepi 300
set scheduler-locking off
delete
eval "monitor watch %u 3 2", &last_core
continue
monitor unwatch
break visit
ignore $bpnum 10
continue
monitor events 50
delete
rwatch status
continue
continue"""


@pytest.fixture
def recorded(host, work, spawn_gdb):
    """Gives the firmware's output and its events. If there is a script, gdb must come to say `heard`."""
    def run(elf, clusters, sim, status, script="", heard=""):
        folder = work / f"run{next(host.numbers)}"
        recorder = host.spawn(DSUTRACE, "record", f"--sim={sim}{',gdb=0' * bool(script)}", "-e", "*",
                              "-o", folder, f"{elf}@{clusters}")
        if script:
            wait_until(lambda: "recording into" in recorder.err, "the recorder")
            assert heard in spawn_gdb(port_in(lambda: recorder.err), elf, script).wait().out
        out, found = recorder.wait(status).out, events(folder)
        start = min(e["cycles"] for e in found)
        assert len(found) > 500
        return out, sorted((e["source"], e["cycles"] - start, e["name"], str(e["fields"])) for e in found)

    return run


@pytest.mark.parametrize("clusters, sim", [("0", FLAT), ("0-1", "cores=9"), ("0", "cores=9,fifo=1k")])
def test_stops_change_no_event_and_no_cycle_count(image, recorded, clusters, sim):
    assert recorded(image, clusters, sim, STATUS, MEDDLING, "Value = 7") == recorded(image, clusters, sim, STATUS)


def test_stops_change_nothing_for_the_scheduler_and_the_channels(build, work, recorded):
    example = ROOT / "examples/pipeline"
    header_of(work / "graph.dot", (example / "graph.dot").read_text())
    header_of(work / "channels.yaml", (example / "plan.yaml").read_text())
    image = build.compile(DSU_CC, "pipeline.elf", f"-I{work}", example / "firmware.c")
    script = "break task_gradient if frame == 1 && instance == 40\ncontinue\nnext 20\ndelete\n" \
        "tbreak task_send\ncontinue\nfinish\ncontinue"
    assert recorded(image, "0", FLAT, 0, script, "task_send (frame=0") == recorded(image, "0", FLAT, 0)


def test_monitor_lists_and_switches_tracepoints_and_shows_the_last_events(image, debug, record):
    said, _ = debug(image, """monitor list app:*
monitor enable 'app:*'
monitor disable app:done
monitor list app:*
tbreak on_core_5
continue
monitor enable app:done
rwatch status
continue
monitor events 4096
echo =last\\n
monitor events 2""")
    assert re.findall(r"^(o\w+) +app:(\w+)$", said, re.M) == [
        ("off", "done"), ("off", "visit"), ("off", "done"), ("on", "visit")]
    shown, last = said.split("=last\n")
    visits = re.findall(r"^ *(\d+)  (\S+) +app:visit round=(\d+) race=(\w+) cycles=(\d+)$", shown, re.M)
    expected = events(record("-e", "app:*", image, status=STATUS))[:-1]
    assert [(int(cycle) - int(visits[0][0]), f"card0/{core}", int(turn), int(race, 16), int(read))
            for cycle, core, turn, race, read in visits] == [
        (e["cycles"] - expected[0]["cycles"], e["source"], *e["fields"].values()) for e in expected]
    assert last.count("app:") == 2 and 'app:done word="a\\x22\\x0a" change=-3 share=0.5\n' in last


@pytest.mark.lengthy
def test_monitor_shows_logs_labels_and_arrays(build, debug):
    said, _ = debug(build.snippet("""enum { BAD = -1 };
DSU_DECLARE_ENUM(state, BAD)
DSU_DECLARE_TRACEPOINT(app, step, (DSU_ENUM_FIELD(state, now), DSU_ARRAY_FIELD(int16_t, some), DSU_BYTES_FIELD(none)))
__attribute__((noipa)) void done(void) {}
int main(void) { int16_t two[] = { -1, 2 }; dsu_log(app, "n=%d", 3);
    dsu_tracepoint(app, step, BAD, two, 2, 0, 1); done(); }
"""), "monitor enable 'app:*'\nbreak done\ncontinue\nmonitor events 2", status=0)
    assert 'app:log "n=%d" arg0=3\n' in said and "app:step now=BAD some=[-1,2] none=[]...\n" in said


@pytest.mark.parametrize("command, message", [
    ("monitor enable app:visti", "nearest: app:visit"), ("monitor enable", "usage: monitor enable GLOB"),
    ("monitor watch 8 1", "outside the memory"), ("monitor watch 0x10000000 256 1", "from -128 to 255"),
    ("monitor evnts", "monitor help"), ("print *(int *)8", "Cannot access memory"),
    ("set $pc = 8", "Could not write register"),
])
def test_a_wrong_command_fails_and_the_firmware_runs_on(image, debug, command, message):
    assert message in debug(image, command, gdb_status=1)[0]


def test_breakpoints_are_for_one_image_of_several(image, build, debug):
    other = build.firmware("debugged", "-O2")
    script = "break on_core_5\n" + at_each_hit("$_thread") + "continue"
    arguments = f"{image}@1", f"{other}@0", f"{image}@3"
    assert collections.Counter(marked(debug(image, script, *arguments)[0])) == {(23,): ROUNDS, (40,): ROUNDS}
    assert marked(debug(other, "monitor image 0\n" + script, *arguments)[0]) == [(6,)] * ROUNDS


def test_gdb_can_call_a_function_and_patch_code(build, debug):
    image = build.snippet("""__attribute__((noipa)) int twice(int n) { return 2 * n; }
int main(void) { int first = twice(1); return first + twice(10); }""")
    # The first instruction, which has run, becomes c.addi a0, 1.
    said, _ = debug(image, 'break twice\nignore 1 1\ncontinue\ndelete\nprintf "= %d\\n", twice(21)\n'
                           "set *(short *)twice = 0x0505\ncontinue", status=2 + 11)
    assert marked(said) == [(42,)]


@pytest.mark.parametrize("statement, name", [("*(volatile int *)8 = 1", "SIGSEGV"), ('__asm__("unimp")', "SIGILL")])
def test_a_fault_stops_at_its_instruction(build, debug, statement, name):
    image = build.snippet(f"""static void work(void *unused) {{ (void)unused; if (fw_core() == 3)
#line 700
{statement}; }}
int main(void) {{ fw_parallel(work, NULL); }}""", "-Wno-array-bounds")
    said, simulator = debug(image, "continue\nframe\ncontinue", status=1)
    assert f'"node0/core3" received signal {name}' in said and ".c:700" in said and "exited with code 01" in said
    assert "fault on node0/core3" in simulator.err


def test_a_deadlock_stops_for_a_look(build, debug):
    image = build.snippet("int main(void) { char byte; return fw_receive(NULL, &byte, 1); }", "-O0")
    said, simulator = debug(image, "continue\nbacktrace", status=1)
    assert "Stuck" in said and re.search(r"#\d .* in fw_receive", said) and "stuck" in simulator.err


def test_a_running_card_can_be_interrupted_left_attached_again_and_killed(build, host, spawn_gdb):
    image = build.snippet('volatile long long spins; int main(void) { puts("spinning"); for (;;) spins++; }')
    simulator = host.spawn(DSU_SIM, "--gdb", 0, image)
    port = port_in(lambda: simulator.err)
    gdb = spawn_gdb(port, image, 'continue\nbreak main\nprintf "= %lld\\n", spins')
    wait_until(lambda: simulator.out, "the firmware")
    first = gdb.signal(signal.SIGINT).wait().out
    second = spawn_gdb(port, image, 'printf "= %lld\\n", spins\nkill').wait().out
    assert "received signal SIGINT" in first and marked(first) < marked(second)
    simulator.wait(1)


def test_hosts_are_served_while_the_cores_are_stopped(image, simulator, spawn_gdb, work):
    """Gdb comes before the image. A host then switches sites, and its recording ends, at a breakpoint."""
    card = simulator(gdb=0)
    gdb = spawn_gdb(port_in(card.log.read_text), image, f"""break on_core_5 if round == 4
shell touch {work}/ready
continue
shell {DSUTRACE} enable -d {card.device} 'os:*'
condition 1 round == 8
continue
shell touch {work}/stopped; until test -e {work}/recorded; do sleep 0.01; done
delete
continue""")
    wait_until((work / "ready").exists, "gdb")
    recorder = card.start_recording(work / "run", "-e", "app:*", f"{image}@0-2")
    wait_until((work / "stopped").exists, "the breakpoint")
    recorder.signal(signal.SIGINT).wait()
    (work / "recorded").touch()
    gdb.wait()
    assert {e["name"].split(":")[0] for e in events(work / "run")} == {"app", "os"}
    assert info(work / "run")["complete"] and check(work / "run")["ok"]


def test_a_host_can_load_the_cluster_that_is_stopped(image, simulator, spawn_gdb, work, record):
    card = simulator(gdb=0)
    gdb = spawn_gdb(port_in(card.log.read_text), image, f"""break on_core_5 if round == 4
shell touch {work}/ready
continue
shell touch {work}/stopped; until test -e {work}/loaded; do sleep 0.01; done
delete
continue""")
    wait_until((work / "ready").exists, "gdb")
    first = card.start_recording(work / "first", "-e", "app:*", f"{image}@0-1")
    wait_until((work / "stopped").exists, "the breakpoint")
    first.signal(signal.SIGKILL).wait(None)
    second = card.start_recording(work / "second", "-e", "app:*", f"{image}@0-2")
    (work / "loaded").touch()
    gdb.wait()
    second.wait(STATUS)
    undisturbed = record("-e", "app:*", f"{image}@0-2", status=STATUS)
    assert sorted(str(e["fields"]) for e in events(work / "second")) == \
        sorted(str(e["fields"]) for e in events(undisturbed))


def test_the_port_is_on_loopback_only_and_a_wrong_one_is_named(image, host):
    simulator = host.spawn(DSU_SIM, "--gdb", 0, image)
    port = int(port_in(lambda: simulator.err))
    with open("/proc/net/tcp") as table:
        assert f"0100007F:{port:04X} 00000000:0000 0A" in table.read()
    assert "name another" in host.run(DSU_SIM, "--gdb", port, image, status=1).err
    assert "no port" in host.run(DSU_SIM, "--gdb", "65536", image, status=64).err


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_only_the_simulators_own_user_is_served(image, host, spawn_gdb):
    simulator = host.spawn(DSU_SIM, "--gdb", 0, image)
    port = port_in(lambda: simulator.err)
    connect = f"exec 3<>/dev/tcp/127.0.0.1/{port}; "
    assert host.run("bash", "-c", connect + "cat <&3", user=[NOBODY]).out == ""
    assert f"it is from user {NOBODY}; run gdb as user 0" in simulator.err
    # This one asks to stop all clusters, and is gone before the simulator can look at it.
    simulator.signal(signal.SIGSTOP)
    host.run("bash", "-c", connect + "printf '$k#6b' >&3", user=[NOBODY])
    simulator.signal(signal.SIGCONT)
    wait_until(lambda: simulator.err.count("a connection is refused") == 2 or not simulator.running(), "the refusal")
    spawn_gdb(port, image, "continue").wait()
    simulator.wait(STATUS)
