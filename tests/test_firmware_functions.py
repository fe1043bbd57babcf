# SPDX-License-Identifier: MIT
"""Functions' entries and exits as sites: by dsu-cc, and by -finstrument-functions."""
import json
import shutil
import subprocess

import pytest

from support import DSU_SIM
from support.board import KIT, TESTS, board_firmware
from support.read import check, dsutrace, events, grouped, wait_for_events

RECURSION = "recursive(recursive(recursive() leaf()) leaf())"
OTHERS = f"two_exits() two_exits(leaf() leaf()) {RECURSION} jump_table() wide()"
NESTED = f"main(all(tail(leaf()) indirect_tail(leaf()) {OTHERS}))"
# A function that has made a tail call is gone.
WITH_TAIL_CALLS = f"main(all(tail() leaf() indirect_tail() leaf() {OTHERS}))"


def tree(traced):
    text = "".join(f"{e['name'][5:-4]}(" if e["name"].endswith("__in") else ") " for e in traced)
    return text.replace(" )", ")").strip()


def output(image):
    return [int(word) for word in subprocess.check_output([DSU_SIM, image]).split()]


@pytest.mark.parametrize("flags, calls", [
    (("--trace-functions",), WITH_TAIL_CALLS), (("--trace-functions", "-O0", "-pipe"), NESTED),
    (("--trace-functions", "-Os", "-msave-restore"), WITH_TAIL_CALLS),
    (("--trace-functions", "-flto", "-ffunction-sections", "-Wl,--gc-sections"), WITH_TAIL_CALLS),
    (("-finstrument-functions",), NESTED)], ids=["O2", "O0", "Os", "lto", "instrument"])
def test_every_call_is_traced_and_the_result_stays(build, host, work, flags, calls):
    done = host.dsutrace("record", "--sim", "-e", "func:*", "-o", work / "out", build.firmware("calls", *flags))
    assert tree(events(work / "out")) == calls
    assert int(done.out.split()[0]) == output(build.firmware("calls"))[0]
    check(work / "out")


def test_a_site_costs_one_instruction_when_off(build):
    # dsu-cc needs this of the compiler, and it changes the code.
    plain = output(build.firmware("calls", "-fno-ipa-ra", "-fno-reorder-blocks-and-partition"))[1]
    sites = 2 * (WITH_TAIL_CALLS.count("(") - 1)
    assert output(build.firmware("calls", "--trace-functions"))[1] == plain + sites


@pytest.mark.parametrize("flag", ["--trace-functions", "-finstrument-functions"])
def test_functions_are_switched_by_name_in_the_file_and_live(build, record, simulator, work, flag):
    image = shutil.copy(build.firmware("calls", flag), work / "calls.elf")
    dsutrace("enable", "-i", image, "func:recursive*", "func:wide__*")
    assert tree(events(record(image))) == "recursive(recursive(recursive())) wide()"
    listed = json.loads(dsutrace("list", "--json", "-i", image).stdout)
    assert "func:two_exits__out" in {row["name"] for row in listed}

    card = simulator()
    recorder = card.start_recording(work / "live", "-e", "func:wide*", build.firmware("calls", flag, FOR_EVER=1))
    wait_for_events(work / "live", 2)
    dsutrace("enable", "-d", card.device, "func:tail*")
    dsutrace("disable", "-d", card.device, "func:wide*")
    wait_for_events(work / "live", len(events(work / "live", status=None)) + 1000)
    recorder.signal(2).wait()
    names = [e["name"] for e in events(work / "live")]
    assert names[0] == "func:wide__in" and set(names[-100:]) == {"func:tail__in", "func:tail__out"}


def test_cxx_functions_and_interrupt_handlers_are_traced(build, record):
    image = build.snippet("""
        namespace dsp { struct Filter { __attribute__((noipa)) int apply(int x) { return x + 1; } }; }
        extern "C" __attribute__((interrupt, aligned(4))) void handler(void) {
            asm volatile("csrr t0, mepc; addi t0, t0, 4; csrw mepc, t0" ::: "t0"); }
        int main(void) {
            register int kept asm("t1") = 41;
            asm volatile("csrw mtvec, %1; ecall" : "+r"(kept) : "r"(handler));
            return dsp::Filter().apply(kept) - 42; }""", "--trace-functions", suffix="cc")
    assert tree(events(record(image))) == "main(handler() dsp_Filter_apply())"


@pytest.mark.slow
@pytest.mark.parametrize("toolchain", ["gcc-rv64", "gcc-thumb", "clang-rv32"])
def test_other_toolchains_trace_functions_on_a_board(build, make_board, work, toolchain):
    elf = board_firmware(build, toolchain, "-finstrument-functions", "-falign-functions=16", KIT / "dsu_functions.c",
                         main=TESTS / "shares.c")
    board = make_board(toolchain, elf=elf).start().wait_for_boot()
    recorder = board.start_recording(work / "out", "-e", "func:heavy*", "-e", "func:light*")
    board.control.wanted = 50
    recorder.wait()
    assert tree(events(work / "out")) == " ".join(["heavy() light()"] * 50)
    assert len(grouped(events(work / "out"), "source")) == 1
