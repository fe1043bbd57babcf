# SPDX-License-Identifier: MIT
"""Agents and tasks: their times, what they wait for, their frames and their dependencies."""
import json

import pytest

from support.read import check, dsutrace, events, faults, refusal

WORK_US = {"source": 12 * 10, "left": 12 * 50, "right": 11 * 20 + 400, "join": 12 * 5}
OWN_SCHEDULER = """
#include <dsutrace/tasks.h>
DSU_DECLARE_TASK(load)
DSU_DECLARE_TASK(blur)
DSU_DECLARE_DEPENDENCY(load, blur, 0)
static uint32_t frame;
static void load(void *unused) {
    (void)unused;
    dsu_hook_task_begin(load, frame, fw_core());
    fw_sleep_us(frame == 2 && fw_core() == 9 ? 300 : 10);
    dsu_hook_task_end(load);
    if (frame == EARLY_FRAME && fw_core() == 4) { dsu_hook_task_begin(blur, frame, 1); dsu_hook_task_end(blur); }
}
int main(void) {
    for (; frame < 5; frame++) {
        fw_parallel(load, NULL);
        dsu_hook_task_begin(blur, frame, 0);
        fw_sleep_us(20);
        dsu_hook_task_end(blur);
    }
}"""


def as_json(command, *arguments):
    return json.loads(dsutrace(command, "--json", *arguments).stdout)


@pytest.fixture
def agents(build, record):
    return lambda **defines: record("-e", "task:*,channel:*,os:context_switch", build.firmware("agents", **defines))


def time_in(traced, span):
    return sum(e["ts"] * ((e["name"] == f"{span}__out") - (e["name"] == f"{span}__in")) for e in traced)


def test_running_sending_and_pending_are_as_planted_and_add_up(agents):
    recording = agents()
    rows = {(row["source"], row["name"]): row for row in as_json("stats", "--tasks", recording)}
    fired = events("-e", "task:*", recording)
    for core, (name, us) in enumerate(WORK_US.items()):
        task, on_core = rows["all", f"task:{name}"], rows[f"card0/node0/core{core}", "all"]
        traced = events("--source", f"*/core{core}", recording)
        assert task["firings"] == 12 and task["running_ns"] == pytest.approx(1000 * us, abs=12 * 1000)
        assert task["sending_ns"] == time_in(traced, "channel:send")
        for row in (task, on_core):
            assert row["running_ns"] + row["sending_ns"] == time_in(traced, f"task:{name}")
            assert row["running_ns"] + row["sending_ns"] + row["pending_ns"] == fired[-1]["ts"] - fired[0]["ts"]
    # Its channels are full.
    assert rows["all", "task:source"]["sending_ns"] > 4 * rows["all", "task:source"]["running_ns"]
    assert "pending" in dsutrace("stats", recording).stdout
    check(recording)


def test_agents_that_share_a_core_are_not_charged_for_each_other(agents):
    rows = {(row["source"], row["name"]): row["running_ns"] for row in as_json("stats", "--tasks", agents(SHARED=1))}
    left, right = rows["all", "task:left"], rows["all", "task:right"]
    assert [left, right] == pytest.approx([1000 * WORK_US["left"], 1000 * WORK_US["right"]], rel=0.05)
    assert rows["card0/node0/core1", "all"] == left + right


def test_a_firing_names_those_it_waited_for_and_the_last(agents):
    recording = agents()
    for frame, order in ((3, ["task:left", "task:right"]), (7, ["task:right", "task:left"])):
        awaited = as_json("why", "--firing", f"join,{frame}", recording)["waited_for"]
        assert [(row["name"], row["frame"], row["last"]) for row in awaited] == [
            (order[0], frame, True), (order[1], frame, False)]
    assert awaited[1]["slack_ns"] == pytest.approx(350_000, rel=0.15)
    assert "last was task:right" in dsutrace("why", "--firing", "join,7", recording).stdout
    assert "no such firing" in refusal("why", "--firing", "join,99", recording)
    assert "task:join" in refusal("why", "--firing", "jion,1", recording)


def test_why_finds_a_frames_critical_path(agents):
    recording = agents()
    answer = as_json("why", "--frames", recording)
    frame = as_json("why", "--frame", "7", recording)["requests"][0]
    assert answer["count"] == 12 and frame["number"] == 7 and frame["cause"]["name"] == "task:right"
    assert sum(step["ns"] for step in frame["path"]) == frame["duration_ns"]
    assert frame["path"][-1]["source"] == "card0/node0/core3"
    first = as_json("why", "--frame", "0", recording)["requests"][0]
    assert [step["name"] for step in first["path"] if step["ns"] > 4000] == ["task:source", "task:left", "task:join"]
    assert "frame 12 is not among" in refusal("why", "--frame", "12", recording)


def test_a_scheduler_of_ones_own_gets_the_same_views(build, record):
    recording = record("-e", "task:*", f"{build.snippet(OWN_SCHEDULER, '-DEARLY_FRAME=99')}@0-1")
    assert [(f["kind"], f["count"]) for f in check(recording)["findings"]] == [("kept", 10)]
    last, = as_json("why", "--firing", "blur,2", "--source", "*/node1/*", recording)["waited_for"]
    assert (last["name"], last["firings"], last["instance"], last["source"]) == (
        "task:load", 17, 9, "card0/node1/core9")
    slowest = as_json("why", "--frames", "--source", "*/node0/*", recording)["requests"][0]
    assert (slowest["number"], slowest["cause"]["name"], slowest["cause"]["source"]) == (
        2, "task:load", "card0/node0/core9")


def test_check_fails_on_a_broken_dependency(build, record):
    recording = record("-e", "task:*", build.snippet(OWN_SCHEDULER, "-DEARLY_FRAME=2"))
    assert faults(check(recording, status=1)) == {"dependency"}
    assert "its frame 2 began on card0/node0/core4" in dsutrace("check", recording, status=1).stdout
