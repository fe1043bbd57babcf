/* SPDX-License-Identifier: MIT */
/*
 * What the hooks, and the notes that repeat them, say about a thread, an object or an interrupt. The
 * card's DSU, a board's transport and the flight recorder keep that for a trace that begins later.
 */
#ifndef DSU_CATALOG_STATEMENTS_H
#define DSU_CATALOG_STATEMENTS_H

#include "base/packer.h"
#include "base/table.h"
#include "catalog/catalog.h"

enum dsu_subject {
	DSU_SUBJECT_THREAD,
	DSU_SUBJECT_OBJECT,
	DSU_SUBJECT_IRQ,
};

enum dsu_hook {
	/* What one of these has said is repeated while its site is on. */
	DSU_HOOK_THREAD_NAME,
	DSU_HOOK_THREAD_PRIORITY,
	DSU_HOOK_OBJECT_NAME,
	DSU_HOOK_OBJECT_CREATE,
	DSU_HOOK_IRQ_NAME,
	DSU_HOOKS_REPEATED,
	DSU_HOOK_THREAD_START = DSU_HOOKS_REPEATED,
	DSU_HOOK_THREAD_END,
	DSU_HOOK_OBJECT_DELETE,
	DSU_HOOKS,
};

/* These give the bit of the hook that names @subject, and of the one that gives it values. */
#define DSU_NAME_HOOK(subject) (1U << 2 * (subject))
#define DSU_VALUES_HOOK(subject) (2U << 2 * (subject))

struct dsu_statement {
	enum dsu_subject subject;
	uint64_t id;
	/* Either says that what had this id before has ended. */
	bool begins, ends;
	/* They are a thread's priority, its base and their order, or an object's kind and capacity. */
	bool has_values;
	uint32_t values[3];
	/* This is NULL if nothing is said of the name. */
	const char *name;
};

/* These are the hooks of one image. One that it lacks is NULL. */
struct dsu_hooks {
	const struct dsu_tracepoint *tracepoints[DSU_HOOKS];
	/* Each has the bit of its id, modulo 64. */
	uint64_t id_bits;
};

/* @catalog may be NULL. */
void dsu_hooks_bind(struct dsu_hooks *hooks, const struct dsu_catalog *catalog);

/* This is a quick test, which lets some other events pass too. */
static inline bool dsu_may_be_hook(const struct dsu_hooks *hooks, uint32_t id)
{
	return hooks->id_bits >> id % 64 & 1;
}

/* Gives false if @record is no hook and no note about one. The name points into it. */
bool dsu_statement_read(const struct dsu_hooks *hooks, const struct dsu_content *record,
			struct dsu_statement *out);

typedef void dsu_note_taker(void *context, const struct dsu_content *note);

/* Give @take the notes that say all of @statement. */
void dsu_statement_tell(const struct dsu_statement *statement, dsu_note_taker *take, void *context);

/* Thread 0 is another thread on each core. */
static inline struct dsu_key dsu_subject_key(enum dsu_subject subject, uint64_t id,
					     unsigned int core)
{
	return (struct dsu_key){
		subject << 8 | (subject == DSU_SUBJECT_THREAD && !id ? core : DSU_CORE_NONE), id
	};
}

static inline enum dsu_subject dsu_key_subject(struct dsu_key key)
{
	return key.high >> 8;
}

static inline unsigned int dsu_key_core(struct dsu_key key)
{
	return (uint8_t)key.high;
}

/* Threads have one table. Objects and interrupts share another. */
enum dsu_kept_table {
	DSU_TABLE_THREADS,
	DSU_TABLE_OBJECTS,
	DSU_KEPT_TABLES,
};

static inline enum dsu_kept_table dsu_table_of(enum dsu_subject subject)
{
	return subject == DSU_SUBJECT_THREAD ? DSU_TABLE_THREADS : DSU_TABLE_OBJECTS;
}

/* Whether @hooks, a bit for each, include one that writes to @table. */
static inline bool dsu_table_is_wanted(enum dsu_kept_table table, unsigned int hooks)
{
	unsigned int of_threads = DSU_NAME_HOOK(DSU_SUBJECT_THREAD) |
				  DSU_VALUES_HOOK(DSU_SUBJECT_THREAD);

	return hooks & (table == DSU_TABLE_THREADS ? of_threads : ~of_threads);
}

extern const struct dsu_content dsu_table_full_notes[DSU_KEPT_TABLES];

#endif
