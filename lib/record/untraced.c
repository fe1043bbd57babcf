// SPDX-License-Identifier: MIT
#include "record/untraced.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "base/packer.h"

#define WARNINGS_MAX 10
#define SUSPECT_GRACE_NS NSEC_PER_SEC
/* A program is untraced at so many strikes. One look may fall into an exec, and see half of it. */
#define STRIKES_OUT 10
#define STRIKES_IF_SEEN (STRIKES_OUT / 2)
#define SETTLED (STRIKES_OUT + 1)

static struct dsu_capture_sample sample_now(const struct dsu_untraced *self)
{
	return dsu_process_clock_sample(self->commons->settings.counts_cycles);
}

struct dsu_error *dsu_untraced_init(struct dsu_untraced *self, struct dsu_process_commons *commons)
{
	int errnum = dsu_share_memory(sizeof(*self->family), sizeof(*self->family),
				      &self->family_fd, (void **)&self->family);

	if (errnum)
		return dsu_fail_errno(errnum,
				      "cannot share memory with the command (see ulimit -a)");
	self->commons = commons;
	commons->untraced = self;
	self->family->heartbeat = 1;
	self->last_look = sample_now(self);
	return NULL;
}

struct notice {
	struct dsu_process_file *file;
	struct dsu_packer packer;
};

static void write_notice(struct dsu_packer *packer)
{
	dsu_process_file_put_notice(container_of(packer, struct notice, packer)->file,
				    &packer->block);
}

/* The event lies at @ticks, or as near to that as the two samples allow. */
static void write_capture(struct dsu_untraced *self, pid_t pid, const char *program,
			  const char *reason, uint64_t ticks, const struct dsu_sighting *samples)
{
	__autofree struct notice *notice = calloc(1, sizeof(*notice));
	char text[2 * (DSU_UNTRACED_TEXT_MAX + 1)];
	int size = sprintf(text, "%.*s%c%.*s", DSU_UNTRACED_TEXT_MAX, program, '\0',
			   DSU_UNTRACED_TEXT_MAX, reason);

	if (__atomic_fetch_add(&self->count, 1, __ATOMIC_RELAXED) < WARNINGS_MAX)
		dsu_say("warning: %s (%d) is not traced: %s", program, pid, reason);
	if (notice)
		notice->file = dsu_process_file_open(self->commons, pid, program, true);
	if (!notice || !notice->file) {
		dsu_processes_fail(self->commons, dsu_no_memory());
		return;
	}
	dsu_process_file_put_sample(notice->file, samples->before);
	dsu_process_file_put_sample(notice->file, samples->after);
	dsu_packer_init(&notice->packer, 0, UINT32_MAX, write_notice);
	notice->packer.block.generation = DSU_PROCESS_GENERATION;
	dsu_packer_put(&notice->packer, MIN(MAX(ticks, samples->before.time), samples->after.time),
		       0, pid, &(struct dsu_content){ DSU_ID_UNTRACED, size + 1, text });
	dsu_packer_close(&notice->packer);
	dsu_process_file_end(notice->file);
}

void dsu_untraced_note(struct dsu_untraced *self, pid_t pid, const char *program,
		       const char *reason)
{
	__autofree char *running = program ? NULL : dsu_program_of(pid);
	struct dsu_sighting now = { .before = sample_now(self) };

	now.after = sample_now(self);
	write_capture(self, pid, program ?: running ?: "process", reason, 0, &now);
}

static void take_suspect(struct dsu_untraced *self, int place)
{
	struct dsu_suspect suspect = self->family->suspects[place];
	struct dsu_sighting *sighting = &self->sightings[place];

	if (__sync_bool_compare_and_swap(&self->family->keys[place], sighting->key, 0)) {
		suspect.program[sizeof(suspect.program) - 1] = '\0';
		suspect.reason[sizeof(suspect.reason) - 1] = '\0';
		write_capture(self, (pid_t)suspect.pid, suspect.program, suspect.reason,
			      suspect.ticks, sighting);
	}
	sighting->key = 0;
}

void dsu_untraced_take_suspects(struct dsu_untraced *self, bool all)
{
	struct dsu_capture_sample now = sample_now(self);
	uint32_t unlisted =
		all ? __atomic_exchange_n(&self->family->unlisted, 0, __ATOMIC_RELAXED) : 0;

	for (int i = 0; i < DSU_SUSPECTS; i++) {
		/* Pairs with the process's release of the key. */
		uint64_t key = __atomic_load_n(&self->family->keys[i], __ATOMIC_ACQUIRE);
		struct dsu_sighting *sighting = &self->sightings[i];

		if (key <= DSU_SUSPECT_FILLING)
			continue;
		if (sighting->key != key)
			*sighting = (struct dsu_sighting){ key, self->last_look, now };
		dsu_table_put(&self->reported, (struct dsu_key){ 0, self->family->suspects[i].pid },
			      self);
		if (all || now.after_ns - sighting->after.after_ns >= SUSPECT_GRACE_NS)
			take_suspect(self, i);
	}
	self->last_look = now;
	if (unlisted) {
		__autofree char *reason =
			dsu_format("up to %u more programs came too quickly to be named", unlisted);

		dsu_untraced_note(self, 0, "others", reason ?: "");
	}
}

enum verdict {
	TRACED,
	/* The kernel or the loader is still at work. */
	STARTING,
	STATIC,
	NOT_PRELOADED,
	HIDDEN,
};

/* The kernel maps the vDSO after the loader, and the loader maps the tracer before the C library. */
static enum verdict examine(pid_t pid)
{
	__autofree char *path = dsu_format("/proc/%d/maps", pid), *line = NULL;
	bool has_tracer = false, has_vdso = false, has_loader = false, has_libc = false;
	FILE *maps = path ? fopen(path, "re") : NULL;
	size_t capacity = 0;

	if (!maps)
		return errno == EACCES ? HIDDEN : STARTING;
	while (!has_tracer && getline(&line, &capacity, maps) > 0) {
		has_tracer = strstr(line, "/libdsutrace-intercept.so");
		has_vdso |= strstr(line, "[vdso]") != NULL;
		has_loader |= strstr(line, "/ld-linux") != NULL;
		has_libc |= strstr(line, "/libc.so") != NULL;
	}
	fclose(maps);
	if (has_tracer)
		return TRACED;
	if (!has_vdso || (has_loader && !has_libc))
		return STARTING;
	return has_loader ? NOT_PRELOADED : STATIC;
}

bool dsu_may_be_loading_tracer(pid_t pid)
{
	enum verdict verdict = examine(pid);

	return verdict == TRACED || verdict == STARTING;
}

/* Gives the program's strikes, which are SETTLED once there is no more to find out. */
static uintptr_t judge(struct dsu_untraced *self, pid_t pid, uintptr_t strikes,
		       bool (*is_attached)(pid_t pid, void *context), void *context)
{
	static const char *const reasons[] = {
		[STATIC] = "it is linked statically",
		[NOT_PRELOADED] = "it was started without the tracer in LD_PRELOAD",
		[HIDDEN] = "it is set-user-ID or has other rights than the recorder",
	};
	enum verdict verdict = examine(pid);

	if (verdict == STARTING)
		return strikes;
	if (verdict == TRACED || dsu_table_get(&self->reported, (struct dsu_key){ 0, pid }) ||
	    (verdict == HIDDEN && is_attached(pid, context)))
		return SETTLED;
	strikes += verdict == HIDDEN ? 1 : STRIKES_IF_SEEN;
	if (strikes < STRIKES_OUT)
		return strikes;
	dsu_untraced_note(self, pid, NULL, reasons[verdict]);
	dsu_table_put(&self->reported, (struct dsu_key){ 0, pid }, self);
	return SETTLED;
}

void dsu_untraced_search(struct dsu_untraced *self, const struct dsu_descendants *descendants,
			 bool (*is_attached)(pid_t pid, void *context), void *context)
{
	struct dsu_table strikes = { 0 };

	dsu_vector_for_each(pid, &descendants->pids) {
		struct stat program = { 0 };
		struct dsu_key key;
		uintptr_t count;
		char link[32];

		sprintf(link, "/proc/%d/exe", *pid);
		if (stat(link, &program) && errno != EACCES)
			continue;
		key = (struct dsu_key){ program.st_dev << 32 | *pid, program.st_ino };
		count = (uintptr_t)dsu_table_get(&self->strikes, key);
		if (count != SETTLED)
			count = judge(self, *pid, count, is_attached, context);
		if (count)
			dsu_table_put(&strikes, key, (void *)count);
	}
	dsu_table_free(&self->strikes, false);
	self->strikes = strikes;
}

void dsu_untraced_summarise(const struct dsu_untraced *self)
{
	if (self->count)
		dsu_say("%" PRIu64
			" process%s not traced, so 'dsutrace check' fails; see dsu:untraced",
			self->count, self->count == 1 ? " was" : "es were");
}

void dsu_untraced_free(struct dsu_untraced *self)
{
	if (self->family) {
		munmap(self->family, sizeof(*self->family));
		close(self->family_fd);
	}
	dsu_table_free(&self->reported, false);
	dsu_table_free(&self->strikes, false);
}
