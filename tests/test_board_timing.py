# SPDX-License-Identifier: MIT
"""What the soft DSU does to a firmware's timing, in instructions. The firmware plays the host itself."""
import functools
import struct

import pytest

from support.bare import BLOCKING, LOSSY, costs, firmware, longest_masked
from support.soft_records import ANCHOR, NOTE, THREAD, anchor, streams, strings

TARGETS = ("rv32", "m3")
# The limits in docs/performance.md. Where events are counted, a call may have to count some.
MASKED, MASKED_COUNTING, MASKED_STRING = 300, 500, 2 * 255
# 31 million instructions a second.
SLOW_CORE = 5
MIGRATING = ("-DMIGRATING",)
SENDING = ("-DSENDING",)
# The flags, and the settings.
MODES = {
    "no recorder": ((), {}),
    "lossy": ((), dict(recorder=LOSSY, drain_period=1500, poll_budget_us=1000)),
    "strings that fit no buffer": ((), dict(recorder=LOSSY, drain_period=30, buffer_size=256)),
    "blocking": ((), dict(recorder=BLOCKING, drain_period=1000, max_wait_ms=10000)),
    "blocking and stopped": ((), dict(recorder=BLOCKING, max_wait_ms=200)),
    "overwrite": ((), dict(overwrite=1)),
    "slow UART": (SENDING, dict(byte_time=100, rounds=10)),
    "DMA": (SENDING, dict(send_later=1, drain_period=4000, rounds=10)),
    "blocking and migrating": (MIGRATING, dict(recorder=BLOCKING, drain_period=2000, max_wait_ms=10000, rounds=48)),
    "UART and migrating": (MIGRATING + SENDING, dict(byte_time=10, rounds=24)),
}
CASES = [(target, mode) for target in TARGETS for mode in MODES if target == "rv32" or "migrating" not in mode]
LETTERS = "".join(chr(ord("a") + i % 26) for i in range(255))


@functools.cache
def interrupted(build, target, mode):
    flags, settings = MODES[mode]
    return firmware(build, "interrupted", target, *flags, cores=2 if "migrating" in mode else 1).run(
        **{"rounds": 24, **settings})


@pytest.mark.parametrize("target, mode", CASES)
def test_no_call_masks_interrupts_for_long(build, target, mode):
    reports = interrupted(build, target, mode)
    masked = longest_masked(reports)
    limit = MASKED_COUNTING if "-DSENDING" in MODES[mode][0] or mode == "overwrite" else MASKED
    assert 100 < masked.pop("string") <= limit + MASKED_STRING
    assert 100 < masked["event"] and 0 < min(masked.values()) and max(masked.values()) <= limit, masked


@pytest.mark.parametrize("target, mode", CASES)
def test_an_interrupt_after_each_instruction_spoils_no_record_and_no_count(build, target, mode):
    reports = interrupted(build, target, mode)
    names = dict(zip((tag >> 12 for tag in reports["tags"]), ("empty", "count", "text", "wide", "handler", "switch")))
    counts = "-DSENDING" in MODES[mode][0] or mode == "overwrite"
    written, numbers, from_handler = 0, [], []
    for stream in streams(reports).values():
        events, thread, own = anchor(stream[0]).events, 0, []
        for record in stream:
            name, told = names.get(record.tag >> 12), thread
            if record.tag == ANCHOR:
                told = anchor(record).thread
                assert anchor(record).time % 2 ** 32 == record.counter
                assert not counts or anchor(record).events == events
            elif record.tag == THREAD:
                told = record.counter
            elif name == "switch":
                previous, told = struct.unpack("<II", record.payload)
                assert told == previous + 1
            elif name == "count":
                number, its_thread = struct.unpack("<II", record.payload)
                assert its_thread == thread or "migrating" in mode
                own.append(number)
            elif name == "wide":
                number, *others = struct.unpack("<10Q", record.payload)
                assert others == list(range(1, 10))
                own.append(number)
            elif name == "text":
                number, measure = struct.unpack_from("<IH", record.payload)
                turn = number // 3
                assert list(strings([measure], record.payload[8:])) == [
                    LETTERS[255 - turn % 23 if turn % 3 else turn % 4:]]
                own.append(number)
            elif name == "handler":
                from_handler += struct.unpack("<I", record.payload)
            else:
                assert name == "empty" or record.tag == NOTE
            assert told >= thread
            events, thread = events + bool(name), told
        counters = [record.counter for record in stream if record.tag != THREAD]
        assert counters == sorted(counters) and own == sorted(own)
        written, numbers = written + events, numbers + own

    assert [written + sum(reports["dropped"])] == reports["events"]
    assert len(set(numbers)) == len(numbers) and len(set(from_handler)) == len(from_handler) > 0
    if mode in ("blocking", "slow UART"):
        assert numbers == list(range(len(numbers))) and len(numbers) == 3 * MODES[mode][1].get("rounds", 24)
    if mode.startswith("blocking"):
        assert any(record.tag == ANCHOR and anchor(record).stalled for record in stream)
    if mode == "strings that fit no buffer":
        assert numbers == [number for number in range(3 * 24) if number % 9 != 2]
    if mode in ("no recorder", "lossy", "blocking and stopped"):
        assert sum(reports["dropped"])


def waits(build, target, **settings):
    return firmware(build, "waits", target, "-DWATCHED").run(shift=SLOW_CORE, **settings)


def waits_in_ms(reports, name):
    """Of the events that took longer than any does without a wait."""
    return [reports.microseconds(ticks) / 1000 for ticks in reports[name] if reports.instructions(ticks) > 1000]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("longest", [3, 20])
def test_a_thread_waits_no_longer_than_the_firmware_allows(build, target, longest):
    reports = waits(build, target, recorder=BLOCKING, max_wait_ms=longest)
    dropped = dict(zip(("stopped", "stopped again", "masked", "slow", "leaving"), reports["dropped"]))
    came, ticks = reports["wait for a recorder"]
    assert not came and 0.97 * longest < reports.microseconds(ticks) / 1000 <= longest

    for name in "stopped", "stopped again":
        once, = waits_in_ms(reports, name)
        assert 0.97 * longest < once <= longest and dropped[name]
    stall, = [anchor(record).stalled for record in streams(reports)[0]
              if record.tag == ANCHOR and anchor(record).stalled]
    assert 0.99 < stall / max(reports["stopped"]) <= 1

    assert not waits_in_ms(reports, "masked") and dropped["masked"]
    assert len(waits_in_ms(reports, "slow")) > 5 and not dropped["slow"]
    assert 0.5 < sum(waits_in_ms(reports, "leaving")) < 1.1


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("recorder, longest", [(BLOCKING, 0), (LOSSY, 3), (0, 3)])
def test_a_wait_takes_both_the_recorder_and_the_firmware(build, target, recorder, longest):
    reports = waits(build, target, recorder=recorder, max_wait_ms=longest)
    assert not waits_in_ms(reports, "stopped") and not waits_in_ms(reports, "slow") and all(reports["dropped"])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("configured, budget", [(0, 20), (100, 100), (1000, 1000)])
def test_a_poll_keeps_its_budget_while_the_host_asks(build, target, configured, budget):
    reports = waits(build, target, recorder=LOSSY, poll_budget_us=configured)
    polls = [reports.microseconds(ticks) for ticks in reports["polls"]]
    assert budget / 3 < min(polls) and max(polls) <= budget
    assert reports["answered"][0] >= 2 * len(polls)
    for name in "idle polls", "polls of a stopped host":
        assert reports.instructions(max(reports[name])) <= 150


@pytest.mark.parametrize("target, cores, event", [("rv32", 1, 18), ("rv32", 4, 20), ("m3", 1, 25)])
def test_cost_in_instructions(build, target, cores, event):
    cost = costs(build, target, cores)
    assert cost["off"].worst < cost["event"].usual <= event and cost["event"].worst <= MASKED
    for name in "event after a switch", "event after a silent switch":
        assert (cost[name].usual, cost[name].worst) == (cost["event"].usual, cost["event"].worst)
    assert cost["switch"].usual <= 30 and cost["switch"].worst <= MASKED and cost["silent switch"].worst <= 30
    assert cost["string of 255"].worst <= 5 * 255
