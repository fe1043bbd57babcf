# SPDX-License-Identifier: MIT
"""Recording the kernel with ftrace. The 6.12 guest has no lttng-modules, and the 6.1 guest has both tracers."""
import contextlib
import itertools
import json
import re
import signal

import pytest

from support import BUILD, DSUTRACE, wait_until
from support.board_function import BoardFunction
from support.build import OFFLOAD
from support.guest import Guest, GuestDied
from support.installed import NOBODY, make
from support.read import check, column, dsutrace, events, everything, faults, grouped, info
from support.viewer import Viewer

pytestmark = pytest.mark.guest
TRACEFS = "/sys/kernel/tracing"
FTRACE = ("--kernel-tracer", "ftrace")
# programs/numbered.c makes this call. With only its entry, each number is one event.
CALL = "syscall_entry_ioprio_get"
NUMBERS = ("-k", "syscalls:sys_enter_ioprio_get")
SMALL_BUFFER = ("--kernel-buffer-size", "32k")


def leftovers(guest):
    return guest.ask("list", f"{TRACEFS}/instances") + guest.read(f"{TRACEFS}/kprobe_events").splitlines()


@pytest.fixture
def stock(boot):
    guest = boot("6.12")
    yield guest
    guest.kill_all()
    wait_until(lambda: not leftovers(guest), "the instances to go")


@pytest.fixture
def numbered(build):
    return build.plain("numbered.c")


def start(guest, folder, *options):
    recorder = guest.spawn(DSUTRACE, "record", "-o", folder, *options)
    wait_until(lambda: "recording into" in recorder.err or not recorder.running(), "the recorder")
    assert recorder.running(), recorder.err
    return recorder


def count_on_cpu(guest, numbered, cpu, first, count):
    guest.run("taskset", "-c", cpu, numbered, first, count)


def numbers_in(folder, status=0):
    return column(events("-e", CALL, folder, status=status), "who")


def wait_for_number(folder, number):
    wait_until(lambda: number in numbers_in(folder, status=None), "the events to be written")


def assert_gaps_are_exact(items, note, first, end):
    """Each note has the very number of calls that are missing in its place. Gives the notes' counts."""
    expected, gaps = first, []
    for item in items:
        if item["name"] == note:
            gaps.append(item["fields"]["count"])
            expected += gaps[-1]
        else:
            assert (item["name"], item["fields"].get("who")) == (CALL, expected)
            expected += 1
    assert expected == end and all(gaps)
    return gaps


def table(kind, *arguments):
    return json.loads(dsutrace("stats", "--json", *([f"--{kind}"] if kind else []), *arguments).stdout)


def test_program_kernel_driver_and_card_on_a_stock_kernel(stock, work):
    said = stock.plug(drift_ppm=50).dsutrace(
        "record", "-e", "*", "-u", "*", "-k", "sched_switch,sched_waking,irq_handler_*,dsu_pcie_*", "--syscall",
        "ioctl", "--kprobe", "dsu_queue_push", "-o", work / "out", "--", *OFFLOAD).err
    assert "tracing the kernel with ftrace (lttng-modules is not installed for this kernel)" in said
    assert "lttng" not in stock.read("/proc/modules") and not leftovers(stock)
    traced = events(work / "out")
    named = grouped(traced, "name")
    assert f"ftrace: {len(grouped(traced, 'domain')['kernel'])} events, 0 lost" in said
    assert len(named["dsu_queue_push"]) == 9 and len(named["syscall_entry_ioctl"]) > 9
    assert column(named["dsu_pcie_queue_push_EXIT"], "sequence") == column(named["fw_queue:pop_EXIT"], "sequence")
    assert check(work / "out")["messages"] == 2 * (9 + 8) + 272
    story = ["host:job__in", "dsu_pcie_queue_push_ENTER", "io:job__in", "core:axpy__in", "io:job__out",
             "dsu_pcie_queue_pop_EXIT", "host:job__out"]
    bound = info(work / "out")["cards"][0]["bound_ns"]
    assert all(named[cause][0]["ts"] <= named[effect][0]["ts"] + bound for cause, effect in itertools.pairwise(story))
    assert {event["context"]["tid"] for event in named["dsu_queue_push"]} == \
        {event["context"]["vtid"] for event in named["host:job__in"]}


def test_the_events_are_those_that_the_kernel_prints_in_another_instance(stock, work):
    other = f"{TRACEFS}/instances/other"
    stock.run("sh", "-ec", f"mkdir {other}; echo 1 >{other}/events/sched/sched_switch/enable")
    try:
        stock.dsutrace("record", "-k", "sched_switch", "-o", work / "out", "--", "sh", "-c", "sleep .1 | cat | cat")
        assert leftovers(stock) == ["other"]
        stock.write(f"{other}/tracing_on", "0")
        stock.run("cp", f"{other}/trace", work / "text")
    finally:
        stock.run("rmdir", other)
    printed = re.findall(r"\[0*(\d+)\].* prev_pid=(\d+) .* next_comm=(.*) next_pid=(\d+)", (work / "text").read_text())
    by_cpu = grouped(events(work / "out"), "source")
    assert sum(map(len, by_cpu.values())) > 20
    for source, switches in by_cpu.items():
        ours = "".join("({prev_tid} {next_comm} {next_tid})".format(**event["fields"]) for event in switches)
        assert ours in "".join(f"({' '.join(rest)})" for cpu, *rest in printed if source == f"kernel/cpu{cpu}")


@pytest.mark.parametrize("around", [(), pytest.param(("unshare", "--pid", "--fork", "--mount-proc"),
                                                     marks=pytest.mark.release)], ids=["host", "container"])
def test_short_threads_have_their_names_without_any_event_of_the_scheduler(stock, numbered, work, around):
    printed = stock.run(*around, DSUTRACE, "record", *NUMBERS, "-o", work / "out", "--", numbered, 0, 50, "threads").out
    traced = events(work / "out")
    assert [(event["fields"]["who"], event["context"]["procname"]) for event in traced] == [
        (number, name) for number in range(50) for name in (numbered.name[:15], f"worker-{number}")]
    seen = [[event["fields"]["who"], event["context"]["pid"], event["context"]["tid"]] for event in traced[::2]]
    assert len({pid for _, pid, _ in seen}) == 1 and len({tid for *_, tid in seen} | {seen[0][1]}) == 51
    assert around or seen == [list(map(int, line.split())) for line in printed.splitlines()]


def test_each_loss_is_counted_exactly_and_in_its_place(guest, numbered, work):
    recorder = start(guest, work / "out", *FTRACE, *NUMBERS, *SMALL_BUFFER)
    count_on_cpu(guest, numbered, 0, 0, 100)
    wait_for_number(work / "out", 99)
    recorder.signal(signal.SIGSTOP)
    count_on_cpu(guest, numbered, 0, 100, 5000)
    recorder.signal(signal.SIGCONT)
    wait_for_number(work / "out", 5099)
    # These are overwritten while the recorder reads.
    count_on_cpu(guest, numbered, 0, 5100, 60_000)
    count_on_cpu(guest, numbered, 1, 0, 20_000)
    said = recorder.signal(signal.SIGINT).wait().err
    by_cpu = grouped(everything(work / "out"), "source")
    gaps = assert_gaps_are_exact(by_cpu["kernel/cpu0"], "dsu:lost", 0, 65_100)
    assert gaps[0] > 3000
    lost = sum(gaps + assert_gaps_are_exact(by_cpu["kernel/cpu1"], "dsu:lost", 0, 20_000))
    assert f"ftrace: {85_100 - lost} events, {lost} lost" in said and "raise --kernel-buffer-size" in said
    assert info(work / "out")["lost"] == lost
    # A window counts the loss that it lies in, although the reading seeks past that loss's note.
    for loss in [event for event in by_cpu["kernel/cpu0"] if event["name"] == "dsu:lost"][::4]:
        middle = f"@{loss['ts'] + loss['fields']['duration_ns'] // 2}"
        assert info("-s", "kernel/cpu0", "--begin", middle, "--end", middle, work / "out")["lost"] == \
            loss["fields"]["count"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_all_is_removed_on_every_exit_and_what_was_recorded_stays(stock, numbered, work, ending):
    settings = ("tracing_on", "trace_clock", "buffer_size_kb", "set_event", "trace_options")
    before = [stock.read(f"{TRACEFS}/{name}") for name in settings]
    recorder = start(stock, work / "out", *NUMBERS, "--kprobe", "ksys_sync")
    assert len(leftovers(stock)) == 3
    count_on_cpu(stock, numbered, 0, 0, 1000)
    wait_for_number(work / "out", 999)
    stock.kill(-recorder.pid, ending)
    recorder.wait(None)
    wait_until(lambda: not leftovers(stock), "the instances to go")
    assert before == [stock.read(f"{TRACEFS}/{name}") for name in settings]
    is_killed = ending == signal.SIGKILL
    traced = events(work / "out", status=3 if is_killed else 0)
    assert [(event["fields"]["who"], event["context"]["procname"]) for event in traced] == \
        [(number, numbered.name[:15]) for number in range(1000)]
    assert check(work / "out", status=None)["ok"] != is_killed


def test_the_next_recorder_removes_what_a_killed_guardian_left_and_spares_the_living(stock, numbered, work):
    living = start(stock, work / "living", *NUMBERS)
    its_own = leftovers(stock)
    killed = start(stock, work / "killed", *NUMBERS, "--kprobe", "ksys_sync")
    guardian, = (child for child in stock.read(f"/proc/{killed.pid}/task/{killed.pid}/children").split()
                 if stock.read(f"/proc/{child}/comm") == "dsu-ftrace\n")
    stock.kill(int(guardian), signal.SIGKILL)
    killed.signal(signal.SIGKILL).wait(None)
    assert len(leftovers(stock)) == 5
    stock.dsutrace("record", *NUMBERS, "-o", work / "next", "--", numbered, 0, 10)
    assert leftovers(stock) == its_own
    living.signal(signal.SIGINT).wait()
    assert numbers_in(work / "living") == numbers_in(work / "next") == list(range(10))


def test_another_tools_stop_is_undone_and_is_a_loss(stock, numbered, work):
    recorder = start(stock, work / "out", *NUMBERS)
    instance = min(stock.ask("list", f"{TRACEFS}/instances"))
    count_on_cpu(stock, numbered, 0, 0, 100)
    stock.write(f"{TRACEFS}/instances/{instance}/tracing_on", "0")
    wait_until(lambda: stock.read(f"{TRACEFS}/instances/{instance}/tracing_on") == "1\n", "tracing to go on")
    count_on_cpu(stock, numbered, 0, 100, 100)
    wait_for_number(work / "out", 199)
    stock.write(f"{TRACEFS}/instances/{instance}/set_event", "!syscalls:sys_enter_ioprio_get")
    assert "another tool stopped" in recorder.signal(signal.SIGINT).wait().err
    assert [e["fields"].get("who", "lost") for e in everything("-s", "kernel/cpu0", work / "out")] == \
        [*range(100), "lost", *range(100, 200), "lost"]


def test_a_flight_recorder_writes_only_its_dumps_and_counts_what_it_left_out(stock, numbered, work):
    recorder = start(stock, work / "out", "--flight", "1M", *NUMBERS, *SMALL_BUFFER)
    count_on_cpu(stock, numbered, 0, 0, 5000)
    assert numbers_in(work / "out", status=3) == []
    recorder.signal(signal.SIGUSR1)
    wait_until(lambda: "dump 1 written" in recorder.err, "the dump")
    assert numbers_in(work / "out", status=3)[-1] == 4999
    count_on_cpu(stock, numbered, 0, 5000, 5000)
    said = recorder.signal(signal.SIGINT).wait().err
    gaps = assert_gaps_are_exact(everything(work / "out"), "dsu:skipped", 0, 10_000)
    assert len(gaps) == 2 and f"{10_000 - sum(gaps)} events, 0 lost, {sum(gaps)} left out" in said
    assert {event["context"]["procname"] for event in events(work / "out")} == {numbered.name[:15]}
    assert check(work / "out")["ok"]


def test_what_cannot_be_traced_is_refused_and_leaves_nothing(stock, work):
    for options, words in ((("-k", "sched_swtich"), "sched_swtich.*sched_switch"),
                           (("--syscall", "ioclt"), "ioclt.*ioctl"),
                           (("--kprobe", "ksys_sync", "--kprobe", "no_such_function"), "no_such_function.*kallsyms")):
        refused = stock.dsutrace("record", *options, "-o", work / "out", "--", "touch", work / "ran", status=1)
        assert re.search(words, refused.err), refused.err
        assert not (work / "out").exists() and not (work / "ran").exists() and not leftovers(stock)
    stock.run("cp", DSUTRACE, work)
    assert "takes root, so use sudo" in stock.run(work / "dsutrace", "record", "-k", "sched_switch", "-o", work / "out",
                                                  status=1, user=[NOBODY]).err
    assert "lttng-modules" in stock.dsutrace("record", "--kernel-tracer", "lttng", "-k", "sched_switch", "-o",
                                             work / "out", status=1).err


def test_auto_takes_lttng_only_where_it_sees_all_that_is_asked_for(lttng_guest, work):
    def tracer_for(pattern):
        said = lttng_guest.dsutrace("record", "-k", pattern, "--overwrite", "-o", work / "out", "--", "true").err
        part, = (path.name for path in (work / "out").iterdir() if path.is_dir())
        assert f"tracing the kernel with {part}" in said.lower() and events("-e", "sched_switch", work / "out")
        return part

    assert tracer_for("sched_switch,dsu_pcie_*") == "lttng"
    assert tracer_for("sched_switch,task_rename") == "ftrace"
    lttng_guest.run("rmmod", "lttng_probe_dsu_pcie")
    # LTTng has other events that match this, and would silently go without the driver's.
    assert tracer_for("sched_switch,*_irq*") == "ftrace"


def answers_under(tracer, card, build, host, work):
    """A real-time thread, "hog", keeps the client from its CPU in the third of five requests.

    The card is slow in the fifth. Only then is the client sure to sleep until an interrupt wakes it.
    """
    folder = work / tracer
    card.dsutrace("record", "--kernel-tracer", tracer, "-e", "*", "-u", "*", "--syscall", "ioctl", "-k",
                  "sched_switch,sched_wak*,sched_process_*,irq_handler_*,dsu_pcie_*", "-o", folder,
                  f"{build.firmware('server')}@0-1", "--", build.program("client"), *"none none cpu none span".split())
    assert (folder / "ftrace").exists() == (tracer == "ftrace")
    why = json.loads(dsutrace("why", "--json", folder).stdout)
    crowded, waiting = sorted(why["requests"][:2], key=lambda request: request["number"])
    spans = {row["name"]: row for row in table(None, folder) if row["source"] == "all"}
    threads = {row["name"]: row for row in table("threads", folder)}
    client, = (row for row in table("threads", folder) if row["thread"] == row["pid"] == threads["hog"]["pid"])
    viewer = Viewer(host, work, folder)
    shown, rows = viewer.ask("why")["requests"][0], viewer.ask("trace")
    viewer.stop()
    assert (shown["number"], shown["cause"]) == (why["requests"][0]["number"], why["requests"][0]["cause"])
    delays = (crowded["cause"]["ns"], threads["hog"]["running_ns"], client["max_ready_ns"],
              spans["client:call"]["switched_out_ns"])
    assert min(delays) > 0.5 * 400e6, (tracer, delays)
    # Whether the client finds its CPU idle when it is woken is chance.
    assert {"wake_up", "cpu_wait"} & {part["kind"] for part in waiting["parts"]}, tracer
    return {"crowded": (why["count"], crowded["number"], crowded["cause"]["kind"], crowded["cause"]["behind"][:3]),
            "waiting": (waiting["number"], waiting["cause"]["name"]),
            "missing": {"library", "driver", "bus", "interrupt"} -
            {part["kind"] for request in why["requests"] for part in request["parts"]},
            "messages": check(folder)["messages"],
            "spans": set(spans),
            "calls": {name: row["calls"] for name, row in spans.items() if re.match("client:|dsu_pcie_queue", name)},
            "rows": {(row["kind"], re.sub(r"\W*\d+\W*", "", row["name"]), lane["kind"]) for row in rows["rows"]
                     for lane in row["lanes"] if re.search("cpu|client|hog", row["name"])}}


def test_why_stats_and_the_viewer_answer_alike_under_both_tracers(lttng_guest, build, host, work):
    card = lttng_guest.plug()
    lttng, ftrace = (answers_under(tracer, card, build, host, work) for tracer in ("lttng", "ftrace"))
    assert ftrace == lttng
    assert (ftrace["crowded"], ftrace["waiting"]) == ((5, 3, "cpu_wait", "hog"), (5, "app:crunch"))
    assert not ftrace["missing"]
    assert {"syscall_ioctl", "irq_handler"} <= ftrace["spans"] and ftrace["calls"]["dsu_pcie_queue_pop"] == 5
    assert {("cpu", "cpu", "running"), ("thread", "hog", "state")} <= ftrace["rows"]


def test_the_recorder_alone_beside_a_vendors_driver_and_a_board(stock, make_board, request, work):
    make("recorder")
    board = make_board("virt", enabled="test:*", cores=1, size=256 << 10, burst=50).start().wait_for_boot()
    board.qemu.send_signal(signal.SIGSTOP)
    slot = BoardFunction(stock, board)
    request.addfinalizer(slot.close)
    stock.run("sh", "-ec", f"rmmod dsu_pcie; modprobe uio; test -d /sys/module/board_uio || "
              f"insmod {stock.kernel}/uio/board_uio.ko")
    slot.bind("board_uio")
    uio = "/dev/" + stock.ask("list", f"{slot.sysfs}/uio")[0]
    board.qemu.send_signal(signal.SIGCONT)
    recorder = stock.spawn(BUILD / "recorder/dsutrace", "record", "-d", f"{uio}:map1@4M+256k", "--elf", board.elf, "-k",
                           "sched_switch", "--syscall", "write", "--kprobe", "uio_write", "-o", work / "out")
    wait_until(lambda: "recording into" in recorder.err or not recorder.running(), "the recorder")
    first = board.control.wanted
    stock.write(uio, "\0\0\0\0")
    board.count_to(first + 100)
    stock.write(uio, "\0\0\0\0")
    assert "tracing the kernel with ftrace" in recorder.signal(signal.SIGINT).wait().err
    assert not re.search("dsu|lttng", stock.read("/proc/modules"))
    named = grouped(events(work / "out"), "name")
    assert column(named["test:count"], "n") == list(range(first, first + 100)) and named["sched_switch"]
    assert column(named["syscall_entry_write"], "count").count(4) >= 2
    before, after = named["uio_write"]
    bound = info(work / "out")["cards"][0]["bound_ns"]
    assert before["ts"] - bound <= named["test:count"][0]["ts"] <= named["test:count"][-1]["ts"] <= after["ts"] + bound


@pytest.mark.release
def test_what_was_written_survives_a_panic(shared, numbered, work):
    with contextlib.closing(Guest("6.12", shared)) as doomed:
        start(doomed, work / "out", *NUMBERS)
        count_on_cpu(doomed, numbered, 0, 0, 1000)
        wait_for_number(work / "out", 999)
        with pytest.raises(GuestDied):
            doomed.write("/proc/sysrq-trigger", "c")
    assert numbers_in(work / "out", status=3) == list(range(1000))
    assert not check(work / "out", status=None)["ok"]


@pytest.mark.release
def test_a_trigger_on_the_card_dumps_the_kernel_too(stock, build, work):
    stock.plug().dsutrace("record", "--flight", "1M", "--trigger", "test:echo", "-e", "test:echo", "-k",
                          "dsu_pcie_queue_push_ENTER", "-o", work / "out", build.firmware("echo"), "--",
                          build.program("drive"), "ping", "1", "700", "ping", "3", "0")
    assert [event["name"] for event in events(work / "out")] == ["dsu_pcie_queue_push_ENTER", "test:echo"]
    assert check(work / "out")["ok"]


@pytest.mark.release
def test_a_size_limit_ends_the_recording(stock, numbered, work):
    assert "--max-size: the kernel's share" in stock.dsutrace("record", "--syscall", "*", "--max-size", "256k", "-o",
                                                              work / "out", status=1).err
    recorder = start(stock, work / "out", *NUMBERS, "--max-size", "1M")
    count_on_cpu(stock, numbered, 0, 0, 60_000)
    assert "--max-size is reached" in recorder.wait().err
    assert 900_000 < sum(path.stat().st_size for path in (work / "out/ftrace").iterdir()) <= 1 << 20
    *calls, last = everything(work / "out")
    assert column(calls, "who") == list(range(len(calls))) and last["name"] == "dsu:skipped"
    assert check(work / "out")["ok"]


@pytest.mark.release
def test_a_full_disk_leaves_the_beginning_and_the_command_running(stock, numbered, work):
    small = "/run/small-ftrace"
    stock.run("sh", "-ec", f"mkdir -p {small}; mount -t tmpfs -o size=256k tmpfs {small}")
    failed = stock.dsutrace("record", *NUMBERS, "-o", f"{small}/out", "--", "sh", "-c",
                            f"taskset -c 0 {numbered} 0 60000; sleep 1; echo done", status=1)
    stock.run("sh", "-ec", f"cp -r {small}/out {work}; umount {small}")
    assert "the disk is full" in failed.err and failed.out == "done\n" and not leftovers(stock)
    numbers = numbers_in(work / "out", status=3)
    assert len(numbers) > 1000 and numbers == list(range(len(numbers)))


@pytest.mark.release
def test_a_cpu_that_goes_and_comes_back_loses_nothing(stock, numbered, work):
    online = "/sys/devices/system/cpu/cpu1/online"
    stock.write(online, "0")
    try:
        recorder = start(stock, work / "out", *NUMBERS)
        for first in 0, 100:
            stock.write(online, "1")
            count_on_cpu(stock, numbered, 1, first, 100)
            stock.write(online, "0")
        recorder.signal(signal.SIGINT).wait()
    finally:
        stock.write(online, "1")
    assert numbers_in(work / "out") == list(range(200)) and check(work / "out")["ok"]


@pytest.mark.release
def test_unloading_a_traced_module_empties_the_buffers_and_that_is_a_loss(stock, numbered, work):
    recorder = start(stock, work / "out", *NUMBERS, "-k", "dsu_pcie_*")
    recorder.signal(signal.SIGSTOP)
    count_on_cpu(stock, numbered, 0, 0, 100)
    stock.run("rmmod", "dsu_pcie")
    count_on_cpu(stock, numbered, 0, 100, 100)
    said = recorder.signal(signal.SIGCONT).signal(signal.SIGINT).wait().err
    assert numbers_in(work / "out") == list(range(100, 200)) and "the kernel emptied the buffers" in said
    assert faults(check(work / "out", status=None)) == {"loss"}


@pytest.mark.release
def test_a_kprobe_that_interrupts_another_is_counted_as_lost(stock, numbered, work):
    said = stock.dsutrace("record", "-k", "local_timer_entry", "--kprobe", "hrtimer_interrupt", "--kprobe",
                          "__x64_sys_ioprio_get", "-o", work / "out", "--", numbered, 0, 100_000).err
    counts = {row["name"]: row["count"] for row in table("counts", work / "out") if row["source"] == "all"}
    lost = info(work / "out")["lost"]
    assert counts["__x64_sys_ioprio_get"] == 100_000 and lost > 10 and f"{lost} of the lost are hits" in said
    # An interrupt may be under way on each CPU when tracing starts or stops.
    assert counts["hrtimer_interrupt"] + lost == pytest.approx(counts["x86_irq_vectors_local_timer_entry"], abs=4)


@pytest.mark.release
def test_an_event_that_fills_a_page_by_itself_holds_nothing_up(stock, work):
    stock.dsutrace("record", "-k", "sched_process_exec", "-o", work / "out", "--", "taskset", "-c", "0", "bash", "-c",
                   'for n in {4030..4051}; do printf -v path "%${n}s" bin/true; ${path// //}; done; /bin/true')
    assert [len(path) for path in column(events(work / "out"), "filename")[2:]] == [*range(4030, 4052), 9]


@pytest.mark.release
def test_every_event_of_the_kernel_at_once(guest, work):
    guest.expect_warning("Scheduler tracepoints stat_sleep")
    said = guest.dsutrace("record", *FTRACE, "-k", "*", "--syscall", "*", "-o", work / "out", "--", "ls").err
    counts = {row["name"]: row["count"] for row in table("counts", work / "out") if row["source"] == "all"}
    assert f"ftrace: {sum(counts.values())} events, 0 lost" in said and not leftovers(guest)
    assert {"kmem_kmalloc", "syscall_entry_getdents64", "sched_process_exec"} <= set(counts)
    assert check(work / "out")["ok"]
