# SPDX-License-Identifier: MIT
"""dsu-sim: its interpreter beside QEMU's, its faults and its determinism."""
import random
import subprocess

import pytest

from support import DSU_CC, DSU_SIM
from support.read import events, everything, grouped, info

EDGES = [0, 1, 2, 31, 32, 0x7fffffff, 0x80000000, 0xffffffff, 0xfffff800, 0x7ff, 0x8000, 0x80]
# sp points at the scratch memory, and so does s0, for the compressed loads and stores.
REGISTERS = [f"x{n}" for n in (1, 3, 4, 5, 6, 7, *range(9, 32))]
COMPRESSIBLE = [f"x{n}" for n in range(9, 16)]
SCRATCH = 256


def random_instructions(rng):
    pool = rng.choice([REGISTERS, COMPRESSIBLE])
    rd, rs2 = rng.choice(pool + ["x0"]), rng.choice(pool + ["x0"])
    rs1 = rng.choice([rd, rng.choice(pool)])
    immediate = rng.choice([rng.randint(-2048, 2047), rng.randint(-32, 31)])
    width, suffix = rng.choice([(1, "b"), (2, "h"), (4, "w"), (4, "w")])
    place = f"{rng.randrange(0, SCRATCH, width)}({rng.choice(['sp', 's0'])})"
    kept = rng.choice(pool)

    def any_of(names):
        return rng.choice(names.split())

    return rng.choice([
        f"{any_of('add sub and or xor sll srl sra slt sltu')} {rd}, {rs1}, {rs2}",
        f"{any_of('mul mulh mulhu mulhsu div divu rem remu')} {rd}, {rs1}, {rs2}",
        f"{any_of('addi andi ori xori slti sltiu')} {rd}, {rs1}, {immediate}",
        f"{any_of('slli srli srai')} {rd}, {rs1}, {rng.randrange(32)}",
        f"lui {rd}, {rng.choice([rng.randrange(1 << 20), rng.randrange(1, 32), 0xfffe3])}",
        f"li {rd}, {rng.choice(EDGES + [rng.getrandbits(32)])}",
        f"l{suffix}{any_of('u _').strip('_') if width < 4 else ''} {rd}, {place}",
        f"s{suffix} {rs2}, {place}",
        f"amo{any_of('swap add and or xor min max minu maxu')}.w {rd}, {rs2}, (s0)",
        f"lr.w {rd}, (s0); sc.w {rs1}, {rs2}, (s0)",
        f"{any_of('beq bne blt bge bltu bgeu')} {rs1}, {rs2}, 1f; addi {kept}, {kept}, 77; 1:",
        f"jal {kept}, 1f; 2: nop; 1: lla {rs2}, 2b; sub {kept}, {kept}, {rs2}; li {rs2}, 0"
        if rs2 not in (kept, "x0") else f"addi {kept}, sp, 64; sub {kept}, {kept}, sp",
        f"lla {kept}, 1f; jalr {kept}, {kept}; nop; 1: andi {kept}, {kept}, 1",
        f"addi sp, sp, {16 * rng.randint(-8, 8)}; sub {kept}, sp, s0; mv sp, s0",
    ])


def random_function(seed):
    """`scramble` leaves its scratch memory, and then all the registers that it used, in `result`."""
    rng = random.Random(seed)
    return "\n".join([
        ".option norelax", ".text", ".globl scramble, result", "scramble: lla t0, saved",
        *(f"sw x{n}, {4 * n}(t0)" for n in range(1, 32)),
        "lla sp, result", "mv s0, sp",
        *(f"li {register}, {rng.getrandbits(32)}" for register in REGISTERS),
        *(line for step in range(3000) for line in (
            random_instructions(rng),
            # So that a wrong value counts even if it is soon overwritten.
            *([f"amoadd.w x0, {register}, (s0)" for register in REGISTERS] if step % 8 == 0 else []))),
        *(f"sw {register}, {SCRATCH + 4 * i}(sp)" for i, register in enumerate(REGISTERS)),
        "lla t0, saved", *(f"lw x{n}, {4 * n}(t0)" for n in range(1, 32) if n != 5), "ret",
        ".data", ".balign 16", "saved: .zero 128", f"result: .zero {SCRATCH + 128}", ""])


ON_THE_CARD = f"""#include <stdio.h>
extern unsigned char result[];
void scramble(void);
int main(void) {{ scramble(); for (int i = 0; i < {SCRATCH + 128}; i++) printf("%02x", result[i]); }}"""
ON_LINUX = f""".globl _start
_start: call scramble; li a0, 1; lla a1, result; li a2, {SCRATCH + 128}; li a7, 64; ecall
li a0, 0; li a7, 93; ecall
"""


@pytest.mark.parametrize("seed", range(8))
def test_the_interpreter_agrees_with_qemu(host, work, seed):
    for name, text in (("scramble.s", random_function(seed)), ("card.c", ON_THE_CARD),
                       ("linux.s", ON_LINUX)):
        (work / name).write_text(text)
    host.run(DSU_CC, "-c", "-o", work / "scramble.o", work / "scramble.s")
    host.run(DSU_CC, "-o", work / "card", work / "card.c", work / "scramble.o")
    host.run("riscv64-unknown-elf-gcc", "-march=rv32imac", "-mabi=ilp32", "-nostdlib", "-mno-relax",
             "-Wl,--no-relax", "-o", work / "linux", work / "linux.s", work / "scramble.o")
    expected = subprocess.check_output(["qemu-riscv32", work / "linux"])
    assert len(set(expected)) > 30
    assert host.run(DSU_SIM, work / "card").out == expected.hex()


def test_all_288_cores_run_and_main_gives_the_status(build, host):
    image = build.snippet("""static unsigned seen;
static void mark(void *unused) { (void)unused; __atomic_fetch_or(&seen, 1U << fw_core(), 5); }
int main(void) {
    fw_parallel(mark, NULL);
    printf("%u %d\\n", fw_cluster(), __builtin_popcount(seen));
    return fw_cluster() == 18 ? 42 : 0;
}""")
    lines = host.run(DSU_SIM, f"{image}@0-15,io0-io3", status=42).out.splitlines()
    assert sorted(lines) == sorted(f"{n} {17 if n < 16 else 4}" for n in range(20))


@pytest.mark.parametrize("declarations", ["enum { start = 0 };", "__thread volatile char start = 0x11;"])
def test_each_core_and_thread_has_its_own_errno(build, host, declarations):
    host.run(DSU_SIM, build.snippet("""#include <errno.h>
#include <stdlib.h>
""" + declarations + """
static void keep(void *number) {
    int mine = errno = start + fw_core() + (int)number;
    fw_sleep_us(10);
    if (*(volatile int *)&errno != mine || (start != 0 && start != 0x11)) abort();
}
int main(void) {
    struct fw_thread *thread = fw_thread_create("other", keep, (void *)100);
    fw_parallel(keep, NULL);
    fw_thread_join(thread);
}"""))


def test_cycles_repeat_exactly_and_follow_the_cost_of_instructions(build, host):
    image = build.snippet("""volatile int a = 1000, b = 7;
#define TIME(work) ({ uint64_t t = fw_cycles(); for (int i = 0; i < 1000; i++) work; \\
                      (unsigned long)(fw_cycles() - t); })
int main(void) { printf("%lu %lu %lu", TIME(a = a + b), TIME(a = a / b), TIME(fw_sleep_us(10))); }""")
    first, second = (host.run(DSU_SIM, image).out for _ in range(2))
    adding, dividing, sleeping = map(int, first.split())
    assert first == second and 1000 < adding < dividing and 4e6 <= sleeping < 5e6


@pytest.mark.parametrize("statement, cause", [
    ("*(volatile int *)8 = 1;", "store"), ("sink = *(volatile int *)0x7000000;", "load"),
    ('__asm__("unimp");', "illegal"), ("((void (*)(void))sink)(); sink++;", "fetch|jump"),
])
def test_a_fault_stops_its_cluster_and_keeps_the_trace(build, host, work, statement, cause):
    image = build.snippet(f"""DSU_DECLARE_TRACEPOINT(app, alive, ())
volatile int sink;
static void work(void *unused) {{
    (void)unused;
    dsu_tracepoint(app, alive);
    fw_sleep_us(50);
    if (fw_cluster() == 1 && fw_core() == 5) {{
#line 700
        {statement}
    }}
}}
int main(void) {{ fw_parallel(work, NULL); fw_sleep_us(100); dsu_tracepoint(app, alive); }}""",
                          "-Wno-array-bounds")
    for process in (host.run(DSU_SIM, f"{image}@0-1", status=1),
                    host.dsutrace("record", "--sim", "-e", "app:*", "-o", work / "out", f"{image}@0-1",
                                  status=1)):
        assert "node1" in process.err and "core5" in process.err.replace("core 5", "core5")
        assert ".c:700" in process.err and any(word in process.err for word in cause.split("|"))
    named = grouped(everything(work / "out"), "name")
    assert len(named["app:alive"]) == 2 * 17 + 1 and info(work / "out")["complete"]
    assert [e["source"] for e in named["dsu:fault"]] == ["card0/node1/core5"]


def test_firmware_that_nothing_can_wake_is_reported(build, host):
    image = build.snippet("int main(void) { char byte; return fw_receive(NULL, &byte, 1); }")
    assert "stuck" in host.run(DSU_SIM, image, status=1).err


def test_a_wrong_setting_is_named(host):
    assert "drift-ppm" in host.run(DSU_SIM, "--set", "drift=5", "x", status=64).err
    assert "from 1 to 56" in host.run(DSU_SIM, "--clusters", "57", "x", status=64).err


@pytest.mark.parametrize("cycles, fewest, most", [(0, 0, 0), (1, 100, 10_000)])
def test_threads_get_on_with_any_time_slice(build, record, cycles, fewest, most):
    image = build.snippet(f"""
        static void work(void *a) {{ (void)a; DSU_SCOPE(app, work); for (volatile int i = 0; i < 5000; i++); }}
        int main(void) {{
            fw_set_time_slice({cycles});
            struct fw_thread *a = fw_thread_create("a", work, 0), *b = fw_thread_create("b", work, 0);
            fw_thread_join(a);
            fw_thread_join(b);
            return 0;
        }}""")
    names = [e["name"] for e in events(record("-e", "app:*,os:context_switch", image))]
    assert names.count("app:work__out") == 2
    assert fewest <= names[names.index("app:work__in"):names.index("app:work__out")].count("os:context_switch") <= most
