# SPDX-License-Identifier: MIT
"""Switching tracepoints on a running card."""
import json
import signal

import pytest

from support.counting import counts_by_core
from support.read import column, everything, grouped, info, wait_for_events


def state_on(card, clusters):
    listed = json.loads(card.dsutrace("list", "--json", "-d", card.device, "-c", clusters).out)
    return {tp["name"]: tp["state"] for tp in listed}["test:count"]


def test_some_clusters_are_switched_with_no_elf_at_hand(card, build, work):
    image = work / "gone.elf"
    image.write_bytes(build.firmware("counter", PAUSE_US=1000, ONE_CORE=1).read_bytes())
    card.run(build.program("drive"), "spawn", image, "0-3")
    image.unlink()
    recorder = card.start_recording(work / "out")
    card.dsutrace("enable", "-d", card.device, "-c", "1,3", "test:count")
    assert [state_on(card, clusters) for clusters in ("0", "1", "1,3", "0-3")] == [
        "off", "on", "on", "mixed"]
    assert "test:count" in card.dsutrace("enable", "test:cont", status=1).err
    wait_for_events(work / "out")
    card.dsutrace("disable", "test:*")
    recorder.signal(signal.SIGINT).wait()

    traced = everything(work / "out")
    assert set(counts_by_core(traced)) == {"card0/node1/core0", "card0/node3/core0"}
    switches = grouped(grouped(traced, "name")["dsu:switch"], "source")
    assert set(switches) == {"card0/node1", "card0/node3"}
    for changes in switches.values():
        assert [tuple(e["fields"].values()) for e in changes] == [("test:count", 1), ("test:count", 0)]


@pytest.mark.slow
def test_thousands_of_switches_against_all_cores(card, build, work):
    card.dsutrace("record", "-e", "none", "-o", work / "out", f"{build.firmware('counter')}@0-15", "--",
                  build.program("drive"), "toggle", "test:count", "2000", "sleep", "20", "stop", "0-15")
    assert info(work / "out")["lost"] == 0
    for cluster in (0, 15):
        traced = everything("-s", f"card0/node{cluster}", work / "out")
        assert len(counts_by_core(traced)) == 17
        assert column(grouped(traced, "name")["dsu:switch"], "enabled") == [1, 0] * 1000
        # A core may finish the one record that it had begun.
        late, enabled = [], False
        for event in traced:
            if event["name"] == "dsu:switch":
                late, enabled = [], event["fields"]["enabled"]
            elif event["name"] == "test:count" and not enabled:
                assert event["source"] not in late
                late.append(event["source"])
    assert everything("-e", "dsu:fault", work / "out") == []
