# SPDX-License-Identifier: MIT
"""Logs, counters, scopes, enumerations and arrays, from their macros to the reader, on every kind of target."""
import json
import random
import shutil
import signal

import pytest

from support import BUILD, DSU_CC, DSU_SIM, ROOT, wait_until
from support.bare import costs
from support.board import EXAMPLE, KIT, TOOLCHAINS, board_firmware
from support.build import SANITIZERS, sdk_flags
from support.read import (babeltrace_events, check, column, dsutrace, events, everything, faults, grouped, info,
                          refusal, wait_for_events)

BOARD_MAIN = ROOT / "tests/firmware/until_recorded.h"
SOURCES = ROOT / "tests/firmware/written.c", ROOT / "tests/firmware/written.cc"
NO_LIBRARY = ("-fno-exceptions",)
LTO, GC = ("-flto",), ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")


def log(message, provider="app"):
    return {"name": f"{provider}:log", "fields": {"message": message}}


def event(name, labels=None, cut=None, **fields):
    return {"name": f"app:{name}", "fields": fields, **({"labels": labels} if labels else {}),
            **({"cut": {cut: True}} if cut else {})}


def scope(name, *inside):
    return [event(f"{name}__in"), *inside, event(f"{name}__out")]


def samples(first, count):
    return [300 * i for i in range(first, first + count)]


EXPECTED = [
    log("plain"), log("retry 1 of upload"), log("calls 1"), log('100% "q" \\ {|} $0 %0 é€\t7%'),
    log("-2 65535 -1099511627776 x 1.50 0.25"), log("0x10 0x20 |"), log("abcd ab    x e  |"), log("5 -1 (null)"),
    log("efg"), log("left"), log("right"), log("left", "other"),
    event("level", value=200), event("level", value=-2 ** 40), event("level", value=0.5),
    # These are a return, a break, a goto, two continues, and twice the end of the block.
    *scope("walk") * 5, *scope("walk", event("way", value=4)) * 2, event("walk__in", declared=1), event("walk__out"),
    event("step", {"now": "BUSY"}, now=5, samples=samples(1, 3)), event("step", {"now": "FAILED"}, now=-3, samples=[]),
    event("step", now=7, samples=samples(0, 128)),
    event("step", {"now": "IDLE"}, "samples", now=0, samples=samples(1, 128)),
    *[event("step", {"now": "IDLE"}, "samples", now=0, samples=[])] * 3,
    event("step", {"now": "IDLE"}, "samples", now=0, samples=samples(1, 128)), event("door", {"it": "SHUT"}, it=1),
    *(event("buffers", bytes=list(range(i, 2 * i)), text="text", reals=[0.5, -2][:i % 3], wide=[-1, 2 ** 40], last=9)
      for i in range(4)),
    event("buffers", None, "bytes", bytes=[i % 256 for i in range(3, 259)], text="", reals=[], wide=[], last=9),
    *scope("header", log("header 1")),
    *scope("show", event("level", value=-4), log("template 0x2 -4")),
    *scope("show", event("level", value=4), log("template 0x4 4")),
    log('raw "abc\\n" 2 1'), *scope("lambda", log("lambda 2 5")), *scope("header", log("header 2")),
    event("house", {"it": "gone", "size": "HUGE_ONE"}, it=1, size=2 ** 40),
    event("step", {"now": "BUSY"}, now=5, samples=[]),
    event("signs", {"mask": "all"}, mask=2 ** 64 - 1, wide=2 ** 64 - 2, word=2 ** 32 - 1, debt=-1, state=-1),
    log("11 3 5"), event("level", value=20), event("level", value=14),
]


def written(recording):
    return [{key: e[key] for key in ("name", "fields", "labels", "cut") if key in e} for e in events(recording)]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def words(flags):
    return " ".join(flags) if isinstance(flags, tuple) else flags


def loaded_bytes(host, work, image):
    host.run("aarch64-linux-gnu-objcopy", "-I", "elf64-little" if image.read_bytes()[4] == 2 else "elf32-little",
             "-O", "binary", image, work / "loaded")
    return (work / "loaded").read_bytes()


def assert_texts_are_not_loaded(host, work, image):
    loaded, whole = loaded_bytes(host, work, image), image.read_bytes()
    assert b"upload" in loaded
    for text in b"retry %d", b"lambda %d", b"header %d", b"HUGE_ONE", b"FAILED", b"app:level":
        assert text in whole and text not in loaded


@pytest.mark.parametrize("flags", [(), slow(("-O0",)), slow(("-Os", "-s")), slow(LTO), slow(GC),
                                   slow(("-Os", *LTO, "-flto-partition=max", *GC))], ids=words)
def test_on_a_card(build, host, work, record, flags):
    image = build.compile(DSU_CC, "written.elf", *SOURCES, *NO_LIBRARY, *flags)
    recording = record("-e", "app:*,other:*", image)
    assert written(recording) == EXPECTED and faults(check(recording)) == set()
    assert events(record("-e", "none", image)) == []
    for condition in "mask == all", "mask > none", "wide > HUGE_ONE", "word > zero", "debt < nil":
        assert "mask=18446744073709551615(all)" in dsutrace("print", "-w", condition, recording).stdout
    assert_texts_are_not_loaded(host, work, image)


@pytest.mark.slow
@pytest.mark.parametrize("toolchain, flags", [
    *((toolchain, ()) for toolchain in TOOLCHAINS), ("gcc-thumb", ("-O0",)), ("clang-thumb", ("-O0",)),
    ("gcc-rv32", ("-Os", *GC)), ("clang-rv32", GC), ("gcc-thumb", (*LTO, "-flto-partition=max", *GC))],
    ids=words)
def test_on_a_board(build, host, make_board, work, toolchain, flags):
    image = board_firmware(build, toolchain, SOURCES[1], *NO_LIBRARY, *flags, "-lgcc" if "gcc" in toolchain else "-w",
                           main=SOURCES[0])
    board = make_board(toolchain, elf=image)
    recorder = board.start_recording(work / "run", "--blocking", "-e", "app:*,other:*")
    board.start()
    recorder.wait()
    assert written(work / "run") == EXPECTED
    assert_texts_are_not_loaded(host, work, image)


def host_program(build, compiler, *arguments):
    return build.compile(compiler, "written", *arguments, *(SANITIZERS if compiler == "cc" else ()),
                         *sdk_flags("dsutrace-ust"), "-lstdc++")


@pytest.mark.lengthy
@pytest.mark.parametrize("compiler, flags", [
    ("cc", ()), slow("cc", ("-O0", "-no-pie")), slow("cc", (*LTO, *GC)), slow("clang", ("-O0",)),
    slow("clang", (*LTO, *GC, "-fuse-ld=lld"))], ids=words)
def test_in_a_host_program(build, host, work, compiler, flags):
    host.dsutrace("record", "-u", "app:*,other:*", "-o", work / "run", "--",
                  host_program(build, compiler, *SOURCES, *flags))
    assert written(work / "run") == EXPECTED and faults(check(work / "run")) == set()

    plain = grouped(babeltrace_events(work / "run"), "name")
    assert plain["app:log"][1]["fields"] == {"format": "retry %d of %s", "arg0": 1, "arg1": "upload"}
    assert plain["app:step"][0]["fields"] == {"now": 5, "_samples_length": 3, "samples": samples(1, 3),
                                              "_samples_cut": 0}
    assert '"FAILED" : container = -3' in host.run("babeltrace2", work / "run").out


@pytest.fixture
def record_on(build, host, make_board, record, work):
    """The source `main` has a function write_all(), and gets a main() for the target."""
    def run(target, main, *arguments):
        ending = f'#include "{BOARD_MAIN}"' if target in TOOLCHAINS else "int main(void) { write_all(); }"
        main.write_text(f"{main.read_text()}\n{ending}\n")
        if target == "card":
            return record("-e", "app:*", build.compile(DSU_CC, "image.elf", main, *arguments))
        if target == "cc":
            host.dsutrace("record", "-u", "app:*", "-o", work / "run", "--",
                          host_program(build, "cc", main, *arguments))
            return work / "run"
        board = make_board(target, elf=board_firmware(build, target, *arguments, main=main), enabled="app:*")
        recorder = board.start_recording(work / "run", "--blocking")
        board.start()
        recorder.wait()
        return work / "run"

    return run


def random_log(rng):
    """The arguments of a call that means the same to printf() on every target."""
    text, values = "", []
    for _ in range(rng.randrange(4)):
        text += rng.choice(["", " ", "%%", "a.b", "%%%%s", '\\"', "\\\\", "*", "é", ".5s"])
        letter = rng.choice("diouxXcssssfeEgG")
        flags = {"d": "-+0", "i": "- ", "u": "-0", "c": "-", "s": "-"}.get(letter, "-#")
        width = rng.choice(["", "", "*", str(rng.randrange(1, 30))])
        precision = "" if letter == "c" else rng.choice(["", "", ".", ".*", f".{rng.randrange(40)}"])
        values += [str(rng.randrange(-20, 20)) for _ in range((width + precision).count("*"))]
        length = ""
        if letter == "s":
            values.append(rng.choice(['""', '"text"', f'&"{"0123456789" * 4}"[{rng.randrange(4)}]']))
        elif letter == "c":
            values.append(f"'{rng.choice('a~ %')}'")
        elif letter in "diouxX":
            length, kind, bits = rng.choice([("hh", "char", 8), ("h", "short", 16), ("", "char", 8), ("", "short", 16),
                                             ("", "int", 32), ("hh", "int", 32), ("l", "long", 31),
                                             ("ll", "long long", 64)])
            values.append(f"({rng.choice(['signed', 'unsigned'])} {kind}){rng.getrandbits(bits)}ULL")
        else:
            values.append(f"{rng.uniform(-1, 1) * 10 ** rng.randrange(-9, 9)!r}{rng.choice(['', 'F'])}")
        text += f"%{rng.choice(['', *flags])}{width}{precision}{length}{letter}"
    return ", ".join([f'"{text}|"', *values])


@pytest.mark.slow
@pytest.mark.parametrize("target", ["card", "gcc-thumb", "clang-rv64", "cc"])
def test_logs_say_what_printf_says(build, host, record_on, work, target):
    rng = random.Random(target)
    calls = [random_log(rng) for _ in range(80)]
    # These end at the edges of the pieces in which the catalogue holds a format.
    calls += [f'"{"x" * (size - 2)}%d", {size}' for size in (25, 26, 27, 52, 254, 255)]
    calls += ['"%d%d%d%d%d%d%d%d%d%s", 0, 1, 2, 3, 4, 5, 6, 7, 8, "9"', f'"{"%%-" * 8}%s{"%%" * 20}", "8"']
    (work / "printf.c").write_text("#include <stdio.h>\nint main(void) {\n" +
                                   "".join(f"printf({call}); putchar(10);\n" for call in calls) + "}")
    expected = host.run(build.compile("cc", "printf", work / "printf.c", "-w")).out.splitlines()

    source = work / "logs.c"
    source.write_text("#include <dsutrace/tracepoint.h>\nstatic void write_all(void) {\n" +
                      "".join(f"dsu_log(app, {call});\n" for call in calls) + "}")
    recording = record_on(target, source, "-w")
    assert column(events(recording), "message") == expected


@pytest.mark.slow
def test_a_host_program_s_exceptions_filters_libraries_and_hooks(build, host, work):
    (work / "plugin.c").write_text("""#include <dsutrace/hooks.h>
void plugin(const char *edge) {
    DSU_SCOPE(app, plugin);
    dsu_log(app, "%.3s %.*s %d", edge - 3, 2, edge - 2, 7);
    dsu_hook_context_switch(1, 2); dsu_hook_thread_name(2, "two"); dsu_hook_lock_request(edge);
    dsu_hook_lock_acquired(edge); dsu_hook_lock_release(edge); dsu_hook_idle_enter();
}""")
    (work / "main.cc").write_text("""#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <dsutrace/hooks.h>
static struct early { early() { dsu_log(app, "before main"); } ~early() { dsu_log(app, "after main"); } } early;
static void fail() { DSU_SCOPE(app, fail); throw 1; }
int main(int, char **argv) {
    try { fail(); } catch (int n) { dsu_log(app, "caught %d", n); }
    char *edge = (char *)mmap(0, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + (1 << 16);
    mprotect(edge, 1 << 16, PROT_NONE);
    memcpy(edge - 3, "abc", 3);
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        ((void (*)(const char *))dlsym(library, "plugin"))(edge);
        dlclose(library);
    }
}""")
    program = (host_program(build, "cc", work / "main.cc"),
               host_program(build, "cc", work / "plugin.c", "-shared", "-fPIC"))
    host.dsutrace("record", "-u", "app:*,os:*", "-o", work / "run", "--", *program)
    traced = written(work / "run")
    assert [e for e in traced if e["name"].startswith("app:")] == [
        log("before main"), *scope("fail"), log("caught 1"), *scope("plugin", log("abc bc 7")) * 2, log("after main")]
    assert [e["name"] for e in traced if e["name"].startswith("os:")] == [
        "os:context_switch", "os:thread_name", "os:lock__in", "os:lock__out", "os:unlock"] * 2

    daemon = host.spawn("lttng-sessiond", "--no-kernel")
    wait_until(lambda: host.run("lttng", "list", status=None).status == 0, "the daemon")
    host.run("lttng", "create", "plain", "-o", work / "trace")
    for name, condition in (("app:log", "arg3 == 7"), ("app:log", 'format == "retry*"'),
                            ("app:step", "samples[2] == 900 && _samples_cut == 1")):
        host.run("lttng", "enable-event", "-u", name, "--filter", condition)
    host.run("lttng", "start")
    host.run(*program)
    host.run(host_program(build, "cc", *SOURCES))
    host.run("lttng", "destroy")
    daemon.signal(signal.SIGTERM).wait(None)
    assert written(work / "trace") == [log("abc bc 7")] * 2 + [
        log("retry 1 of upload"), *[event("step", {"now": "IDLE"}, "samples", now=0, samples=samples(1, 128))] * 2]


def test_they_are_listed_and_switched_in_the_file(build, record, work):
    image = work / "image.elf"
    image.write_bytes(build.snippet("""int main(void) {
    int calls = 0;
    DSU_SCOPE(app, main);
    dsu_log(app, "one %d", ++calls);
    dsu_log(app, "two %s", "x");
    dsu_counter(app, level, calls += 10);
    return calls;
}""").read_bytes())

    def states():
        listed = json.loads(dsutrace("list", "--json", "-i", image, "app:*").stdout)
        return {tp["event"]: (tp["state"], {place["line"] for place in tp["locations"]}) for tp in listed}

    original = image.read_bytes()
    assert states() == {"level": ("off", {9}), "log": ("off", {7, 8}), "main__in": ("off", {6}),
                        "main__out": ("off", {6})}
    dsutrace("enable", "-i", image, "app:log", "app:main__in")
    assert {name for name, (state, _) in states().items() if state == "on"} == {"log", "main__in", "main__out"}
    assert written(record(image, status=1)) == scope("main", log("one 1"), log("two x"))
    dsutrace("disable", "-i", image, "*")
    assert image.read_bytes() == original


@pytest.mark.lengthy
def test_a_scope_that_is_switched_in_its_midst_stays_whole(build, simulator, work):
    card = simulator()
    image = build.snippet("""int main(void) {
    for (int n = 0;; n++) { DSU_SCOPE(app, outer); fw_sleep_us(500); { DSU_SCOPE(app, inner); fw_sleep_us(500); }
        dsu_counter(app, round, n); dsu_log(app, "first"); dsu_log(app, "second"); }
}""")
    card.run(build.program("drive"), "spawn", image, "0")
    recorder = card.start_recording(work / "run")
    for turn in range(3):
        before = info(work / "run", status=None)["events"]
        card.dsutrace("enable", "-d", card.device, "app:*")
        wait_for_events(work / "run", before + 20)
        card.dsutrace("disable", "-d", card.device, "app:*er*", "app:log")
    before = info(work / "run", status=None)["events"]
    wait_for_events(work / "run", before + 5)
    recorder.signal(signal.SIGINT).wait()

    traced = grouped(everything(work / "run"), "name")
    for name in "outer", "inner":
        assert len(traced[f"app:{name}__in"]) == len(traced[f"app:{name}__out"]) > 3
    assert faults(check(work / "run")) == set()
    assert [e["fields"]["enabled"] for e in traced["dsu:switch"] if "app:log" in e["fields"].values()] == [1, 0] * 3


@pytest.mark.slow
@pytest.mark.parametrize("flags", [("-O0",), ("-O2", *LTO, *GC)], ids=words)
@pytest.mark.parametrize("target", ["card", "gcc-thumb", "cc"])
def test_files_share_inline_functions_and_templates(record_on, work, target, flags):
    folder = work / "a folder, (é) #1;@"
    folder.mkdir()
    shared = """#include <dsutrace/tracepoint.h>
template <typename T> __attribute__((noinline)) void show(T n) { DSU_SCOPE(app, show); dsu_log(app, "%d", n); }
__attribute__((noinline)) inline void count(int n) { dsu_counter(app, count, n); }
"""
    (folder / "one.cc").write_text(shared + 'extern "C" void one() { show(1); count(2); }')
    (folder / "two.cc").write_text(shared + 'extern "C" void two() { show(3); show((short)4); count(5); }')
    (folder / "main.c").write_text("""#include <dsutrace/tracepoint.h>
void one(void), two(void);
static void write_all(void) { one(); two(); dsu_log(app, "done"); }""")
    recording = record_on(target, folder / "main.c", folder / "one.cc", folder / "two.cc", *NO_LIBRARY, *flags)
    assert written(recording) == [*scope("show", log("1")), event("count", value=2), *scope("show", log("3")),
                                  *scope("show", log("4")), event("count", value=5), log("done")]


@pytest.mark.slow
def test_an_enumeration_has_up_to_256_labels(build, host, record, work):
    def source(count):
        labels = ", ".join(f"LABEL_{n}" for n in range(count))
        return f"""enum {{ {labels} }};\nDSU_DECLARE_ENUM(many, {labels})
DSU_DECLARE_TRACEPOINT(app, e, (DSU_ENUM_FIELD(many, n)))
int main(void) {{ for (int n = 0; n <= 256; n++) dsu_tracepoint(app, e, n); }}"""

    assert written(record("-e", "app:e", build.snippet(source(256)))) == [
        *(event("e", {"n": f"LABEL_{n}"}, n=n) for n in range(256)), event("e", n=256)]
    (work / "more.c").write_text("#include <dsutrace/tracepoint.h>\n" + source(257))
    assert "at most 256 labels" in host.run(DSU_CC, "-fsyntax-only", work / "more.c", status=1).err


def test_two_files_of_one_name_keep_their_logs(build, record, work):
    (work / "part.c").write_text('#include <dsutrace/tracepoint.h>\nvoid F(void) { dsu_log(app, NAME " up"); }')
    parts = [build.compile(DSU_CC, "part.o", "-c", "-flto", f"-DF=f{n}", f'-DNAME="uart{n}"', work / "part.c")
             for n in (1, 2)]
    image = build.snippet("void f1(void), f2(void); int main(void) { f1(); f2(); }", "-flto", *parts)
    assert written(record("-e", "app:log", image)) == [log("uart1 up"), log("uart2 up")]


@pytest.mark.slow
@pytest.mark.parametrize("toolchain, old, new", [
    ("gcc-thumb", "retry %d of %s", "retry %d o, %s"), ("gcc-thumb", "{|}", "}|{"), ("clang-rv32", "{|}", "}|{"),
    ("gcc-thumb", "SHUT", "SHUN"), ("gcc-thumb", "app, level, 0.5F", "app, lever, 0.5F")])
def test_a_board_s_id_covers_what_is_not_loaded(build, make_board, work, toolchain, old, new):
    """The two images are built from one path, and have the same code."""
    def image(text):
        (work / "main.c").write_text(text.replace("\tin_cxx();\n", ""))
        return board_firmware.__wrapped__(build, toolchain, f"-I{SOURCES[0].parent}", main=work / "main.c")

    source = SOURCES[0].read_text()
    board = make_board(toolchain, elf=image(source))
    stale = image(source.replace(old, new))
    assert old in source
    recorder = board.start_recording(work / "run", "--blocking", "-e", "app:log")
    board.start()
    recorder.wait()
    assert "is not the image" in refusal("record", "-d", board.ram, "--elf", stale, "--post-mortem", "-o", work / "no")


def test_a_log_costs_what_a_tracepoint_costs_on_a_card(build, host, work):
    image = shutil.copy(build.firmware("cost"), work)
    as_logs = shutil.copy(build.firmware("cost", AS_LOGS=1), work)
    for state in "disable", "enable":
        dsutrace(state, "-i", image, "cost:*")
        dsutrace(state, "-i", as_logs, "cost:log")
        assert host.run(DSU_SIM, as_logs).out == host.run(DSU_SIM, image).out
    assert int(host.run(DSU_SIM, as_logs).out.split()[4]) > 4


@pytest.mark.slow
@pytest.mark.parametrize("target, cores", [("rv32", 1), ("rv32", 4), ("clang-rv32", 1), ("m3", 1), ("clang-m3", 1)])
def test_a_log_costs_what_a_tracepoint_costs_on_a_board(build, target, cores):
    plain, logs = costs(build, target, cores), costs(build, target, cores, as_logs=True)
    assert logs["event"].usual > logs["off"].usual + 10
    assert {name: cost.usual for name, cost in logs.items()} == {name: cost.usual for name, cost in plain.items()}


PAIR = "struct pair { int a, b; }; extern struct pair pair;\n"
REFUSED = [
    (PAIR + "void f(void) { dsu_log(app, \"%d\", pair); }", "arg0 is no integer of 1 to 8 bytes"),
    ("void f(long double x) { dsu_log(app, \"%d %Lf\", 1, x); }", "arg1 is no integer of 1 to 8 bytes"),
    ("void f(char *text) { dsu_log(app, text); }", "the format is no string literal"),
    ("void f(int n) { dsu_log(app, n ? \"a\" : \"b\"); }", "the format is no string literal"),
    ("void f(void) { dsu_log(app, \"a\\0b\"); }", "the format has a NUL"),
    ("void f(void) { dsu_log(app, \"%s\", 1); }", "arg0 is for %s, but is no pointer to characters"),
    ("void f(int *n) { dsu_log(app, \"%n\", n); }", "no conversion for arg0"),
    ("void f(void) { dsu_log(app, \"%1$d\", 1); }", "no conversion for arg0"),
    ("void f(void) { dsu_log(app, \"%d\", 1, 2); }", "too many values: the format has no conversion for arg1"),
    ("void f(void) { dsu_log(app, \"100%%\", 1); }", "too many values"),
    ("void f(void) { dsu_log(app, \"%d %d\", 1); }", "more conversions than values"),
    ("void f(void) { dsu_log(app, \"100%\"); }", "a percent sign is %%"),
    ("void f(void) { dsu_log(app, \"%m\"); }", "%m cannot be recorded"),
    ("void f(void) { dsu_log(app, \"%d: %-20m\", 1); }", "%m cannot be recorded"),
    ("void f(void) { dsu_log(app, \"%m: %d\", 1); }", "%m cannot be recorded"),
    ("enum e { A }; DSU_DECLARE_TRACEPOINT(app, e, (DSU_ENUM_FIELD(e, n)))", "e_needs_a_DSU_DECLARE_ENUM_first"),
    ("void f(void) { dsu_log(app, \"%d\", 1.0); }", "arg0 is a float or a double"),
    ("void f(void) { dsu_log(app, \"%f\", 1); }", "arg0 is no float or double"),
    (f"void f(void) {{ dsu_log(app, \"{'x' * 256}\"); }}", "at most 255 bytes"),
    (f"void f(void) {{ dsu_log(app, \"{'%d' * 11}\"{', 1' * 11}); }}", "dsu_log_takes_at_most_10_values"),
    (PAIR + "void f(void) { dsu_counter(app, n, pair); }", "the value is no integer"),
    ("void f(char *text) { dsu_counter(app, n, text); }", "the value is no integer"),
    (PAIR + "DSU_DECLARE_TRACEPOINT(app, e, (DSU_DEC_FIELD(struct pair, p)))", "field p is no integer"),
    (PAIR + "DSU_DECLARE_TRACEPOINT(app, e, (DSU_STRING_FIELD(struct pair, p)))", "field p is no pointer to char"),
    (PAIR + "DSU_DECLARE_TRACEPOINT(app, e, (DSU_ARRAY_FIELD(struct pair, p)))", "the elements of field p"),
    ("DSU_DECLARE_TRACEPOINT(app, e, (DSU_FLOAT_FIELD(long double, x)))", "field x is no float or double"),
    ("typedef char tag[4]; DSU_DECLARE_TRACEPOINT(app, e, (DSU_HEX_FIELD(tag, t)))", "field t is no integer"),
    ("#define OK 0\nDSU_DECLARE_ENUM(status, OK)", "takes enumerators"),
    ("void f(int n) { switch (n) { case 0:; DSU_SCOPE(app, s); default:; } }", "jump"),
]
ON_64_BITS = [("void f(__int128 n) { dsu_log(app, \"%d\", n); }", "arg0 is no integer of 1 to 8 bytes"),
              ("DSU_DECLARE_TRACEPOINT(app, e, (DSU_DEC_FIELD(__int128, n)))", "field n is no integer")]
IN_CXX = [("template <int, int> int g(); void f() { dsu_log(app, \"%d\", g<1, 2>()); }", "put parentheses around"),
          ("void f(int a, int b) { dsu_log(app, \"%d\", [a, b] { return a + b; }()); }", "put parentheses around"),
          ("#include <atomic>\nvoid f(std::atomic<int> &n) { dsu_counter(app, n, n); }", "the value is no integer"),
          ("#include <string>\nvoid f(const std::string &s) { dsu_log(app, \"%s\", s); }", "arg0 is no integer"),
          ("#include <string>\nDSU_DECLARE_TRACEPOINT(app, e, (DSU_STRING_FIELD(std::string, s)))",
           "field s is no pointer to characters")]


@pytest.mark.slow
@pytest.mark.parametrize("command, cases", [
    (f"{DSU_CC} -xc", REFUSED), ("cc -xc", ON_64_BITS), ("clang -xc", REFUSED + ON_64_BITS),
    ("cc -xc++ -std=c++11", REFUSED + ON_64_BITS + IN_CXX), ("clang -xc++ -std=c++20", REFUSED + ON_64_BITS + IN_CXX),
    ("cc -xc -DDSU_TRACE_DISABLE", REFUSED[:-1])], ids=["card", "gcc", "clang", "g++", "clang++", "disabled"])
def test_the_first_error_says_what_is_wrong(host, work, command, cases):
    for source, complaint in cases:
        (work / "bad").write_text(f"#include <dsutrace/tracepoint.h>\n{source}\n")
        done = host.run(*command.split(), f"-I{BUILD}/include", "-fsyntax-only", work / "bad", status=1)
        errors = [line for line in done.err.splitlines() if " error: " in line]
        assert complaint in errors[0] and len(errors) <= 25, source


ORDINARY = """#include <dsutrace/hooks.h>
enum one { ONLY };
DSU_DECLARE_ENUM(one, ONLY)
enum two { LEFT, RIGHT };
DSU_DECLARE_ENUM(two, LEFT, RIGHT, )
DSU_DECLARE_TRACEPOINT(app, empty, ())
DSU_DECLARE_TRACEPOINT(app, full, (DSU_ENUM_FIELD(one, a), DSU_ENUM_FIELD(two, b), DSU_ARRAY_FIELD(float, c),
                                   DSU_STRING_FIELD(const char *, d), DSU_FLOAT_FIELD(float, e)))
static int own(void) { return 1; }
inline void traced(int n, float x, const char *text) {
    DSU_SCOPE(app, traced);
    dsu_log(app, "none");
    dsu_log(app, "%d", n);
    dsu_log(app, "%d %d %d %d %d %d %p %.*s %f", n, n, n, n, n, n, (void *)&n, n, text, (double)x);
    dsu_counter(app, level, x);
    dsu_tracepoint(app, empty);
    dsu_tracepoint(app, full, ONLY, LEFT, &x, 1, text, x);
    dsu_hook_irq_enter(1); dsu_hook_context_switch(1, 2); dsu_hook_thread_name(1, text); dsu_hook_idle_enter();
    dsu_hook_thread_start(1); dsu_hook_object_create(text, DSU_OBJECT_QUEUE, 1); dsu_hook_sample(0);
    dsu_hook_thread_priority(1, 2, 3, DSU_HIGHER_RUNS_FIRST);
    MORE
}
void use(void);
void use(void) { traced(own(), 1, ""); }
"""
BOARD = f'-ffreestanding -I{KIT}/include -I{EXAMPLE}/virt -DDSU_PORT="port.h"'
MODES = {"thumb": f"--target=thumbv7m-none-eabi {BOARD.replace('/virt', '/mps2')}", "host": "",
         "disabled": "-DDSU_TRACE_DISABLE", "rv32": f"--target=riscv32-unknown-elf {BOARD}",
         "aarch64": "--target=aarch64-none-elf -ffreestanding -DDSU_PORT=<stddef.h> -DDSU_PORT_COUNTER()=0"}


def compile_ordinary(host, work, mode, *flags):
    (work / "ordinary.h").write_text(ORDINARY)
    (work / "ordinary").write_text('#include "ordinary.h"\n')
    return host.run("clang", *MODES[mode].split(), f"-I{BUILD}/include", "-Wall", "-Wextra", "-Wpedantic",
                    "-Wconversion", "-Wshadow", "-fsyntax-only", *flags, work / "ordinary").err


@pytest.mark.parametrize("mode", ["thumb", *map(slow, list(MODES)[1:])])
@pytest.mark.parametrize("language", ["-xc -std=c11", slow("-xc++ -std=c++11"), slow("-xc++ -std=c++20")])
def test_a_pedantic_clang_finds_nothing_in_ordinary_use(host, work, mode, language):
    assert compile_ordinary(host, work, mode, *language.split(), "-DMORE=") == ""


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["thumb", "host", "disabled"])
def test_the_user_s_own_code_keeps_its_warnings(host, work, mode):
    for code in ('dsu_log(app, "%d", X);', "dsu_counter(app, n, X);", "dsu_hook_irq_enter((unsigned)X);",
                 "dsu_hook_context_switch(1, (unsigned)X);", "dsu_hook_thread_start((unsigned)X);", "n = X;"):
        said = compile_ordinary(host, work, mode, "-xc", "-DMORE=" + code.replace("X", "(own() ?: 2)"))
        assert "static function 'own'" in said and "-Wgnu-conditional-omitted-operand" in said, code


def test_the_compiler_checks_a_format_as_for_printf(host, work):
    (work / "bad.c").write_text('#include <dsutrace/tracepoint.h>\nvoid f(long long n) { dsu_log(app, "%d", n); }')
    for mode in "-O2", "-DDSU_TRACE_DISABLE":
        assert "-Wformat" in host.run(DSU_CC, "-Wall", mode, "-fsyntax-only", work / "bad.c").err


@pytest.mark.lengthy
def test_compiled_away_they_leave_nothing(build, host):
    image = build.compile(DSU_CC, "written.elf", *SOURCES, *NO_LIBRARY, "-DDSU_TRACE_DISABLE", "-g0")
    assert not any(text in image.read_bytes() for text in (b".dsu.", b"retry %d", b"upload", b"HUGE_ONE"))
    host.run(DSU_SIM, image)


@pytest.mark.lengthy
def test_damaged_labels_and_formats_never_crash_the_host(build, work):
    image = build.compile(DSU_CC, "written.elf", *SOURCES, *NO_LIBRARY, "-s").read_bytes()
    rng, places = random.Random(1), [image.index(text) for text in (b"retry %d", b"FAILED", b"app:step", b"app:log")]
    statuses = set()
    for _ in range(60):
        damaged = bytearray(image)
        damaged[rng.choice(places) + rng.randrange(-40, 60)] = rng.choice([0, 0x80, 0xa0, 0xff, rng.randrange(256)])
        (work / "image").write_bytes(damaged)
        statuses.add(dsutrace("list", "--json", "-i", work / "image", status=None).returncode)
    assert statuses == {0, 1}
