// SPDX-License-Identifier: MIT
/* What the running kernel allows: loading our modules, and tracing it through ftrace or LTTng. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <lttng/lttng.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/utsname.h>
#include <tracefs.h>
#include <unistd.h>
#include "base/file.h"
#include "doctor.h"

#define EFI_VARIABLES "/sys/firmware/efi/efivars"
#define SECURE_BOOT EFI_VARIABLES "/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
/* DKMS signs with the first on Ubuntu, and with the second elsewhere. */
#define UBUNTU_KEY "/var/lib/shim-signed/mok/MOK.der"
#define DKMS_KEY "/var/lib/dkms/mok.pub"
#define PROBE "lttng-probe-dsu_pcie"
#define DKMS_PROBE "dsutrace-lttng"

static bool line_has(const char *folder, const char *name, const char *text)
{
	__autofree char *line = dsu_read_line(folder, name);

	return line && strstr(line, text);
}

static bool lockdown_is(const char *bracketed_mode)
{
	return line_has("/sys/kernel/security", "lockdown", bracketed_mode);
}

static bool secure_boot_is_on(void)
{
	/* The variable's value follows four bytes of attributes. */
	int fd = open(SECURE_BOOT, O_RDONLY | O_CLOEXEC);
	uint8_t bytes[5];
	bool on = fd >= 0 && read(fd, bytes, sizeof(bytes)) == sizeof(bytes) && bytes[4];

	if (fd >= 0)
		close(fd);
	return on;
}

static void check_signature(void)
{
	bool is_signed = dsu_command_succeeds("modinfo -F sig_id dsu_pcie | grep .");
	__autofree char *remedy = NULL;

	if (dsu_module_is_loaded("dsu_pcie")) {
		dsu_doctor_verdict(NULL, "the kernel loads only signed modules, and has dsu_pcie");
		return;
	}
	remedy = dsu_format(
		"%ssudo mokutil --import %s; then reboot, and choose Enroll MOK",
		is_signed ?
			"if modprobe says that the key was rejected: " :
			"install dsutrace-dkms, or sudo make install-dkms, which sign it; then ",
		access(UBUNTU_KEY, F_OK) ? DKMS_KEY : UBUNTU_KEY);
	dsu_doctor_verdict(remedy ?: "", "the kernel loads only signed modules, and %s",
			   is_signed ? "must know the key that dsu_pcie is signed with" :
				       "no signed dsu_pcie is installed");
}

void dsu_doctor_check_secure_boot(void)
{
	bool secure = secure_boot_is_on(), confidential = lockdown_is("[confidentiality]");
	bool locked = confidential || lockdown_is("[integrity]");
	const char *state = secure ? "on" : access(EFI_VARIABLES, F_OK) ? "not in use" : "off";

	if (locked)
		dsu_doctor_note(
			NULL,
			"Secure Boot is %s, and the kernel's lockdown refuses to map resourceN files%s",
			state, confidential ? ", and refuses ftrace and its kprobes" : "");
	else if (lockdown_is("[none]"))
		dsu_doctor_verdict(NULL, "Secure Boot is %s, and the kernel is not locked down",
				   state);
	else
		dsu_doctor_note(
			NULL, "Secure Boot is %s; /sys/kernel/security shows no lockdown to check",
			state);
	if (locked || line_has("/sys/module/module/parameters", "sig_enforce", "Y"))
		check_signature();
}

static bool may(const char *folder, const char *name, int mode)
{
	__autofree char *path = dsu_format("%s/%s", folder, name);

	return path && !access(path, mode);
}

/* The recorder mounts tracefs if it may. This does so too, but where no other process sees it. */
static bool find_tracefs(const char **folder)
{
	if (tracefs_tracing_dir_is_mounted(false, folder) == 1)
		return true;
	return !unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	       tracefs_tracing_dir_is_mounted(true, folder) >= 0;
}

static bool check_ftrace(void)
{
	const char *folder = NULL;

	if (lockdown_is("[confidentiality]"))
		dsu_doctor_note("boot with lockdown=integrity",
				"the kernel's lockdown closes tracefs");
	else if (!find_tracefs(&folder))
		dsu_doctor_note(geteuid() ? "record as root" :
					    "use a kernel with CONFIG_FTRACE; give a container the "
					    "host's /sys/kernel/tracing",
				"tracefs, for ftrace, is not mounted, and you cannot mount it");
	else if (!may(folder, "instances", W_OK))
		dsu_doctor_note(geteuid() && errno != EROFS ?
					"record as root" :
					"mount it for writing, outside a container",
				"you may not write to %s, for ftrace", folder);
	else if (!line_has(folder, "trace_clock", " mono ") &&
		 !line_has(folder, "trace_clock", "[mono]"))
		dsu_doctor_note("use a kernel whose trace_clock offers it",
				"%s/trace_clock does not offer the clock mono", folder);
	else {
		dsu_doctor_verdict(
			NULL, "ftrace can be used: %s is writable, and has the clock mono", folder);
		if (may(folder, "events/dsu_pcie", F_OK))
			dsu_doctor_verdict(NULL, "ftrace has the driver's events, dsu_pcie_*");
		else
			dsu_doctor_note("load dsu_pcie", "ftrace has no dsu_pcie_* events");
		if (!may(folder, "kprobe_events", W_OK))
			dsu_doctor_note("use a kernel with CONFIG_KPROBE_EVENTS, as root",
					"ftrace has no kprobes, for --kprobe");
		return true;
	}
	return false;
}

static bool dkms_has_lttng(void)
{
	__autofree char *link = NULL;
	struct utsname kernel;

	if (!uname(&kernel))
		link = dsu_format("kernel-%s-%s", kernel.release, kernel.machine);
	return link && may("/var/lib/dkms/lttng-modules", link, F_OK);
}

static const char *command_for_probe(void)
{
	if (dsu_command_succeeds("modinfo " PROBE))
		return "sudo modprobe " PROBE;
	if (!dkms_has_lttng())
		return "make module LTTNG_MODULES=<its built source> && sudo modprobe lttng-tracer && "
		       "sudo insmod build/kmod/kmod/lttng/" PROBE ".ko";
	if (may("/usr/src", DKMS_PROBE "-" DSU_VERSION, F_OK))
		return "sudo dkms install " DKMS_PROBE "/" DSU_VERSION " && sudo modprobe " PROBE;
	return "in dsutrace's source: sudo make install-dkms && sudo modprobe " PROBE;
}

static bool check_lttng_modules(void)
{
	const struct group *tracing = getgrnam("tracing");
	bool allowed = !geteuid() || (tracing && group_member(tracing->gr_gid) &&
				      lttng_session_daemon_alive() == 1);
	bool daemon = dsu_command_succeeds("command -v lttng-sessiond");

	if (!dsu_module_is_loaded("lttng_tracer") &&
	    !dsu_command_succeeds("modinfo lttng-tracer")) {
		dsu_doctor_note(
			NULL, "this kernel has no lttng-modules, which only --kernel-tracer lttng "
			      "needs; their package is lttng-modules-dkms");
		return false;
	}
	dsu_doctor_verdict(NULL, "LTTng's kernel modules are installed");
	if (!allowed)
		dsu_doctor_note(
			"record as root; or sudo usermod -aG tracing \"$USER\", log in again, and "
			"have root start lttng-sessiond",
			"you may not trace the kernel with LTTng");
	if (dsu_module_is_loaded("lttng_probe_dsu_pcie"))
		dsu_doctor_verdict(NULL,
				   "the probe that shows the driver's events to LTTng is loaded");
	else
		dsu_doctor_note(command_for_probe(),
				"the probe that shows the driver's events to LTTng is not loaded");
	return allowed && daemon;
}

void dsu_doctor_check_kernel_events(void)
{
	bool ftrace = check_ftrace(), lttng = check_lttng_modules();

	if (ftrace || lttng)
		dsu_doctor_verdict(NULL, "kernel events, for -k, can be had through %s%s%s",
				   lttng ? "LTTng" : "", lttng && ftrace ? " and " : "",
				   ftrace ? "ftrace" : "");
	else
		dsu_doctor_verdict(
			"either tracer will do; the notes above say what each lacks",
			"kernel events, for -k, can be had through neither ftrace nor LTTng");
}
