// SPDX-License-Identifier: MIT
/*
 * The events of patched functions. The list of a thread's open calls only decides which events
 * are written: where the program goes on never depends on it.
 */
#include <unwind.h>
#include "runtime.h"

#define PROBES_MAX 256
/* Functions that tail-call each other may do so for ever. Past this many, each ends the last. */
#define TAIL_CALLS_NESTED 8

uintptr_t dsu_return_addresses[DSU_STUBS];

/* For x86_64.S. */
const void *dsu_call_begins(uint32_t id, const uintptr_t *place);
void dsu_call_ends(uintptr_t place);
_Unwind_Reason_Code dsu_call_unwound(int version, _Unwind_Action actions);

/* NULL if all that it could have are taken. */
static inline const char *stub_for(uintptr_t address)
{
	uint32_t index = address * 0x9e3779b97f4a7c15ULL >> (64 - DSU_STUB_BITS);

	for (int i = 0; i < PROBES_MAX; i++, index = (index + 1) % DSU_STUBS) {
		uintptr_t found = __atomic_load_n(&dsu_return_addresses[index], __ATOMIC_RELAXED);

		if (unlikely(!found))
			found = __sync_val_compare_and_swap(&dsu_return_addresses[index], 0, address) ?:
					address;
		if (likely(found == address))
			return dsu_return_stubs + index * DSU_STUB_SIZE;
	}
	return NULL;
}

static inline struct dsu_open_call *latest(void)
{
	return &dsu_self.calls[dsu_self.depth - 1];
}

static inline __attribute__((always_inline)) void end_latest(void)
{
	struct dsu_open_call *call = latest();
	uint32_t id = call->id;

	call->place = 0;
	dsu_barrier();
	call->id = 0;
	dsu_barrier();
	dsu_self.depth--;
	if (likely(id))
		dsu_emit(id + 1, NULL, 0);
}

static inline bool latest_lies_below(uintptr_t limit)
{
	return dsu_self.depth && latest()->place && latest()->place < limit;
}

/* Those that longjmp() has left. */
static __attribute__((noinline)) void end_calls_below(uintptr_t limit)
{
	while (latest_lies_below(limit) && !dsu_is_interrupted_stack(latest()->place))
		end_latest();
}

static __attribute__((noinline)) uint32_t count_tail_call(uintptr_t place)
{
	if (!dsu_self.depth || latest()->place != place)
		return 0;
	if (latest()->tail_calls < TAIL_CALLS_NESTED)
		return latest()->tail_calls + 1;
	end_latest();
	return TAIL_CALLS_NESTED;
}

static __attribute__((noinline)) const void *pass_by(uint32_t id)
{
	if (id == DSU_ID_LOADER)
		dsu_patch_objects();
	else
		dsu_count_unplaced(2);
	return dsu_call_untraced;
}

const void *dsu_call_begins(uint32_t id, const uintptr_t *place)
{
	/* Then it returns through the stub of the function that jumped to it. */
	bool is_tail_call = *place - (uintptr_t)dsu_return_stubs < DSU_STUBS * DSU_STUB_SIZE;
	const char *next = unlikely(is_tail_call) ? dsu_call_untraced : stub_for(*place);
	uintptr_t limit = (uintptr_t)place + !is_tail_call;
	struct dsu_open_call *call;
	uint32_t tail_calls;

	if (unlikely(id == DSU_ID_LOADER || !next || (!dsu_self.calls && !dsu_prepare_thread())))
		return pass_by(id);
	if (unlikely(latest_lies_below(limit)))
		end_calls_below(limit);
	tail_calls = unlikely(is_tail_call) ? count_tail_call((uintptr_t)place) : 0;
	if (unlikely(dsu_self.depth == DSU_CALL_DEPTH_MAX))
		return pass_by(id);
	call = &dsu_self.calls[dsu_self.depth++];
	dsu_barrier();
	call->id = id;
	call->tail_calls = tail_calls;
	dsu_barrier();
	call->place = (uintptr_t)place;
	dsu_emit(id, NULL, 0);
	return next;
}

/* Nothing is open there if a switch to another stack has been taken for its end. */
static __attribute__((noinline)) void end_calls_up_to(uintptr_t place)
{
	uint32_t depth = dsu_self.depth;

	while (depth && dsu_self.calls[depth - 1].place != place)
		depth--;
	while (depth && (dsu_self.depth > depth || (dsu_self.depth && latest()->place == place)))
		end_latest();
}

void dsu_call_ends(uintptr_t place)
{
	if (likely(dsu_self.depth && latest()->place == place && !latest()->tail_calls))
		end_latest();
	else
		end_calls_up_to(place);
}

/* The stubs' personality routine: an exception or a cancellation passes through a call. */
_Unwind_Reason_Code dsu_call_unwound(int version, _Unwind_Action actions)
{
	(void)version;
	if (actions & _UA_CLEANUP_PHASE && dsu_self.depth && latest()->place)
		end_calls_up_to(latest()->place);
	return _URC_CONTINUE_UNWIND;
}
