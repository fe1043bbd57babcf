# SPDX-License-Identifier: MIT
"""docs/limits.md: what is at a limit works, and one more does what the page says. See also unit/limits.c."""
import json
import os
import shutil

import pytest

from support import DSU_SIM
from support.read import check, dsutrace, events, faults, info, refusal
from support.viewer import Viewer

pytestmark = pytest.mark.lengthy
FAST_LINK = "link-rate=1e12,total-rate=1e14"
BYTE = "integer { size = 8; } f;"
SPAN = """DSU_DECLARE_TRACEPOINT(app, a__in, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(app, a__out, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(app, sent, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(app, taken, (DSU_DEC_FIELD(int, n)))
"""
TASKS = """#include <dsutrace/tasks.h>
DSU_DECLARE_TASK(a)
DSU_DECLARE_TASK(b)
#define FIRE(task, frame, ...) { dsu_hook_task_begin(task, frame, 0); __VA_ARGS__; dsu_hook_task_end(task); }
#define SEND(channel, token) { dsu_hook_send_begin(channel); dsu_hook_send_end(channel, token); }
#define RECEIVE(channel, token) { dsu_hook_receive_begin(channel); dsu_hook_receive_end(channel, token); }
"""


@pytest.fixture
def run(build, record):
    """Records a main() with this body."""
    def record_main(declarations, body):
        enabled = "app:*" if declarations == SPAN else "task:*" + ",channel:*" * ("SEND" in body)
        return record("-e", enabled, build.snippet(f"{declarations}int main(void) {{ {body} }}"), sim=FAST_LINK)

    return record_main


def repeated(count, statement):
    return f"for (int n = 0; n < {count}; n++) {statement};"


def nested(depth):
    return repeated(depth, "dsu_tracepoint(app, a__in, n)") + repeated(depth, "dsu_tracepoint(app, a__out, n)")


def why(*arguments):
    return json.loads(dsutrace("why", "--json", *arguments).stdout)


def test_names_of_255_characters_and_ten_fields(build, record):
    def image(provider, event, field):
        fields = ",".join(f"DSU_DEC_FIELD(int, {name})" for name in (field, *"abcdeghij"))
        return build.snippet(f"""DSU_DECLARE_TRACEPOINT({provider}, {event}, ({fields}))
int main(void) {{ dsu_tracepoint({provider}, {event}, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9); }}""")

    name = "x" * 255
    event, = events(record("-e", "x*", image(name, name, name)))
    assert event["name"] == f"{name}:{name}" and event["fields"] == dict(zip((name, *"abcdeghij"), range(10)))
    for too_long in ((name + "x", "e", "f"), ("p", name + "x", "f"), ("p", "e", name + "x")):
        assert "at most 255" in refusal("list", "-i", image(*too_long))


@pytest.mark.slow
def test_an_image_file_of_1_gib(ticker, work):
    image = shutil.copy(ticker, work / "padded.elf")
    os.truncate(image, 2**30)
    assert "test:count" in dsutrace("list", "-i", image).stdout
    os.truncate(image, 2**30 + 1)
    assert "at most 1 GiB" in refusal("list", "-i", image)


@pytest.mark.parametrize("option, fits, too_far", [
    ("--buffer-size", 2**14, 2**14 - 1), ("--buffer-size", 2**30, 2**30 + 1), ("--max-size", 2**17, 2**17 - 1),
    ("--flight", 2**18, 2**18 - 1)])
def test_the_recorders_sizes(build, record, work, option, fits, too_far):
    image = build.firmware("counter", COUNT=50, ONE_CORE=1)
    assert info(record(option, fits, "-e", "test:*", image))["events"] == 50
    assert option in refusal("record", "--sim", option, too_far, "-o", work / "out", image, status=64)


@pytest.mark.parametrize("fits, too_far", [(2**14, 2**14 - 1), (2**28, 2**28 + 1)])
def test_a_threads_ring(intercept, work, fits, too_far):
    assert intercept(f"--thread-buffer-size {fits} -t posixio", "cat", "/dev/null").calls["read"] == 1
    assert "16K to 256M" in refusal("record", "--thread-buffer-size", too_far, "-t", "posixio", "-o", work / "out",
                                    "--", "true", status=64)


@pytest.fixture
def record_scene(host, build, work):
    def record_calls(scene, count):
        host.dsutrace("record", "--thread-buffer-size", "64K", "-f", "t_*", "-o", work / "out", "--",
                      build.plain("traced/limits.c"), scene, count)
        return work / "out"

    return record_calls


@pytest.mark.slow
@pytest.mark.parametrize("threads, lost", [(4096, 0), (4097, 2)])
def test_4096_threads_are_alive_at_once(record_scene, threads, lost):
    summary = info(record_scene("threads", threads))
    assert (summary["events"], summary["lost"]) == (2 * 4096, lost)


@pytest.mark.parametrize("callers", [120000, 2**17 + 1])
def test_a_program_has_120000_callers(record_scene, callers):
    summary = info(record_scene("callers", callers))
    assert summary["events"] + summary["lost"] == 2 * callers and bool(summary["lost"]) == (callers > 120000)


@pytest.mark.slow
@pytest.mark.parametrize("calls, status", [(4000000, 0), (2**22, 1)])
def test_a_request_holds_8_million_edges(record_scene, calls, status):
    done = dsutrace("why", "--of", "*:t_request", record_scene("t_request", calls), status=status)
    assert "more than 8388608" in done.stderr if status else "t_leaf" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("calls, listed", [(64000, True), (65536, False)])
def test_two_paths_list_262144_steps(record_scene, calls, listed):
    recording = record_scene("t_steps", calls)
    request, = why("--of", "*:t_steps", recording)["requests"]
    assert sum(part["ns"] for part in request["parts"]) == request["duration_ns"]
    assert len(request["path"]) > 2 * calls if listed else request["path"] is None
    assert listed or "too long to list" in dsutrace("why", "--path", "--of", "*:t_steps", recording).stdout


def test_patterns_of_64_kib(build, record, work):
    image = build.firmware("counter", COUNT=50, ONE_CORE=1)
    fits = "test:count".ljust(2**16 - 1, "*")
    assert info(record("-e", fits, image))["events"] == 50
    assert "65536 bytes" in refusal("record", "--sim", "-e", fits + "*", "-o", work / "out", image)


def test_256_queues(build, host):
    image = build.snippet("""#include <errno.h>
int main(void) {
    char name[16];
    int n = 0;
    do sprintf(name, "q%d", n); while (fw_queue_connect(name) && ++n < 999);
    printf("%d %d\\n", n, errno == ENOSPC);
}""")
    assert host.run(DSU_SIM, image).out.split()[-2:] == ["256", "1"]


@pytest.mark.parametrize("size, waiting", [(1, 64), (2**18, 4)])
def test_64_messages_or_1_mib_wait_in_a_queue(simulator, build, size, waiting):
    assert int(simulator().run(build.program("drive"), "fill", size).out) == waiting


@pytest.mark.parametrize("setting, most", [("clusters", 56), ("io-clusters", 8), ("cores", 64), ("io-cores", 64)])
def test_the_simulators_shape(build, record, host, setting, most):
    image = build.firmware("counter", COUNT=1)
    last = {"clusters": "55", "io-clusters": "io7", "cores": "0", "io-cores": "io0"}[setting]
    cores = {"clusters": 17, "io-clusters": 4}.get(setting, most)
    assert info(record("-e", "test:*", f"{image}@{last}", sim=f"{setting}={most}"))["events"] == cores
    assert f"to {most}" in host.run(DSU_SIM, f"--{setting}", most + 1, image, status=64).err


def test_spans_nest_4096_deep(run):
    assert check(run(SPAN, nested(4096)))["spans"] == 4096
    report = check(run(SPAN, nested(4097)), status=1)
    assert faults(report) == {"unbalanced"} and report["spans"] == 2049


@pytest.mark.slow
@pytest.mark.parametrize("waiting, matched", [(2**18, 1), (2**18 + 1, 0)])
def test_262144_flows_wait(run, waiting, matched):
    recording = run(SPAN, repeated(waiting, "dsu_tracepoint(app, sent, n)") + "dsu_tracepoint(app, taken, 0);")
    assert check("--flow", "app:sent.n=app:taken.n", recording, status=None)["messages"] == matched


@pytest.mark.slow
def test_65536_locks_have_rows_of_their_own(build, record):
    image = build.snippet("#include <dsutrace/hooks.h>\nint main(void) {" + repeated(
        65536 + 2, "{ char *lock = (char *)8 + n; dsu_hook_lock_request(lock); dsu_hook_lock_acquired(lock); }") + "}")
    rows = json.loads(dsutrace("stats", "--json", "--locks", record("-e", "os:lock*", image, sim=FAST_LINK)).stdout)
    assert sorted(row["acquisitions"] for row in rows) == [1] * 65536 + [2]


def test_locks_of_two_kinds_at_one_address_have_a_row_each(build, intercept, work):
    (work / "reuse.c").write_text("""#include <pthread.h>
int main(void) {
    static union { pthread_mutex_t mutex; pthread_rwlock_t rwlock; } memory;
    for (int n = 0; n < 2; n++) { pthread_mutex_lock(&memory.mutex); pthread_mutex_unlock(&memory.mutex); }
    pthread_rwlock_init(&memory.rwlock, NULL);
    for (int n = 0; n < 3; n++) { pthread_rwlock_wrlock(&memory.rwlock); pthread_rwlock_unlock(&memory.rwlock); }
}""")
    run = intercept("-t pthread", build.compile("cc", "reuse", work / "reuse.c"))
    rows = json.loads(dsutrace("stats", "--json", "--locks", run.folder).stdout)
    assert {row["kind"]: row["acquisitions"] for row in rows} == {"mutex": 2, "rwlock": 3}


def test_what_readers_are_asked(run):
    recording = run(SPAN, repeated(101, "{ dsu_tracepoint(app, a__in, n); dsu_tracepoint(app, a__out, n); }"))
    for fits, too_much, said in (("n == 7".ljust(4096), "n == 7".ljust(4097), "4096 bytes"),
                                 ("(" * 32 + "n == 7" + ")" * 32, "(" * 33 + "n == 7" + ")" * 33, "32 deep"),
                                 ("!" * 32 + "n == 7", "!" * 33 + "n == 7", "32 deep")):
        assert len(events("-w", fits, recording)) == 2
        assert said in refusal("print", "-w", too_much, recording)
    assert "too large" in refusal("print", "-w", "n ~ '((ab){999}){999}'", recording, status=64)

    rules = [f"--flow=app:a__in.n=app:a__out.n as rule{n}" for n in range(9)]
    assert check(*rules[:8], recording)["messages"] == 8 * 101
    assert "at most 8" in refusal("check", *rules, recording)

    assert len(why("--of", "app:a", "-n", 100, recording)["requests"]) == 100
    assert "100" in refusal("why", "--of", "app:a", "-n", 101, recording, status=64)


@pytest.mark.parametrize("frames, remembered", [(256, 1), (257, 0)])
def test_256_frames_of_a_task_are_remembered(run, frames, remembered):
    recording = run(TASKS + "DSU_DECLARE_DEPENDENCY(a, b, 0)\n", repeated(frames, "FIRE(a, n)") + "FIRE(b, 0)")
    assert len(why("--firing", "b,0", recording)["waited_for"]) == remembered


def test_a_task_that_is_further_ahead_has_still_broken_its_dependency(run):
    recording = run(TASKS + "DSU_DECLARE_DEPENDENCY(a, b, 0)\n", repeated(1000, "FIRE(b, n)") + "FIRE(a, 0)")
    assert faults(check(recording, status=1)) == {"dependency"}


def test_frames_stay_whole_when_one_task_is_thousands_ahead(run):
    recording = run(TASKS, repeated(5000, "FIRE(a, n)") + repeated(5000, "FIRE(b, n)"))
    answer, traced = why("--frame", 7, recording), events(recording)
    assert answer["count"] == 5000
    assert answer["requests"][0]["duration_ns"] == traced[2 * (5000 + 7) + 1]["ts"] - traced[2 * 7]["ts"]


@pytest.mark.slow
def test_1048576_frames_are_open_at_once(run):
    assert why("--frame", 1, run(TASKS, repeated(2**20, "FIRE(a, n)") + "FIRE(b, 0)"))["count"] == 2**20


@pytest.mark.parametrize("tokens", [256, 257])
def test_a_firing_lists_256_that_it_waited_for(run, tokens):
    recording = run(TASKS, repeated(tokens, "FIRE(a, n, SEND(0, n))") + repeated(tokens, "RECEIVE(0, n)")
                    + "FIRE(b, 0)")
    awaited = why("--firing", "b,0", recording)["waited_for"]
    assert len(awaited) == 256 and awaited[0]["frame"] == tokens - 1


@pytest.mark.slow
@pytest.mark.parametrize("tokens, remembered", [(2**18, 1), (2**18 + 1, 0)])
def test_262144_tokens_are_remembered(run, tokens, remembered):
    recording = run(TASKS, f"FIRE(a, 0, {repeated(tokens, 'SEND(0, n)')}) RECEIVE(0, 0) FIRE(b, 0)")
    assert len(why("--firing", "b,0", recording)["waited_for"]) == remembered


def foreign_trace(folder, fields, second=0):
    """One event, whose only byte is 7."""
    folder.mkdir()
    (folder / "stream").write_bytes(bytes([0, 7]))
    (folder / "metadata").write_text(f"""/* CTF 1.8 */ trace {{ major = 1; minor = 8; byte_order = le; }};
clock {{ name = c; freq = 1000; offset_s = {second}; }};
stream {{ event.header := struct {{ integer {{ size = 8; map = clock.c.value; }} timestamp; }}; }};
event {{ name = e; fields := struct {{ {fields} }}; }};""")
    return folder


@pytest.mark.parametrize("depth, value", [(63, 7), (64, None)])
def test_a_foreign_events_fields_nest_64_deep(work, depth, value):
    found = events(foreign_trace(work / "ctf", "struct { " * depth + BYTE + " } f;" * depth))[0]["fields"]
    while isinstance(found, dict):
        found = found["f"]
    assert found == value


@pytest.mark.parametrize("second, step", [(11 * 2**59 // 10**9, 1), (-(3 * 2**59 // 10**9), -1)])
def test_times_lie_from_1915_to_2170(work, second, step):
    assert events(foreign_trace(work / "within", BYTE, second))[0]["ts"] == second * 10**9
    assert "out of range" in dsutrace("print", foreign_trace(work / "beyond", BYTE, second + step), status=3).stderr


def module(body):
    return f"BEGIN_MODULE\nNAME m\n{body}\nEND_MODULE\n"


def graph(body):
    return f"digraph g {{ node [kind=regular, entry=true]; {body} }}"


def names(prefix, count):
    return " ".join(f"{prefix}{n}" for n in range(count))


SOURCES = {
    "template": ("plugin", 4 << 20, lambda size: module("int f(void)").ljust(size)),
    "prototypes": ("plugin", 4096, lambda count: module("\n".join(f"int f{n}(void)" for n in range(count)))),
    "prototype": ("plugin", 8192, lambda size: module("int f(void".ljust(size - 1) + ")")),
    "statements": ("plugin", 16384, lambda count: module("int f(void)\nBEGIN\n" + "POP_STATE\n" * count + "END")),
    "function name": ("plugin", 200, lambda size: module(f"int {'f' * size}(void)")),
    "graph": ("taskgraph", 65536, lambda size: graph("a").ljust(size)),
    "tasks": ("taskgraph", 256, lambda count: graph(names("t", count))),
    "dependencies": ("taskgraph", 4096,
                     lambda count: graph(f"{names('a', 64)} node [entry=false]; {{{names('a', 64)}}} -> "
                                         f"{{{names('b', 64)}}}" + " b0 -> b1" * (count - 4096))),
    "task name": ("taskgraph", 63, lambda size: graph("t" * size)),
    "subgraphs": ("taskgraph", 16, lambda depth: graph("{" * depth + "a" + "}" * depth)),
    "attributes": ("taskgraph", 32, lambda count: graph("a" + "".join(f"[label{n}=x]" for n in range(count - 2)))),
    "plan": ("bandwidth", 65536, lambda size: "channels: [{name: a, need: 1 MB/s}]".ljust(size)),
    "window": ("taskgraph", 16, lambda frames: graph(f"window = {frames}; a")),
}


@pytest.mark.parametrize("what", SOURCES)
def test_templates_task_graphs_and_plans(work, what):
    command, most, text_of = SOURCES[what]
    arguments = (command, "--source") if command == "plugin" else (command, "-o", work / "graph.h")
    (work / "source").write_text(text_of(most))
    dsutrace(*arguments, work / "source")
    (work / "source").write_text(text_of(most + 1))
    assert {4 << 20: "4 MiB", 65536: "64 KiB"}.get(most, str(most)) in refusal(*arguments, work / "source")


@pytest.mark.parametrize("command, most, text_of", [
    ("bandwidth", 16, lambda depth: "[" * depth + "]" * depth),
    ("taskgraph", 16384, lambda parts: "digraph g { {%s} -> {%s} %s }" % (
        names("a", 120), names("b", 120), "a0 -> b0 " * (parts - 1 - 240 - 120 * 120)))], ids=["nesting", "parts"])
def test_limits_that_only_a_wrong_file_reaches(work, command, most, text_of):
    for size in (most, most + 1):
        (work / "source").write_text(text_of(size))
        assert (f"over {most} " in refusal(command, "-o", work / "out.h", work / "source")) == (size > most)


def test_what_the_viewer_is_asked(run, host, work):
    viewer = Viewer(host, work, run(SPAN, nested(33)))
    for route, name, fits, too_much in (("chart", "pixels", 16384, 16385), ("events", "limit", 5000, 5001),
                                        ("chart", "lanes", "0," * 4096, "0," * 4097),
                                        ("events", "name", "x" * 1024, "x" * 1025)):
        viewer.ask(route, **{name: fits})
        assert name in viewer.ask(route, 400, **{name: too_much})
    assert "any" in viewer.ask("events", 400, any="((ab){999}){999}")
    for size, status in ((2**20, 200), (2**20 + 1, 400)):
        assert viewer.request(f"{viewer.address.path}filters", "PUT", '{"add": {}}'.ljust(size))[0] == status
    assert max(sum(lane["kind"] == "spans" for lane in row["lanes"]) for row in viewer.ask("trace")["rows"]) == 32
    viewer.stop()
