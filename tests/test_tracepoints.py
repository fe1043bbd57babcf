# SPDX-License-Identifier: MIT
"""The firmware's macros: what they record, what they cost, and what the compiler refuses."""
import json
import re
import shutil
import subprocess

import pytest

from support import DSU_CC, DSU_SIM
from support.build import PRELUDE, STRICT
from support.read import column, dsutrace, events, everything, grouped

HEADER = """#ifndef EVENTS_H
#define EVENTS_H
#include <dsutrace/tracepoint.h>
DSU_DECLARE_TRACEPOINT(app, shared, (DSU_DEC_FIELD(int, n), DSU_STRING_FIELD(const char *, who)))
DSU_DECLARE_TRACEPOINT(app, bare, ())
DSU_DECLARE_TRACEPOINT(app, dead, (DSU_DEC_FIELD(int, n)))
static inline void inlined(int n) { dsu_tracepoint(app, shared, n, "header"); }
#endif
"""
PROJECT = {
    "events.h": HEADER,
    "main.c": """#include "events.h"
#include "events.h"
void library(void), cxx(void);
int main(void) {
    dsu_tracepoint(app, shared, 1, "main"); inlined(2); library(); cxx(); dsu_tracepoint(app, bare);
}""",
    "library.c": """#include "events.h"
void library(void) { dsu_tracepoint(app, shared, 3, "library"); inlined(4); }
void unused(int n) { dsu_tracepoint(app, dead, n); }""",
    "cxx.cc": """#include "events.h"
enum class colour : short { red = -3 };
DSU_DECLARE_TRACEPOINT(app, cxx, (DSU_DEC_FIELD(colour, n), DSU_DEC_FIELD(bool, yes)))
template <int N> void instance() { dsu_tracepoint(app, shared, N, "template"); }
extern "C" void cxx() { instance<5>(); [] { dsu_tracepoint(app, cxx, colour::red, true); }(); }""",
}


def listed(image):
    return {tp["name"]: tp for tp in json.loads(dsutrace("list", "--json", "-i", image).stdout)}


def build_project(work, flags):
    for name, text in PROJECT.items():
        (work / name).write_text(text)
    for argv in ([DSU_CC, *STRICT, *flags, "-c", "main.c", "library.c", "cxx.cc"],
                 ["riscv64-unknown-elf-gcc-ar", "rcs", "libpart.a", "library.o", "cxx.o"],
                 [DSU_CC, *flags, "-o", "image.elf", "main.o", "-L.", "-lpart"]):
        subprocess.run(argv, cwd=work, check=True)
    return work / "image.elf"


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-Os", "-O2 -flto", "-Os -flto", "-O2 -s",
                                   "-O2 -ffunction-sections -Wl,--gc-sections"])
def test_sites_work_however_the_image_is_built(work, record, flags):
    image = build_project(work, flags.split())
    assert events(record("-e", "none", image)) == []
    assert [(e["name"], *e["fields"].values()) for e in events(record("-e", "app:*", image))] == [
        ("app:shared", 1, "main"), ("app:shared", 2, "header"), ("app:shared", 3, "library"),
        ("app:shared", 4, "header"), ("app:shared", 5, "template"), ("app:cxx", -3, 1), ("app:bare",)]
    if "gc-sections" in flags or "lto" in flags:
        assert "app:dead" not in listed(image)


def test_one_define_compiles_every_site_out(host, work):
    image = build_project(work, ["-O2", "-DDSU_TRACE_DISABLE"])
    assert ".dsu." not in host.run("readelf", "-SW", image).out
    host.run(DSU_SIM, image)


def test_kalrays_names_compile_and_record(build, record):
    image = build.snippet("""#include <mppa_trace.h>
MPPA_DECLARE_TRACEPOINT(test, tp1, (MPPA_TRACEPOINT_DEC_FIELD(int, value1)))
MPPA_DECLARE_TRACEPOINT(test, tp4, (MPPA_TRACEPOINT_STRING_FIELD(char *, str),
                                    MPPA_TRACEPOINT_HEX_FIELD(long long, llvalue)))
int main(int argc, char **argv, char **env) {
    unsigned int val1 = 1;
    mppa_trace_init();
    mppa_tracepoint(test, tp1, val1);
    mppa_tracepoint(test, tp4, "text", 0x123456789abcdefULL);
}""", "-Wno-unused-parameter")
    assert [e["fields"] for e in events(record("-e", "test:*", image))] == [
        {"value1": 1}, {"str": "text", "llvalue": 0x123456789abcdef}]


def test_arguments_are_evaluated_once_and_only_when_on(build, record):
    image = build.snippet("""DSU_DECLARE_TRACEPOINT(app, e, (DSU_DEC_FIELD(int64_t, n)))
int main(void) { int calls = 10; dsu_tracepoint(app, e, ++calls); return calls; }""")
    record("-e", "none", image, status=10)
    assert column(events(record("-e", "app:e", image, status=11)), "n") == [11]


@pytest.mark.parametrize("fields, arguments, complaint", [
    ("DSU_DEC_FIELD(int, n)", ', "text"', "makes integer from pointer"),
    ("DSU_STRING_FIELD(const char *, s)", ", 3", "makes pointer from integer"),
    ("DSU_STRING_FIELD(const char *, s)", ", (int *)0", "incompatible pointer type"),
    ("DSU_DEC_FIELD(int, n)", "", "too few arguments"),
    ("", ", 1", "too many arguments"),
    ("DSU_DEC_FIELD(float, n)", ", 1", "field n is no integer"),
    ("DSU_FLOAT_FIELD(int, n)", ", 1", "field n is no float"),
    (",".join(f"DSU_DEC_FIELD(int, n{i})" for i in range(11)), "", "at most 10 fields"),
])
@pytest.mark.parametrize("mode", ["-O2", "-DDSU_TRACE_DISABLE"])
def test_the_compiler_checks_types(host, work, fields, arguments, complaint, mode):
    (work / "bad.c").write_text(f"{PRELUDE}DSU_DECLARE_TRACEPOINT(app, e, ({fields}))\n"
                                f"void f(void) {{ dsu_tracepoint(app, e{arguments}); }}")
    assert complaint in host.run(DSU_CC, mode, "-fsyntax-only", work / "bad.c", status=1).err


@pytest.mark.parametrize("other", ["DSU_DEC_FIELD(unsigned, n)", "DSU_DEC_FIELD(int, m)",
                                   "DSU_HEX_FIELD(int, n)"])
@pytest.mark.parametrize("mode", ["-O2", "-flto"])
def test_two_different_declarations_of_one_name_do_not_link(host, work, other, mode):
    for name, field, body in (("a", "DSU_DEC_FIELD(int, n)", "void b(void); int main(void) { b();"),
                              ("b", other, "void b(void) {")):
        (work / f"{name}.c").write_text(f"{PRELUDE}DSU_DECLARE_TRACEPOINT(app, e, ({field}))\n"
                                        f"{body} dsu_tracepoint(app, e, 1); }}")
    linker = host.run(DSU_CC, mode, "-o", work / "image", work / "a.c", work / "b.c", status=1)
    assert re.search(r"multiple definition of `dsu_tracepoint.app.e|dsu_tracepoint.app.e' is already",
                     linker.err)


def test_cost_in_instructions_and_bytes(build, host, work):
    image = shutil.copy(build.firmware("cost"), work)
    assert host.run(DSU_SIM, image).out.split() == ["1"] * 5
    dsutrace("enable", "-i", image, "cost:*")
    for arguments, count in enumerate(host.run(DSU_SIM, image).out.split()):
        assert 2 + arguments < int(count) <= 4 + arguments
    symbols = host.run("riscv64-unknown-elf-nm", "-S", image).out
    sizes = {name: int(size, 16) for size, name in re.findall(r" (\w+) [Tt] (\S+)", symbols)}
    assert sizes["with4"] + sizes.get("with4.cold", 0) - sizes["bare"] <= 32


def test_an_interrupt_or_a_switch_at_each_instruction_leaves_records_whole(build, host, record):
    image = build.firmware("interrupted")
    traced = events(record("-e", "test:*,os:context_switch", image, sim="link-rate=1e12,total-rate=1e12"))
    assert [e["cycles"] for e in traced] == sorted(e["cycles"] for e in traced)
    named = grouped(traced, "name")
    by_text = grouped([e["fields"] for e in traced if e["name"].startswith("test:")], "text")
    for text, count in (("victim", 600), ("handler", 600), ("left", 3000), ("the right one", 3000)):
        assert [(f["n"], f["wide"]) for f in by_text.pop(text)] == [(n, n * 0x100000001)
                                                                    for n in range(count)]
    assert by_text == {} and len(named["os:context_switch"]) > 500

    code = host.run("riscv64-unknown-elf-objdump", "-d", "--disassemble=victim", image).out
    stores = {int(address, 16) for address in re.findall(r"^(\w+):.*\(zero\)", code, re.MULTILINE)}
    # Three of them end a string that is too long, and do not run here.
    assert len(stores) >= 9 and len(stores - set(column(named["test:handler"], "at"))) == 3


def test_the_runtime_reports_through_the_hooks_and_only_when_asked(build, record):
    image = build.snippet("""static struct fw_mutex lock;
static int total;
static void add(void *unused) {
    (void)unused;
    for (int i = 0; i < 50; i++) {
        fw_mutex_lock(&lock);
        int seen = total; fw_yield(); total = seen + 1;
        fw_mutex_unlock(&lock);
    }
}
static void tick(void *unused) { (void)unused; }
int main(void) {
    if (fw_cluster() == 1) return fw_receive(NULL, &total, sizeof(total)) != 4 || total != 18 * 50;
    struct fw_thread *thread = fw_thread_create("adder", add, NULL);
    fw_timer_start(100, 0, tick, NULL);
    fw_parallel(add, NULL);
    fw_thread_join(thread);
    return fw_send(1, &total, sizeof(total));
}""")
    assert all(tp["state"] == "off" for tp in listed(image).values())
    recording = record("-e", "os:*,noc:*", f"{image}@0-1")
    named = grouped(everything(recording), "name")
    assert "adder" in column(named["os:thread_name"], "name")
    assert column(named["os:thread_end"], "thread")[0] in column(named["os:thread_start"], "thread")
    assert len(named["os:irq__in"]) == len(named["os:irq__out"]) > 0
    assert len(named["os:lock__in"]) == len(named["os:lock__out"]) == len(named["os:unlock"]) >= 900
    assert named["os:context_switch"] and len(named["noc:receive__out"]) == 1
    dsutrace("check", recording)
