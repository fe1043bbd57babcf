# SPDX-License-Identifier: MIT
"""Queues, DMA and loading through the library, over both transports."""
import re

import pytest

from support import BUILD
from support.build import OFFLOAD
from support.read import check, column, events, grouped

pytestmark = pytest.mark.lengthy


def test_the_librarys_queues_and_dma(card, build):
    assert "10 test(s)" in card.run(build.program("queues"), build.firmware("echo")).err


def test_the_offload_example_is_followed_across_the_bus(card, host, work):
    assert " 0 wrong" in card.dsutrace("record", "-e", "*", "-u", "*", "-o", work / "out", "--",
                                       *OFFLOAD).out
    traced = events(work / "out")
    named = grouped(traced, "name")

    def identities(name):
        return [[e["fields"][key] for key in ("queue", "direction", "sequence", "size")]
                for e in named[name]]

    assert identities("dsu_queue:push_EXIT") == identities("fw_queue:pop_EXIT")
    assert identities("fw_queue:push_EXIT") == identities("dsu_queue:pop_EXIT")
    assert column(named["fw_queue:pop_EXIT"], "sequence") == list(range(9))
    assert len(named["core:axpy__in"]) == 8 * 272
    assert check(work / "out")["messages"] == 9 + 8 + 17 * 16

    slowest = host.run(BUILD / "examples/slowest", "host:job__in", "io:job__in", work / "out").out
    # Within a wide bound a job may seem to arrive before it is sent, so the example may pair others.
    stream = iter(traced)
    waits = [next((io["ts"] - sent["ts"] for io in stream if io["name"] == "io:job__in"), 0)
             for sent in stream if sent["name"] == "host:job__in"]
    assert int(slowest.split()[0]) == max(waits)


def test_every_operation_is_a_span_in_the_library_and_the_runtime(simulator, build, work):
    simulator().dsutrace("record", "-e", "fw_*", "-u", "dsu_*", "-o", work / "out", "--",
                         build.program("queues"), build.firmware("echo"), status=1)
    assert {e["name"] for e in events(work / "out")} == {
        f"{side}_{operation}_{edge}" for side in ("dsu", "fw") for edge in ("ENTER", "EXIT")
        for operation in ("queue:connect", "queue:push", "queue:pop", "queue:sync", "dma:read",
                          "dma:write")}


def test_a_waiter_wakes_when_the_simulator_dies(card, build):
    waiter = card.spawn(build.program("drive"), "pop", "silent")
    assert waiter.running(0.3)
    card.simulator.kill()
    card.machine.expect_warning("no answer to command")
    assert re.search("gone|answer", waiter.wait(1).err)
