# SPDX-License-Identifier: MIT
"""Boards that send frames: through a pipe, into a log, over a link that garbles them, and on a serial line."""
import fcntl
import itertools
import json
import os
import random
import signal
import struct
import subprocess
import termios
import time
import zlib

import pytest

from support import DSUTRACE, wait_until
from support.board import Board, assert_bound_holds, board_firmware
from support.counting import assert_unbroken, counts_by_core
from support.machine import Host
from support.read import check, column, dsutrace, events, everything, faults, grouped, info, refusal, wait_for_events

pytestmark = pytest.mark.lengthy
CORE, COUNT, STATUS = "card0/node0/core0", 600, 9
HEAD = struct.Struct("<4s36xIIIIII")
ENDED = struct.pack("<II", 2, STATUS)


class Log:
    """What one start of the firmware sent, up to its end mark, taken apart as docs/board-interface.md says."""

    def __init__(self, elf, sent, folder):
        self.elf, self.folder, self.numbers, self.frames = elf, folder, itertools.count(), []
        while not self.frames or not self.frames[-1].endswith(ENDED):
            magic, size_and_core, sequence, _, _, records_crc, head_crc = HEAD.unpack_from(sent)
            frame, sent = sent[:HEAD.size + (size_and_core >> 8)], sent[HEAD.size + (size_and_core >> 8):]
            assert (magic, sequence) == (b"DSUF", len(self.frames) + 1)
            assert (records_crc, head_crc) == (zlib.crc32(frame[HEAD.size:]), zlib.crc32(frame[:HEAD.size - 4]))
            self.frames.append(frame)
        self.times = self.timed(self.replay(self.frames)[0])

    def counts_in(self, index):
        return [n for n in range(COUNT) if struct.pack("<II", n, ~n % 2**32) in self.frames[index][HEAD.size:]]

    def replay(self, parts, status=STATUS, read_status=0):
        """Gives the events with the notes, and what the recorder said."""
        run = self.folder / f"run{next(self.numbers)}"
        run.with_suffix(".log").write_bytes(b"".join(parts))
        said = dsutrace("record", "-d", run.with_suffix(".log"), "--elf", self.elf, "-o", run, status=status).stderr
        return everything(run, status=read_status), said

    @staticmethod
    def timed(traced):
        return {e["fields"]["n"]: e["ts"] for e in traced if e["name"] == "test:count"}

    def assert_has(self, traced, numbers):
        """Exactly these, with their values and their spacing."""
        assert counts_by_core(traced) == {CORE: list(numbers)}
        shifts = [ts - self.times[n] for n, ts in self.timed(traced).items()]
        assert max(shifts) - min(shifts) <= 2


@pytest.fixture(scope="module")
def log(build, tmp_path_factory):
    host = Host(tmp_path_factory.mktemp("log") / "host")
    elf = host.scratch / "sending.elf"
    elf.write_bytes(board_firmware(build, "mps2", "-DSENDING").read_bytes())
    dsutrace("enable", "-i", elf, "test:*")
    board = Board(host, "mps2", elf, size=4096, burst=COUNT, wanted=COUNT, exit_status=STATUS)
    reader = os.open(board.serial_out, os.O_RDWR)
    try:
        board.start()
        sent = b""
        while ENDED not in sent:
            sent += os.read(reader, 65536)
    finally:
        board.close()
        os.close(reader)
    return Log(elf, sent, host.scratch)


def named(traced, name):
    return grouped(traced, "name").get(name, [])


def flip(frame, at, chance):
    return frame[:at] + bytes([frame[at] ^ 1 << chance.randrange(8)]) + frame[at + 1:]


def drop(frame, at, _):
    return frame[:at] + frame[at + 1:]


def interject(frame, at, _):
    return frame[:at or 1] + b"assert failed: line 12\r\n" + frame[at or 1:]


def cut(frame, at, _):
    return frame[:max(at, 5)]


def test_a_saved_log_is_whole_and_has_the_firmwares_status(log):
    traced, said = log.replay(log.frames)
    assert [e["name"] for e in traced] == ["test:count"] * COUNT and len(said.splitlines()) == 3
    log.assert_has(traced, range(COUNT))


@pytest.mark.parametrize("harm", [flip, drop, interject, cut])
def test_a_flaw_costs_one_frame_and_is_counted(log, harm):
    chance = random.Random(harm.__name__)
    full = [i for i in range(len(log.frames) - 1) if log.counts_in(i)]
    for index, at in [(0, 1), (0, 27), *((i, chance.randrange(HEAD.size)) for i in chance.sample(full, 6)),
                      *((i, chance.randrange(len(log.frames[i]) - 4)) for i in chance.sample(full, 6))]:
        parts = [*log.frames[:index], harm(log.frames[index], at, chance), *log.frames[index + 1:]]
        traced, said = log.replay(parts, read_status=3)
        gone = log.counts_in(index)
        log.assert_has(traced, [n for n in range(COUNT) if n not in gone])
        assert column(named(traced, "dsu:lost"), "count") == [len(gone)] * bool(gone) and "garbage" in said


def test_a_flaw_in_the_last_frame_is_a_loss_of_unknown_size(log):
    traced, _ = log.replay([*log.frames[:-1], drop(log.frames[-1], 70, None)], status=3, read_status=3)
    assert column(named(traced, "dsu:lost"), "count") == [0]


def test_frames_that_are_missing_doubled_or_set_apart_by_text(log):
    traced, said = log.replay([b"U-Boot\r\n", *log.frames[:5], log.frames[4], b"DSUF?\r\n", log.frames[7],
                               log.frames[6], *log.frames[8:]])
    gone = log.counts_in(5) + log.counts_in(6)
    log.assert_has(traced, [n for n in range(COUNT) if n not in gone])
    assert not named(traced, "dsu:reset")
    assert column(named(traced, "dsu:lost"), "count") == [len(gone)] and "7 bytes between" in said


def test_a_recorder_that_joins_in_the_midst_of_a_frame_has_lost_nothing(log):
    traced, _ = log.replay([log.frames[4][10:], *log.frames[5:]])
    log.assert_has(traced, range(log.counts_in(5)[0], COUNT))
    assert column(named(traced, "dsu:skipped"), "count") == log.counts_in(5)[:1] and not named(traced, "dsu:lost")


def test_a_link_that_dies_between_frames_is_noticed(log):
    traced, said = log.replay(log.frames[:10], status=0)
    assert traced[-1]["name"] == "dsu:lost" and traced[-1]["fields"]["count"] == 0 and "end mark" in said
    assert "0 lost and perhaps more" in said


@pytest.mark.parametrize("kept", [10, None])
def test_every_start_in_a_log_keeps_its_spacing(log, kept):
    traced, _ = log.replay([*log.frames[:kept], *log.frames, *log.frames])
    starts = [0, *(i for i, e in enumerate(traced) if e["name"] == "dsu:reset"), len(traced)]
    assert len(starts) == 4 and not named(traced, "dsu:lost")
    for begin, end, count in zip(starts, starts[1:], [log.counts_in(kept)[0] if kept else COUNT, COUNT, COUNT]):
        log.assert_has(traced[begin:end], range(count))


def test_a_log_may_begin_with_any_amount_of_text(log):
    log.assert_has(log.replay([b"Loading...\r\n" * 100_000, *log.frames])[0], range(COUNT))


def test_what_is_wrong_with_a_stream_is_named(log, work):
    def complaint(contents, *more):
        done = subprocess.run([DSUTRACE, "record", "-d", "-", "--elf", log.elf, "-o", work / "run", "--overwrite",
                               *more], input=contents, capture_output=True)
        assert done.returncode == 1
        return done.stderr.decode()

    assert "without a frame" in complaint(b"login: ")
    assert "rebuild" in complaint(b"DSUF\1\0\0\0" + bytes(200))
    assert "enable -i" in complaint(b"".join(log.frames), "-e", "os:*")


def test_a_pipe_with_a_way_back(make_board, work):
    board = make_board("mps2", "-DSENDING", enabled="test:*", size=4096, burst=100, wait_ms=20000)
    recorder = board.start_recording(work / "run", "-e", "boot:*", device=board.serial_out)
    board.start().wait_for_boot().count_to(3000)
    wait_for_events(work / "run", 3001)
    dsutrace("disable", "-d", board.serial_out, "test:*")
    board.count_to(4000)
    recorder.signal(signal.SIGINT).wait()
    traced = events(work / "run")
    assert list(assert_unbroken(traced).values()) == [list(range(3000))] and traced[0]["fields"]["text"] == "booted"
    assert check(work / "run")["ok"]


def test_a_callback_that_keeps_buffers_drops_and_counts(make_board, host, work):
    board = make_board("mps2", "-DSENDING", enabled="test:*", size=4096, burst=500, send_later=1)
    recorder = host.spawn(DSUTRACE, "record", "-d", board.serial_out, "--elf", board.elf, "-o", work / "run")
    wait_until(lambda: "recording into" in recorder.err, "the recorder")
    board.start().wait_for_boot().count_to(2000)
    board.close()
    recorder.wait()
    summary = info(work / "run")
    assert summary["lost"] > 0 and summary["events"] + summary["lost"] == 2000
    assert counts_by_core(events(work / "run"))


def test_the_memory_of_a_board_that_sends_is_read_only_after_a_crash(make_board, work):
    board = make_board("mps2", "-DSENDING", enabled="test:*", size=4096).start().wait_for_boot()
    board.count_to(20)
    board.close()
    assert "--post-mortem" in refusal("record", "-d", board.ram, "--elf", board.elf, "-o", work / "run")
    (work / "dump").write_bytes(board.memory[4 << 20:][:4096])
    dsutrace("record", "-d", work / "dump", "--post-mortem", "--elf", board.elf, "-o", work / "run")
    assert counts_by_core(events(work / "run"))[CORE][-10:] == list(range(10, 20))


def on_a_line(board):
    """QEMU's UART is a pseudo-terminal, set as a login would leave it: it would echo, and change line ends."""
    line = board.start_on_a_pty()
    subprocess.run(["stty", "-F", line, "sane", "ixon", "istrip", "9600"], check=True)
    return line


def test_a_serial_line_carries_events_the_clock_switches_and_a_restart(make_board, host, work):
    def enabled():
        return [tp["name"] for tp in json.loads(dsutrace("list", "--json", "-d", line).stdout) if tp["enabled"]]

    def readings():
        traced = everything(work / "run", status=None)
        return len(named(traced[max([0, *(i for i, e in enumerate(traced) if e["name"] == "dsu:reset")]):],
                         "truth:after"))

    board = make_board("mps2", "-DSENDING", size=16384, wait_ms=20000)
    line = on_a_line(board)
    recorder = host.spawn(DSUTRACE, "record", "-d", line, "--baud", 921600, "--elf", board.elf, "-e", "truth:*",
                          "-o", work / "run")
    board.wait_for_boot()
    with open(line, "rb", buffering=0, opener=lambda path, flags: os.open(path, flags | os.O_NOCTTY)) as opened:
        # This is TCGETS2, whose struct ends with the two rates.
        assert struct.unpack("<36xII", fcntl.ioctl(opened, 0x802c542a, bytes(44))) == (921600, 921600)
        assert not termios.tcgetattr(opened)[3] & termios.ECHO
    assert "another recorder" in refusal("record", "-d", line, "--baud", 9600, "-o", work / "second")
    assert enabled() == ["truth:after", "truth:time"]
    board.count_to(100)
    dsutrace("enable", "-d", line, "test:count")
    board.count_to(300)
    dsutrace("disable", "-d", line, "test:count")
    board.count_to(400)
    time.sleep(0.6)
    wait_until(lambda: readings() > 100, "the board's readings")
    board.reset()
    wait_until(lambda: named(everything(work / "run", status=None), "dsu:reset") and readings() > 300, "its restart")
    recorder.signal(signal.SIGINT).wait(None)

    traced = everything(work / "run", status=None)
    [reset] = [i for i, e in enumerate(traced) if e["name"] == "dsu:reset"]
    assert counts_by_core(traced) == {CORE: list(range(100, 300))}
    assert column(named(traced, "dsu:switch"), "enabled") == [1, 0]
    bound = info(work / "run", status=None)["sync"]["bound_ns"]
    for part in (traced[:reset], traced[reset:]):
        assert_bound_holds([e for e in part if e["name"].startswith("truth:")], "mps2", bound)

    dsutrace("enable", "-d", line, "--baud", 115200, "--elf", board.elf, "work:step__in")
    listed = json.loads(dsutrace("list", "--json", "-d", line, "--elf", board.elf).stdout)
    assert [tp["name"] for tp in listed if tp["enabled"]] == ["work:step__in"]


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSTOP])
def test_a_line_that_dies_after_an_answer_or_a_heartbeat_is_noticed(make_board, host, work, death):
    board = make_board("mps2", "-DSENDING", size=16384)
    recorder = host.spawn(DSUTRACE, "record", "-d", on_a_line(board), "--elf", board.elf, "-e", "truth:*", "-o",
                          work / "run")
    wait_until(lambda: (work / "run/card0.dsu").exists(), "the recorder")
    wait_for_events(work / "run")
    board.qemu.send_signal(death)
    if death == signal.SIGSTOP:
        # Until all its threads have stopped, it may still answer.
        os.waitid(os.P_PID, board.qemu.pid, os.WSTOPPED)
        recorder.signal(signal.SIGINT)
    recorder.wait(None)
    assert "loss" in faults(check(work / "run", status=None))
    assert ("may still be on" in recorder.err) == (death == signal.SIGSTOP)


def test_a_serial_line_that_is_silent_or_taken(make_board, work):
    board = make_board("mps2")
    line = on_a_line(board)
    assert "19200 baud" in dsutrace("record", "-d", line, "--baud", 19200, "--elf", board.elf, "--duration", "50ms",
                                    "-o", work / "run", status=1).stderr
    terminal = os.open(line, os.O_RDWR | os.O_NOCTTY)
    fcntl.flock(terminal, fcntl.LOCK_EX)
    assert "another program" in refusal("record", "-d", line, "--elf", board.elf, "-o", work / "other")
    os.close(terminal)
