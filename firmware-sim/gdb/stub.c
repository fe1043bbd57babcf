// SPDX-License-Identifier: MIT
/* The session: its beginning and end, and what gdb is told unasked. */
#include "gdb/stub.h"

#include "base/topology.h"
#include "catalog/image.h"
#include "gdb/threads.h"
#include "machine/alloc.h"
#include "machine/boot.h"

/* Bytes of console output in a packet. */
#define SAID_MAX 1024

/* The protocol's own numbers, which are not the host's. */
enum signal {
	SIGNAL_INT = 2,
	SIGNAL_ILL = 4,
	SIGNAL_TRAP = 5,
	SIGNAL_BUS = 10,
	SIGNAL_SEGV = 11,
	SIGNAL_SYS = 12,
	SIGNAL_STOP = 17,
};

void sim_gdb_init(struct sim_gdb *gdb, struct sim_card *card)
{
	memset(gdb, 0, sizeof(*gdb));
	gdb->card = card;
	card->debug = &gdb->debug;
	card->held = true;
}

void sim_gdb_free(struct sim_gdb *gdb)
{
	sim_gdb_detach(gdb);
	gdb->card->debug = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(gdb->images); i++)
		dsu_catalog_free(gdb->images[i].catalog);
	free(gdb->debug.breaks.items);
	free(gdb->output.items);
}

void sim_gdb_attach(struct sim_gdb *gdb)
{
	gdb->reader.state = SIM_GDB_BETWEEN;
	gdb->unacknowledged = gdb->has_run = false;
	gdb->focus = sim_gdb_first_core(gdb->card);
	gdb->home = -1;
	gdb->debug.attached = true;
	sim_debug_stop(gdb->card,
		       &(struct sim_stop){ .reason = SIM_STOP_STEPPED, .core = gdb->focus });
	sim_gdb_update(gdb);
}

void sim_gdb_detach(struct sim_gdb *gdb)
{
	gdb->debug.attached = gdb->waiting = false;
	gdb->debug.breaks.count = 0;
	sim_debug_resume(gdb->card, NULL, NULL);
}

void sim_gdb_text_begin(struct sim_gdb_text *text)
{
	text->file = sim_must(open_memstream(&text->bytes, &text->length));
}

void sim_gdb_send(struct sim_gdb *gdb, struct sim_gdb_text *text)
{
	fclose(text->file);
	sim_gdb_frame(&gdb->output, text->bytes, text->length);
	free(text->bytes);
}

void sim_gdb_say(struct sim_gdb *gdb, struct sim_gdb_text *text)
{
	fclose(text->file);
	for (size_t said = 0; said < text->length; said += SAID_MAX) {
		struct sim_gdb_text packet;

		sim_gdb_text_begin(&packet);
		fputc('O', packet.file);
		sim_gdb_put_bytes(packet.file, text->bytes + said,
				  MIN(text->length - said, SAID_MAX));
		sim_gdb_send(gdb, &packet);
	}
	free(text->bytes);
}

static void follow_load(struct sim_gdb_image *image, const struct sim_cluster *cluster)
{
	const struct sim_catalog *stored;

	if (image->generation == cluster->status.generation)
		return;
	dsu_catalog_free(image->catalog);
	*image = (struct sim_gdb_image){ .generation = cluster->status.generation };
	stored = sim_catalog_find(cluster->card, image->generation);
	if (stored)
		dsu_error_free(dsu_catalog_parse(stored->bytes, stored->size, "the card",
						 &image->catalog));
}

static bool are_the_same(const struct sim_gdb_image *a, const struct sim_gdb_image *b)
{
	return a->generation == b->generation ||
	       (a->catalog && b->catalog && a->catalog->identity == b->catalog->identity);
}

void sim_gdb_follow_loads(struct sim_gdb *gdb)
{
	const struct sim_gdb_image *home = NULL;

	for (unsigned int i = 0; i < dsu_cluster_count(&gdb->card->info); i++) {
		struct sim_gdb_image *image = &gdb->images[i];

		follow_load(image, &gdb->card->clusters[i]);
		if (image->generation && (!home || image->generation < home->generation))
			home = image;
	}
	if (gdb->home >= 0)
		home = &gdb->images[gdb->home];
	gdb->debug.clusters = 0;
	for (unsigned int i = 0; home && i < dsu_cluster_count(&gdb->card->info); i++)
		gdb->debug.clusters |= are_the_same(&gdb->images[i], home) ? BIT_ULL(i) : 0;
}

static enum signal signal_of(const struct sim_stop *stop)
{
	if (stop->reason == SIM_STOP_ASKED)
		return SIGNAL_INT;
	if (stop->reason == SIM_STOP_STUCK)
		return SIGNAL_STOP;
	if (stop->reason != SIM_STOP_FAULT)
		return SIGNAL_TRAP;
	switch (stop->core->cluster->status.cause) {
	case SIM_CAUSE_ILLEGAL:
		return SIGNAL_ILL;
	case SIM_CAUSE_BREAKPOINT:
		return SIGNAL_TRAP;
	case SIM_CAUSE_MISALIGNED_STORE:
		return SIGNAL_BUS;
	case SIM_CAUSE_ECALL:
		return SIGNAL_SYS;
	default:
		return SIGNAL_SEGV;
	}
}

void sim_gdb_put_stop(struct sim_gdb *gdb, FILE *out)
{
	static const char *const hits[] = { "swbreak", "hwbreak", "watch", "rwatch", "awatch" };
	const struct sim_stop *stop = &gdb->debug.stop;

	gdb->focus = stop->core;
	fprintf(out, "T%02xthread:%x;", signal_of(stop), sim_gdb_thread_of(stop->core));
	if (stop->reason != SIM_STOP_HIT || stop->hit.kind == SIM_BREAK_VALUE)
		return;
	if (stop->hit.kind < SIM_BREAK_WRITE)
		fprintf(out, "%s:;", hits[stop->hit.kind]);
	else
		fprintf(out, "%s:%x;", hits[stop->hit.kind], stop->hit.address);
}

/* What a signal's name does not say. */
static void explain_stop(struct sim_gdb *gdb)
{
	const struct sim_stop *stop = &gdb->debug.stop;
	const struct dsu_cluster_status *status = &stop->core->cluster->status;
	struct sim_gdb_text text;

	sim_gdb_text_begin(&text);
	if (stop->reason == SIM_STOP_STUCK)
		fputs("Stuck: every core waits, and nothing can wake it.\n", text.file);
	else if (stop->reason == SIM_STOP_FAULT)
		fprintf(text.file, "Fault on %s: %s (address %#llx).\n",
			sim_gdb_core_label(stop->core).text, dsu_fault_cause_name(status->cause),
			status->address);
	else if (stop->reason == SIM_STOP_HIT && stop->hit.kind == SIM_BREAK_VALUE)
		fprintf(text.file, "%s has stored %#x at %#x.\n",
			sim_gdb_core_label(stop->core).text, stop->hit.value, stop->hit.address);
	sim_gdb_say(gdb, &text);
}

void sim_gdb_update(struct sim_gdb *gdb)
{
	struct sim_card *card = gdb->card;
	struct sim_gdb_text reply;

	sim_gdb_follow_loads(gdb);
	gdb->has_run |= card->running != 0;
	if (!gdb->waiting || (!card->held && (card->running || !gdb->has_run)))
		return;
	gdb->waiting = false;
	sim_gdb_text_begin(&reply);
	if (card->held) {
		explain_stop(gdb);
		sim_gdb_put_stop(gdb, reply.file);
	} else {
		fprintf(reply.file, "W%02x", sim_exit_status(card, sim_gdb_loaded_clusters(card)));
		sim_gdb_detach(gdb);
	}
	sim_gdb_send(gdb, &reply);
}

void sim_gdb_interrupt(struct sim_gdb *gdb, enum sim_stop_reason reason)
{
	bool in_list = gdb->focus->cluster->status.generation;
	struct sim_core *core = in_list ? gdb->focus : sim_gdb_first_core(gdb->card);

	if (!gdb->card->held)
		sim_debug_stop(gdb->card, &(struct sim_stop){ .reason = reason,
							      .core = gdb->debug.only ?: core });
	sim_gdb_update(gdb);
}

static void acknowledge(struct sim_gdb *gdb, char sign)
{
	if (!gdb->unacknowledged)
		*(char *)sim_must(dsu_vector_extend(&gdb->output, 1)) = sign;
}

static void answer(struct sim_gdb *gdb)
{
	struct sim_gdb_text reply;

	sim_gdb_text_begin(&reply);
	if (sim_gdb_obey(gdb, gdb->reader.text, reply.file)) {
		sim_gdb_send(gdb, &reply);
	} else {
		fclose(reply.file);
		free(reply.bytes);
	}
}

void sim_gdb_feed(struct sim_gdb *gdb, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size && gdb->debug.attached; i++) {
		switch (sim_gdb_read_byte(&gdb->reader, ((const uint8_t *)bytes)[i])) {
		case SIM_GDB_PACKET:
			acknowledge(gdb, '+');
			answer(gdb);
			break;
		case SIM_GDB_DAMAGED:
			acknowledge(gdb, '-');
			break;
		case SIM_GDB_INTERRUPT:
			sim_gdb_interrupt(gdb, SIM_STOP_ASKED);
			break;
		default:
			break;
		}
	}
}
