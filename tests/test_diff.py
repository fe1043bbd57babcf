# SPDX-License-Identifier: MIT
"""diff, on runs of the simulator, whose times are exact. tests/unit/diff.c has the noise."""
import json
import math
import os
import shutil
import statistics

import pytest

from support.read import dsutrace, merged, refusal

WIDE = "link-rate=1e12,total-rate=1e14"
# Student's t, for two tails of 2.5% and 4 degrees of freedom.
T = 2.776445
SPIN = "static void spin(int turns) { for (volatile int turn = 0; turn < turns; turn++); }\n"


def answer(*arguments, status=0):
    return json.loads(dsutrace("diff", "--json", *arguments, status=status).stdout)


def rows(*arguments, status=0):
    return {row["name"]: row for row in answer(*arguments, status=status)["spans"]}


def verdicts(*arguments, status=0):
    return {name: row["verdict"] for name, row in rows(*arguments, status=status).items()}


def last_line(*arguments, status=0):
    return dsutrace("diff", *arguments, status=status).stdout.splitlines()[-1]


def sides(before, after):
    return (*(f"--baseline={path}" for path in before), *after)


@pytest.fixture
def run_of(build, record):
    def run(body, *options, sim=WIDE, status=0):
        image = build.snippet(f"{SPIN}void nothing(void *unused) {{ (void)unused; }}\n"
                              f"int main(void) {{ spin(1); {body} }}")
        return record(*(options or ("-e", "*")), image, sim=sim, status=status)

    return run


def test_diff_fails_past_its_threshold(build, record):
    before, again, after = (record("-e", "app:*", build.firmware("busy", DISTURBED=0, SCALE=scale), sim=WIDE)
                            for scale in (100, 100, 130))
    assert set(verdicts("--strict", "-t", "8%", before, again).values()) == {"same"}
    assert verdicts(before, after, status=1) == {"app:inner": "slower", "app:outer": "slower", "app:late": "same"}
    assert rows(before, after, status=1)["app:inner"]["change_percent"] == pytest.approx(30, abs=8)
    assert verdicts("--metric", "self", before, after, status=1)["app:outer"] == "same"
    assert verdicts(after, before)["app:inner"] == "faster"
    assert last_line("--threshold", "50", before, after).startswith("ok: 0 of 3")
    ticking = record("-e", "app:*", build.firmware("busy"), sim=WIDE)
    assert verdicts("-t", "1e6", before, ticking)["app:tick"] == "new"
    assert verdicts("-t", "1e6", ticking, before)["app:tick"] == "gone"
    assert "in common" in refusal("diff", before, record("-e", "app:level", build.firmware("busy"), sim=WIDE))
    assert "two recordings" in refusal("diff", before, status=64)
    assert "--baseline" in refusal("diff", before, again, after, status=64)
    assert "name a recording" in refusal("diff", "--baseline", before, status=64)


@pytest.mark.slow
def test_each_metric_is_that_of_stats_and_one_exact_call_is_enough(run_of, work):
    before, after = (run_of(f"{{ DSU_SCOPE(app, once); spin({400 * scale}); }}"
                            f"for (int i = 1; i < 200; i++) {{ DSU_SCOPE(app, varied); spin(i * {scale}); }}")
                     for scale in (4, 5))
    stats = [{row["name"]: row for row in json.loads(dsutrace("stats", "--json", path).stdout)}
             for path in (before, after)]
    for metric in ("mean", "median", "p99", "min", "max", "total", "self"):
        found = rows("--metric", metric, before, after, status=1)
        assert found["app:once"]["verdict"] == "slower"
        assert [found["app:varied"][key] for key in ("before_ns", "after_ns")] == [
            side["app:varied"][f"{metric}_ns"] - (metric == "total") * side["app:varied"]["sim_lag_ns"]
            for side in stats]
    assert verdicts(merged(work / "ctf", before), after, status=1) == {"app:once": "slower", "app:varied": "slower"}


@pytest.mark.slow
def test_three_runs_a_side_give_students_interval(run_of):
    turns = (1000, 1400, 1900, 1300, 1700, 2600)
    runs = [run_of(f"DSU_SCOPE(app, work); spin({count});") for count in turns]
    logs = [math.log(json.loads(dsutrace("stats", "--json", run).stdout)[0]["mean_ns"]) for run in runs]
    change = statistics.mean(logs[3:]) - statistics.mean(logs[:3])
    reach = T * math.sqrt((statistics.variance(logs[:3]) + statistics.variance(logs[3:])) / 3)
    both = sides(runs[:3], runs[3:])
    row = rows(*both)["app:work"]
    assert [math.log1p(row[key] / 100) for key in ("low_percent", "change_percent", "high_percent")] == pytest.approx(
        [change - reach, change, change + reach], abs=1e-3)
    assert (row["verdict"], row["before_runs"], row["after_calls"]) == ("too few to tell", 3, 3)
    assert (answer(*both)["ok"], answer(*both)["conclusive"]) == (True, False)
    assert last_line(*both).startswith("UNDECIDED") and "too few to tell for 1" in last_line(*both)
    assert last_line("--strict", *both, status=1).startswith("FAILED")


@pytest.mark.slow
def test_the_median_decides_where_a_few_long_calls_swamp_the_mean(run_of):
    runs = [run_of(f"for (int i = 0; i < 20; i++) {{ DSU_SCOPE(app, work); spin(i == 9 ? {long} : {usual}); }}")
            for usual in (400, 500) for long in (1000, 9000, 40000)]
    both = sides(runs[:3], runs[3:])
    row = rows(*both, status=1)["app:work"]
    assert row["low_percent"] < 0 and row["by_median"]["change_percent"] == pytest.approx(25, abs=1)
    assert "slower by its median: +2" in dsutrace("diff", *both, status=1).stdout
    assert verdicts("--metric", "mean", *both) == {"app:work": "too few to tell"}


@pytest.mark.slow
def test_spans_that_only_wait_do_not_fail(run_of):
    """Only firmware with threads has a scheduler, which says when its core sleeps."""
    before, after, busy = (run_of('fw_thread_join(fw_thread_create("brief", nothing, NULL));'
                                  f"{{ DSU_SCOPE(app, nap); fw_sleep_us({us}); spin({turns}); }}"
                                  "{ DSU_SCOPE(app, work); spin(100); }")
                           for us, turns in ((1000, 1), (3000, 1), (1000, 30000)))
    assert verdicts("-e", "app:*", before, after) == {"app:nap": "waits", "app:work": "same"}
    assert last_line(before, after).startswith("ok") and "1 only waits" in last_line(before, after)
    assert last_line("-e", "app:nap*", before, after).startswith("UNDECIDED")
    assert verdicts("--waits", before, after, status=1)["app:nap"] == "slower"
    assert verdicts(before, busy, status=1)["app:nap"] == "slower"


@pytest.mark.slow
def test_a_server_s_work_is_judged_and_its_queue_is_not(build, record):
    def served(turns, pause_ms):
        image = build.snippet(SPIN + f"""int main(void) {{
    struct fw_queue *queue = fw_queue_connect("echo0");
    for (uint32_t n; fw_queue_pop(queue, &n, sizeof(n)) > 0; fw_queue_push(queue, &n, sizeof(n))) {{
        DSU_SCOPE(app, work); spin({turns});
    }}
}}""")
        return record("-e", "*", "--", build.program("drive"), "spawn", image, 0, "ping", 20, pause_ms)

    before = served(2000, 0)
    expected = {"app:work": "same", "fw_queue:connect": "same", "fw_queue:pop": "waits", "fw_queue:push": "waits"}
    assert verdicts(before, served(2000, 3)) == expected
    assert verdicts(before, served(2500, 0), status=1) == {**expected, "app:work": "slower"}


@pytest.mark.slow
def test_a_pass_is_not_false(run_of, work):
    body = "{ DSU_SCOPE(app, first); } for (int i = 0; i < 3000; i++) { DSU_SCOPE(app, work); }"
    first, second, third = (run_of(body) for _ in range(3))
    assert answer(*sides([first, second], [third]))["conclusive"]

    copy = shutil.copytree(first, work / "copy")
    assert last_line(first, copy).startswith("UNDECIDED") and "same run" in last_line("--strict", first, copy, status=1)
    for twin in (copy, merged(work / "ctf", first)):
        assert "same run" in refusal("diff", *sides([first, twin], [third]))
        assert "same run" in refusal("diff", *sides([first], [third, twin]))
    empty = run_of("")
    assert f"{empty} has no complete span" in refusal("diff", *sides([first], [third, empty]))

    lossy = run_of(body, "--lossy", "-e", "*", sim="fifo=256")
    assert verdicts(first, lossy, status=3)["app:work"] == "events lost"
    os.truncate(copy / "card0.dsu", (copy / "card0.dsu").stat().st_size - 1)
    assert not answer(second, copy, status=3)["ok"] and last_line(second, copy, status=3).startswith("FAILED")

    endless = run_of("{ DSU_SCOPE(app, first); } DSU_SCOPE(app, work); __builtin_exit(0);")
    assert verdicts(first, endless)["app:work"] == "too few to tell"


@pytest.mark.slow
def test_stalls_neither_make_a_slowdown_nor_hide_one(run_of):
    body = "for (int i = 0; i < 500; i++) {{ DSU_SCOPE(app, work); dsu_counter(app, turn, i); spin({}); }}"
    free, stalled, slower = (run_of(body.format(turns), sim=sim) for turns, sim in (
        (40, WIDE), (40, "fifo=256,link-rate=2e7"), (52, "fifo=256,link-rate=2e7")))
    assert json.loads(dsutrace("stats", "--json", stalled).stdout)[0]["stalled_ns"] > 0
    for metric in ("mean", "max", "total"):
        assert verdicts("--strict", "--metric", metric, free, stalled) == {"app:work": "same"}
    assert verdicts(stalled, slower, status=1) == {"app:work": "slower"}


@pytest.mark.slow
def test_a_hang_or_a_fault_is_no_pass(run_of):
    body = "for (int i = 0; i < 20; i++) {{ DSU_SCOPE(app, work); if (i == 19) {{ {} }} spin(100); }}"
    good, again = run_of(body.format("")), run_of(body.format(""))
    hung = run_of(body.format("fw_sleep_us(60000000);"), "-e", "*", "--duration", "0.4s")
    assert rows(good, hung, status=1)["app:work"]["hang_ns"] > 100e6
    assert "has not ended" in dsutrace("diff", good, hung, status=1).stdout
    assert verdicts(hung, good) == {"app:work": "same"}
    crashed = run_of(body.format("__builtin_trap();"), status=None)
    assert "fault after" in last_line("--metric", "total", good, crashed, status=1)
    assert not answer(crashed, good)["conclusive"]

    assert "no unit" in refusal("diff", "--floor", "100", good, again, status=64)
    assert "0% and 0 ns" in last_line("--strict", "-t", "0", "--floor", "0", "-e", "app:work", good, again)
