/* SPDX-License-Identifier: MIT */
/* The part of dsu_soft.c for DSU_PORT_COUNTERS_DIFFER: the cores learn their offsets to core 0. */

/* With __ATOMIC_RELEASE, GCC would take an instruction that not every RISC-V memory supports. */
DSU__INLINE void store_release(volatile uint32_t *word, uint32_t value)
{
	__atomic_thread_fence(__ATOMIC_RELEASE);
	*word = value;
}

/*
 * Each core asks core 0 for its counter, as the host does, and keeps the quickest answer. An
 * interrupt only makes one answer slow.
 */
notrace void dsu_soft_align(void)
{
	unsigned int core = this_core();
	struct dsu__writer *self = writer_of(core);
	uint32_t quickest = 0;

	if (!core) {
		for (int left = (DSU_PORT_CORES - 1) * ALIGN_ROUNDS; left; left--) {
			while (!load_acquire(&kit.asked))
				dsu_soft_time();
			kit.answer = dsu__counter();
			store_release(&kit.asked, 0);
		}
		return;
	}
	while (load_acquire(&kit.aligned) != core - 1)
		;
	for (int left = ALIGN_ROUNDS; left; left--) {
		uint32_t before = dsu__counter(), took;

		store_release(&kit.asked, 1);
		while (load_acquire(&kit.asked))
			;
		took = (dsu__counter() - before) & COUNTER_MASK;
		/* The first round waits for core 0 to come, perhaps for a turn of the counter. */
		if (left >= ALIGN_ROUNDS - 1 || took < quickest) {
			quickest = took;
			self->offset = kit.answer - before - took / 2;
		}
	}
	store_release(&kit.aligned, core + 1 < DSU_PORT_CORES ? core : 0);
	self->limit = NULL;
	if (self->shared)
		to_host(&self->shared->board.skew, quickest / 2 + 2);
}
