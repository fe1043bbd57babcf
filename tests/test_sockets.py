# SPDX-License-Identifier: MIT
"""The modules socket and ioctl, against what a program says it did, and against strace."""
import collections
import errno
import re
import select
import termios

import pytest

from support.traced import short

ALL = "-t socket,ioctl,posixio"

# A web server and its client, both of Python's own library.
FETCH = """
import asyncio, http.client, os, tempfile

async def serve(reader, writer):
    await reader.readuntil(b"\\r\\n\\r\\n")
    writer.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n")
    with tempfile.TemporaryFile() as file:
        os.pwritev(file.fileno(), [bytes(5000)], 0)
        await asyncio.get_running_loop().sendfile(writer.transport, file)
    writer.close()

def fetch(address):
    connection = http.client.HTTPConnection(*address, timeout=60)
    connection.request("GET", "/")
    return len(connection.getresponse().read())

async def main():
    server = await asyncio.start_server(serve, "127.0.0.1")
    print(await asyncio.to_thread(fetch, server.sockets[0].getsockname()))

asyncio.run(main())
"""


@pytest.fixture(params=[(), ("-D_FORTIFY_SOURCE=2", "-Wno-unused-result")], ids=["plain", "fortified"])
def each_build(request, build):
    return build.plain("traced/sockets.c", *request.param)


@pytest.fixture
def sockets(build):
    return build.plain("traced/sockets.c")


def addresses(run, event):
    return [fields["address"] for fields in run.fields(event)]


def test_a_connection(intercept, each_build):
    run = intercept(ALL, each_build, "stream")
    server, client, argument = run.out.split()
    assert re.sub(r"\( \)|__|_chk", "", run.outline()) == (
        "socket bind getsockname socket bind getsockname epoll_create1 listen connect accept4 recv epoll_ctl send "
        "epoll_wait ioctl read ioctl")
    assert (addresses(run, "connect__in"), addresses(run, "accept4__out")) == ([server], [client])
    assert run.fields("recv__out") == [{"result": -1, "error": errno.EAGAIN}]
    assert run.fields("send__out") == [{"result": 11, "error": 0}]
    accepted = run.fields("accept4__out")[0]["result"]
    assert run.fields("epoll_ctl__in") == [{"epoll": accepted - 1, "operation": 1, "fd": accepted,
                                            "events": select.EPOLLIN}]
    assert run.fields("ioctl__in")[0] == {"fd": accepted, "request": termios.FIONREAD, "argument": int(argument, 16)}
    assert run.fields("ioctl__out") == [{"result": 0, "error": 0}, {"result": -1, "error": errno.ENOTTY}]
    assert "secret" not in str(run.everything)


def test_datagrams(intercept, each_build):
    run = intercept(ALL, each_build, "datagrams")
    receiver, sender = run.out.split()
    assert addresses(run, "sendmsg__in") + addresses(run, "sendto__in") == [receiver] * 3
    assert addresses(run, "recvmsg__out") + addresses(run, "recvfrom__out") == [sender, sender, "(family 2)"]
    assert "secret" not in str(run.everything)


def test_each_kind_of_address(intercept, sockets):
    run = intercept(ALL, sockets, "addresses")
    assert addresses(run, "bind__in") == ["/a path", "x" * 108, "@a@b", "", "(family 16)", "[fe80::1%7]:80"]
    assert run.fields("getaddrinfo__in") == [{"host": "fe80::1%7", "service": "80"}]
    assert run.fields("getaddrinfo__out") == [{"result": 0, "address": "[fe80::1%7]:80"}]


def test_bad_pointers_are_the_kernel_s_to_refuse(intercept, sockets):
    run = intercept(ALL, sockets, "bad_pointers", unchanged=True)
    assert addresses(run, "connect__in") == ["(unreadable)"] * 2
    assert sum(e["fields"].get("error") == errno.EFAULT for e in run.events) == 8
    assert "{first} {second}\n".format(**run.fields("socketpair__out")[0]) == run.out


def test_a_thread_is_cancelled_where_it_would_be_untraced(intercept, sockets):
    assert intercept(ALL, sockets, "cancellation").open_calls() == ["accept"]


def test_calls_and_results_are_those_that_strace_sees(intercept, work):
    """Of these calls the tracer itself makes only poll, for 100 ms at a time, while it waits for an answer."""
    system_call = {"recv": "recvfrom", "send": "sendto", "sendfile64": "sendfile", "pwritev64v2": "pwritev2"}
    compared = {"listen", "accept4", "recvfrom", "sendto", "epoll_create1", "epoll_ctl", "epoll_wait", "socketpair",
                "setsockopt", "sendfile", "pwritev2", "poll"}
    run = intercept(ALL, "strace", "-ff", "-o", work / "seen", "/usr/bin/python3", "-I", "-S", "-c", FETCH)
    theirs = collections.Counter(
        (name, int(result)) for path in work.glob("seen.*")
        for name, result in re.findall(r"^(?!poll\(.*, 1, 100\))(\w+)\(.* = (-?\d+)", path.read_text(), re.M)
        if name in compared)
    ends = [(short(e).removesuffix("__out"), e["fields"].get("result")) for e in run.events
            if e["name"].endswith("__out") and e["source"].startswith("python")]
    ours = collections.Counter((system_call.get(name, name), result) for name, result in ends
                               if system_call.get(name, name) in compared)
    assert run.out == "5000\n" and ours == theirs and {name for name, _ in ours} == compared
