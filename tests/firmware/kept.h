/* SPDX-License-Identifier: MIT */
/*
 * Threads, objects and interrupts come, change and go at random. After each change an app:truth says what
 * holds of one of them. From the step SETTLED on, those with an odd index stay as they are.
 */
#ifndef KEPT_H
#define KEPT_H

#include <dsutrace/hooks.h>

#ifndef EACH
#define EACH 12
#endif
#ifndef SETTLED
#define SETTLED 1000
#endif
#define IRQS 4

DSU_DECLARE_TRACEPOINT(app, truth,
		       (DSU_STRING_FIELD(const char *, of), DSU_DEC_FIELD(uintptr_t, id),
			DSU_DEC_FIELD(uint8_t, lives), DSU_STRING_FIELD(const char *, name),
			DSU_DEC_FIELD(int32_t, first), DSU_DEC_FIELD(int32_t, second)))

static struct thing {
	uint8_t lives;
	char name[8];
	int32_t first, second;
} threads[EACH], objects[EACH], irqs[IRQS];

static uint32_t below(uint32_t limit)
{
	static uint32_t state = 1;

	state = state * 1103515245 + 12345;
	return (state >> 16) % limit;
}

static const char *renamed(struct thing *thing)
{
	for (int i = 0; i < 7; i++)
		thing->name[i] = (char)('a' + below(26));
	return thing->name;
}

static uint32_t id_of(const struct thing *thread)
{
	return 64 * (uint32_t)(thread - threads + 1);
}

static void tell_priority(struct thing *thread)
{
	thread->first = (int32_t)below(20) - 10;
	dsu_hook_thread_priority(id_of(thread), thread->first, thread->second,
				 DSU_LOWER_RUNS_FIRST);
}

static void change_thread(struct thing *thread)
{
	uint32_t how = below(6);

	if (!thread->lives) {
		thread->lives = 1;
		thread->second = (int32_t)below(20) - 10;
		dsu_hook_thread_start(id_of(thread));
		dsu_hook_thread_name(id_of(thread), renamed(thread));
		tell_priority(thread);
	} else if (!how) {
		thread->lives = 0;
		dsu_hook_thread_end(id_of(thread));
	} else if (how == 1) {
		dsu_hook_thread_name(id_of(thread), renamed(thread));
	} else {
		tell_priority(thread);
	}
}

/* Some get no name, and some are made anew without a deletion. */
static void change_object(struct thing *object)
{
	uint32_t how = below(4);

	if (!object->lives || !how) {
		object->lives = 1;
		object->name[0] = 0;
		object->first = 1 + (int32_t)below(7);
		object->second = (int32_t)below(1000);
		dsu_hook_object_create(object, (enum dsu_object_kind)object->first,
				       (uint32_t)object->second);
		if (below(4))
			dsu_hook_object_name(object, renamed(object));
	} else if (how == 1) {
		object->lives = 0;
		dsu_hook_object_delete(object);
	} else {
		dsu_hook_object_name(object, renamed(object));
	}
}

static void tell_truth(const char *of, uintptr_t id, const struct thing *thing)
{
	dsu_tracepoint(app, truth, of, id, thing->lives, thing->name, thing->first, thing->second);
}

static void take_step(uint32_t step)
{
	uint32_t what = below(3), index = below(EACH) & (step < SETTLED ? ~0U : ~1U);
	uint32_t told = step / 3 % EACH;

	if (what == 0) {
		change_thread(&threads[index]);
	} else if (what == 1) {
		change_object(&objects[index]);
	} else {
		irqs[index % IRQS].lives = 1;
		dsu_hook_irq_name(index % IRQS, renamed(&irqs[index % IRQS]));
	}
	if (step % 3 == 0)
		tell_truth("thread", id_of(&threads[told]), &threads[told]);
	else if (step % 3 == 1)
		tell_truth("object", (uintptr_t)&objects[told], &objects[told]);
	else
		tell_truth("irq", told % IRQS, &irqs[told % IRQS]);
}

#endif
