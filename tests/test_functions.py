# SPDX-License-Identifier: MIT
"""record -f: the program behaves as it does untraced, and each call is recorded."""
import collections
import lzma
import random
import re
import signal

import pytest

from support import DSUTRACE
from support.traced import SOURCES

pytestmark = pytest.mark.lengthy
OURS = "-f 't_*'"
SMALL_RING = "--thread-buffer-size 16K"


@pytest.fixture
def calls(build):
    return build.plain("traced/calls.c")


@pytest.fixture
def library(host, work):
    """Builds lib{name}.so and lib{name}.a, whose function {name}() calls a static one."""
    def make(name):
        source, compiled = work / f"{name}.c", work / f"{name}.o"
        source.write_text(f"static int {name}_inner(int n) {{ return n + 1; }}\n"
                          f"int {name}(int n) {{ return 2 * {name}_inner(n); }}\n"
                          f"__attribute__((constructor)) static void early(void) {{ {name}(0); }}\n")
        host.run("cc", "-c", "-fPIC", "-o", compiled, source)
        host.run("cc", "-shared", "-o", work / f"lib{name}.so", compiled)
        host.run("ar", "rc", work / f"lib{name}.a", compiled)

    return make


@pytest.mark.parametrize("compiler, flags", [("cc", ()), ("cc", ("-O0", "-no-pie")), ("cc", ("-Os", "-fcf-protection")),
                                             ("clang", ("-fuse-ld=lld", "-falign-functions=64"))])
def test_arguments_results_and_errno_pass_untouched(intercept, build, compiler, flags):
    """In clang 19's usual layout, an operand happens to look like a call into t_errno, which is then left alone."""
    run = intercept(f"{OURS} {SMALL_RING}", build.plain("traced/calls.c", *flags, compiler=compiler), "registers",
                    unchanged=True)
    kinds = "integers", "reals", "extended", "large", "vector", "variadic", "errno"
    assert run.calls == {f"t_{kind}": 3000 for kind in kinds} and not run.open_calls()


def test_prologues_are_moved_or_refused_with_a_reason(intercept, build):
    run = intercept("-f '[no][ok]_*'", build.plain("traced/prologues.c", SOURCES / "prologues.S"), unchanged=True)
    movable = re.findall(r"^function (ok_\w+)", (SOURCES / "prologues.S").read_text(), re.M)
    assert run.calls == {**dict.fromkeys(movable, 2), "ok_tiny": 4} and not run.open_calls()
    reasons = {"no_loop_into_prologue": "a jump leads into its first five bytes",
               "no_loop_to_start": "it loops back to its first instruction",
               "no_long_form": "it begins with a branch that has no long form",
               "no_room": "it ends within five bytes, and code follows"}
    assert dict(re.findall(r"not patching (\w+): (.*)", run.err)) == reasons
    assert dict(line.split(": ")[1:] for line in (run.folder / "unpatched.txt").read_text().splitlines()) == reasons


def test_recursion_beyond_the_limit_is_counted_as_lost(intercept, calls):
    run = intercept(OURS, calls, "recursion", 65536 + 99, unchanged=True)
    assert (run.calls, run.lost, run.open_calls()) == ({"t_descend": 65536}, 2 * 100, [])


def test_tail_calls_nest_and_take_no_stack(intercept, host, work, calls):
    assert intercept(OURS, calls, "tail_calls", 2, unchanged=True).outline() == "t_even( t_odd( t_even( ) ) )"
    long = host.run("prlimit", "--stack=1000000", DSUTRACE, "record", "-f", "t_*", "-o", work / "long", "--", calls,
                    "tail_calls", 199999)
    assert long.out == "0\n" and "400000 events, 0 lost" in long.err


def test_each_thread_has_its_own_calls(intercept, calls):
    run = intercept(f"{OURS} {SMALL_RING}", calls, "threads", 24, 1000)
    assert run.calls == {"t_thread": 24, "t_leaf": 24000} and not run.open_calls()
    assert list(collections.Counter(e["thread"] for e in run.events).values()) == [2002] * 24


@pytest.mark.parametrize("on_its_own_stack", [0, 1])
def test_a_signal_after_each_instruction(intercept, calls, on_its_own_stack):
    run = intercept(OURS, calls, "signals", on_its_own_stack)
    assert run.calls == {"t_leaf": 4, "t_handler": int(run.out)} and int(run.out) > 300
    assert not run.open_calls() and not run.lost


def test_fork_and_exec_give_a_capture_each(intercept, calls):
    run = intercept(OURS, calls, "processes")
    leaves = [sum(e["name"] == "func:t_leaf__in" for e in run.everything if e["source"] == source)
              for source in dict.fromkeys(e["source"] for e in run.events)]
    assert leaves == [5, 2, 3] and len(list(run.folder.glob("*.dsu"))) == 3


def test_longjmp_ends_the_calls_that_it_leaves(intercept, calls):
    turn = "t_land( t_leap( t_leap( t_leap( ) ) ) t_leaf( ) )"
    assert intercept(OURS, calls, "jumps").outline() == " ".join([turn] * 100)


def test_coroutines_return_where_they_should(intercept, calls):
    assert intercept(OURS, calls, "coroutines", unchanged=True).calls == {"t_yield": 20}


@pytest.mark.parametrize("compiler", ["c++", "clang++"])
def test_exceptions_pass_and_names_are_demangled(intercept, build, compiler):
    program = build.plain("traced/unwinding.cc", compiler=compiler)
    run = intercept("-f 'shop::*'", program, "exceptions", unchanged=True)
    turn = "shop::shelf::operator[]( shop::rethrow( " + "shop::fail( " * 3 + "shop::guard::~guard( ) ) " * 3
    assert run.outline() == " ".join([turn + ") )"] * 50)
    run = intercept("-f 'shop::*'", program, "thread_exit", unchanged=True)
    assert run.outline().startswith("shop::worker( shop::leave( shop::guard::~guard( ) ) shop::guard::~guard( )")
    run = intercept("-f 'shop::fail<int, long>' -f 'shop::shelf::operator[]'", program, "exceptions")
    assert run.calls == {"shop::fail<int, long>": 150, "shop::shelf::operator[]": 50}


def test_static_shared_and_opened_libraries(intercept, host, work, library):
    for name in "fixed", "linked", "opened":
        library(name)
    (work / "main.c").write_text("""#include <dlfcn.h>
        #include <stdio.h>
        int fixed(int), linked(int);
        int main(int argc, char **argv) {
            printf("%d %d\\n", fixed(1), linked(2));
            for (int i = 0; i < 3; i++) {
                void *library = dlopen(argv[1], RTLD_NOW);
                printf("%d\\n", ((int (*)(int))dlsym(library, "opened"))(i));
                dlclose(library);
            }
        }""")
    host.run("cc", "-o", work / "main", work / "main.c", work / "libfixed.a", work / "liblinked.so")
    command = work / "main", work / "libopened.so"
    assert intercept("-f 'fixed*,linked*,opened*'", *command, unchanged=True).calls == {
        "fixed": 2, "fixed_inner": 2, "linked": 2, "linked_inner": 2, "opened": 6, "opened_inner": 6}
    assert intercept("-f '*_inner@liblinked*'", *command).calls == {"linked_inner": 2}


@pytest.mark.parametrize("scene", [("processes",), ("jumps",), ("threads", 8, 10), ("coroutines",)])
def test_all_of_the_c_library_can_be_patched(intercept, calls, scene):
    run = intercept("-f '*@*'", calls, *scene, unchanged=True)
    assert run.calls["main"] >= 1 and run.calls["exit"] >= 1 and not run.lost


def test_a_program_built_with_address_sanitizer(intercept, build):
    run = intercept(f"{OURS} -t pthread", build.plain("traced/calls.c", "-fsanitize=address"), "threads", 4, 5)
    assert (run.calls["t_leaf"], run.calls["pthread_create"]) == (20, 4)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_a_crash_loses_nothing(intercept, calls, number):
    run = intercept(OURS, "prlimit", "--core=0", calls, "die", int(number), 5000, status=128 + number)
    assert run.calls == {"t_die": 1, "t_leaf": 5000} and run.open_calls() == ["t_die"]


def test_xz_with_threads(intercept, work):
    data = random.Random(1).randbytes(50000) * 12
    (work / "data").write_bytes(data)
    run = intercept("-f 'lzma_*' -t pthread,posixio,memory", "xz", "-0", "-T3", "--block-size=100000", work / "data")
    packed = (work / "data.xz").read_bytes()
    is_intact = lzma.decompress(packed) == data
    # xz does not wait for its idle threads.
    assert is_intact and not run.lost and all(name.startswith("pthread_") for name in run.open_calls())
    assert sum(call["result"] for call in run.fields("read__out")) == len(data)
    assert sum(call["result"] for call in run.fields("write__out")) == len(packed)
    assert run.calls["lzma_index_append"] == 6
    assert len(run.threads("pthread_mutex_lock__in")) == run.calls["pthread_create"] + 1 > 1


def test_uftrace_counts_the_same_calls(intercept, host, work):
    (work / "data").write_bytes(random.Random(1).randbytes(200000))
    command = "xz", "-0", "-T1", "-k", "-f", work / "data"
    host.run("uftrace", "record", "--force", "--no-event", "-d", work / "peer", *command)
    report = host.run("uftrace", "report", "--no-pager", "-f", "call", "-d", work / "peer").out
    theirs = {name: int(count) for count, name in re.findall(r"^ *(\d+) +(\w+)$", report, re.M)}
    ours = intercept("-f lzma_code -t posixio", *command).calls
    for name in "lzma_code", "read", "write", "close":
        assert ours[name] == theirs[name] > 1, name


def test_python(intercept, host, work):
    script = """if True:
        import _json, ctypes, os, subprocess, threading
        team = [threading.Thread(target=lambda: [os.getppid() for _ in range(100)]) for _ in range(3)]
        [thread.start() for thread in team], [thread.join() for thread in team]
        print(subprocess.check_output(["echo", "child"]), ctypes.CDLL(None).abs(-3), _json.scanstring('a"', 0))"""
    command = "/usr/bin/python3", "-I", "-S", "-c", script
    run = intercept("-f 'getppid,PyInit__json,pthread_create'", *command, unchanged=True)
    assert run.calls == {"getppid": 300, "PyInit__json": 1, "pthread_create": 3}
    assert len(run.threads("getppid__in")) == 3
    whole = host.dsutrace("record", "-f", "*", "-t", "pthread,posixio,stdio,memory", "-o", work / "all", "--", *command)
    assert whole.out == run.out and re.search(r" \d{6,} events, 0 lost", whole.err)


def test_the_functions_of_a_runtime_that_walks_its_stack_are_left_alone(intercept, host, work):
    (work / "main.cc").write_text("namespace v8 { namespace internal { void Run() {} } }\n"
                                  "int main() { v8::internal::Run(); }")
    host.run("c++", "-o", work / "main", work / "main.cc")
    run = intercept("-f '*'", work / "main")
    assert "not patching v8::internal::Run: V8 reads" in run.err and run.calls["main"] == 1


def test_refusals(host, work, build, calls):
    def complaint(*arguments, status=1):
        return host.dsutrace("record", "-o", work / f"run{next(host.numbers)}", *arguments, status=status).err

    assert "is fully static" in complaint("-f", "main", "--", build.plain("traced/calls.c", "-static"))
    assert "is fully static" in complaint("-t", "stdio", "--", build.plain("traced/calls.c", "-static-pie"))
    assert re.search("'t_laef'.*t_leaf", complaint("-f", "t_laef", "--", calls, "repeat", 1))
    assert "add @libc.so.6" in complaint("-f", "getpp*", "--", calls, "repeat", 1)
    assert "it may return twice" in complaint("-f", "vfork", "--", calls, "repeat", 1)
    assert "name it after --" in complaint("-f", "main", status=64)
