# SPDX-License-Identifier: MIT
"""Performance counters: <epapi.h> on the simulator and the boards, and `record --counters`."""
import json
import re
import subprocess

import pytest

from support import BUILD, DSU_SIM
from support.board import KIT, TESTS, TOOLCHAINS, board_firmware
from support.read import (babeltrace_events, comparable, dsutrace, everything, grouped, merged, refusal)

FAST_LINK = "link-rate=1e12,total-rate=1e14"
GROUPS = [("icache_misses", "dcache_misses", "stalls"), ("icache_hits", "icache_misses", "fetch_stalls"),
          ("dcache_hits", "dcache_misses", "load_stalls"), ("branches_taken", "branches_not_taken", "jumps"),
          ("execute_stalls", "sync_stalls", "trace_stalls")]
PRESETS = {
    "TOT_CYC": "cycles", "TOT_INS": "instructions", "L1_ICM": "icache_misses", "L1_ICH": "icache_hits",
    "L1_ICA": "icache_hits icache_misses", "L1_ICR": "icache_hits icache_misses", "L1_DCM": "dcache_misses",
    "L1_LDM": "dcache_misses", "L1_DCH": "dcache_hits", "L1_DCA": "dcache_hits dcache_misses",
    "L1_DCR": "dcache_hits dcache_misses", "L1_TCM": "icache_misses dcache_misses", "RES_STL": "stalls",
    "MEM_RCY": "load_stalls", "STL_ICY": "fetch_stalls", "BR_TKN": "branches_taken", "BR_NTK": "branches_not_taken",
    "BR_UCN": "jumps", "BR_CN": "branches_taken branches_not_taken",
    "BR_INS": "branches_taken branches_not_taken jumps",
}


def turn(instructions, taken=1, not_taken=0, jumps=0, hits=0, misses=0, fetch_misses=0, execute=0, sync=0):
    """By the cycle model of docs/simulator.md."""
    execute += taken + jumps
    stalls = execute + sync + 10 * (misses + fetch_misses)
    counts = {"cycles": instructions + stalls, "instructions": instructions, "stalls": stalls,
              "icache_hits": instructions - fetch_misses, "icache_misses": fetch_misses, "dcache_hits": hits,
              "dcache_misses": misses, "fetch_stalls": 10 * fetch_misses, "load_stalls": 10 * misses,
              "execute_stalls": execute, "sync_stalls": sync, "trace_stalls": 0, "branches_taken": taken,
              "branches_not_taken": not_taken, "jumps": jumps}
    return counts | {f"PAPI_{name}": sum(counts[term] for term in terms.split()) for name, terms in PRESETS.items()}


KERNELS = {
    "plain": turn(5), "divide": turn(3, execute=16), "load_hits": turn(4, hits=2),
    "load_misses": turn(5, hits=1, misses=2), "fetch_misses": turn(4, 0, 1, jumps=2, fetch_misses=2),
    "branches": turn(7, taken=2, not_taken=2, jumps=1), "atomics": turn(3, sync=10),
}


def simulate(image):
    return subprocess.run([DSU_SIM, image], capture_output=True, text=True, check=True).stdout


def counter_rows(*arguments):
    return json.loads(dsutrace("stats", "--json", "--counters", *arguments).stdout)


def test_every_event_counts_what_is_known_beforehand_as_do_the_registers(build):
    lines = (line.split() for line in simulate(build.firmware("events")).splitlines())
    counted = {(kernel, int(turns), event): int(count) for kernel, turns, event, count in lines}
    registers = {f"{number}.{index}": event for number, group in enumerate(GROUPS, 1)
                 for index, event in enumerate(("cycles", "instructions", *group))}
    assert {event for _, _, event in counted} == {*KERNELS["plain"], *registers}
    for kernel, known in KERNELS.items():
        for name in (*known, *registers):
            per_turn = known[registers.get(name, name)]
            assert counted[kernel, 3000, name] - counted[kernel, 2000, name] == 1000 * per_turn, (kernel, name)
            # The first and the last turn differ, and the reads count too.
            assert abs(counted[kernel, 2000, name] - 2000 * per_turn) < 150, (kernel, name)


def test_the_calls_behave_as_papis_and_count_for_each_thread(build):
    added = re.fullmatch(r"a read adds (\d+)\n", output := simulate(build.firmware("papi")))
    assert added and int(added[1]) <= 11, output


def test_a_set_stops_when_its_thread_ends(build):
    """The card has 128 sets."""
    assert simulate(build.snippet("""#include <epapi.h>
static int set = PAPI_NULL, started;
static void spin(void) { for (int n = 0; n < 1000; n++) __asm__ volatile(""); }
static void high_level(void *unused) { (void)unused; started += !ePAPI_start_counters((int[]){ PAPI_TOT_INS }, 1); }
static void low_level(void *unused) { (void)unused; ePAPI_start(set); spin(); }
int main(void) {
    long long count = 0;
    for (int n = 0; n < 200; n++) fw_thread_join(fw_thread_create("high", high_level, NULL));
    ePAPI_create_eventset(&set);
    ePAPI_add_event(set, PAPI_TOT_INS);
    fw_thread_join(fw_thread_create("low", low_level, NULL));
    spin();
    int error = ePAPI_read(set, &count);
    printf("%d started; error %d; %d thousand", started, error, (int)count / 1000);
}""")) == "200 started; error 0; 2 thousand"


def test_signatures_and_constants_are_those_of_papis_own_header(build, work):
    def declared(header, prefix):
        (work / "use.c").write_text(f"#include <{header}>\n")
        subprocess.run(["cc", "-fsyntax-only", f"-I{BUILD}/include", "-aux-info", work / "aux", work / "use.c"],
                       check=True)
        return {name: (result, arguments) for result, name, arguments in
                re.findall(rf"extern (.*?)\b{prefix}(\w+) (\(.*\));", (work / "aux").read_text())}

    def values(header, names):
        prints = "".join(f'printf("{name} %d\\n", {name});' for name in names)
        (work / "use.c").write_text(f"#include <stdio.h>\n#include <{header}>\nint main(void) {{ {prints} }}")
        return subprocess.check_output([build.compile("cc", "constants", f"-I{BUILD}/include", work / "use.c")])

    ours, theirs = declared("epapi.h", "ePAPI_"), declared("papi.h", "PAPI_")
    # PAPI 6 has dropped the high level of 5.7.
    dropped = {"start_counters", "read_counters", "accum_counters", "stop_counters", "num_counters", "flips", "flops"}
    assert set(ours) - set(theirs) == dropped | {"switch_thread", "end_thread"}
    assert {name: ours[name] for name in ours if name in theirs} == {
        name: theirs[name] for name in theirs if name in ours}
    text = (BUILD / "include/epapi.h").read_text()
    names = {*re.findall(r"#define (PAPI_\w+) ", text), *(f"PAPI_{name}" for name in re.findall(r"\bX\((\w+)\)", text))}
    names.remove("PAPI_VER_CURRENT")
    assert len(ours) >= 35 and len(names) > 130
    assert values("epapi.h", sorted(names)) == values("papi.h", sorted(names))


def run_on_board(build, make_board, toolchain, *flags):
    board, compiler, *target = TOOLCHAINS[toolchain.replace("clang", "gcc")].split()
    libgcc = subprocess.check_output([compiler, *target, "-print-libgcc-file-name"], text=True).strip()
    elf = board_firmware(build, toolchain, *sorted(KIT.glob("epapi/*.c")), libgcc, *flags, main=TESTS / "papi.c")
    failed_line, *results = make_board(toolchain, elf=elf).start("-icount", "0").wait_for_boot().control.counted
    assert failed_line == 0
    return results


@pytest.mark.slow
@pytest.mark.parametrize("toolchain", ["gcc-rv32", "gcc-rv64", "clang-rv32"])
def test_the_standard_registers_count_on_qemus_virt(build, make_board, toolchain):
    added, tlb_misses, _ = run_on_board(build, make_board, toolchain)
    assert added <= 11 and 100 <= tlb_misses <= 110


@pytest.mark.slow
@pytest.mark.parametrize("toolchain, flags", [("gcc-thumb", ()), ("gcc-thumb", ("-DEPAPI_DWT=0x21800000", "-flto")),
                                              ("clang-thumb", ("-DEPAPI_DWT=0x21800000",))])
def test_a_missing_dwt_is_refused_and_one_in_memory_is_read(build, make_board, toolchain, flags):
    assert run_on_board(build, make_board, toolchain, *flags) == [0, 0, 0]


def test_stats_give_counts_per_span_and_thread(build, record, work):
    recording = record("--counters=dcache", "-e", "app:*,os:thread_name", build.firmware("counted"), sim=FAST_LINK)
    rows = {(row["kind"], row["name"]): row for row in counter_rows(recording) if row["source"] == "all"}
    hits, misses, outer = (rows["span", f"app:{name}"] for name in ("hits", "misses", "outer"))
    assert (hits["calls"], misses["calls"], outer["calls"]) == (10, 8, 2)
    assert hits["dcache_hits"] + hits["dcache_misses"] == pytest.approx(10 * 30000 * 2, rel=0.01)
    assert hits["instructions"] == pytest.approx(10 * 30000 * 4, rel=0.001)
    assert hits["dcache_misses"] < 500 and misses["dcache_misses"] == pytest.approx(8 * 10000 * 2, rel=0.001)
    assert outer["instructions"] - hits["instructions"] == pytest.approx(10 * 1000 * 5, rel=0.01)
    assert misses["ipc"] == pytest.approx(5 / 26, abs=0.002)
    assert rows["thread", "misser"]["dcache_misses"] == pytest.approx(misses["dcache_misses"], rel=0.001)
    assert rows["interrupts", ""]["instructions"] > 1000

    notes = [e for e in everything(recording) if e["name"] == "dsu:counts"]
    assert sum(e["fields"]["cycles"] for e in notes) == sum(r["cycles"] for r in rows.values() if r["kind"] != "span")
    ctf = merged(work / "ctf", recording)
    assert comparable(e for e in babeltrace_events(ctf) if e["name"] == "dsu:counts") == comparable(notes)
    assert counter_rows(ctf) == counter_rows(recording)
    assert "dcache_misses" in dsutrace("stats", recording).stdout


def test_trace_stalls_are_those_that_the_dsu_reports(build, record):
    recording = record("--counters=stalls", build.snippet("""
        DSU_DECLARE_TRACEPOINT(app, tick, ())
        int main(void) { for (int i = 0; i < 5000; i++) dsu_tracepoint(app, tick); }"""), sim="link-rate=1e7")
    by_name = grouped(everything(recording), "name")
    stalled = sum(e["fields"]["cycles"] for e in by_name["dsu:stall"])
    assert 0 < stalled == sum(e["fields"]["trace_stalls"] for e in by_name["dsu:counts"])


def test_the_exports_draw_rates(build, record, work):
    recording = record("--counters=dcache", "-e", "app:*", build.firmware("counted"), sim=FAST_LINK)
    dsutrace("export", "--format", "chrome", "-o", work / "out.json", recording)
    drawn = json.loads((work / "out.json").read_text())["traceEvents"]
    values = [value for e in drawn if e["ph"] == "C" and "dcache_misses" in e["name"] for value in e["args"].values()]
    assert pytest.approx(2000 / 26, abs=0.5) in values and not any(e.get("name") == "dsu:counts" for e in drawn)
    dsutrace("export", "--format", "perfetto", "-o", work / "out.pftrace", recording)
    assert b"instructions per cycle" in (work / "out.pftrace").read_bytes()


def test_counting_changes_no_cycle(build, record):
    def cycles(*options):
        # --profile switches the names on, which are a tracepoint like any other.
        traced = everything(record(*options, "-e", "app:*", "-e", "os:thread_name", build.firmware("counted"),
                                   sim=FAST_LINK))
        traced = [e for e in traced if e["name"].startswith("app:")]
        return sorted((e["source"], e["name"], e["cycles"] - traced[0]["cycles"]) for e in traced)

    assert cycles("--counters", "--profile") == cycles()


def test_an_unknown_group_is_refused_with_the_known_ones(work):
    assert "branches" in refusal("record", "--sim", "--counters=nothing", "-o", work / "out", status=64)
