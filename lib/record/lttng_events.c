// SPDX-License-Identifier: MIT
/* The channels and events of our LTTng session. */
#include "record/lttng.h"

#include <lttng/lttng.h>
#include <stdio.h>
#include <tracefs.h>
#include <unistd.h>
#include "base/glob.h"
#include "base/ust_report.h"

#define SUBBUFFERS 8
#define METADATA_PERIOD_US 1000000
#define DRIVER "dsu_pcie"

struct dsu_error *dsu_lttng_check(int result, const char *doing)
{
	const char *way_out = "'dsutrace doctor' checks the set-up";

	if (result >= 0)
		return NULL;
	if (result == -LTTNG_ERR_NEED_ROOT_SESSIOND)
		way_out =
			"tracing the kernel takes root, or the group tracing and root's lttng-sessiond";
	else if (result == -LTTNG_ERR_KERN_NA)
		way_out = "install lttng-modules-dkms, and restart lttng-sessiond";
	else if (result == -LTTNG_ERR_NO_SESSIOND || result == -LTTNG_ERR_SESS_NOT_FOUND)
		way_out = "its daemon has died, or the session was destroyed; record again";
	return dsu_fail(DSU_ERROR_SYSTEM, "LTTng: %s: %s; %s", doing, lttng_strerror(result),
			way_out);
}

static struct lttng_handle handle_for(const char *session, enum lttng_domain_type type)
{
	struct lttng_handle handle = {
		.domain = { .type = type,
			    .buf_type = type == LTTNG_DOMAIN_KERNEL ? LTTNG_BUFFER_GLOBAL :
								      LTTNG_BUFFER_PER_UID },
	};

	snprintf(handle.session_name, sizeof(handle.session_name), "%s", session);
	return handle;
}

static struct dsu_error *add_channel(struct lttng_handle *handle, uint64_t buffer_size,
				     bool snapshots)
{
	struct lttng_channel *channel = lttng_channel_create(&handle->domain);
	int result;

	if (!channel)
		return dsu_no_memory();
	strcpy(channel->name, DSU_LTTNG_CHANNEL);
	channel->enabled = 1;
	channel->attr.num_subbuf = SUBBUFFERS;
	channel->attr.subbuf_size = MAX(buffer_size / SUBBUFFERS, (uint64_t)getpagesize());
	if (snapshots)
		channel->attr.output = LTTNG_EVENT_MMAP;
	result = lttng_enable_channel(handle, channel);
	lttng_channel_destroy(channel);
	return dsu_lttng_check(result, handle->domain.type == LTTNG_DOMAIN_KERNEL ?
					       "cannot trace the kernel" :
					       "cannot trace programs");
}

/* Otherwise a program's metadata waits for its end, and a daemon that dies takes it along. */
static struct dsu_error *write_metadata_early(struct lttng_handle *handle)
{
	struct lttng_channel *channel = lttng_channel_create(&handle->domain);
	int result;

	if (!channel)
		return dsu_no_memory();
	strcpy(channel->name, "metadata");
	channel->attr.num_subbuf = 2;
	channel->attr.subbuf_size = getpagesize();
	channel->attr.switch_timer_interval = METADATA_PERIOD_US;
	result = lttng_enable_channel(handle, channel);
	lttng_channel_destroy(channel);
	return dsu_lttng_check(result, "cannot set up the metadata");
}

static struct dsu_error *set_up_domain(const struct dsu_lttng *lttng, struct lttng_handle *handle)
{
	bool kernel = handle->domain.type == LTTNG_DOMAIN_KERNEL;
	const enum lttng_event_context_type contexts[] = {
		kernel ? LTTNG_EVENT_CONTEXT_PID : LTTNG_EVENT_CONTEXT_VPID,
		kernel ? LTTNG_EVENT_CONTEXT_TID : LTTNG_EVENT_CONTEXT_VTID,
		LTTNG_EVENT_CONTEXT_PROCNAME,
		/* A program's ids count in its own namespace, and the kernel's in the first. */
		LTTNG_EVENT_CONTEXT_PID_NS,
	};

	DSU_TRY(add_channel(handle,
			    kernel		     ? dsu_plan_kernel_buffer_size(lttng->plan) :
			    lttng->plan->buffer_size ?:
						       DSU_DEFAULT_CPU_BUFFER_SIZE,
			    lttng->snapshots));
	for (size_t i = 0; i < ARRAY_SIZE(contexts) - kernel; i++)
		DSU_TRY(dsu_lttng_check(
			lttng_add_context(handle,
					  &(struct lttng_event_context){ .ctx = contexts[i] }, NULL,
					  DSU_LTTNG_CHANNEL),
			"cannot add threads as context"));
	return NULL;
}

static struct dsu_error *enable(struct lttng_handle *handle, enum lttng_event_type type,
				const char *name)
{
	struct lttng_event *event = lttng_event_create();
	int result;

	if (!event)
		return dsu_no_memory();
	event->type = type;
	event->loglevel = -1;
	result = memccpy(event->name, name, 0, sizeof(event->name)) ? 0 : -LTTNG_ERR_INVALID;
	if (!result && type == LTTNG_EVENT_PROBE) {
		char *offset = strchr(event->name, '+');

		if (offset) {
			event->attr.probe.offset = strtoull(offset + 1, NULL, 0);
			*offset = '_';
		}
		memcpy(event->attr.probe.symbol_name, name, strcspn(name, "+"));
	}
	result = result ?: lttng_enable_event(handle, event, DSU_LTTNG_CHANNEL);
	lttng_event_destroy(event);
	if (result == -LTTNG_ERR_KERN_EVENT_EXIST || result == -LTTNG_ERR_UST_EVENT_ENABLED)
		return NULL;
	if (result < 0 && type == LTTNG_EVENT_PROBE)
		return dsu_fail(
			DSU_ERROR_NOT_FOUND,
			"--kprobe: the kernel cannot probe '%s'; /proc/kallsyms lists its functions",
			name);
	return dsu_lttng_check(result, name);
}

/* As LTTng knows them. The caller frees *@storage and the items. */
static struct dsu_error *kernel_names(bool syscalls, dsu_strings *names, void **storage)
{
	struct lttng_handle handle = handle_for("", LTTNG_DOMAIN_KERNEL);
	struct lttng_event *events = NULL;
	int count = syscalls ? lttng_list_syscalls(&events) :
			       lttng_list_tracepoints(&handle, &events);

	*storage = events;
	for (int i = 0; i < count; i++) {
		if (!dsu_vector_push(names, events[i].name))
			return dsu_no_memory();
	}
	return dsu_lttng_check(count, "cannot list the kernel's events");
}

/* LTTng knows no wildcard but the star, so it gets the names that any other pattern matches. */
static struct dsu_error *enable_matching(struct lttng_handle *handle, enum lttng_event_type type,
					 const char *glob, const dsu_strings *names)
{
	struct dsu_error *err = dsu_glob_require(
		glob, names, type == LTTNG_EVENT_SYSCALL ? "system call" : "tracepoint",
		"the kernel");

	if (err && !strncmp(glob, "dsu_pcie", strlen("dsu_pcie")))
		dsu_say("LTTng sees the driver's tracepoints once lttng-probe-dsu_pcie is loaded");
	if (err || !strpbrk(glob, "?["))
		return err ?: enable(handle, type, glob);
	dsu_vector_for_each(name, names) {
		if (dsu_glob_match(glob, *name))
			DSU_TRY(enable(handle, type, *name));
	}
	return NULL;
}

static struct dsu_error *enable_in_kernel(struct lttng_handle *handle, enum lttng_event_type type,
					  const dsu_strings *globs)
{
	__autofree void *storage = NULL;
	dsu_strings names = { 0 };
	struct dsu_error *err =
		globs->count ? kernel_names(type == LTTNG_EVENT_SYSCALL, &names, &storage) : NULL;

	dsu_vector_for_each(glob, globs)
		err = err ?: enable_matching(handle, type, *glob, &names);
	free(names.items);
	return err;
}

/* A wide pattern matches other events too, and would silently go without the driver's. */
static struct dsu_error *require_driver_events(const dsu_strings *globs, const dsu_strings *names)
{
	bool is_wanted = false;
	char **events;

	dsu_vector_for_each(name, names) {
		if (dsu_glob_match(DRIVER "_*", *name))
			return NULL;
	}
	events = access("/sys/module/" DRIVER, F_OK) ? NULL : tracefs_system_events(NULL, DRIVER);
	for (char **event = events; event && *event; event++)
		is_wanted |= dsu_glob_match_any(globs, *event);
	tracefs_list_free(events);
	return is_wanted ?
		       dsu_fail(
			       DSU_ERROR_NOT_FOUND,
			       "LTTng sees the driver's tracepoints only with lttng-probe-" DRIVER) :
		       NULL;
}

static struct dsu_error *require_names(const dsu_strings *globs, bool syscalls)
{
	__autofree void *storage = NULL;
	dsu_strings names = { 0 };
	struct dsu_error *err = kernel_names(syscalls, &names, &storage);

	if (!err && !syscalls)
		err = require_driver_events(globs, &names);
	dsu_vector_for_each(glob, globs)
		err = err   ?:
			      dsu_glob_require(*glob, &names,
					       syscalls ? "system call" : "tracepoint", "LTTng");
	free(names.items);
	return err;
}

struct dsu_error *dsu_lttng_require_kernel_events(const struct dsu_lttng_plan *plan)
{
	DSU_TRY(require_names(&plan->kernel, false));
	return plan->syscalls.count ? require_names(&plan->syscalls, true) : NULL;
}

struct dsu_error *dsu_lttng_add_channels(const struct dsu_lttng *lttng)
{
	struct lttng_handle kernel = handle_for(lttng->name, LTTNG_DOMAIN_KERNEL);
	struct lttng_handle user = handle_for(lttng->name, LTTNG_DOMAIN_UST);

	if (dsu_plan_has_kernel(lttng->plan))
		DSU_TRY(set_up_domain(lttng, &kernel));
	if (!lttng->plan->user.count)
		return NULL;
	DSU_TRY(set_up_domain(lttng, &user));
	return lttng->snapshots ? NULL : write_metadata_early(&user);
}

struct dsu_error *dsu_lttng_add_events(const struct dsu_lttng *lttng)
{
	struct lttng_handle kernel = handle_for(lttng->name, LTTNG_DOMAIN_KERNEL);
	struct lttng_handle user = handle_for(lttng->name, LTTNG_DOMAIN_UST);
	const struct dsu_lttng_plan *plan = lttng->plan;

	DSU_TRY(enable_in_kernel(&kernel, LTTNG_EVENT_TRACEPOINT, &plan->kernel));
	DSU_TRY(enable_in_kernel(&kernel, LTTNG_EVENT_SYSCALL, &plan->syscalls));
	dsu_vector_for_each(symbol, &plan->kprobes)
		DSU_TRY(enable(&kernel, LTTNG_EVENT_PROBE, *symbol));
	dsu_vector_for_each(glob, &plan->user)
		DSU_TRY(enable(&user, LTTNG_EVENT_TRACEPOINT, *glob));
	return plan->user.count ? enable(&user, LTTNG_EVENT_TRACEPOINT, DSU_UST_MARK) : NULL;
}

struct dsu_error *dsu_lttng_add_trial_channel(const char *session)
{
	struct lttng_handle user = handle_for(session, LTTNG_DOMAIN_UST);

	DSU_TRY(add_channel(&user, 0, false));
	DSU_TRY(enable(&user, LTTNG_EVENT_TRACEPOINT, "*"));
	DSU_TRY(dsu_lttng_check(lttng_start_tracing(session), "cannot start the session"));
	return dsu_lttng_check(lttng_disable_channel(&user, DSU_LTTNG_CHANNEL),
			       "cannot disable a channel");
}

int dsu_lttng_disable_channels(const char *session)
{
	__autofree struct lttng_domain *domains = NULL;
	int count = lttng_list_domains(session, &domains), result = MIN(count, 0);

	for (int i = 0; !result && i < count; i++) {
		struct lttng_handle handle = handle_for(session, domains[i].type);

		result = lttng_disable_channel(&handle, DSU_LTTNG_CHANNEL);
	}
	return result;
}

uint64_t dsu_lttng_count_discarded(const char *session)
{
	__autofree struct lttng_domain *domains = NULL;
	uint64_t total = 0;

	/*
	 * Only those that it has. Asked about the kernel, a 2.13 daemon that runs without it lets go of
	 * a lock that another of its threads may hold, and then aborts.
	 */
	for (int domain = lttng_list_domains(session, &domains); domain-- > 0;) {
		struct lttng_handle handle = handle_for(session, domains[domain].type);
		__autofree struct lttng_channel *channels = NULL;
		uint64_t discarded;

		/* The agents' events go through the programs' channels. */
		if (domains[domain].type > LTTNG_DOMAIN_UST)
			continue;
		for (int i = lttng_list_channels(&handle, &channels); i-- > 0;) {
			if (!lttng_channel_get_discarded_event_count(&channels[i], &discarded))
				total += discarded;
		}
	}
	return total;
}
