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
#define COUNT_STEP 32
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
#define CORES_ACQUIRE (DSU_PORT_CORES > 1 ? __ATOMIC_ACQUIRE : __ATOMIC_RELAXED)
#define NAMES_SIZE(each) ((each)*DSU_PORT_CORES * sizeof(struct dsu__soft_name))
#define HEAD_WORDS (SENDS ? sizeof(struct dsu__soft_frame) / 4 : 0)

_Static_assert(DSU_SOFT_SIZE_CLOCK(1) ==
		       sizeof(struct dsu__soft_header) + sizeof(struct dsu__soft_core),
	       "the public sizes follow the layout");

/* With LTO, these would seem unused: only assembly names them. */
__attribute__((used)) struct dsu__writer dsu__writers[DSU_PORT_CORES];

struct dsu__name_table dsu__names;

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
#if ALIGNS
	/* The core after @aligned has its turn to ask for core 0's counter. */
	uint32_t aligned, asked, answer;
#endif
	uint32_t bin[FIXED_RECORD_MAX / 4 + 1];
} kit;

/* For __atomic_load_n(), Clang would call a library on a Cortex-M0. */
DSU__INLINE uint32_t load_acquire(const volatile uint32_t *word)
{
	uint32_t value = *word;

	__atomic_thread_fence(CORES_ACQUIRE);
	return value;
}

DSU__INLINE unsigned int this_core(void)
{
	return (unsigned int)DSU_PORT_CORE();
}

/* The empty statement keeps the compiler from working the address out again for each field. */
DSU__INLINE struct dsu__writer *writer_of(unsigned int core)
{
	struct dsu__writer *writer = &dsu__writers[core];

	if (DSU_PORT_CORES > 1)
		__asm__("" : "+r"(writer));
	return writer;
}

/* While interrupts are on, a thread may move to another core. */
DSU__INLINE struct dsu__writer *this_writer(void)
{
	return writer_of(this_core());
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
	now += this_writer()->offset;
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

/* The magic that this stores is that of a frame, or none. */
static notrace void publish_info(volatile void *to)
{
	for (unsigned int i = sizeof(kit.info) / 4; i--;)
		to_host((dsu__word *)to + i, kit.info_words[i]);
}

DSU__INLINE dsu__word *buffer_of(const struct dsu__writer *self, uint32_t number)
{
	return (dsu__word *)((uintptr_t)self->buffers +
			     number % DSU__SOFT_BUFFERS * kit.info.buffer_size);
}

/* So that the host can tell how many events were in a buffer that it never got. */
static notrace void count_events(struct dsu__writer *self)
{
	dsu__word *at = self->counted, *cursor = self->cursor;
	uint32_t events = self->events;

	while (at < cursor) {
		uint32_t tag = *at;

		events += tag < DSU__TAG_CONTROL;
		at += ((tag & 0xfff) + 8 + 3) / 4;
	}
	self->counted = at;
	self->events = events;
}

static notrace void close_buffer(struct dsu__writer *self)
{
	uint32_t unused = (uint32_t)((uintptr_t)self->end - (uintptr_t)self->cursor);

	self->end = self->limit = NULL;
	/* No barrier has followed the last record's tag yet. */
	DSU_PORT_BARRIER();
	to_host(&self->shared->board.lengths[(self->opened - 1) % DSU__SOFT_BUFFERS],
		kit.info.buffer_size - unused);
}

/* Gives 0 if every buffer is still the host's. */
static notrace int open_buffer(struct dsu__writer *self)
{
	volatile struct dsu__soft_core *shared = self->shared;
	uint32_t number = self->opened;
	dsu__word *start = buffer_of(self, number);

	if (number - from_host(&shared->host.released) >= DSU__SOFT_BUFFERS &&
	    (SENDS || !kit.overwrite))
		return 0;
	self->opened = number + 1;
	self->end = (dsu__word *)((uintptr_t)start + kit.info.buffer_size);
	self->counted = self->cursor = start + HEAD_WORDS;
	/* The length goes first, so that a host that still reads the old records knows why they end. */
	to_host(&shared->board.lengths[number % DSU__SOFT_BUFFERS], 0);
	to_host(start, 0);
	to_host(&shared->board.opened, number + 1);
	return 1;
}

static notrace void put_anchor(struct dsu__writer *self)
{
	volatile struct dsu__soft_anchor *anchor = (volatile struct dsu__soft_anchor *)self->cursor;
	uint64_t time = read_clock(&anchor->counter);

	anchor->time[0] = (uint32_t)time;
	anchor->time[1] = (uint32_t)(time >> 32);
	anchor->epoch = kit.epoch;
	anchor->thread = self->thread;
	anchor->dropped = self->dropped;
	anchor->stalled = SENDS ? 0 : self->waits.stalled;
	anchor->events = self->events;
	anchor->unprivileged = DSU__HAS_UNPRIVILEGED ? dsu__unprivileged : 0;
	if (!SENDS)
		self->waits.stalled = 0;
	self->cursor = dsu__commit((dsu__word *)anchor, DSU__TAG_ANCHOR, sizeof(*anchor) / 4);
}

/* As dsu__make_room(), but it neither waits nor counts a loss. */
static notrace int take_room(struct dsu__writer *self, uint32_t size)
{
	/* An anchor may come before the record, and a word that is no tag comes after it. */
	uint32_t needed = (uint32_t)sizeof(struct dsu__soft_anchor) + size + 4;
	int counts = SENDS || kit.overwrite;
	dsu__word *limit;

	self->switched = NULL;
	if (needed + 4 * HEAD_WORDS > kit.info.buffer_size)
		return 0;
	if (self->end) {
		if (counts)
			count_events(self);
		if (needed > (uintptr_t)self->end - (uintptr_t)self->cursor)
			close_buffer(self);
	}
	if (!self->end && !open_buffer(self))
		return 0;
	if (!self->limit)
		put_anchor(self);
	limit = self->end - FIXED_RECORD_MAX / 4;
	self->limit = counts && limit > self->cursor + COUNT_STEP ? self->cursor + COUNT_STEP :
								    limit;
	return 1;
}

/* A recorder that has let us wait in vain may be stopped or killed, and must first show that it lives. */
static notrace int must_wait(const struct dsu__writer *self)
{
	uint32_t released = from_host(&self->shared->host.released);

	return self->opened - released > THREAD_BUFFERS &&
	       self->waits.given_up != 2 * released + 1 &&
	       from_host(&kit.header->host.recorder) == DSU__RECORDER_BLOCKING;
}

/*
 * Waits for a buffer for @self or, with NULL, for a recorder. Gives 0 if the time has run out, and
 * counts a millisecond 2% short.
 */
static notrace int await(const struct dsu__writer *self, uint32_t milliseconds)
{
	uint32_t since = (uint32_t)dsu_soft_time(), step = kit.info.hz >> 10;

	while (!SENDS && self ? must_wait(self) : !from_host(&kit.header->host.started)) {
		if (!milliseconds)
			return 0;
		/* The thread may have moved to a core whose clock is a little behind. */
		if (((uint32_t)dsu_soft_time() - since + step) / 2 < step) {
			dsu_soft_poll();
		} else {
			since += step;
			milliseconds--;
		}
	}
	return 1;
}

#if SENDS
#include <dsutrace/soft/dsu_sender.h>
#else
DSU__INLINE int is_pressed(const struct dsu__writer *self)
{
	return kit.max_wait_ms && must_wait(self);
}

static notrace void relieve(struct dsu__writer *self)
{
	uint32_t began = (uint32_t)dsu_soft_time(), waited;
	uintptr_t saved;

	if (!await(self, kit.max_wait_ms))
		self->waits.given_up = 2 * from_host(&self->shared->host.released) + 1;
	waited = (uint32_t)dsu_soft_time() - began;
	saved = DSU_PORT_INTERRUPTS_OFF();
	self = this_writer();
	self->waits.stalled += waited;
	self->limit = NULL;
	DSU_PORT_INTERRUPTS_RESTORE(saved);
}
#endif

out_of_line int dsu__make_room(uintptr_t saved, uint32_t size)
{
	struct dsu__writer *self = this_writer();

	if (kit.header) {
		/* Core 0 may have started the kit just now. */
		__atomic_thread_fence(CORES_ACQUIRE);
		if (is_pressed(self)) {
			DSU_PORT_INTERRUPTS_RESTORE(saved);
			if (DSU_PORT_MAY_WAIT())
				relieve(self);
			(void)DSU_PORT_INTERRUPTS_OFF();
			self = this_writer();
		}
		if (take_room(self, size))
			return 1;
		to_host(&self->shared->board.dropped, ++self->dropped);
	}
	if (!self->end)
		self->cursor = kit.bin;
	self->limit = NULL;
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

#include <dsutrace/soft/dsu_registers.h>
#include <dsutrace/soft/dsu_strings.h>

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

	for (int left = POLL_ROUNDS_MAX; header && left; left--) {
		uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
		uint32_t ping = 0, counter;
		uint64_t now = 0;

		if (!this_core() && DSU__MAY_WRITE(saved)) {
			tell_unprivileged();
			ping = from_host(&header->host.ping);
		}
		if (ping)
			now = read_clock(&counter);
		if (ping && ping != header->clock.pong) {
			to_host(&header->clock.ping, ping);
			header->clock.time[0] = (uint32_t)now;
			header->clock.time[1] = (uint32_t)(now >> 32);
			header->clock.epoch = kit.epoch;
			dsu__publish(header->clock.time, 12);
			to_host(&header->clock.pong, ping);
			answered = 1;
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
	return kit.header && await(NULL, milliseconds);
}

#if ALIGNS
#include <dsutrace/soft/dsu_align.h>
#endif

static out_of_line uint32_t hash_of(const volatile void *bytes, uint32_t size)
{
	return dsu__soft_hash(DSU__HASH_START, bytes, size);
}

/* Tables that the host must read lie after the buffers, with a slot for 256 bytes that those can spare. */
DSU__INLINE size_t names_that_fit(size_t size)
{
	const size_t wanted = DSU_PORT_THREAD_NAMES + DSU_PORT_OBJECTS;
	size_t each = (size - DSU_SOFT_SIZE_MIN(DSU_PORT_CORES)) / (256 * DSU_PORT_CORES);

	if (SENDS || size < DSU_SOFT_SIZE_MIN(DSU_PORT_CORES))
		return 0;
	return each < wanted ? each : wanted;
}

#if !SENDS
DSU__INLINE void begin_names(dsu__word *table, size_t each)
{
	for (size_t i = 0; i < NAMES_SIZE(each) / 4; i++)
		to_host(table + i, 0);
	dsu__names.slots = (volatile struct dsu__soft_name *)table;
	dsu__names.each = (uint32_t)each;
}
#endif

notrace int dsu_soft_init(const struct dsu_soft_config *config)
{
	const size_t reserved = DSU_SOFT_SIZE_CLOCK(DSU_PORT_CORES);
	size_t names = names_that_fit(config->size);
	size_t each = (config->size - reserved - NAMES_SIZE(names)) /
		      (DSU_PORT_CORES * DSU__SOFT_BUFFERS);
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
	info->image_id = hash_of(config->code, info->code_size);
#if SENDS
	info->magic = DSU__FRAME_MAGIC;
	kit.code = (uintptr_t)config->code;
#else
	kit.overwrite = (uint32_t)config->overwrite;
	kit.max_wait_ms = config->max_wait_ms;
	/* Half of the budget is left for the last round. */
	kit.poll_ticks = budget * (config->hz >> 10) >> 11;
#endif
	/* A quarter ahead of zero, so that no core's time is negative. */
	kit.quarters = ((dsu__counter() & COUNTER_MASK) >> QUARTER_BITS) + 3;

	for (unsigned int core = 0; core < DSU_PORT_CORES; core++) {
		dsu__writers[core].shared = (volatile struct dsu__soft_core *)(header + 1) + core;
		dsu__writers[core].buffers =
			(dsu__word *)((uintptr_t)header + reserved +
				      core * DSU__SOFT_BUFFERS * info->buffer_size);
	}
#if !SENDS
	begin_names((dsu__word *)((uintptr_t)header + reserved +
				  DSU_PORT_CORES * DSU__SOFT_BUFFERS * info->buffer_size),
		    names);
#endif
	to_host(&header->board.address[0], (uint32_t)address);
	if (sizeof(header) > 4)
		to_host(&header->board.address[1], (uint32_t)(address >> 32));
	publish_info(header);
	to_host(&header->board.check, hash_of((dsu__word *)header + 1,
					      offsetof(struct dsu__soft_header, board.check) - 4));
	to_host(&header->board.info.magic, DSU__SOFT_MAGIC);
	kit.header = header;
	return 0;
}
#endif
