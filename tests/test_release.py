# SPDX-License-Identifier: MIT
"""What users are given: a clone, Debian's packages, and a recorder for another machine."""
import os
import shutil
import subprocess

import pytest

from support import BUILD, ROOT, wait_until
from support.guest import Guest
from support.installed import NOBODY, make, outside_make, record_with, trace_the_readmes_firmware

pytestmark = [pytest.mark.release, pytest.mark.slow]
# DKMS compiles under emulation.
DKMS_PATIENCE_S = 1800


def clone_into(folder):
    subprocess.run(["git", "clone", "-q", f"file://{ROOT}", folder / "dsutrace"], check=True)
    return folder / "dsutrace"


@pytest.fixture(scope="module")
def packages(shared):
    folder = shared / "packages"
    subprocess.run(["dpkg-buildpackage", "--no-sign", "-J2"], cwd=clone_into(folder), check=True, env=outside_make())
    shutil.rmtree(folder / "dsutrace")
    return folder


def test_an_installation_outlives_its_clone(host, work):
    make("install", f"PREFIX={work}/prefix", tree=clone_into(work))
    shutil.rmtree(work / "dsutrace")
    user = [NOBODY] if os.geteuid() == 0 else None
    trace_the_readmes_firmware(host, work / "user", work / "prefix", user)
    host.run(work / "prefix/bin/dsutrace", "record", "-t", "posixio", "-o", work / "calls", "--", "head", "/etc/passwd",
             user=user)
    assert "posixio:read" in host.run(work / "prefix/bin/dsutrace", "stats", work / "calls").out


def test_the_packages_are_clean_under_lintian(packages):
    done = subprocess.run(["lintian", "--allow-root", "--fail-on", "error,warning", *packages.glob("*.changes")],
                          capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stdout + done.stderr


def test_dkms_builds_the_driver_and_udev_gives_it_to_a_user(packages, shared, work):
    guest = Guest("6.1", shared)
    try:
        # Without the kernel's own modules, which depmod would take minutes to read.
        guest.run("sh", "-ec", f"cd /lib/modules; rm $(uname -r); mkdir $(uname -r); cd $(uname -r); "
                               f"cp {guest.kernel}/modules/modules.builtin* .; touch modules.order; "
                               f"ln -s {guest.kernel}/headers build")
        debs = [deb for deb in packages.glob("*.deb") if "dbgsym" not in deb.name]
        # So would the index of the man pages.
        guest.run("rm", "-f", "/var/lib/man-db/auto-update")
        guest.spawn("dpkg", "-i", *debs).wait(timeout=DKMS_PATIENCE_S)
        assert "installed" in guest.spawn("dkms", "status", "dsutrace").wait(timeout=DKMS_PATIENCE_S).out
        assert not guest.ask("exists", "/sys/module/dsu_pcie")
        guest.spawn("/lib/systemd/systemd-udevd")
        wait_until(lambda: guest.run("udevadm", "control", "--ping", status=None).status == 0, "udev")
        stable = f"/dev/dsu/by-path/pci-{guest.plug().device}"
        guest.run("modprobe", "dsu_pcie")
        wait_until(lambda: guest.ask("exists", stable), "udev to name the card")
        group = int(guest.run("getent", "group", "dsu").out.split(":")[2])
        trace_the_readmes_firmware(guest, work / "card", "/usr", [NOBODY, group], f"-d {stable}")
        trace_the_readmes_firmware(guest, work / "simulator", "/usr", [NOBODY])
        guest.spawn("sh", "-ec", f"cc -o {work}/slowest {ROOT}/examples/slowest.c $(pkg-config --cflags --libs "
                                 f"dsutrace-read); {work}/slowest func:main__in func:main__out {work}/card/run").wait()
        assert "the host alone" in guest.run("dsutrace", "record", "-t", "posixio", "-o", work / "calls", "--", "true",
                                             user=[NOBODY]).err
        guest.close_cards()
        guest.spawn("dpkg", "--purge", *(deb.name.split("_")[0] for deb in debs)).wait(timeout=DKMS_PATIENCE_S)
        assert guest.run("dkms", "status", "dsutrace").out == "" and guest.warnings() == []
    finally:
        guest.close()


def test_a_recorder_and_a_driver_are_built_for_arm64(build, simulator, work):
    sysroot, libraries = BUILD / "sysroot/arm64", "lib/aarch64-linux-gnu"
    headers = shutil.copytree(next(sysroot.glob("usr/src/linux-headers-*-arm64")), work / "headers", symlinks=True)
    (headers / "Makefile").write_text((headers / "Makefile").read_text().replace("/usr/src/", f"{sysroot}/usr/src/"))
    # Kbuild's own programs are for this machine.
    for name in ("scripts", "tools"):
        (headers / name).unlink()
        (headers / name).symlink_to(BUILD / "guest/6.1/headers" / name)
    make("recorder", "module", f"BUILD={work}/build", "CROSS_COMPILE=aarch64-linux-gnu-", "ARCH=arm64",
         f"KDIR={headers}", "PKG_CONFIG=pkg-config", f"CFLAGS=-O2 -Werror --sysroot={sysroot}",
         f"LDFLAGS=-Wl,-rpath-link,{sysroot}/{libraries}:{sysroot}/usr/{libraries}",
         PKG_CONFIG_SYSROOT_DIR=str(sysroot), PKG_CONFIG_LIBDIR=f"{sysroot}/usr/{libraries}/pkgconfig")
    assert "AArch64" in subprocess.check_output(["readelf", "-h", work / "build/kmod/dsu_pcie.ko"], text=True)
    record_with(simulator(), build, work, "qemu-aarch64", "-L", sysroot, work / "build/recorder/dsutrace")
