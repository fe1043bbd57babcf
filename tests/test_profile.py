# SPDX-License-Identifier: MIT
"""`dsutrace profile`, on firmware whose shares are known."""
import json
import shutil
import subprocess

import pytest

from support import ROOT
from support.board import HZ, TESTS, board_firmware
from support.read import dsutrace, events, everything, grouped, merged, refusal

# Of the running time, which is 70% of all.
FUNCTIONS = {"heavy": 4 / 7, "light": 2 / 7, "[no symbol]": 1 / 7}
USAGE = {"running": 0.7, "idle": 0.1, "asleep": 0.2}


def profile(*arguments):
    return json.loads(dsutrace("profile", "--json", *arguments).stdout)


def shares(rows):
    return {row["name"]: row["share"] for row in rows if row["share"] > 0.02}


def within_2_points(known):
    return pytest.approx(known, abs=0.02)


def usage(row):
    return {state: row[state] for state in USAGE}


def line_of(remark):
    lines = (ROOT / "tests/firmware/shares.c").read_text().splitlines()
    return f"{ROOT}/tests/firmware/shares.c:{next(n for n, line in enumerate(lines, 1) if remark in line)}"


def test_known_shares_are_found_on_272_cores_at_once_and_the_capture_stands_alone(build, record, work):
    image = shutil.copy(build.firmware("shares"), work / "shares.elf")
    recording = record("--profile=1us", f"{image}@0-15")
    image.unlink()
    found = profile(recording)
    assert len(found["sources"]) == 272
    assert all(usage(row) == within_2_points(USAGE) for row in (found["utilisation"], *found["sources"]))
    assert shares(found["functions"]) == within_2_points(FUNCTIONS)
    assert shares(found["owners"]) == within_2_points({"task:filter": 5 / 7, "main": 2 / 7})
    assert sum(row["sampled_ns"] for row in found["over_time"]) == found["utilisation"]["sampled_ns"]
    task = profile("--within", "task:filter", "--source", "*/node7/core16", recording)
    assert [row["source"] for row in task["sources"]] == ["card0/node7/core16"]
    assert shares(task["functions"]) == within_2_points({"heavy": 0.8, "light": 0.2})
    lines = shares(task["lines"])
    assert [lines[line_of("first line")], lines[line_of("second line")]] == within_2_points([0.6, 0.2])


def test_both_transports_carry_samples(build, card, work):
    card.machine.dsutrace("record", "-d", card.device, "--profile=2us", "--counters", "-o", work / "out",
                          build.firmware("shares"))
    assert shares(profile(work / "out")["functions"]) == within_2_points(FUNCTIONS)
    assert json.loads(dsutrace("stats", "--json", "--counters", work / "out").stdout)


def test_text_folded_stacks_and_a_window_agree_with_the_json(build, record, work):
    recording = record("--profile=1us", build.firmware("shares"))
    found = profile(recording)
    stacks = {stack: int(ns) for stack, ns in
              (line.rsplit(" ", 1) for line in dsutrace("profile", "--folded", recording).stdout.splitlines())}
    assert sum(stacks.values()) == sum(row["ns"] for row in found["functions"])
    assert stacks["task:filter;heavy"] == found["functions"][0]["ns"]
    assert [stacks[f"{owner};light"] / sum(stacks.values()) for owner in ("main", "task:filter")] == within_2_points(
        [1 / 7, 1 / 7])
    text = dsutrace("profile", "--by-source", recording).stdout
    assert text.startswith("17 cores over ") and f"{100 * found['functions'][0]['share']:.1f}%" in text
    begin, end = (grouped(events("--source", "*/core3", recording), "name")[f"task:filter__{edge}"][5]["rel_ns"]
                  for edge in ("in", "out"))
    window = profile("--source", "*/core3", "--begin", f"{begin + 3000}ns", "--end", f"{end - 3000}ns", recording)
    assert window["utilisation"]["running"] == 1 and set(shares(window["owners"])) == {"task:filter"}
    from_ctf = profile(merged(work / "ctf", recording))
    assert from_ctf == found


def test_no_sleep_is_placed_in_the_task_that_follows_it(build, record):
    """The simulator sees that a core has woken within one turn of 200 cycles."""
    traced = everything(record("--profile=1us", build.firmware("shares")))
    late = []
    for of_core in grouped(traced, "source").values():
        begun = None
        for event in of_core:
            if event["name"].startswith("task:filter"):
                begun = event["cycles"] if event["name"].endswith("__in") else None
            elif event["name"] == "dsu:sample" and event["fields"]["state"] == "asleep":
                late.append(event["cycles"] - begun if begun else 0)
    assert len(late) >= 17 * 80 and max(late) <= 200


def test_a_stripped_image_is_shown_as_such(build, record, work):
    subprocess.run(["riscv64-unknown-elf-strip", "-o", work / "stripped.elf", build.firmware("shares")], check=True)
    found = profile(record("--profile=2us", work / "stripped.elf"))
    assert shares(found["functions"]) == {"[stripped image]": 1} and found["lines"][0]["name"].startswith("0x")
    assert usage(found["utilisation"]) == within_2_points(USAGE)


def test_the_instances_of_a_template_share_a_row(build, record):
    image = build.snippet("""namespace dsp { template <int N> __attribute__((noipa)) void spin() {
        for (volatile int i = 0; i < N; i = i + 1); } }
        int main(void) { dsp::spin<20000>(); dsp::spin<30000>(); return 0; }""", suffix="cc")
    top = profile(record("--profile=1us", image))["functions"][0]
    assert top["name"] == "dsp::spin" and top["share"] > 0.8


def test_threads_have_their_own_shares(build, record):
    recording = record("--profile=1us", build.firmware("counted"))
    missing, others = 4 * 10000 * 26, 5 * (30000 * 5 + 1000 * 6)
    assert shares(profile(recording)["owners"])["misser"] == within_2_points(missing / (missing + others))
    only, = shares(profile("--within", "misser", recording)["functions"])
    assert only.startswith("load_misses")
    assert "misser" in refusal("profile", "--within", "miser", recording)


def test_a_recording_without_samples_says_how_to_get_them(build, record):
    assert "--profile" in refusal("profile", record(build.firmware("shares")))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["virt", "mps2"])
def test_a_board_samples_from_its_timer(build, make_board, work, kind):
    board = make_board(kind, elf=board_firmware(build, kind, "-g", main=TESTS / "shares.c"), sleep_ms=300)
    # The board's time then follows its instructions, however loaded the host is.
    recorder = board.start("-icount", "shift=6,sleep=off").wait_for_boot().start_recording(work / "out", "--profile")
    # That gives 8,000 samples or more, so 2 points are four standard deviations.
    board.control.wanted = 16000
    recorder.wait()
    found = profile(work / "out")
    ticks = events("-e", "os:sample", work / "out")
    running = [(e["fields"]["pc"], e["ts"] - last["ts"]) for last, e in zip(ticks, ticks[1:])
               if not e["fields"]["state"]]
    places = subprocess.check_output(["riscv64-unknown-elf-addr2line" if kind == "virt" else "arm-none-eabi-addr2line",
                                      "-f", "-e", board.elf, *(hex(pc) for pc, _ in running)], text=True).splitlines()
    for name, share in (("heavy", 0.75), ("light", 0.25)):
        hits = [ns for (_, ns), function in zip(running, places[::2]) if function == name]
        assert len(hits) / len(running) == within_2_points(share)
        assert grouped(found["functions"], "name")[name][0]["ns"] == sum(hits)
    asleep = sum(e["cycles"] - last["cycles"] for last, e in zip(ticks, ticks[1:]) if e["fields"]["state"])
    assert asleep / HZ[kind] == pytest.approx(0.3, abs=0.01) and found["utilisation"]["asleep"] > 0
    assert "shares.c:" in found["lines"][0]["name"]
