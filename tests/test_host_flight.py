# SPDX-License-Identifier: MIT
"""--flight, --trigger and --live, for the functions of host programs."""
import json
import signal

from support import DSUTRACE, wait_until
from support.read import check, comparable, events, info

FLIGHT = ("--flight", "256K")


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def test_all_processes_share_one_flight_recorder_and_the_rest_is_counted(family):
    family.record("(20000)" * 6 + "...(9)", *FLIGHT)
    assert family.accounted() == family.emitted == 240018 and check(family.folder)["ok"]
    assert 128 << 10 < size_of(family.folder) < 280 << 10
    last = events(family.folder)[-19:]
    assert len({e["source"] for e in last[1:]}) == 1 and last[0]["source"] != last[1]["source"]


def test_a_signal_writes_what_the_rings_hold(family):
    recorder = family.spawn("100000" + "." * 5000, *FLIGHT, "--kill")
    family.wait_for_calls(100000)
    assert not any(family.folder.glob("*.dsu"))
    recorder.signal(signal.SIGUSR1)
    wait_until(lambda: "dump 1 written" in recorder.err, "the dump")
    summary = info(family.folder, status=3)
    assert summary["events"] > 16000 and summary["events"] + summary["skipped"] == 200000
    recorder.signal(signal.SIGTERM).wait(128 + signal.SIGTERM)


def test_a_call_triggers_a_dump_of_what_led_up_to_it(family):
    done = family.record("100000c200000", *FLIGHT, "-f", "closefrom", "--trigger", "func:closefrom__in")
    assert "dump 1 written: func:closefrom__in" in done.err and "dump 2" not in done.err
    names = [e["name"] for e in events(family.folder)]
    at = names.index("func:closefrom__in")
    assert at > 16000 and len(names) - at <= 8192 and family.accounted() == family.emitted + 2


def test_a_trigger_that_no_process_has_is_an_error(family):
    assert "func:t_work__in" in family.record("1", *FLIGHT, "--trigger", "func:t_wrok__in", status=1).err


def test_a_host_function_triggers_the_cards_too(host, work, ticker):
    host.dsutrace("record", "--sim", "-e", "test:count", *FLIGHT, "-f", "getppid", "--trigger", "func:getppid__in",
                  "-o", work / "run", ticker, "--", "/usr/bin/python3", "-I", "-S", "-c",
                  "import os, time; time.sleep(.2); os.getppid(); time.sleep(.5)")
    assert {e["domain"] for e in events(work / "run")} == {"card", "function"} and info(work / "run")["skipped"] > 0


def test_live_prints_the_calls_as_they_come(family):
    recorder = family.spawn("3(X4)" + "." * 5000, "--live", "--json")
    wait_until(lambda: recorder.out.count("\n") == 14, "the events")
    live = [json.loads(line) for line in recorder.signal(signal.SIGTERM).wait(None).out.splitlines()]
    recorded = events(family.folder)
    assert sorted((e["source"], e["name"]) for e in live) == sorted((e["source"], e["name"]) for e in recorded)
    assert max(abs(a[0] - b[0]) for a, b in zip(comparable(live), comparable(recorded))) < 10**6


def test_a_live_reader_that_goes_away_ends_the_recording_but_not_the_command(family, host, work):
    host.run("sh", "-c", '"$@" | head -1', "-", DSUTRACE, "record", "-f", "t_work", "--live", "-o", work / "run", "--",
             *family.command("5000.." * 10))
    assert family.emitted == 100000 and check(work / "run")["ok"]


def test_live_output_that_fails_does_not_end_the_recording(family):
    said = family.record("5.." * 5, "--live", before=("sh", "-c", 'exec "$@" >/dev/full', "-"), status=1).err
    assert "No space left" in said and check(family.folder)["events"] == family.emitted == 50
