// SPDX-License-Identifier: MIT
/* The soft DSU, apart from what the sites do in line. Freestanding. */
#include <dsutrace/soft.h>
#include <dsutrace/soft/layout.h>
#include <dsutrace/tracepoint.h>

#ifndef DSU_PORT
#error "compile this with -DDSU_PORT='\"your_port.h\"'"
#endif

#define COUNTER_MASK (UINT32_MAX >> (32 - DSU_PORT_COUNTER_BITS))
#define QUARTER_BITS (DSU_PORT_COUNTER_BITS - 2)
#define FIXED_RECORD_MAX (8 + 8 * DSU_MAX_FIELDS)
#define ALIGN_ROUNDS 16

/* With -finstrument-functions, a hook in here would write into the midst of a record. */
#define notrace __attribute__((no_instrument_function))

/* In ticks: about 0.25 ms, with no division, and a second. */
#define PING_PATIENCE (info.hz >> 12)
#define HEARTBEAT_PATIENCE info.hz

/* What a port does not ask for takes no room. */
#ifdef DSU_PORT_SEND
#define SENDS 1
#else
#define SENDS 0
#define DSU_PORT_SEND(data, size) 0
#endif
#ifdef DSU_PORT_COUNTERS_DIFFER
#define ALIGNS 1
#else
#define ALIGNS 0
#endif

_Static_assert(DSU_SOFT_SIZE_CLOCK(1) ==
		       sizeof(struct dsu__soft_header) + sizeof(struct dsu__soft_core),
	       "the public sizes follow the layout");

struct core {
	/* Of the open buffer; NULL if there is none. The cursor is elsewhere while events are dropped. */
	uint32_t *start, *end, *resume;
	uint32_t opened, dropped, stalled;
	uint32_t offset; /* to core 0's counter */
	/* The recorder's heartbeat as last seen, and since when. */
	uint32_t heartbeat;
	uint64_t heard;
};

/* With LTO, these would seem unused: only assembly names them. */
__attribute__((used, aligned(8))) struct dsu__writer dsu__writers[DSU_PORT_CORES];

static struct core cores[DSU_PORT_CORES];
static struct dsu__soft_info info;
static volatile struct dsu__soft_header *header;
static int overwrite;
/* The time, in quarters of the counter's range, not long ago. One word, so that it needs no lock. */
static volatile uint32_t quarters, epoch;
static uint32_t bin[FIXED_RECORD_MAX / 4 + 1];

static notrace unsigned int this_core(void)
{
	return (unsigned int)DSU_PORT_CORE();
}

static notrace uint32_t from_host(const volatile uint32_t *word)
{
	uint32_t value;

	DSU_PORT_INVALIDATE(word, 4);
	value = *word;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return value;
}

static notrace void to_host(volatile uint32_t *word, uint32_t value)
{
	*word = value;
	dsu__publish(word, 4);
}

static notrace volatile struct dsu__soft_core *shared_of(unsigned int core)
{
	return (volatile struct dsu__soft_core *)(header + 1) + core;
}

/* A record's time is told from the one before, so after a while each core needs an anchor. */
static notrace void ask_for_anchors(void)
{
	for (unsigned int core = 0; core < DSU_PORT_CORES; core++)
		*(uint32_t *volatile *)&dsu__writers[core].limit = NULL;
}

static notrace uint64_t read_clock(uint32_t *counter)
{
	uint32_t known = quarters;
	uint64_t time = (uint64_t)known << QUARTER_BITS;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	*counter = dsu__counter();
	time += (*counter + (ALIGNS ? cores[this_core()].offset : 0) - (uint32_t)time) &
		COUNTER_MASK;
	/* A quarter is kept behind, for cores whose clocks are a little late. */
	if ((uint32_t)(time >> QUARTER_BITS) - known > 1) {
		quarters = (uint32_t)(time >> QUARTER_BITS) - 1;
		ask_for_anchors();
	}
	return time;
}

notrace uint64_t dsu_soft_time(void)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
	uint32_t counter;
	uint64_t time = read_clock(&counter);

	DSU_PORT_INTERRUPTS_RESTORE(saved);
	return time;
}

static notrace uint32_t *put_anchor(uint32_t *at, unsigned int core)
{
	struct dsu__soft_anchor *anchor = (struct dsu__soft_anchor *)at;
	uint64_t time = read_clock(&anchor->counter);

	anchor->time[0] = (uint32_t)time;
	anchor->time[1] = (uint32_t)(time >> 32);
	anchor->epoch = epoch;
	anchor->thread = dsu__writers[core].thread;
	anchor->dropped = cores[core].dropped;
	anchor->stalled = cores[core].stalled;
	cores[core].stalled = 0;
	return dsu__commit(at, DSU__TAG_ANCHOR, sizeof(*anchor) - 8);
}

/* Not as a struct: the compiler would call memcpy(). */
static notrace void copy_info(volatile void *to, uint32_t magic)
{
	for (unsigned int i = sizeof(info) / 4; --i;)
		((volatile uint32_t *)to)[i] = ((const uint32_t *)&info)[i];
	dsu__publish(to, DSU__SOFT_LINE);
	to_host(to, magic);
}

static notrace int send_frame(struct dsu__soft_frame *frame, uint32_t kind, uint32_t value,
			      const uint32_t *end)
{
	unsigned int core = this_core();

	frame->kind = kind;
	frame->value = value;
	frame->sequence = cores[core].opened;
	frame->skew = shared_of(core)->board.skew;
	frame->size = (uint32_t)((const char *)end - (char *)(frame + 1));
	frame->check = ~(DSU__FRAME_MAGIC ^ frame->size ^ frame->sequence);
	copy_info(frame, DSU__FRAME_MAGIC);
	return DSU_PORT_SEND(frame, sizeof(*frame) + frame->size);
}

static notrace void release_buffer(unsigned int core)
{
	shared_of(core)->host.released++;
	dsu__publish(&shared_of(core)->host, 4);
}

static notrace void send_buffer(unsigned int core, const uint32_t *cursor)
{
	uint32_t *start = cores[core].start;

	cores[core].start = cores[core].end = NULL;
	if (start && !send_frame((struct dsu__soft_frame *)start, DSU__FRAME_RECORDS, core, cursor))
		release_buffer(core);
}

/* A recorder that was killed cannot say so, but its heartbeat stops. */
static notrace uint32_t live_recorder(struct core *self)
{
	uint32_t heartbeat = from_host(&header->host.heartbeat), counter;
	uint64_t now = read_clock(&counter);

	if (heartbeat != self->heartbeat) {
		self->heartbeat = heartbeat;
		self->heard = now;
	}
	return now - self->heard > HEARTBEAT_PATIENCE ? DSU__RECORDER_NONE :
							from_host(&header->host.recorder);
}

static notrace uint32_t count_events(const uint32_t *record)
{
	uint32_t count = 0;

	for (; *record; record += 2 + ((*record & 0xfff) + 3) / 4)
		count += *record != DSU__TAG_ANCHOR;
	return count;
}

/* Gives the new cursor, or NULL if every buffer is still the host's. */
static notrace uint32_t *open_buffer(unsigned int core)
{
	volatile struct dsu__soft_core *shared = shared_of(core);
	struct core *self = &cores[core];
	uint32_t began = dsu__counter();
	uint32_t index = core * DSU__SOFT_BUFFERS + self->opened % DSU__SOFT_BUFFERS;
	uint32_t *start =
		(uint32_t *)(uintptr_t)shared_of(DSU_PORT_CORES) + index * (info.buffer_size / 4);

	while (self->opened - from_host(&shared->host.released) >= DSU__SOFT_BUFFERS) {
		uint32_t recorder = SENDS ? DSU__RECORDER_LOSSY : live_recorder(self);

		if (recorder == DSU__RECORDER_BLOCKING) {
			/* A recorder that waits for a pong does not drain. */
			dsu_soft_poll();
			self->stalled = (dsu__counter() - began) & COUNTER_MASK;
			continue;
		}
		if (recorder || !overwrite)
			return NULL;
		to_host(&shared->board.overwritten,
			shared->board.overwritten + count_events(start));
		break;
	}
	to_host(start, 0);
	to_host(&shared->board.opened, ++self->opened);
	self->start = start;
	self->end = start + info.buffer_size / 4;
	return SENDS ? start + sizeof(struct dsu__soft_frame) / 4 : start;
}

/* While events are dropped, the open buffer's cursor is kept aside. */
static notrace uint32_t *cursor_of(unsigned int core)
{
	return cores[core].resume ? cores[core].resume : dsu__writers[core].cursor;
}

notrace int dsu__make_room(uint32_t size)
{
	/* An anchor may come before the record, and a word that is no tag comes after it. */
	uint32_t words = ((uint32_t)sizeof(struct dsu__soft_anchor) + size + 3) / 4 + 1;
	unsigned int core = this_core();
	struct dsu__writer *writer = &dsu__writers[core];
	struct core *self = &cores[core];
	uint32_t *cursor = cursor_of(core), *room = cursor;
	int anchored = writer->limit != NULL;

	if (!header || 4 * words + sizeof(struct dsu__soft_frame) > info.buffer_size) {
		room = NULL;
	} else if (!self->end || words > (uint32_t)(self->end - cursor)) {
		if (SENDS)
			send_buffer(core, cursor);
		room = open_buffer(core);
		anchored = 0;
	}
	if (!room) {
		self->resume = cursor;
		writer->cursor = bin;
		writer->limit = NULL;
		if (header)
			to_host(&shared_of(core)->board.dropped, ++self->dropped);
		return 0;
	}
	self->resume = NULL;
	writer->cursor = anchored ? room : put_anchor(room, core);
	writer->limit = self->end - FIXED_RECORD_MAX / 4;
	return 1;
}

__attribute__((used)) notrace void dsu__make_fixed_room(void)
{
	dsu__make_room(FIXED_RECORD_MAX);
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
#define KEPT "ra, t0, t2, a0, a1, a2, a3, a4, a5"
#else
#define KEPT "ra, t0, t2, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7"
#endif

/* Returns through t0. The port must not use floating point. */
__attribute__((used, naked)) void dsu__make_room_keeping_registers(void);
notrace void dsu__make_room_keeping_registers(void)
{
	__asm__("addi sp, sp, -128\n" EACH_REGISTER(
		"s") "call dsu__make_fixed_room\n" EACH_REGISTER("l") "addi sp, sp, 128; jr t0");
}
#endif

#if SENDS
notrace void dsu_soft_sent(unsigned int core)
{
	release_buffer(core);
}

notrace void dsu_soft_flush(void)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
	unsigned int core = this_core();

	/* The anchor tells of what was dropped last. */
	if (cores[core].resume && !dsu__make_room(0))
		cores[core].dropped--;
	send_buffer(core, cursor_of(core));
	dsu__writers[core].limit = NULL;
	DSU_PORT_INTERRUPTS_RESTORE(saved);
}

notrace void dsu_soft_answer(uint8_t byte)
{
	uint32_t words[(sizeof(struct dsu__soft_frame) + sizeof(struct dsu__soft_anchor)) / 4 + 1];
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();

	if (header)
		send_frame((struct dsu__soft_frame *)words, DSU__FRAME_TIME, byte,
			   put_anchor(words + sizeof(struct dsu__soft_frame) / 4, this_core()));
	DSU_PORT_INTERRUPTS_RESTORE(saved);
}
#endif

notrace void dsu_soft_poll(void)
{
	uint64_t now, deadline = 0;

	do {
		uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
		int serves = !SENDS && header && !this_core();
		uint32_t ping = serves ? from_host(&header->host.ping) : 0, counter;

		now = read_clock(&counter);
		if (serves && ping != header->clock.pong) {
			header->clock.time[0] = (uint32_t)now;
			header->clock.time[1] = (uint32_t)(now >> 32);
			header->clock.epoch = epoch;
			dsu__publish(&header->clock, sizeof(header->clock));
			to_host(&header->clock.pong, ping);
			deadline = ping & DSU__PING_LAST ? 0 : now + PING_PATIENCE + 1;
		}
		DSU_PORT_INTERRUPTS_RESTORE(saved);
	} while (now < deadline);
}

notrace void dsu_soft_woke(void)
{
	epoch++;
	ask_for_anchors();
}

notrace void dsu_soft_exit(int status)
{
	if (!header)
		return;
	to_host(&header->board.exit_status, (uint32_t)status);
	to_host(&header->board.exited, 1);
}

notrace int dsu_soft_wait_for_recorder(uint32_t milliseconds)
{
	uint64_t deadline = dsu_soft_time();

	while (milliseconds--)
		deadline += (info.hz >> 10) + 1;
	while (!SENDS && header && dsu_soft_time() < deadline) {
		if (from_host(&header->host.started))
			return 1;
		dsu_soft_poll();
	}
	return 0;
}

#if ALIGNS
/* Each core asks core 0 for its counter, as the host does, and keeps the quickest answer. */
notrace void dsu_soft_align(void)
{
	static struct {
		uint32_t asked, answered, counter;
	} exchanges[DSU_PORT_CORES];
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
	unsigned int core = this_core();
	uint32_t quickest = UINT32_MAX;

	for (unsigned int peer = 1; peer < DSU_PORT_CORES; peer++) {
		__typeof__(&exchanges[0]) with = &exchanges[peer];

		for (int round = 0; round < ALIGN_ROUNDS && (!core || core == peer); round++) {
			uint32_t before = dsu__counter(), took;

			if (!core) {
				while (__atomic_load_n(&with->asked, __ATOMIC_ACQUIRE) ==
				       with->answered)
					dsu_soft_time();
				with->counter = dsu__counter();
				__atomic_store_n(&with->answered, with->answered + 1,
						 __ATOMIC_RELEASE);
				continue;
			}
			__atomic_store_n(&with->asked, with->asked + 1, __ATOMIC_RELEASE);
			while (__atomic_load_n(&with->answered, __ATOMIC_ACQUIRE) != with->asked)
				;
			took = (dsu__counter() - before) & COUNTER_MASK;
			if (took < quickest) {
				quickest = took;
				cores[core].offset = with->counter - before - took / 2;
			}
		}
	}
	if (core)
		to_host(&shared_of(core)->board.skew, quickest / 2 + 2);
	ask_for_anchors();
	DSU_PORT_INTERRUPTS_RESTORE(saved);
}
#endif

notrace int dsu_soft_init(const struct dsu_soft_config *config)
{
	const size_t reserved = DSU_SOFT_SIZE_CLOCK(DSU_PORT_CORES);
	size_t each = (config->size - reserved) / (DSU_PORT_CORES * DSU__SOFT_BUFFERS);
	volatile struct dsu__soft_header *shared = config->memory;
	uint64_t address = (uintptr_t)shared, code = (uintptr_t)config->code;

	if (header || !shared || address % DSU__SOFT_LINE || config->size < reserved ||
	    !config->hz || (each && each < DSU__SOFT_BUFFER_MIN))
		return -1;
	/* From the magic on, so that a host knows not to trust the rest. */
	for (size_t i = 0; i < reserved / 4; i++)
		to_host((volatile uint32_t *)shared + i, 0);

	info.version = DSU__SOFT_VERSION;
	info.hz = config->hz;
	info.counter_bits = DSU_PORT_COUNTER_BITS;
	info.cores = DSU_PORT_CORES;
	info.buffer_size = each < DSU__SOFT_BUFFER_MAX ?
				   (uint32_t)each & -(uint32_t)DSU__SOFT_LINE :
				   DSU__SOFT_BUFFER_MAX;
	info.code[0] = (uint32_t)code;
	info.code[1] = (uint32_t)(code >> 32);
	info.code_size = (uint32_t)((uintptr_t)config->code_end - code);
	info.image_id = DSU__HASH_START;
	for (uint32_t i = 0; i < info.code_size; i++)
		info.image_id =
			dsu__soft_hash(info.image_id, ((const volatile uint8_t *)config->code)[i]);
	overwrite = config->overwrite;
	/* A quarter ahead of zero, so that no core's time is negative. */
	quarters = ((dsu__counter() & COUNTER_MASK) >> QUARTER_BITS) + 3;

	shared->board.address[0] = (uint32_t)address;
	shared->board.address[1] = (uint32_t)(address >> 32);
	shared->board.check = ~(DSU__SOFT_MAGIC ^ (uint32_t)address ^ info.image_id);
	copy_info(shared, DSU__SOFT_MAGIC);
	header = shared;
	return 0;
}
