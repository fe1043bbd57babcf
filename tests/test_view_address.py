# SPDX-License-Identifier: MIT
"""A recording keeps its address, which shows no other recording and admits no other user."""
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

from support import DSUTRACE, wait_until
from support.read import dsutrace
from support.viewer import Viewer

pytestmark = pytest.mark.slow
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
OTHER, THIRD = 65534, 65533
FIN_WAIT_2, CLOSE_WAIT = "05", "08"
GET = """import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1])
connection.request("GET", sys.argv[2])
response = connection.getresponse()
print(response.status, response.read().decode())"""
PUT_AND_CLOSE = """import socket, sys
body = '{"add": {"pattern": "%s"}}' % sys.argv[3]
with socket.create_connection(("127.0.0.1", sys.argv[1])) as connection:
    connection.sendall(f"PUT {sys.argv[2]}colours HTTP/1.1\\r\\nHost: localhost\\r\\n"
                       f"Content-Length: {len(body)}\\r\\n\\r\\n{body}".encode())"""


@pytest.fixture
def recording(build, record):
    return record(build.firmware("hostile"))


@pytest.fixture
def address_of(host, work):
    def once(*arguments, home=work):
        viewer = Viewer(host, home, *arguments)
        viewer.process.signal(signal.SIGTERM).wait(None)
        return viewer.address

    return once


def test_a_recording_keeps_its_address_whatever_the_options_and_its_place(address_of, recording, work):
    first = address_of(recording)
    assert address_of(recording) == address_of("--end", "1s", "-e", "stream:*", recording) == first
    (recording / "notes.txt").write_text("slow")
    assert address_of(recording.rename(work / "moved")) == first
    assert address_of(work / "moved", home=work / "another user").path != first.path
    assert {path.stat().st_mode & 0o077 for path in (work / "state/dsutrace").glob("**/*")} == {0}


def test_a_recording_has_its_address_and_its_bookmarks_while_it_is_written(host, work, ticker):
    recorder = host.spawn(DSUTRACE, "record", "--sim", "-o", work / "run", ticker)
    wait_until(lambda: dsutrace("print", work / "run", status=None).stdout, "the first events")
    early = Viewer(host, work, work / "run")
    assert recorder.running() and early.change("bookmarks", add={"name": "early"})
    early.stop(None)
    recorder.signal(signal.SIGINT).wait(None)
    late = Viewer(host, work, work / "run")
    assert late.url == early.url and late.saved("bookmarks") == [{"name": "early"}]


@pytest.mark.parametrize("part", ["", "card0.dsu"])
def test_an_address_shows_no_other_recording(host, work, address_of, recording, build, record, part):
    old = address_of(recording / part)
    # This keeps the files' names and inodes, as scp does.
    shutil.copytree(record(build.firmware("hostile")), recording, dirs_exist_ok=True)
    viewer = Viewer(host, work, "--port", old.port, recording / part)
    status, message = viewer.request(old.path)
    assert status == 403 and b"made anew" in message and viewer.request(viewer.address.path)[0] == 200
    viewer.stop()
    host.dsutrace("record", "--sim", "--overwrite", "-o", recording, build.firmware("hostile"))
    assert address_of(recording / part).path not in (old.path, viewer.address.path)


def test_two_viewers_of_one_recording_work_at_once(host, work, address_of, recording):
    first, second = Viewer(host, work, recording), Viewer(host, work, recording)
    assert first.address.port != second.address.port and first.ask("trace") == second.ask("trace")
    wait_until(lambda: f"usual port {first.address.port}" in second.process.err, "the note")
    first.stop()
    second.stop()
    assert address_of(recording) == first.address


def test_it_serves_though_it_cannot_keep_the_address(host, work, address_of, recording):
    address_of(recording)
    (work / "state/dsutrace/addresses.json").write_text('[{"name":')
    assert address_of(recording) == address_of(recording)
    shutil.rmtree(work / "state")
    (work / "state").touch()
    viewer = Viewer(host, work, recording)
    wait_until(lambda: "lasts only until" in viewer.process.err, "the note")
    assert viewer.ask("trace")["events"] == 7 and "XDG_STATE_HOME" in viewer.ask("colours", 500)


@as_root
def test_the_token_does_not_admit_another_user(host, work, recording):
    def answer_to(user, viewer):
        return host.run("/usr/bin/python3", "-c", GET, viewer.address.netloc, viewer.address.path + "trace",
                        user=(user,)).out

    viewer = Viewer(host, work, recording, through=("env", "-u", "SUDO_UID"))
    assert answer_to(0, viewer).startswith("200") and answer_to(OTHER, viewer).startswith("403 This viewer is another")
    assert viewer.address.path[1:-1] not in Path(f"/proc/{viewer.process.pid}/cmdline").read_text()
    under_sudo = Viewer(host, work, recording, through=("env", f"SUDO_UID={OTHER}"))
    assert [answer_to(user, under_sudo)[:3] for user in (OTHER, THIRD)] == ["200", "403"]

    for path in (recording, *recording.iterdir()):
        os.chown(path, OTHER, OTHER)
    # The build may lie where only root can enter.
    theirs = Viewer(host, work / "theirs", recording, through=(
        f"SUDO_UID={THIRD}", "setpriv", f"--reuid={OTHER}", "--inh-caps=+dac_read_search",
        "--ambient-caps=+dac_read_search"))
    assert [answer_to(user, theirs)[:3] for user in (OTHER, 0, THIRD)] == ["200", "200", "403"]


@as_root
def test_a_socket_that_is_closed_at_once_is_not_taken_for_root_s(host, work, recording):
    viewer = Viewer(host, work, recording, through=("env", "-u", "SUDO_UID"))
    port = viewer.address.port

    def states(column):
        """Of the sockets that have the viewer's address there: 1 is their own, and 2 their peer's."""
        lines = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        return {line[3] for line in lines if line[column] == f"0100007F:{port:04X}"}

    viewer.process.signal(signal.SIGSTOP)
    host.run("/usr/bin/python3", "-c", PUT_AND_CLOSE, port, viewer.address.path, "theirs", user=(OTHER,))
    # The kernel shows a closed socket as root's once its end has been acknowledged.
    wait_until(lambda: FIN_WAIT_2 in states(2), "the closing")
    viewer.process.signal(signal.SIGCONT)
    wait_until(lambda: CLOSE_WAIT not in states(1), "the answer")
    assert viewer.saved("colours") == []


def test_a_client_of_ipv6_sockets_is_admitted(host, work, recording):
    viewer = Viewer(host, work, recording)
    with socket.create_connection(("::ffff:127.0.0.1", viewer.address.port)) as connection:
        connection.sendall(f"GET {viewer.address.path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        assert connection.makefile().readline().split()[1] == "200"


def test_a_copied_address_shows_its_place_after_a_restart(view, recording):
    page = view(recording).type("#chart", "ww")
    place = page.state["from"], page.state["to"]
    wait_until(lambda: f"to={place[1]}" in page.driver.current_url, "the URL")
    copied = page.driver.current_url
    page.viewer.stop()
    page.viewer = Viewer(page.viewer.process.machine, recording.parent, "--end", "9s", recording)
    page.click("#tab-statistics")
    assert "Reload this page" in page.find("body").text
    state = page.open(copied).state
    assert (state["from"], state["to"]) == place
