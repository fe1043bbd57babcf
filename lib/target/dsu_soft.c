// SPDX-License-Identifier: MIT
/*
 * The soft DSU, apart from what the sites do in line. Freestanding. While interrupts are masked it
 * never waits, sends or loops for longer than a constant.
 */
#include <dsutrace/soft.h>

#ifndef DSU_TRACE_DISABLE
#ifndef DSU_PORT
#error "compile this with -DDSU_PORT='\"your_port.h\"'"
#endif
#include <dsutrace/tracepoint.h>

#define COUNTER_MASK (UINT32_MAX >> (32 - DSU_PORT_COUNTER_BITS))
#define QUARTER_BITS (DSU_PORT_COUNTER_BITS - 2)
#define FIXED_RECORD_MAX (8 + 8 * DSU_MAX_FIELDS)
#define ALIGN_ROUNDS 16
/* Where events are counted, that is done after each so many words. */
#define COUNT_STEP 64
/* With more buffers in use, a thread sends or waits. The others are for those who may not. */
#define THREAD_BUFFERS (DSU__SOFT_BUFFERS / 2)
#define POLL_BUDGET_US 20
#define POLL_BUDGET_MAX_US 1000
/* This ends a handshake even if the counter stands still. */
#define POLL_ROUNDS_MAX 256

/* With -finstrument-functions, a hook in here would write into the midst of a record. */
#define notrace __attribute__((no_instrument_function))
#define out_of_line __attribute__((noinline, no_instrument_function))

/* What a port does not ask for takes no room. */
#ifdef DSU_PORT_SEND
#define SENDS 1
#else
#define SENDS 0
#endif
#ifdef DSU_PORT_COUNTERS_DIFFER
#define ALIGNS 1
#else
#define ALIGNS 0
#endif
#define HEAD_WORDS (SENDS ? sizeof(struct dsu__soft_frame) / 4 : 0)

_Static_assert(DSU_SOFT_SIZE_CLOCK(1) ==
		       sizeof(struct dsu__soft_header) + sizeof(struct dsu__soft_core),
	       "the public sizes follow the layout");

struct core {
	volatile struct dsu__soft_core *shared;
	/* These are of the open buffer, and @end is NULL if there is none. */
	dsu__word *start, *end, *counted;
	uint32_t opened, dropped, stalled, events;
	/* After a wait in vain, this is one more than the buffers that had been released. */
	uint32_t given_up;
#if ALIGNS
	uint32_t offset; /* to core 0's counter */
#endif
#if SENDS
	/* These are the frames sent, whether one is under way, and when the last one left. */
	uint32_t sent, sending, sent_at;
#endif
};

/* With LTO, these would seem unused: only assembly names them. */
__attribute__((used)) struct dsu__writer dsu__writers[DSU_PORT_CORES];

/* It is all in one place, so that the code needs one address. */
static struct {
	union {
		struct dsu__soft_info info;
		uint32_t info_words[sizeof(struct dsu__soft_info) / 4];
	};
	volatile struct dsu__soft_header *header;
	/* The time, in quarters of the counter's range, not long ago. One word needs no lock. */
	volatile uint32_t quarters, epoch;
	uint32_t overwrite, max_wait_ms, poll_ticks;
#if SENDS
	uintptr_t code;
	uint32_t command[sizeof(struct dsu__soft_command) / 4];
#endif
	struct core cores[DSU_PORT_CORES];
	uint32_t bin[FIXED_RECORD_MAX / 4 + 1];
} kit;

DSU__INLINE unsigned int this_core(void)
{
	return (unsigned int)DSU_PORT_CORE();
}

DSU__INLINE uint32_t from_host(const volatile uint32_t *word)
{
	uint32_t value;

	DSU_PORT_INVALIDATE(word, 4);
	value = *word;
	DSU_PORT_BARRIER();
	return value;
}

static notrace void to_host(volatile uint32_t *word, uint32_t value)
{
	*word = value;
	dsu__publish(word, 4);
}

/* A record's time is told from the one before, so after a while each core needs an anchor. */
static notrace void ask_for_anchors(void)
{
	for (unsigned int core = 0; core < DSU_PORT_CORES; core++)
		*(dsu__word *volatile *)&dsu__writers[core].limit = NULL;
}

static out_of_line uint64_t read_clock(volatile uint32_t *counter)
{
	uint32_t known = kit.quarters, now;
	uint64_t time = (uint64_t)known << QUARTER_BITS;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	*counter = now = dsu__counter();
#if ALIGNS
	now += kit.cores[this_core()].offset;
#endif
	time += (now - (uint32_t)time) & COUNTER_MASK;
	/* A quarter is kept behind, for cores whose clocks are a little late. */
	if ((uint32_t)(time >> QUARTER_BITS) - known > 1) {
		kit.quarters = (uint32_t)(time >> QUARTER_BITS) - 1;
		ask_for_anchors();
	}
	return time;
}

out_of_line uint64_t dsu_soft_time(void)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
	uint32_t counter;
	uint64_t time = read_clock(&counter);

	DSU_PORT_INTERRUPTS_RESTORE(saved);
	return time;
}

/* Not as a struct: the compiler would call memcpy(). The magic is left to the caller. */
static notrace void copy_info(volatile void *to)
{
	for (unsigned int i = sizeof(kit.info) / 4; --i;)
		((dsu__word *)to)[i] = kit.info_words[i];
}

static notrace dsu__word *buffer_of(unsigned int core, uint32_t number)
{
	uintptr_t first = (uintptr_t)kit.header + DSU_SOFT_SIZE_CLOCK(DSU_PORT_CORES);

	return (dsu__word *)(first + (core * DSU__SOFT_BUFFERS + number % DSU__SOFT_BUFFERS) *
					     kit.info.buffer_size);
}

/* So that the host can tell how many events were in a buffer that it never got. */
static notrace void count_events(struct core *self, dsu__word *cursor)
{
	if (!SENDS && !kit.overwrite)
		return;
	while (self->counted < cursor) {
		uint32_t tag = *self->counted;

		self->events += tag < DSU__TAG_CONTROL;
		self->counted += 2 + ((tag & 0xfff) + 3) / 4;
	}
}

static notrace void close_buffer(struct core *self, const dsu__word *cursor)
{
	self->end = NULL;
	to_host(&self->shared->board.lengths[(self->opened - 1) % DSU__SOFT_BUFFERS],
		(uint32_t)((uintptr_t)cursor - (uintptr_t)self->start));
}

/* Gives the new cursor, or NULL if every buffer is still the host's. */
static notrace dsu__word *open_buffer(struct core *self, unsigned int core)
{
	volatile struct dsu__soft_core *shared = self->shared;
	dsu__word *start = buffer_of(core, self->opened);

	if (self->opened - from_host(&shared->host.released) >= DSU__SOFT_BUFFERS &&
	    (SENDS || !kit.overwrite))
		return NULL;
	/* The length goes first, so that a host that still reads the old records knows why they end. */
	to_host(&shared->board.lengths[self->opened % DSU__SOFT_BUFFERS], 0);
	to_host(start, 0);
	to_host(&shared->board.opened, ++self->opened);
	self->start = start;
	self->end = start + kit.info.buffer_size / 4;
	return self->counted = start + HEAD_WORDS;
}

static notrace dsu__word *put_anchor(dsu__word *at, struct core *self, uint32_t thread)
{
	volatile struct dsu__soft_anchor *anchor = (volatile struct dsu__soft_anchor *)at;
	uint64_t time = read_clock(&anchor->counter);

	anchor->time[0] = (uint32_t)time;
	anchor->time[1] = (uint32_t)(time >> 32);
	anchor->epoch = kit.epoch;
	anchor->thread = thread;
	anchor->dropped = self->dropped;
	anchor->stalled = self->stalled;
	anchor->events = self->events;
	anchor->unprivileged = dsu__unprivileged;
	self->stalled = 0;
	return dsu__commit(at, DSU__TAG_ANCHOR, sizeof(*anchor) / 4);
}

/* As dsu__make_room(), but it neither waits nor counts a loss. Gives the cursor, or NULL. */
static notrace dsu__word *take_room(unsigned int core, uint32_t size)
{
	/* An anchor may come before the record, and a word that is no tag comes after it. */
	uint32_t words = ((uint32_t)sizeof(struct dsu__soft_anchor) + size) / 4 + 1;
	struct dsu__writer *writer = &dsu__writers[core];
	struct core *self = &kit.cores[core];
	dsu__word *cursor = writer->cursor, *limit = writer->limit;

	writer->limit = writer->switched = NULL;
	if (self->end) {
		count_events(self, cursor);
		if (words > (uint32_t)(self->end - cursor))
			close_buffer(self, cursor);
	}
	if (!self->end)
		writer->cursor = kit.bin;
	if (!kit.header || 4 * (words + HEAD_WORDS) > kit.info.buffer_size)
		return NULL;
	if (!self->end) {
		cursor = open_buffer(self, core);
		limit = NULL;
	}
	if (!cursor)
		return NULL;
	writer->cursor = cursor = limit ? cursor : put_anchor(cursor, self, writer->thread);
	limit = self->end - FIXED_RECORD_MAX / 4;
	if ((SENDS || kit.overwrite) && limit - cursor > COUNT_STEP)
		limit = cursor + COUNT_STEP;
	writer->limit = limit;
	return cursor;
}

/* Gives whether the host has changed *@word from @old in time. A millisecond is 2% short. */
static notrace int await(const volatile uint32_t *word, uint32_t old, uint32_t milliseconds)
{
	uint32_t since = (uint32_t)dsu_soft_time(), step = kit.info.hz >> 10;

	while (from_host(word) == old) {
		if (!milliseconds)
			return 0;
		dsu_soft_poll();
		for (uint32_t now = (uint32_t)dsu_soft_time();
		     milliseconds && (int32_t)(now - since) >= (int32_t)step; milliseconds--)
			since += step;
	}
	return 1;
}

#if SENDS
#include <dsutrace/soft/dsu_sender.h>
#else
/* A recorder that has let us wait in vain may be stopped or killed, and must first show that it lives. */
static notrace void relieve(struct core *self)
{
	const volatile uint32_t *word = &self->shared->host.released;
	uint32_t released = from_host(word), began;

	if (self->opened - released <= THREAD_BUFFERS || self->given_up == released + 1 ||
	    from_host(&kit.header->host.recorder) != DSU__RECORDER_BLOCKING)
		return;
	began = (uint32_t)dsu_soft_time();
	if (!await(word, released, kit.max_wait_ms))
		self->given_up = released + 1;
	self->stalled += (uint32_t)dsu_soft_time() - began;
	*(dsu__word *volatile *)&dsu__writers[self - kit.cores].limit = NULL;
}
#endif

out_of_line int dsu__make_room(uintptr_t saved, uint32_t size)
{
	struct core *self = &kit.cores[this_core()];
	unsigned int core;

	if (kit.header && (SENDS || kit.max_wait_ms)) {
		DSU_PORT_INTERRUPTS_RESTORE(saved);
		if (DSU_PORT_MAY_WAIT())
			relieve(self);
		(void)DSU_PORT_INTERRUPTS_OFF();
	}
	core = this_core();
	self = &kit.cores[core];
	if (take_room(core, size))
		return 1;
	if (kit.header)
		to_host(&self->shared->board.dropped, ++self->dropped);
	return 0;
}

__attribute__((used)) out_of_line void dsu__make_fixed_room(uintptr_t saved)
{
	/* The origin, and what the host must know of the image before it runs. */
	/* clang-format off */
	__asm__ __volatile__(
		".ifndef dsu__unprivileged\n"
		".pushsection .data.dsu_flags, \"awG\", %%progbits, dsu_kit, comdat\n"
		".balign 4; .globl dsu__unprivileged; .hidden dsu__unprivileged\n"
		"dsu__unprivileged: .4byte 0\n"
		".section " DSU__SECTION_TRACEPOINTS ", \"G\", %%progbits, dsu_kit, comdat\n"
		".globl " DSU__PORT_CLASH "\n"
		DSU__PORT_CLASH ": .2byte 14, " DSU__QUOTE(DSU__ENTRY_KIT) "\n"
		DSU__ADDRESS_ASM("dsu__unprivileged")
		".byte %c0, %c1\n"
		".popsection; .endif" : : "n"(DSU__SOFT_VERSION), "n"(DSU_PORT_CORES));
	/* clang-format on */
	dsu__make_room(saved, FIXED_RECORD_MAX);
}

#ifdef __riscv
#if __riscv_xlen == 64
#define EACH_REGISTER(op) \
	".set .Lat, 0; .irp r, " KEPT "; " op "d \\r, .Lat(sp); .set .Lat, .Lat + 8; .endr\n"
#else
#define EACH_REGISTER(op) \
	".set .Lat, 0; .irp r, " KEPT "; " op "w \\r, .Lat(sp); .set .Lat, .Lat + 4; .endr\n"
#endif
#ifdef __riscv_32e
#define KEPT "ra, t0, a0, a1, a2, a3, a4, a5"
#else
#define KEPT "ra, t0, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7"
#endif
#endif

/* On RISC-V it takes its argument in t2, and returns through t0. On Arm it aligns the stack. */
#ifdef DSU__KEEPS_REGISTERS
__attribute__((used, naked)) void dsu__make_room_keeping_registers(void);
#endif

#if defined(__riscv) && defined(DSU__KEEPS_REGISTERS)
notrace void dsu__make_room_keeping_registers(void)
{
	/* clang-format off */
	__asm__("addi sp, sp, -112\n" EACH_REGISTER("s")
		"mv a0, t2; call dsu__make_fixed_room\n"
		EACH_REGISTER("l") "addi sp, sp, 112; jr t0");
	/* clang-format on */
}
#elif defined(DSU__KEEPS_REGISTERS)
notrace void dsu__make_room_keeping_registers(void)
{
	__asm__("push {r1-r4, lr}; mov r4, sp; bic r1, r4, #7; mov sp, r1\n"
		"bl dsu__make_fixed_room; mov sp, r4; pop {r1-r4, pc}");
}
#endif

/*
 * These two read whole aligned words, and so a few bytes around the string, which cannot fault. A
 * word has a zero byte exactly if taking 1 from each byte sets a top bit that was clear.
 */
__attribute__((used, no_sanitize_address)) out_of_line uint32_t
dsu__measure(const volatile void *text)
{
	uint32_t lead = (uintptr_t)text % 4, length;
	const dsu__word *at = (const dsu__word *)((uintptr_t)text - lead);
	const dsu__word *last = at + (DSU__STRING_BYTES_MAX + 3) / 4;
	uint32_t word = *at | ((1U << 8 * lead) - 1);

	while (!((word - 0x01010101) & ~word & 0x80808080) && at != last)
		word = *++at;
	for (length = (uint32_t)((uintptr_t)at - (uintptr_t)text); word & 0xff; word >>= 8)
		length++;
	return 4 * (length < DSU__STRING_BYTES_MAX ? length : DSU__STRING_BYTES_MAX) + lead;
}

/* What lies around the string is cleared, because it may be secret. */
__attribute__((used, no_sanitize_address)) out_of_line dsu__word *
dsu__copy(dsu__word *to, const volatile void *text, uint32_t measure)
{
	const dsu__word *from = (const dsu__word *)((uintptr_t)text - measure % 4);
	dsu__word *end = to + DSU__STRING_WORDS(measure);
	uint32_t word;

	if (to == end)
		return end;
	word = *from & UINT32_MAX << 8 * (measure % 4);
	while (to != end - 1) {
		*to++ = word;
		word = *++from;
	}
	*to = word & UINT32_MAX >> 8 * (-(measure / 4 + measure) % 4);
	return end;
}

static notrace void tell_unprivileged(void)
{
	if (DSU__HAS_UNPRIVILEGED && kit.header->board.unprivileged != dsu__unprivileged)
		to_host(&kit.header->board.unprivileged, dsu__unprivileged);
}

#if !SENDS
/* The host keeps changing its ping while it asks, so even a single answer gives it a bound. */
notrace void dsu_soft_poll(void)
{
	volatile struct dsu__soft_header *header = kit.header;
	uint32_t began = (uint32_t)dsu_soft_time(), answered = 0;

	if (!header || this_core())
		return;
	tell_unprivileged();
	for (int round = 0; round < POLL_ROUNDS_MAX; round++) {
		uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
		uint32_t ping = from_host(&header->host.ping), counter;
		uint64_t now = read_clock(&counter);

		if (ping && ping != header->clock.pong) {
			to_host(&header->clock.ping, ping);
			header->clock.time[0] = (uint32_t)now;
			header->clock.time[1] = (uint32_t)(now >> 32);
			to_host(&header->clock.epoch, kit.epoch);
			to_host(&header->clock.pong, ping);
			answered = ping;
		}
		DSU_PORT_INTERRUPTS_RESTORE(saved);
		if (!ping || !answered || (uint32_t)now - began >= kit.poll_ticks)
			break;
	}
}
#endif

notrace void dsu_soft_woke(void)
{
	kit.epoch++;
	ask_for_anchors();
}

notrace void dsu_soft_exit(int status)
{
	if (!kit.header)
		return;
	tell_unprivileged();
	to_host(&kit.header->board.exit_status, (uint32_t)status);
	to_host(&kit.header->board.exited, 1);
#if SENDS
	send_end((uint32_t)status);
#endif
}

notrace int dsu_soft_wait_for_recorder(uint32_t milliseconds)
{
	return kit.header && await(&kit.header->host.started, 0, milliseconds);
}

#if ALIGNS
/*
 * Each core asks core 0 for its counter, as the host does, and keeps the quickest answer. An
 * interrupt only makes one answer slow.
 */
notrace void dsu_soft_align(void)
{
	static struct {
		uint32_t asked, answered, counter;
	} exchanges[DSU_PORT_CORES];
	unsigned int core = this_core();
	uint32_t quickest = UINT32_MAX;

	for (unsigned int peer = 1; peer < DSU_PORT_CORES; peer++) {
		__typeof__(&exchanges[0]) with = &exchanges[peer];

		for (uint32_t round = 1; round <= ALIGN_ROUNDS && (!core || core == peer); round++) {
			uint32_t before = dsu__counter(), took;

			if (!core) {
				while (__atomic_load_n(&with->asked, __ATOMIC_ACQUIRE) != round)
					dsu_soft_time();
				with->counter = dsu__counter();
				__atomic_store_n(&with->answered, round, __ATOMIC_RELEASE);
				continue;
			}
			__atomic_store_n(&with->asked, round, __ATOMIC_RELEASE);
			while (__atomic_load_n(&with->answered, __ATOMIC_ACQUIRE) != round)
				;
			took = (dsu__counter() - before) & COUNTER_MASK;
			if (took < quickest) {
				quickest = took;
				kit.cores[core].offset = with->counter - before - took / 2;
			}
		}
	}
	if (core && kit.header)
		to_host(&kit.cores[core].shared->board.skew, quickest / 2 + 2);
	ask_for_anchors();
}
#endif

notrace int dsu_soft_init(const struct dsu_soft_config *config)
{
	const size_t reserved = DSU_SOFT_SIZE_CLOCK(DSU_PORT_CORES);
	size_t each = (config->size - reserved) / (DSU_PORT_CORES * DSU__SOFT_BUFFERS);
	volatile struct dsu__soft_header *header = config->memory;
	uint64_t address = (uintptr_t)header, origin = (uintptr_t)&dsu__unprivileged;
	uint32_t budget = config->poll_budget_us ? config->poll_budget_us : POLL_BUDGET_US;
	struct dsu__soft_info *info = &kit.info;

	if (kit.header || !header || address % DSU__SOFT_LINE || config->size < reserved ||
	    !config->hz || ((SENDS || each) && each < DSU__SOFT_BUFFER_MIN) ||
	    budget > POLL_BUDGET_MAX_US)
		return -1;
	DSU_PORT_INVALIDATE(header, DSU__SOFT_LINE);
	info->boot = header->board.info.boot + 1 + dsu__counter();
	/* From the magic on, so that a host knows not to trust the rest. */
	for (size_t i = 0; i < reserved / 4; i++)
		to_host((dsu__word *)header + i, 0);
	for (unsigned int core = 0; core < DSU_PORT_CORES; core++)
		kit.cores[core].shared = (volatile struct dsu__soft_core *)(header + 1) + core;

	info->version = DSU__SOFT_VERSION;
	info->counter_bits = DSU_PORT_COUNTER_BITS;
	info->cores = DSU_PORT_CORES;
	info->flags = SENDS ? DSU__SOFT_SENDS | DSU__SOFT_COUNTS :
			      (uint8_t)((config->overwrite ? DSU__SOFT_COUNTS : 0) |
					(config->max_wait_ms ? DSU__SOFT_WAITS : 0));
	info->hz = config->hz;
	info->buffer_size = each < DSU__SOFT_BUFFER_MAX ?
				    (uint32_t)each & -(uint32_t)DSU__SOFT_LINE :
				    DSU__SOFT_BUFFER_MAX;
	info->origin[0] = (uint32_t)origin;
	info->origin[1] = (uint32_t)(origin >> 32);
	info->code = (uint32_t)((uintptr_t)config->code - origin);
	info->code_size = (uint32_t)((uintptr_t)config->code_end - (uintptr_t)config->code);
	info->image_id = dsu__soft_hash(DSU__HASH_START, config->code, info->code_size);
#if SENDS
	kit.code = (uintptr_t)config->code;
#else
	kit.overwrite = (uint32_t)config->overwrite;
	kit.max_wait_ms = config->max_wait_ms;
	/* Half of the budget is left for the last round. */
	kit.poll_ticks = budget * (config->hz >> 10) >> 11;
#endif
	/* A quarter ahead of zero, so that no core's time is negative. */
	kit.quarters = ((dsu__counter() & COUNTER_MASK) >> QUARTER_BITS) + 3;

	copy_info(header);
	header->board.address[0] = (uint32_t)address;
	header->board.address[1] = (uint32_t)(address >> 32);
	to_host(&header->board.check,
		dsu__soft_hash(DSU__HASH_START, (dsu__word *)header + 1,
			       offsetof(struct dsu__soft_header, board.check) - 4));
	to_host(&header->board.info.magic, DSU__SOFT_MAGIC);
	kit.header = header;
	return 0;
}
#endif
