// SPDX-License-Identifier: MIT
/*
 * The hooks of -finstrument-functions. Each function has a flag and two ids, which follow from its
 * address; the host names them from the image's symbols. Freestanding.
 */
#include <dsutrace/soft/layout.h>
#include <dsutrace/tracepoint.h>

/* At least the size of all code. A power of two saves a division. */
#ifndef DSU_FUNCTION_CODE_SIZE
#define DSU_FUNCTION_CODE_SIZE 65536
#endif

#define SLOTS (DSU_FUNCTION_CODE_SIZE / DSU__FUNCTION_STEP)
#define notrace __attribute__((no_instrument_function))

_Static_assert(DSU_FUNCTION_CODE_SIZE <= 2 * 1024 * 1024, "there are no ids for more functions");

notrace void __cyg_profile_func_enter(void *function, void *caller);
notrace void __cyg_profile_func_exit(void *function, void *caller);

#ifdef DSU_TRACE_DISABLE
#define trace(function, edge) ((void)(function))
#else
#ifdef DSU_PORT
#define FIRST_TAG (DSU__BOARD_TRACEPOINTS_MAX * DSU__ID_SLOT)
#else
/* In assembly, because the ids' section must take no room. */
__asm__(".pushsection " DSU__SECTION_IDS ", \"\", %nobits\n"
	".globl dsu__function_ids\n"
	"dsu__function_ids: .skip 2 * " DSU__QUOTE(DSU__ID_SLOT) " * " DSU__QUOTE(
		SLOTS) "\n"
		       ".popsection");

extern const char dsu__function_ids[];

/* From memory: the ids lie near address 0, which code that is linked elsewhere may not reach. */
static const char *const volatile first_id = dsu__function_ids;
#define FIRST_TAG ((uint32_t)(uintptr_t)first_id)
#endif

/* On AArch64 the image may run elsewhere than it was linked. */
#if defined(DSU_PORT) && defined(__aarch64__)
#define PLACE_OF(function) ((uint32_t)((uintptr_t)(function) - (uintptr_t)&dsu__unprivileged))
#else
#define PLACE_OF(function) ((uintptr_t)(function))
#endif

__extension__
	__attribute__((used, aligned(4), section(".data.dsu_flags.functions"))) volatile uint8_t
		dsu__function_flags[SLOTS] = { [0 ... SLOTS - 1] = DSU__FUNCTION_OFF };

static notrace void emit(uint32_t tag)
{
#ifdef DSU_PORT
	struct dsu__draft draft;

	/* The empty relocation keeps the linker from dropping the marker. */
	/* clang-format off */
	__asm__ __volatile__(
		".ifndef dsu__function_marker\n"
		".pushsection .text.dsu_declarations, \"axG\", %%progbits, dsu_functions, comdat\n"
		".balign 4; dsu__function_marker:\n"
		DSU__MARKER_ASM("dsu_functions", "dsu__function_flags", DSU__QUOTE(SLOTS), "0")
		".popsection; .endif\n"
		".reloc ., BFD_RELOC_NONE, dsu__function_marker" : :);
	/* clang-format on */
	if (dsu__begin(&draft, 2, 0, 0))
		DSU__SET(draft.writer, cursor,
			 dsu__commit(draft.record, tag | DSU__TAG_PRESENT, 2));
	DSU_PORT_INTERRUPTS_RESTORE(draft.saved);
#else
	__asm__ __volatile__(DSU__CLASH_ASM : :);
	DSU__STORE("sw", DSU__PORT_ONLY, tag);
#endif
}

DSU__INLINE void trace(const void *function, uint32_t edge)
{
	uint32_t slot = (uint32_t)(PLACE_OF(function) / DSU__FUNCTION_STEP % SLOTS);

	if (dsu__function_flags[slot] == DSU__FUNCTION_ON)
		emit(FIRST_TAG + (2 * slot + edge) * DSU__ID_SLOT);
}
#endif

__attribute__((used)) void __cyg_profile_func_enter(void *function, void *caller)
{
	(void)caller;
	trace(function, 0);
}

__attribute__((used)) void __cyg_profile_func_exit(void *function, void *caller)
{
	(void)caller;
	trace(function, 1);
}
