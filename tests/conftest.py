# SPDX-License-Identifier: MIT
import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.board import TOOLCHAINS, Board, board_firmware  # noqa: E402
from support.build import Builder  # noqa: E402
from support.card import Card  # noqa: E402
from support.family import Family  # noqa: E402
from support.guest import Guest, GuestDied  # noqa: E402
from support.isolation import isolate_lttng, turn  # noqa: E402
from support.machine import Host  # noqa: E402
from support.traced import Recorded  # noqa: E402
from support.viewer import Browser, Viewer  # noqa: E402

KERNELS = ("6.1", "6.12")
GUESTS = pytest.StashKey()


def pytest_generate_tests(metafunc):
    """A test that takes `plug` or `card` runs on both transports, and one with `guest` on both kernels."""
    if "transport" in metafunc.fixturenames:
        metafunc.parametrize("transport", ["mapped", pytest.param("driver", marks=pytest.mark.guest)])
    if "series" in metafunc.fixturenames:
        metafunc.parametrize("series", [pytest.param(s, marks=pytest.mark.guest) for s in KERNELS])


def pytest_collection_modifyitems(items):
    for item in items:
        if "lttng_guest" in item.fixturenames:
            item.add_marker(pytest.mark.guest)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """A test may also fail because only a part of its guest hangs, so every failure shows the console."""
    report = (yield).get_result()
    if report.failed and GuestDied.__name__ not in report.longreprtext:
        report.sections += [(f"Console of the {guest.series} guest", guest.recent_console())
                            for guest in item.stash.get(GUESTS, []) if guest.console.exists()]


@pytest.fixture(scope="session")
def shared():
    """The one folder that the guest can write to. Some tests reach it as another user."""
    folder = Path(tempfile.mkdtemp(prefix="dsu-tests-"))
    folder.chmod(0o755)
    os.environ.pop("DSU_DEVICE", None)
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    os.environ["XDG_STATE_HOME"] = str(folder / "state")
    yield folder
    if not os.environ.get("DSU_KEEP"):
        shutil.rmtree(folder)


@pytest.fixture(scope="session", autouse=True)
def own_lttng(shared):
    """A session with -u '*' would otherwise record the programs of a test in another worker."""
    isolate_lttng(shared)


@pytest.fixture(autouse=True)
def takes_turns(request, tmp_path_factory):
    """Each worker's temporary folder lies in that of the whole run."""
    folder = tmp_path_factory.getbasetemp()
    with turn(folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder,
              alone=request.node.get_closest_marker("alone")):
        yield


@pytest.fixture
def work(shared, request):
    folder = Path(tempfile.mkdtemp(prefix=request.node.originalname[5:30], dir=shared))
    folder.chmod(0o777)
    yield folder
    if not os.environ.get("DSU_KEEP"):
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def build(shared):
    return Builder(shared / "built")


@pytest.fixture
def ticker(build):
    return build.firmware("counter", PAUSE_US=200, ONE_CORE=1)


@pytest.fixture
def host(work):
    machine = Host(work / "host")
    yield machine
    machine.kill_all()


@pytest.fixture(scope="session")
def booted(shared):
    guests = {}
    yield guests
    for guest in guests.values():
        guest.close()


@pytest.fixture
def boot(booted, shared, request):
    """Gives a running guest with the driver loaded. Any warning of its kernel fails the test.

    Unless it is private, the tests that give the same arguments to its kernel share it.
    """
    used = request.node.stash[GUESTS] = []

    def get(series, private=False, arguments=""):
        key = series, arguments
        if not private and key not in booted:
            booted[key] = Guest(series, shared, arguments)
        guest = Guest(series, shared, arguments) if private else booted[key]
        if guest not in used:
            used.append(guest)
            request.addfinalizer(lambda: leave(guest, key))
        guest.load_driver()
        return guest

    def leave(guest, key):
        is_shared = booted.get(key) is guest
        try:
            guest.kill_all()
            guest.close_cards()
            assert guest.warnings() == []
        except BaseException:
            if is_shared:
                booted.pop(key).close()
            raise
        finally:
            if not is_shared:
                guest.close()

    return get


@pytest.fixture
def guest(boot, series):
    return boot(series)


@pytest.fixture
def lttng_guest(boot):
    guest = boot("6.1")
    guest.load_probe()
    return guest


@pytest.fixture
def simulator(host):
    """Starts a simulated card with these settings, for the mapped transport."""
    cards = []

    def start(**settings):
        cards.append(Card(host, settings))
        return cards[-1]

    yield start
    host.kill_all()
    for card in cards:
        card.close()


@pytest.fixture
def plug(transport, simulator, boot):
    return simulator if transport == "mapped" else boot("6.1").plug


@pytest.fixture
def card(plug):
    return plug()


@pytest.fixture
def record(host, work):
    """Records on a simulator of the recorder's own, and gives the recording."""
    def run(*arguments, sim="", status=0):
        folder = work / f"recording{next(host.numbers)}"
        host.dsutrace("record", f"--sim={sim}", "-o", folder, *arguments, status=status)
        return folder

    return run


@pytest.fixture
def intercept(host, work):
    """Records a command with these options, and no card. With `unchanged`, it must print what it does untraced."""
    def run(options, *command, status=0, unchanged=False):
        folder = work / f"recording{next(host.numbers)}"
        done = host.dsutrace("record", *shlex.split(options), "-o", folder, "--", *command, status=status)
        assert not unchanged or done.out == host.run(*command).out
        return Recorded(done, folder)

    return run


@pytest.fixture
def family(build, host, work):
    return Family(build, host, work)


@pytest.fixture
def make_board(host, build):
    """Gives a board that is yet to be started. `enabled` is switched on in its ELF file."""
    boards = []

    def make(toolchain, *flags, elf=None, enabled=None, **settings):
        kind = TOOLCHAINS.get(toolchain, toolchain).split()[0]
        elf = shutil.copy(elf or board_firmware(build, toolchain, *flags), host.scratch / f"{len(boards)}.elf")
        if enabled:
            host.dsutrace("enable", "-i", elf, enabled)
        boards.append(Board(host, kind, elf, **settings))
        return boards[-1]

    yield make
    for board in boards:
        board.close()


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def view(chromium, host, work):
    def start(*arguments):
        chromium.viewer = Viewer(host, work, *arguments)
        return chromium.open(chromium.viewer.url)

    yield start
    chromium.driver.get("about:blank")
    assert chromium.errors() == []
