# SPDX-License-Identifier: MIT
"""What doctor says of the kernel is compared with what the kernel then does."""
import pytest

from support import DSUTRACE

pytestmark = pytest.mark.guest
TRACEFS = "/sys/kernel/tracing"
SECURE_BOOT = "SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"


def doctor_after(guest, script: str, status: int | None = None) -> str:
    """The mounts that the script changes are seen only by doctor."""
    return guest.run("unshare", "--mount", "sh", "-ec", f"{script}; exec {DSUTRACE} doctor", status=status).out


def test_ftrace_is_enough_for_kernel_events(boot) -> None:
    guest = boot("6.12")
    guest.plug()
    report = guest.dsutrace("doctor").out
    assert "no lttng-modules" in report and "can be had through ftrace\n" in report
    assert "ftrace has the driver's events" in report

    # The recorder would mount tracefs. Doctor leaves it unmounted, even where mounts are shared.
    unmount = f"umount {TRACEFS}; umount -l /sys/kernel/debug"
    script = f"{unmount}; mount --make-rshared /; {DSUTRACE} doctor; test ! -e {TRACEFS}/events; exit"
    report = doctor_after(guest, script, status=0)
    assert "can be had through ftrace\n" in report
    report = doctor_after(guest, f"{unmount}; mount -t tmpfs none /sys/kernel", status=1)
    assert "cannot mount it" in report and "neither ftrace nor LTTng" in report
    assert "mount it for writing" in doctor_after(guest, f"mount -o remount,bind,ro {TRACEFS}", status=1)
    script = f"echo '[local] mono_raw boot' >/run/clocks; mount --bind /run/clocks {TRACEFS}/trace_clock"
    report = doctor_after(guest, script, status=1)
    assert "does not offer the clock mono" in report


@pytest.mark.release
def test_lockdown_refuses_what_doctor_says(boot) -> None:
    guest = boot("6.12", private=True)
    guest.expect_warning("Lockdown: |Loading of unsigned module is rejected")
    card = guest.plug()
    guest.run("mount", "-t", "securityfs", "securityfs", "/sys/kernel/security")
    guest.run("rmmod", "dsu_pcie")

    def allowed() -> list[str]:
        attempts = {
            "module": f"insmod {guest.driver} && rmmod dsu_pcie",
            "resource": "python3 -ISc \"import mmap, os; "
                        f"mmap.mmap(os.open('{card.sysfs}/resource2', os.O_RDWR), 4096)\"",
            "kprobe": f"echo p:tried vfs_read >>{TRACEFS}/kprobe_events && echo -:tried >>{TRACEFS}/kprobe_events",
            "ftrace": f"cat {TRACEFS}/trace_clock",
        }
        return [name for name, script in attempts.items() if guest.run("sh", "-c", script, status=None).status == 0]

    assert allowed() == ["module", "resource", "kprobe", "ftrace"]
    report = guest.dsutrace("doctor", status=1).out
    assert "not locked down" in report and "mokutil" not in report

    guest.write("/sys/kernel/security/lockdown", "integrity")
    assert allowed() == ["kprobe", "ftrace"]
    report = guest.dsutrace("doctor", status=1).out
    assert "resourceN" in report and "mokutil --import /var/lib/dkms/mok.pub" in report
    assert "can be had through ftrace" in report and "kprobes" not in report
    # The guest has no EFI, so its variable is a file of ours.
    for value, state in (0, "off"), (1, "on"):
        script = ("mount -t tmpfs none /sys/firmware; mkdir -p /sys/firmware/efi/efivars; "
                  rf"printf '\6\0\0\0\{value}' >/sys/firmware/efi/efivars/{SECURE_BOOT}")
        assert f"Secure Boot is {state}," in doctor_after(guest, script)

    guest.write("/sys/kernel/security/lockdown", "confidentiality")
    assert allowed() == []
    report = guest.dsutrace("doctor", status=1).out
    assert "refuses ftrace and its kprobes" in report and "neither ftrace nor LTTng" in report
