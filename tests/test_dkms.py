# SPDX-License-Identifier: MIT
"""The driver and its LTTng probe under the real DKMS, with Debian's lttng-modules and the guest's headers."""
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from support import BUILD, ROOT
from support.guest import Guest
from support.installed import outside_make
from support.system import ScratchSystem

pytestmark = [pytest.mark.release, pytest.mark.slow]
KERNEL = BUILD / "guest/6.1"
DRIVER, PROBE, LTTNG = "dsutrace", "dsutrace-lttng", "lttng-modules"
# As in tests/guest/build-lttng: the others take minutes, and not all of them compile.
LTTNG_PROBES = "sched|irq|statedump"


class DkmsSystem(ScratchSystem):
    """Its only kernel is the guest's."""

    def __init__(self, changes: Path) -> None:
        super().__init__(changes)
        self.release = (KERNEL / "release").read_text().strip()
        self.run("sh", "-ec", "rm -rf /usr/lib/modules /var/lib/dkms/*/ /var/lib/man-db/auto-update")
        self.add_kernel(self.release)

    def add_kernel(self, release: str) -> None:
        self.run("sh", "-ec", f"mkdir -p /lib/modules/{release}; cd /lib/modules/{release}; touch modules.order; "
                              f"cp {KERNEL}/modules/modules.builtin* .; ln -s {KERNEL}/headers build")

    def installed(self) -> set[str]:
        return set(re.findall(r"^([\w-]+)/.*: installed$", self.run("dkms", "status").stdout, re.M))

    def dkms(self, action: str, name: str, status: int | None = 0) -> str:
        version = re.search(rf"^{name}/[\w.]+", self.run("dkms", "status", name).stdout, re.M)[0]
        return self.run("dkms", action, version, "-k", self.release, status=status).stdout


@pytest.fixture(scope="module")
def package(shared: Path) -> Path:
    clone = shared / "dkms-package/dsutrace"
    subprocess.run(["git", "clone", "-q", f"file://{ROOT}", clone], check=True)
    subprocess.run(["dpkg-buildpackage", "--no-sign", "-A"], cwd=clone, check=True, env=outside_make())
    return next(clone.parent.glob("dsutrace-dkms_*.deb"))


def lttng_package(folder: Path, builds: bool) -> Path:
    folder.mkdir()
    subprocess.run(["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", "lttng-modules-dkms"], cwd=folder,
                   check=True)
    subprocess.run(["dpkg-deb", "-R", next(folder.glob("*.deb")), folder / "tree"], check=True)
    source = next(folder.glob("tree/usr/src/lttng-modules-*"))
    for name, pattern, replacement in (
            ("src/probes/Kbuild", rf"lttng-probe-(?!({LTTNG_PROBES})\.o)[\w-]+\.o", ""),
            ("dkms.conf", rf'BUILT_MODULE_NAME.*"lttng-probe-(?!({LTTNG_PROBES})").*\n.*\n.*\n\s*i=.*', ":"),
            ("dkms.conf", " modules ", " modules KCFLAGS=-g0 CONFIG_DEBUG_INFO_BTF_MODULES= "),
            ("include/lttng/kernel-version.h", r"\A", "" if builds else "#error This kernel is too new.\n")):
        (source / name).write_text(re.sub(pattern, replacement, (source / name).read_text()))
    subprocess.run(["dpkg-deb", "-b", folder / "tree", folder / "lttng.deb"], check=True)
    return folder / "lttng.deb"


@pytest.fixture(scope="module")
def with_lttng(package: Path, shared: Path) -> DkmsSystem:
    """dpkg sets our package up first, before there is anything to build the probe against."""
    system = DkmsSystem(shared / "with-lttng")
    said = system.run("dpkg", "-i", package, lttng_package(shared / "lttng-package", builds=True)).stdout
    assert said.index("Setting up dsutrace-dkms") < said.index("Setting up lttng-modules-dkms")
    assert system.installed() == {DRIVER, PROBE, LTTNG}
    return system


@pytest.fixture
def own_guest(shared: Path) -> Iterator[Guest]:
    guest = Guest("6.1", shared)
    yield guest
    guest.close()


def test_the_driver_does_without_lttng_modules_and_outlives_their_failure(package: Path, work: Path) -> None:
    system = DkmsSystem(work / "system")
    system.run("dpkg", "-i", package)
    assert system.installed() == {DRIVER}
    system.dkms("unbuild", DRIVER)
    system.run("dkms", "autoinstall", "-k", system.release)
    assert system.installed() == {DRIVER}

    system.run("dpkg", "-i", lttng_package(work / "lttng", builds=False), status=1)
    system.dkms("unbuild", DRIVER)
    assert LTTNG in system.run("dkms", "autoinstall", "-k", system.release, status=None).stdout
    assert system.installed() == {DRIVER}
    system.run("dpkg", "-i", package)
    assert system.installed() == {DRIVER}

    system.run("dpkg", "--purge", "dsutrace-dkms")
    places = ["/usr/src", "/lib/modules/", "/lib/modprobe.d/", "/var/lib/dkms"]
    assert system.run("find", *places, "-name", "*dsu*").stdout == ""


def test_dkms_knows_the_oldest_kernel(package: Path, work: Path) -> None:
    system = DkmsSystem(work / "system")
    system.run("dpkg", "--unpack", package)
    version = package.name.split("_")[1]
    for release, status in {"4.19.0-1": 77, "5.4.0-1": 77, "5.9.16": 77, "5.10.0-1": 10, "7.0.1": 10}.items():
        system.add_kernel(release)
        # A build that is tried ends with 10, at once.
        system.run("dkms", "build", f"{DRIVER}/{version}", "-k", release, "--directive", "MAKE=false", status=status)


def test_a_new_kernel_gets_the_probe_after_lttng_modules(with_lttng: DkmsSystem) -> None:
    with_lttng.dkms("unbuild", PROBE)
    with_lttng.dkms("unbuild", DRIVER)
    with_lttng.dkms("uninstall", LTTNG)
    assert with_lttng.installed() == set()
    with_lttng.run("dkms", "autoinstall", "-k", with_lttng.release)
    assert with_lttng.installed() == {DRIVER, PROBE, LTTNG}


def test_the_probe_that_dkms_built_records_without_being_asked_for(with_lttng: DkmsSystem, own_guest: Guest, build,
                                                                   work: Path) -> None:
    modules = shutil.copytree(with_lttng.changes / "usr/lib/modules" / with_lttng.release, work / "modules",
                              symlinks=True)
    loader = shutil.copy(with_lttng.changes / "usr/lib/modprobe.d/dsutrace.conf", work)
    own_guest.run("sh", "-ec", f"ln -sfn {modules} /lib/modules/$(uname -r); cp {loader} /lib/modprobe.d; "
                               "modprobe dsu_pcie")
    card = own_guest.plug()
    assert "mend: sudo modprobe lttng-probe-dsu_pcie\n" in card.dsutrace("doctor").out
    card.dsutrace("record", "-k", "dsu_pcie_*", "-o", work / "run", build.firmware("counter", COUNT=10))
    assert own_guest.ask("exists", "/sys/module/lttng_probe_dsu_pcie")
    assert "dsu_pcie_command_ENTER" in subprocess.check_output(["babeltrace2", work / "run/lttng"], text=True)
    # The kernel warns of a module that lacks the versions of LTTng's symbols.
    assert own_guest.warnings() == []


def test_make_installs_both_from_the_source(with_lttng: DkmsSystem) -> None:
    with_lttng.run("dpkg", "--purge", "dsutrace-dkms")
    assert with_lttng.installed() == {LTTNG}
    for _ in range(2):
        with_lttng.run("make", "-C", ROOT, "install-dkms", f"DKMS_FLAGS=-k {with_lttng.release}")
        assert with_lttng.installed() == {DRIVER, PROBE, LTTNG}
    with_lttng.run("make", "-C", ROOT, "uninstall-dkms")
    assert with_lttng.installed() == {LTTNG}
