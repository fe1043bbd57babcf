# SPDX-License-Identifier: MIT
"""why's findings, its matching of answers, and the waits that the generated programs lack."""
import json
import re

import pytest

from support.read import dsutrace, events, everything, merged

pytestmark = pytest.mark.slow
BY_ID = ("--span", "app:submit.id=app:done.id")
SELECTION = ("-e", "*", "-u", "app:*,dsu_queue:*")


def why(*arguments):
    return json.loads(dsutrace("why", "--json", *arguments).stdout)


def bursts(build, batch=1, answers="IN_ORDER"):
    return (build.program("bursts_of_jobs"), build.firmware("batches", BATCH=batch, ANSWERS=answers),
            4 // batch if answers == "ONLY_THE_LAST" else 4)


def summaries(answer):
    return [(finding["root"]["name"], finding["culprit"], sorted(finding["victim_numbers"]))
            for finding in answer["findings"][:2]]


@pytest.mark.parametrize("batch", [1, 2, 4])
def test_each_reason_is_one_finding_with_its_culprit_and_its_victims(build, record, work, batch):
    recording = record(*SELECTION, "--", *bursts(build, batch))
    answer = why(recording)
    assert answer["count"] == 64 and answer["counts_all_victims"]
    assert summaries(answer) == summaries(why(*BY_ID, recording)) == [
        ("app:log", None, [33, 34, 35, 36]), ("app:collect", 18, [19, 20])]
    assert (batch > 1) == (" ".join(BY_ID) in (answer["doubt"] or "").replace("'", ""))
    assert why(merged(work / "ctf", recording)) == answer

    text = dsutrace("why", recording).stdout
    assert len(re.findall(r"root: firmware in app:collect, on card0/node0/core0: (399\.\d|400(\.\d)?) ms", text)) == 1
    assert "culprit: request 18\n2 victims: requests " in text and "\nrequest 18, at" in text
    assert "culprit: request 18\n" in (one := dsutrace("why", "-r", 20, recording).stdout) and "request 20, at" in one


def test_answers_out_of_order_have_a_doubt_whose_option_matches_them(build, record):
    recording = record(*SELECTION, "--", *bursts(build, 4, "REVERSED"))
    assert "cannot be matched" in dsutrace("why", recording).stdout
    answer = why(*why(recording)["doubt"].replace("'", "").split()[-2:], recording)
    ids = [event["fields"]["id"] for event in events("-e", "app:done", recording)]
    _, (name, culprit, victims) = summaries(answer)
    assert (name, ids[culprit - 1], [ids[number - 1] for number in victims]) == ("app:collect", 18, [17])
    assert answer["doubt"] is None


def test_messages_without_an_answer_are_counted(build, record):
    answer = why(record(*SELECTION, "--", *bursts(build, 4, "ONLY_THE_LAST")))
    assert answer["count"] == 16 and answer["doubt"].startswith("48 of the host's messages got no answer")


def test_one_card_s_lag_is_not_charged_to_the_other(build, record):
    recording = record("--sim", *SELECTION, "--", *bursts(build), "other")
    lags = [event for event in everything("-s", "card1*", recording) if event["name"] == "dsu:sim_lag"]
    assert sum(event["fields"]["duration_ns"] for event in lags) > 30e6
    for requests in (), BY_ID, ("--of", "app:burst"):
        slowest = next(request for request in why(*requests, recording)["requests"]
                       if not any(step["source"].startswith("card1/") for step in request["path"]))
        assert slowest["root"]["name"] == "app:log"
        assert slowest["duration_ns"] - slowest["sim_lag_ns"] >= slowest["root"]["ns"] > 790e6
        assert "card1" not in {step["source"] for step in slowest["path"]}


@pytest.mark.parametrize("how, module", [("join", "pthread"), ("c11", "pthread"), ("futex", "pthread"),
                                         ("region", "openmp"), ("task", "openmp"), ("barrier", "openmp")])
def test_a_late_thread_is_the_root(build, intercept, how, module):
    recording = intercept(f"-t {module} -f job,dawdle", build.plain("traced/late.c", "-fopenmp"), how).folder
    slowest = why("--of", "func:job", recording)["requests"][0]
    late = max((event for event in events("-e", "func:dawdle__out", recording)
                if event["ts"] < slowest["ts"] + slowest["duration_ns"]), key=lambda event: event["ts"])
    root = slowest["root"]
    assert (slowest["number"], root["name"], root["thread_id"]) == (5, "func:dawdle", late["thread"])
    assert root["doubt"] is None


@pytest.mark.parametrize("how", ["polls", "retries"])
def test_a_thread_that_polls_for_its_answer_is_not_the_root(build, record, how):
    recording = record(*SELECTION, "--", *bursts(build), how)
    found = why("--of", "app:burst", recording)["findings"]
    assert [(each["root"]["name"], each["culprit"]) for each in found[:2]] == [("app:log", 9), ("app:collect", 5)]


def test_work_in_many_pieces_has_one_culprit(build, intercept):
    recording = intercept("-t pthread -u app:*", build.program("late_caller")).folder
    assert summaries(why("--of", "app:request", recording))[0] == ("app:piece", 10, [11])
