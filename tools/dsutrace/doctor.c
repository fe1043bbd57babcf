// SPDX-License-Identifier: MIT
#include <grp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "card/discovery.h"
#include "card/link.h"
#include "command.h"
#include "doctor.h"
#include "input/ctf/ctf.h"

static unsigned int problems;

__printf(3, 0) static void report(const char *label, const char *remedy, const char *format,
				  va_list args)
{
	printf("%-8s ", label);
	vprintf(format, args);
	printf("\n%s%s%s", remedy ? "         mend: " : "", remedy ?: "", remedy ? "\n" : "");
}

void dsu_doctor_verdict(const char *remedy, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report(remedy ? "PROBLEM" : "ok", remedy, format, args);
	va_end(args);
	problems += remedy != NULL;
}

void dsu_doctor_note(const char *remedy, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report("note", remedy, format, args);
	va_end(args);
}

bool dsu_module_is_loaded(const char *name)
{
	__autofree char *path = dsu_format("/sys/module/%s", name);

	return path && !access(path, F_OK);
}

bool dsu_command_succeeds(const char *command)
{
	__autofree char *quiet =
		dsu_format("PATH=$PATH:/sbin:/usr/sbin; { %s; } >/dev/null 2>&1", command);

	return quiet && !system(quiet); /* NOLINT(cert-env33-c): the commands are constants */
}

static void check_node(int number, const char *suffix, const char *group)
{
	__autofree char *path = dsu_format("/dev/dsu%d%s", number, suffix);
	__autofree char *remedy = NULL;
	const struct group *wanted = getgrnam(group);
	struct dsu_link *link = NULL;
	struct dsu_error *err = path ? dsu_link_open(path, &link) : dsu_no_memory();
	struct stat st;

	dsu_link_close(link);
	if (!err) {
		dsu_doctor_verdict(NULL, "%s can be opened", path);
		return;
	}
	if (!path || dsu_error_code(err) != DSU_ERROR_PERMISSION)
		remedy = strdup("see the kernel's log, with dmesg");
	else if (!wanted || stat(path, &st) || st.st_gid != wanted->gr_gid)
		remedy = dsu_format(
			"as root: groupadd -f --system %s, copy udev/60-dsutrace.rules to "
			"/etc/udev/rules.d, and run udevadm trigger -s dsu",
			group);
	else
		remedy = dsu_format("sudo usermod -aG %s \"$USER\", and log in again", group);
	dsu_doctor_verdict(remedy ?: "", "%s", dsu_printable(dsu_error_message(err)));
	dsu_error_free(err);
}

static const char *command_for_driver(void)
{
	if (dsu_command_succeeds("modinfo dsu_pcie"))
		return "sudo modprobe dsu_pcie";
	return "install dsutrace-dkms; or make module, then sudo insmod build/kmod/dsu_pcie.ko";
}

static void check_cards(void)
{
	bool loaded = dsu_module_is_loaded("dsu_pcie"), any_bound = false;
	dsu_pci_functions found = { 0 };

	dsu_doctor_verdict(loaded ? NULL : command_for_driver(), "the module dsu_pcie is %sloaded",
			   loaded ? "" : "not ");
	dsu_error_free(dsu_find_cards(&found));
	if (!found.count)
		dsu_doctor_verdict(
			"for a card with other ids, write 'VENDOR DEVICE' to " DSU_SYSFS_DRIVER
			"/new_id; with none, use dsutrace record --sim",
			"no card is on the PCI bus");
	dsu_vector_for_each(card, &found) {
		if (card->number < 0)
			continue;
		any_bound = true;
		dsu_doctor_verdict(NULL, "%s is dsu%d", card->address, card->number);
		check_node(card->number, "", "dsu");
		/* Memory that another driver lends has only the one node. */
		if (!strcmp(card->driver, "dsu_pcie"))
			check_node(card->number, "-trace", "dsu-trace");
	}
	/* Other devices have the same ids, so beside a card that works one of these is no fault. */
	dsu_vector_for_each(card, &found) {
		if (card->number < 0 && loaded)
			dsu_doctor_verdict(any_bound ? NULL : "dmesg says why",
					   "%s is not bound to dsu_pcie (driver: %s)",
					   card->address, *card->driver ? card->driver : "none");
	}
	free(found.items);
}

static void check_lttng(void)
{
	struct dsu_error *decoder = dsu_ctf_try_decoder();
	bool daemon = dsu_command_succeeds("command -v lttng-sessiond");

	dsu_doctor_verdict(decoder ? dsu_error_message(decoder) : NULL,
			   "Babeltrace's CTF plugin, for reading LTTng's traces, is %s",
			   decoder ? "not usable" : "installed");
	dsu_error_free(decoder);
	dsu_doctor_verdict(daemon ? NULL : "sudo apt install lttng-tools",
			   "lttng-sessiond, for -u and for LTTng's kernel events, is %s",
			   daemon ? "installed" : "missing");
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.doc = "Check Secure Boot, the module, the permissions, LTTng and ftrace, and say how to "
		       "mend each.\vThe exit status is 1 if there is a problem. A note is none.\n\n"
		       "Example:\n  dsutrace doctor",
	};

	dsu_parse_arguments(&argp, argc, argv, 0, NULL);
	dsu_doctor_check_secure_boot();
	check_cards();
	check_lttng();
	dsu_doctor_check_kernel_events();
	return problems ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct dsu_subcommand dsu_cmd_doctor = { "doctor", "Check the set-up, and say how to mend it",
					       run };
