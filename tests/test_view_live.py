# SPDX-License-Identifier: MIT
"""record --view: the timeline as it grows, and the switches of its tab Tracepoints."""
import json
import os
import re
import resource
import signal
import socket
import time
from pathlib import Path

import pytest

from support import wait_until
from support.build import OFFLOAD
from support.read import check, column, dsutrace, events, info, refusal, wait_for_events
from support.viewer import LiveViewer, Viewer

pytestmark = pytest.mark.slow

FLAGGED = 257


@pytest.fixture
def rare(build):
    return build.firmware("unending", PAUSE_US=50_000)


@pytest.fixture
def live(view, chromium, host, work):
    def start(*arguments):
        chromium.viewer = LiveViewer(host, work, *arguments)
        return chromium.open(chromium.viewer.url)

    return start


def lanes(trace, kind):
    return [lane["id"] for row in trace["rows"] for lane in row["lanes"] if lane["kind"] == kind]


def count_of(trace, name):
    return sum(tp["count"] for tp in trace["tracepoints"] if tp["name"] == name)


def viewer_process(live):
    children = Path(f"/proc/{live.process.pid}/task/{live.process.pid}/children").read_text().split()
    return next(int(pid) for pid in children if b"\0view\0" in Path(f"/proc/{pid}/cmdline").read_bytes())


def consistent(live, *questions):
    """A description with several steps, and the answers about it, all of one edition."""
    def ask():
        trace = live.until(lambda trace: count_of(trace, "app:step__out") >= 20)
        end = int(trace["origin"]) + trace["end"]
        # By then there are more clock samples. On a busy host events may come late, which begins another edition.
        live.until(lambda later: int(later["origin"]) + later["end"] > end + 5e8)
        answers = [question(trace) for question in questions]
        asked = time.time_ns()
        later = live.until(lambda later: int(later["origin"]) + later["end"] > asked)
        return (trace, *answers) if later["edition"] == trace["edition"] else None

    return wait_until(ask, "answers")


def test_it_grows_with_true_times_and_ends_as_view_shows_it(host, work, rare):
    live = LiveViewer(host, work, "--sim=drift-ppm=80", "-e", "app:*", rare)
    trace, (outer, inner), table, figures = consistent(
        live, lambda trace: live.ask("chart", lanes=",".join(map(str, lanes(trace, "spans"))), to=trace["end"],
                                     pixels=16000),
        lambda trace: live.ask("events", start=0, to=trace["end"], limit=1000),
        lambda trace: live.ask("statistics", start=0, to=trace["end"]))
    assert trace["growing"] and trace["doubts"] == [] and live.status["phase"] == "recording"
    assert outer[0] == 0 and outer[1] >= trace["end"] and outer[3] == FLAGGED
    # The table reads the recording later, with more clock samples, and yet has the chart's very times.
    begins = [e["at"] for e in table["events"] if e["name"] == "app:step__in"]
    assert len(begins) == count_of(trace, "app:step__in") and inner[0::4][:len(begins)] == begins
    assert {row["calls"] for row in figures["spans"] if row["name"] == "app:step"} == {count_of(trace, "app:step__out")}

    last = live.finish()
    final = [e["ts"] for e in events(live.folder) if e["name"] == "app:step__in"]
    for at, ts in zip(begins, final):
        assert abs(int(trace["origin"]) + at - ts) <= trace["bound_ns"] + last["bound_ns"]
    assert last == Viewer(host, work / "afresh", live.folder).ask("trace") and check(live.folder)["ok"]
    live.process.signal(signal.SIGINT).wait(0)
    with pytest.raises(ConnectionRefusedError):
        live.ask("trace")


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_a_stopped_or_dead_viewer_costs_no_event(host, work, build, simulator, fate):
    card = simulator()
    live = LiveViewer(host, work, "-d", card.device, "-e", "none", "--buffer-size", "16k",
                      build.firmware("counter", ONE_CORE=1, PAUSE_US=5))
    wait_until(lambda: "recording into" in live.process.err, "the start")
    # A browser asks, and reads nothing of the answer.
    with socket.create_connection((live.address.hostname, live.address.port)) as browser:
        browser.sendall(f"GET {live.address.path}trace HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        pid = viewer_process(live)
        assert os.getpriority(os.PRIO_PROCESS, pid) >= 10
        os.kill(pid, fate)
        card.dsutrace("enable", "test:count")
        wait_for_events(live.folder, 30_000)
        live.process.signal(signal.SIGINT)
        wait_until(lambda: "next: dsutrace" in live.process.err, "the recording's end")
    numbers = column(events(live.folder), "n")
    assert numbers == list(range(numbers[0], numbers[-1] + 1)) and check(live.folder)["ok"]
    if fate == signal.SIGSTOP:
        os.kill(pid, signal.SIGCONT)
        assert live.await_end()["events"] == len(numbers)
        os.kill(pid, signal.SIGSTOP)
        live.process.signal(signal.SIGINT)
    assert ("the viewer has ended with status 137" in live.process.wait(0).err) == (fate == signal.SIGKILL)
    assert not Path(f"/proc/{pid}").exists()


def test_an_index_that_cannot_be_written_is_told_and_made_at_the_end(host, work, build):
    live = LiveViewer(host, work, "--sim", "-e", "app:*", build.firmware("unending", PAUSE_US=50))
    limits = resource.prlimit(viewer_process(live), resource.RLIMIT_FSIZE)
    resource.prlimit(viewer_process(live), resource.RLIMIT_FSIZE, (100_000, limits[1]))
    live.until(lambda trace: "shown only once it has ended" in live.status["remark"] and not trace["rows"])
    assert "cannot write the index" in live.status["remark"]
    resource.prlimit(viewer_process(live), resource.RLIMIT_FSIZE, limits)
    assert live.finish()["events"] == info(live.folder)["events"] and check(live.folder)["ok"]


def test_events_that_come_late_are_shown(host, work, rare):
    def dump():
        before = live.process.err.count(" written: ")
        live.process.signal(signal.SIGUSR1)
        wait_until(lambda: live.process.err.count(" written: ") > before, "the dump")
        return info(live.folder, status=3)["events"]

    live = LiveViewer(host, work, "--sim", "-e", "app:*", "--flight", "1M", rare)
    first = wait_until(dump, "events")
    end = live.until(lambda trace: trace["events"] >= first)["end"]
    assert "only when it writes a dump" in live.status["remark"]
    live.until(lambda trace: trace["end"] > end + 5e8)
    second = wait_until(lambda: (count := dump()) > first and count, "more events")
    live.until(lambda trace: trace["events"] >= second)
    live.process.signal(signal.SIGTERM).wait(0)


def test_programs_appear_and_the_status_is_the_commands(host, work):
    script = f"cat {work}/first; cat {work}/second; exit 7"
    for name in "first", "second":
        os.mkfifo(work / name)
    live = LiveViewer(host, work, "-t", "posixio", "--", "sh", "-c", script)
    for number, name in enumerate(("first", "second"), 1):
        live.until(lambda trace: len([row for row in trace["rows"] if row["name"].startswith("cat ")]) >= number)
        (work / name).write_text(name)
    assert live.await_end()["events"] == info(live.folder)["events"]
    assert live.process.signal(signal.SIGINT).wait(7).out == "firstsecond"


def test_lttngs_events_are_announced_and_come_at_the_end(host, work):
    os.mkfifo(work / "gate")
    live = LiveViewer(host, work, "--sim", "-e", "io:*", "-u", "dsu_queue:*", "--", "sh", "-c",
                      f'"$@"; cat {work}/gate', "sh", *OFFLOAD)
    trace = live.until(lambda trace: trace["events"] and live.status["remark"])
    assert "What LTTng records appears only once the recording has ended" in live.status["remark"]
    assert not [tp for tp in trace["tracepoints"] if tp["name"].startswith("dsu_queue:")] and trace["doubts"] == []
    (work / "gate").write_text("")
    last = live.await_end()
    assert [tp for tp in last["tracepoints"] if tp["name"].startswith("dsu_queue:") and tp["count"]]
    assert last["events"] == info(live.folder)["events"]
    live.process.signal(signal.SIGINT).wait(0)


def test_mistakes_are_refused_before_anything_is_recorded(work, rare):
    assert "for --view" in refusal("record", "--sim", "--port", "8000", rare, status=64)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = dsutrace("record", "--sim", "--view", "--port", port, "-o", work / "none", rare, status=1)
    assert f"127.0.0.1:{port}" in done.stderr and "nothing is recorded" in done.stderr and not (work / "none").exists()


def test_the_page_follows_or_holds_still(live, view, rare):
    def end():
        return page.module("trace", "m.trace.end")

    def grow():
        before = end()
        wait_until(lambda: end() > before + 2e8, "growth")

    def follows():
        return page.find("#follow").get_attribute("aria-pressed") == "true"

    def lag():
        return page.driver.execute_async_script("Promise.all([import('./trace.js'), import('./state.js')]).then("
                                                "([t, s]) => arguments[0](t.trace.end - s.state.to))")

    def absolute():
        return page.driver.execute_async_script(
            "Promise.all([import('./trace.js'), import('./state.js')]).then(([t, s]) => arguments[0]("
            "[s.state.from, s.state.to].map(at => String(BigInt(t.trace.origin) + BigInt(at)))))")

    page = live("--sim", "-e", "app:*", rare)
    grow()
    assert page.find("#growth-words").text.startswith("Live") and follows() and lag() <= 0
    assert "core0" in page.texts("#labels span")
    page.type("#chart", "w", "a")
    wait_until(lambda: not follows(), "the chart to hold")
    place = absolute()
    grow()
    assert absolute() == place and lag() > 0
    page.click("#follow")
    grow()
    assert follows() and lag() <= 0
    page.click("#follow")
    place = absolute()

    page.click("#tab-statistics")
    assert "app:step" in [line[0] for line in page.table("#statistics")]
    page.type("#chart", "b")
    page.viewer.finish()
    wait_until(lambda: page.find("#growth").text == "Recording ended", "the end")
    assert absolute() == place
    assert f"{info(page.viewer.folder)['events']:,} events" in page.settle().find("#facts").text
    page.viewer.process.signal(signal.SIGINT).wait(0)
    assert "bookmark 1" in view(page.viewer.folder).click("#tab-bookmarks").texts("#bookmark-list td")


def listed(card):
    lines = json.loads(card.dsutrace("list", "--json", "-c", "1").out)
    return {line["name"] for line in lines if line["enabled"]}


def test_the_tab_switches_and_shows_the_cards_state(live, simulator, rare):
    def box(name):
        return f"#tracepoints input[aria-label='{name}']"

    def wait_for(name, state):
        wait_until(lambda: page.texts(f"{box(name)}[data-state={state}]"), f"{name} to be {state}")

    def click(name):
        page.driver.execute_script("document.querySelector(arguments[0]).click()", box(name))
        page.settle()

    def providers():
        return [text.split()[0] for text in page.texts("#tracepoint-tree > details > summary")]

    card = simulator()
    page = live("-d", card.device, "-e", "none", f"{rare}@0-1").click("#tab-tracepoints")
    # Until both clusters run their image, a switch is disabled or reaches only one.
    wait_until(lambda: page.texts(f"{box('extra:one')}[title='Off: card0 0-1']"), "both clusters")
    before = providers()
    click("extra:one")
    assert listed(card) == {"extra:one"}
    wait_for("extra:*", "mixed")
    page.viewer.until(lambda trace: count_of(trace, "extra:one"))
    # The switch's own note is of a new provider, which moves no other from under the pointer.
    wait_until(lambda: "dsu" in providers(), "the notes")
    assert providers()[:len(before)] == before
    click("extra:*")
    assert listed(card) == {"extra:one", "extra:two"}
    wait_for("extra:two", "on")

    card.dsutrace("disable", "-c", "1", "extra:two")
    wait_for("extra:two", "mixed")
    assert page.driver.execute_script("return document.querySelector(arguments[0]).title", box("extra:two")) == \
        "On: card0 0\nOff: card0 1"

    # The recorder keeps its connection, while nobody else finds the card any more.
    page.driver.execute_script("window.kept = document.querySelector(arguments[0])", box("extra:one"))
    os.rename(card.device, f"{card.device}.gone")
    page.driver.execute_script("kept.disabled = false; kept.click()")
    assert re.match(f"extra:one was not switched o.*{card.device}", page.settle().find("#switch-status").text)
    assert not page.texts("#tracepoints input.switch:not([hidden])")
    os.rename(f"{card.device}.gone", card.device)
    wait_for("extra:one", "on")

    page.viewer.finish()
    wait_until(lambda: not page.texts("#tracepoints input.switch:not([hidden])"), "the switches to go")


def test_only_the_live_page_may_switch(host, work, simulator, rare):
    def switch(viewer, change, **headers):
        return viewer.request(f"{viewer.address.path}switches", "PUT", json.dumps(change), **headers)[0]

    card, change = simulator(), {"name": "extra:one", "on": True}
    live = LiveViewer(host, work, "-d", card.device, "-e", "app:*", f"{rare}@0-1")
    live.until(lambda trace: trace["events"])
    plain, before = Viewer(host, work, live.folder), listed(card)
    own, other = f"http://{live.address.netloc}", f"http://{plain.address.netloc}"
    assert switch(plain, change, Origin=other) == 404
    assert [switch(live, change), switch(live, change, Origin=other), switch(live, change, Origin="null")] == [403] * 3
    assert live.request(f"{live.address.path}switches?name=extra:one&on=true", "GET", json.dumps(change),
                        Origin=own)[0] == 200
    assert live.request(f"{live.address.path}switches", "POST", json.dumps(change), Origin=own)[0] == 405
    assert [switch(live, bad, Origin=own) for bad in ([], {"name": "extra:one"}, {"name": "*", "on": True})] == \
        [400, 400, 404]
    assert listed(card) == before
    assert switch(live, change, Origin=own) == 200 and listed(card) == before | {"extra:one"}
    live.finish()
    assert switch(live, change, Origin=own) == 400


def switch_on(live, name):
    status, body = live.request(f"{live.address.path}switches", "PUT", json.dumps({"name": name, "on": True}),
                                Origin=f"http://{live.address.netloc}")
    assert status == 200 and json.loads(body)["tracepoints"][name]["off"] == [], body
    return json.loads(body)


@pytest.mark.parametrize("link", ["memory", "serial"])
def test_a_board_is_shown_and_switched(host, work, make_board, link):
    if link == "memory":
        board = make_board("virt", cores=1).start().wait_for_boot()
    else:
        board = make_board("mps2", "-DSENDING", size=16384, wait_ms=20000)
    way = [board.ram] if link == "memory" else [board.serial_out, "--doorbell", board.serial_in]
    live = LiveViewer(host, work, "-d", *way, "--elf", board.elf, "-e", "none")
    if link == "serial":
        wait_until(lambda: "recording into" in live.process.err, "the start")
        board.start().wait_for_boot()
    wait_until(lambda: "test:count" in live.ask("switches")["tracepoints"], "the firmware")
    assert switch_on(live, "test:count")["is_slow"] == (link == "serial")
    board.count_to(50)
    assert count_of(live.until(lambda trace: count_of(trace, "test:count") >= 50), "test:count") == 50
    assert count_of(live.finish(), "test:count") == 50


class GuestViewer(LiveViewer):
    """It listens in the guest, so it is asked from there."""

    def request(self, path, method="GET", body="", **headers):
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        text = f"{method} {path} HTTP/1.0\r\nHost: {self.address.netloc}\r\nContent-Length: {len(body)}\r\n{head}\r\n"
        answer = self.process.machine.run("bash", "-c", f'exec 3<>/dev/tcp/127.0.0.1/{self.address.port}; '
                                          'printf %s "$0" >&3; cat <&3', text + body).out
        return int(answer.split()[1]), answer.partition("\n\n")[2].encode()


@pytest.mark.guest
def test_the_kernel_and_a_card_behind_the_driver(boot, build, work, rare):
    guest = boot("6.12")
    card = guest.plug()
    # This is SIOCSIFFLAGS, with IFF_UP.
    guest.run("/usr/bin/python3", "-Sc", "import fcntl, _socket; "
              "fcntl.ioctl(_socket.socket(), 0x8914, b'lo'.ljust(16, b'\\0') + b'\\1'.ljust(24, b'\\0'))")
    live = GuestViewer(guest, work, "-d", card.device, "-e", "app:*", "--kernel-tracer", "ftrace", "-k",
                       "syscalls:sys_enter_ioprio_get", rare)
    live.until(lambda trace: trace["events"])
    switch_on(live, "extra:one")
    for calls in 100, 200:
        guest.run(build.plain("numbered.c"), 0, 100)
        trace = live.until(lambda trace: count_of(trace, "syscall_entry_ioprio_get") >= calls)
        assert count_of(trace, "syscall_entry_ioprio_get") == calls and trace["growing"] and trace["doubts"] == []
    live.until(lambda trace: count_of(trace, "extra:one"))
    assert live.finish()["events"] == info(live.folder)["events"]
    live.process.signal(signal.SIGINT).wait(0)


def test_a_pick_and_its_address_outlast_the_provisional_times(live, rare):
    page = live("--sim=drift-ppm=300", "-e", "app:*", rare)
    page.viewer.until(lambda trace: count_of(trace, "app:step__out") >= 30)
    page.type("#filter-name-column", "step__in")
    wait_until(lambda: page.driver.execute_script(
        "const line = document.querySelector('#event-rows tr:nth-child(25)'); line?.click(); return !!line"), "a line")
    wait_until(lambda: "stamp" in page.current_address(), "the pick's stamp")
    address, fields = page.current_address(), page.texts("#details code")
    assert fields
    page.viewer.finish()
    wait_until(lambda: not page.module("trace", "m.trace.growing"), "the page")
    event = events("-e", "app:step__in", page.viewer.folder)[24]
    for opened in page.settle(), page.open(address):
        assert (opened.state["picked"]["begin"], opened.texts("#details code")) == (event["rel_ns"], fields)
    # It is found again however far its time has moved.
    picked = json.dumps({**page.state["picked"], "begin": event["rel_ns"] + 12345,
                         "stamp": {**page.state["picked"]["stamp"], "edition": "another"}})
    page.module("state", f"m.update({{picked: {picked}}})")
    assert page.settle().state["picked"]["begin"] == event["rel_ns"]


def test_an_open_span_grows_in_the_pane_and_a_stopped_viewer_is_said_to_be_behind(live, rare):
    page = live("--sim", "-e", "app:*", rare)
    page.viewer.until(lambda trace: count_of(trace, "app:step__out"))
    wait_until(lambda: "follows" in page.current_address(), "the address")
    assert page.open(page.current_address()).find("#follow").get_attribute("aria-pressed") == "true"
    wait_until(lambda: page.module("trace", "m.trace.events"), "the page")
    page.module("jump", "m.jumpTo({begin: 0, source: 'card0/node0/core0', name: 'app:whole'})")
    wait_until(lambda: "It has not ended so far." in page.texts("#details td"), "the details")
    first = page.module("pick", "m.outline.end")
    wait_until(lambda: page.module("pick", "m.outline.end") > first + 3e8, "the span to grow")
    os.kill(viewer_process(page.viewer), signal.SIGSTOP)
    try:
        wait_until(lambda: "behind" in page.find("#growth-words").text, "the warning")
    finally:
        os.kill(viewer_process(page.viewer), signal.SIGCONT)
    page.viewer.finish()
