# SPDX-License-Identifier: MIT
"""dsutrace record: how it starts and ends, and what it leaves of the card and the file."""
import json
import os
import pty
import signal
import subprocess

from support import DSUTRACE, wait_until
from support.counting import assert_unbroken, counts_by_core
from support.read import check, column, events, everything, grouped, info, refusal, wait_for_events


def test_attach_and_detach_leave_a_running_card_as_it_was(card, build, ticker, work):
    card.run(build.program("drive"), "spawn", ticker, "2")
    seen = []
    for name in ("first", "second"):
        card.dsutrace("record", "-e", "test:count", "--duration", "0.2s", "-o", work / name)
        seen.append(assert_unbroken(events(work / name))["card0/node2/core0"])
        assert " on\n" not in card.dsutrace("list", "-d", card.device).out
    assert 0 < seen[0][0] < seen[0][-1] < seen[1][0]


def test_a_killed_recorder_leaves_a_capture_and_frees_the_card(card, build, ticker, work):
    drive = build.program("drive")
    recorder = card.start_recording(work / "out", "--buffer-size", "16k", "-e", "test:count", ticker)
    wait_for_events(work / "out")
    recorder.signal(signal.SIGSTOP)
    blocked = card.spawn(drive, "spawn", build.firmware("counter", COUNT=3000), "1", "wait", "1")
    recorder.signal(signal.SIGKILL).wait(-signal.SIGKILL)
    blocked.wait()
    assert_unbroken(events(work / "out", status=3))
    assert not info(work / "out", status=3)["complete"]
    card.dsutrace("record", "--duration", "0.1s", "-o", work / "again")
    assert_unbroken(events(work / "again"))


def test_a_second_recorder_is_refused(card, work):
    recorder = card.start_recording(work / "first")
    assert "recorder" in card.dsutrace("record", "-o", work / "second", status=1).err
    assert not (work / "second").exists()
    recorder.signal(signal.SIGTERM).wait()
    assert info(work / "first")["complete"]


def test_a_file_that_cannot_grow_stays_readable(card, build, work):
    image = build.firmware("counter", COUNT=3000)
    failed = card.run("prlimit", "--fsize=200000", DSUTRACE, "record", "-o", work / "out", image, status=1)
    assert "card0.dsu" in failed.err
    assert_unbroken(events(work / "out", status=3))
    card.run(build.program("drive"), "wait", "0")


def test_a_full_disk(lttng_guest, build, work):
    card, small = lttng_guest.plug(), "/run/small"
    lttng_guest.run("sh", "-c", f"mkdir -p {small} && mount -t tmpfs -o size=256k tmpfs {small}")
    failed = card.dsutrace("record", "-o", f"{small}/out", build.firmware("counter", COUNT=3000), status=1)
    assert "No space left" in failed.err
    lttng_guest.run("sh", "-c", f"cp -r {small}/out {work} && umount {small}")
    assert_unbroken(events(work / "out", status=3))
    card.run(build.program("drive"), "wait", "0")


def test_a_size_limit_ends_the_recording(record, build):
    recording = record("--max-size", "1M", "-e", "test:count", build.firmware("counter"))
    assert 800_000 < (recording / "card0.dsu").stat().st_size <= 1 << 20
    assert_unbroken(events(recording))


def test_several_cards_at_once(plug, build, work):
    cards = [plug(drift_ppm=-30), plug(drift_ppm=40, clusters=2)]
    cards[0].dsutrace("record", "-d", cards[0].device, "-d", cards[1].device, "-e", "test:count", "-o",
                      work / "out", f"{build.firmware('counter', COUNT=50, ONE_CORE=1)}@1")
    assert counts_by_core(events(work / "out")) == {
        f"card{n}/node1/core0": list(range(50)) for n in range(2)}


def test_live_prints_events_as_they_come(card, ticker, work):
    recorder = card.start_recording(work / "out", "--live", "--json", "-e", "test:count", ticker)
    wait_until(lambda: recorder.out.count("test:count") > 200, "live events")
    live = [json.loads(line) for line in recorder.signal(signal.SIGINT).wait().out.splitlines()]
    assert counts_by_core(live) == assert_unbroken(events(work / "out"))


def test_a_terminal_gets_a_progress_line_and_a_summary(ticker, work):
    master, terminal = pty.openpty()
    subprocess.run([DSUTRACE, "record", "--sim", "--duration", "0.7s", "-o", work / "my run", ticker],
                   stderr=terminal, check=True)
    # The kernel passes a terminal's output on by and by, and one read may get only a part.
    os.write(terminal, b"\0")
    shown = ""
    while not shown.endswith("\0"):
        shown += os.read(master, 4096).decode()
    os.close(master)
    os.close(terminal)
    assert "\r\x1b[K0." in shown and f"{info(work / 'my run')['events']} events, 0 lost" in shown
    assert "clock bound" in shown and f"dsutrace print '{work}/my run'" in shown


def test_a_flight_recorder_writes_on_a_signal(card, build, work):
    recorder = card.start_recording(work / "out", "--flight", "512k", "-e", "test:count")
    card.run(build.program("drive"), "spawn", build.firmware("counter", PAUSE_US=10 ** 9), "1", "spawn",
             build.firmware("counter", COUNT=200_000, ONE_CORE=1), "0", "wait", "0", "sleep", "200")
    assert info(work / "out", status=3)["events"] == 0
    recorder.signal(signal.SIGUSR1)
    wait_until(lambda: "dump 1" in recorder.err, "the dump")
    recorder.signal(signal.SIGKILL).wait(None)
    kept = assert_unbroken(events(work / "out", status=3))["card0/node0/core0"]
    assert kept[-1] == 199_999 and 20_000 < len(kept) <= 512 * 1024 / 16


def test_a_flight_recorder_writes_on_a_fault(record, build):
    recording = record("--flight", "512k", "-e", "test:count",
                       build.firmware("counter", COUNT=200_000, ONE_CORE=1, CRASH=1), status=1)
    named, summary = grouped(everything(recording), "name"), info(recording)
    assert column(named["test:count"], "n")[-1] == 199_999 and len(named["dsu:fault"]) == 1
    assert summary["events"] + summary["skipped"] == 200_000 and summary["lost"] == 0
    assert check(recording)["ok"]


def test_a_flight_recorder_writes_at_a_named_event(record, build):
    image = build.snippet("""DSU_DECLARE_TRACEPOINT(app, n, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(app, alarm, ())
int main(void) {
    for (int n = 0; n < 400000; n++) { dsu_tracepoint(app, n, n); if (n == 150000) dsu_tracepoint(app, alarm); }
}""")
    named = grouped(events(record("--flight", "512k", "--trigger", "app:alarm", "-e", "app:*", image)), "name")
    kept = column(named["app:n"], "n")
    assert len(named["app:alarm"]) == 1 and kept == list(range(kept[0], kept[-1] + 1))
    assert 50_000 < kept[0] < 140_000 and 150_000 <= kept[-1] < 200_000


def test_the_status_of_the_command_or_the_firmware_is_passed_on(record, build, ticker):
    record(ticker, "--", "sh", "-c", 'test -S "$DSU_DEVICE" && exit 9', status=9)
    record("-e", "none", build.snippet("int main(void) { return 5; }"), status=5)


def test_refusals(host, work, ticker):
    (work / "used").mkdir()
    (work / "used/precious").write_text("kept")
    assert "not empty" in refusal("record", "--sim", "-o", work / "used", ticker)
    assert os.listdir(work / "used") == ["precious"]
    out = ("-o", work / "out")
    assert "--sim" in refusal("record", *out, ticker)
    assert str(work / "nothing") in refusal("record", "-d", work / "nothing", *out)
    assert "'99'" in refusal("record", "--sim", *out, f"{ticker}@99")
    assert "no-such-program" in refusal("record", "--sim", *out, "--", "no-such-program")
    assert "2s" in refusal("record", "--sim", "--duration", "soon", *out, status=64)
    assert not (work / "out").exists()


def test_the_simulators_socket_is_its_owners_alone(simulator):
    assert simulator().socket.stat().st_mode & 0o777 == 0o600
