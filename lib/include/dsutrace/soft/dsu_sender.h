/* SPDX-License-Identifier: MIT */
/* The part of dsu_soft.c for DSU_PORT_SEND: buffers leave as frames, and commands come in. */

/* This is zlib's CRC-32 of whole words, four bits at a time. */
static out_of_line uint32_t crc_of(const volatile void *bytes, uint32_t size)
{
	static const uint32_t table[16] = {
		0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4,
		0x4db26158, 0x5005713c, 0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c,
		0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c,
	};
	uint32_t crc = UINT32_MAX;

	for (const dsu__word *word = bytes; size; size -= 4) {
		crc ^= *word++;
		for (int left = 8; left; left--)
			crc = crc >> 4 ^ table[crc & 15];
	}
	return ~crc;
}

out_of_line void dsu_soft_sent(unsigned int core)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
	volatile uint32_t *released = &dsu__writers[core].shared->host.released;

	to_host(released, *released + 1);
	DSU_PORT_INTERRUPTS_RESTORE(saved);
}

static notrace void send_frame(struct dsu__writer *self, unsigned int core)
{
	uint32_t number = self->frames.sent++;
	volatile struct dsu__soft_frame *frame =
		(volatile struct dsu__soft_frame *)buffer_of(self, number);
	uint32_t length = self->shared->board.lengths[number % DSU__SOFT_BUFFERS];
	uint32_t size = length - (uint32_t)sizeof(*frame);

	frame->size_and_core = size << 8 | core;
	frame->sequence = number + 1;
	frame->skew = ALIGNS ? self->shared->board.skew : 0;
	publish_info(frame);
	frame->records_crc = crc_of(frame + 1, size);
	frame->sent = self->frames.sent_at = (uint32_t)dsu_soft_time();
	frame->head_crc = crc_of(frame, sizeof(*frame) - 4);
	dsu__publish(frame, sizeof(*frame));
	if (!DSU_PORT_SEND((void *)(uintptr_t)frame, length))
		dsu_soft_sent(core);
}

/*
 * Send this core's closed buffers, with interrupts as the caller has them. If it has interrupted a
 * sender, that one will. Handlers that fill buffers as fast as they leave cannot keep it here.
 */
static out_of_line void send_closed(void)
{
	for (int left = DSU__SOFT_BUFFERS; left; left--) {
		uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
		unsigned int core = this_core();
		struct dsu__writer *self = writer_of(core);

		if (!DSU__MAY_WRITE(saved) || load_acquire(&self->frames.sending) ||
		    self->frames.sent == self->opened - (self->end != NULL)) {
			DSU_PORT_INTERRUPTS_RESTORE(saved);
			return;
		}
		/* A constant would cost a register. */
		self->frames.sending = (uint32_t)left;
		DSU_PORT_INTERRUPTS_RESTORE(saved);
		send_frame(self, core);
		/* By now the thread may be on another core. */
		DSU_PORT_BARRIER();
		self->frames.sending = 0;
	}
}

DSU__INLINE int is_pressed(const struct dsu__writer *self)
{
	return self->opened - self->frames.sent > THREAD_BUFFERS;
}

DSU__INLINE void relieve(struct dsu__writer *self __attribute__((unused)))
{
	send_closed();
}

/* End the frame with a note, after an anchor that has the latest counts. It is lost if there is no room. */
static out_of_line void put_note(uint32_t what, uint32_t value)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
	struct dsu__writer *self = this_writer();

	if (DSU__MAY_WRITE(saved) && kit.header) {
		self->limit = NULL;
		if (take_room(self, sizeof(struct dsu__soft_note))) {
			dsu__word *note = self->cursor;

			note[1] = dsu__counter();
			note[2] = what;
			note[3] = value;
			self->cursor = dsu__commit(note, DSU__TAG_NOTE, 4);
			close_buffer(self);
		}
	}
	DSU_PORT_INTERRUPTS_RESTORE(saved);
}

static out_of_line void send_mark(uint32_t what, uint32_t value)
{
	send_closed();
	put_note(what, value);
	send_closed();
}

static notrace void send_end(uint32_t status)
{
	uint32_t mark = DSU__MARK_ENDED;

	for (unsigned int core = 0; core < DSU_PORT_CORES; core++) {
		const struct dsu__writer *other = &dsu__writers[core];

		if (core != this_core() && other->frames.sent != other->opened)
			mark = DSU__MARK_ENDED_EARLY;
	}
	send_mark(mark, status);
}

notrace void dsu_soft_flush(void)
{
	send_mark(DSU__MARK_FLUSHED, 0);
}

/* Twice a second a frame leaves even if it is empty, so that the host can tell quiet from dead. */
notrace void dsu_soft_poll(void)
{
	const struct dsu__writer *self = this_writer();
	uint32_t last = self->frames.sent_at, quiet = (uint32_t)dsu_soft_time() - last;

	if (!DSU_PORT_MAY_WAIT())
		return;
	if (dsu__names.repeat)
		dsu__names.repeat();
	if (quiet > kit.info.hz / 2 && !self->frames.sending)
		send_mark(DSU__MARK_ALIVE, 0);
	else
		send_closed();
}

static notrace uint32_t reach_flag(uint32_t operation, uint32_t offset, uint32_t index)
{
	const struct dsu__soft_marker *marker =
		(const struct dsu__soft_marker *)(kit.code + offset);
	volatile uint8_t *flag;
	uint32_t count;

	if ((uintptr_t)marker % 4 || offset > UINT32_MAX - 8 || offset + 8 > kit.info.code_size)
		return DSU__NO_SUCH_FLAG;
	count = marker->check - (uint32_t)marker->flags - DSU__MARKER_MAGIC;
	if (count > DSU__MARKER_BYTES_MAX || index >= count)
		return DSU__NO_SUCH_FLAG;
	flag = (volatile uint8_t *)((uintptr_t)marker + (uintptr_t)(intptr_t)marker->flags) + index;
	/* Of the three operations only one has this bit, and a comparison takes more code. */
	if (operation != DSU__ASK_READ)
		*flag = (uint8_t)((*flag & 0x7f) | (operation & DSU__ASK_ENABLE) << 5);
	return *flag;
}

/* The last 16 bytes are a command if their CRC says so, whatever came before them. */
notrace void dsu_soft_answer(uint8_t byte)
{
	uint32_t *words = kit.command, carried = byte, operation;

	for (int i = 4; i--;) {
		uint32_t word = words[i];

		words[i] = word >> 8 | carried << 24;
		carried = word;
	}
	if (!kit.header || (uint8_t)words[0] != DSU__COMMAND_SYNC || crc_of(words, 12) != words[3])
		return;
	operation = ((const uint8_t *)words)[1];
	if (operation == DSU__ASK_START)
		to_host(&kit.header->host.started, 1);
	put_note(words[0],
		 operation >= DSU__ASK_READ ? reach_flag(operation, words[1], words[2]) : 0);
	dsu_soft_poll();
}
