/* SPDX-License-Identifier: MIT */
/* A gdb stub that takes and gives bytes, and knows of no socket. */
#ifndef DSU_SIM_GDB_STUB_H
#define DSU_SIM_GDB_STUB_H

#include "catalog/catalog.h"
#include "gdb/packet.h"
#include "machine/debug.h"

struct sim_gdb_image {
	uint32_t generation;
	struct dsu_catalog *catalog; /* NULL if there is none that can be read */
};

struct sim_gdb {
	struct sim_card *card;
	struct sim_debug debug;
	struct sim_gdb_reader reader;
	/* For the caller to send, and to empty. */
	dsu_bytes output;
	/* Gdb no longer wants acknowledgements; it waits to hear of a stop; a core has run. */
	bool unacknowledged, waiting, has_run;
	struct sim_core *focus;

	struct sim_gdb_image images[DSU_MAX_CLUSTERS];
	/* The cluster whose image gdb has the symbols of; -1 for the one that was loaded first. */
	int home;
};

/* The card is held from here until gdb resumes it. */
void sim_gdb_init(struct sim_gdb *gdb, struct sim_card *card);
void sim_gdb_free(struct sim_gdb *gdb);

/* A session lasts while debug.attached, which gdb can end as well. */
void sim_gdb_attach(struct sim_gdb *gdb);
void sim_gdb_detach(struct sim_gdb *gdb);
/* Any bytes at all, in pieces of any size. */
void sim_gdb_feed(struct sim_gdb *gdb, const void *bytes, size_t size);
/* Call before and after the cores run. It tells gdb of a stop, or of the end. */
void sim_gdb_update(struct sim_gdb *gdb);
/* Stop the card for a reason that is no core's. */
void sim_gdb_interrupt(struct sim_gdb *gdb, enum sim_stop_reason reason);

/* The rest is for the stub's own files. */

struct sim_gdb_text {
	FILE *file;
	char *bytes;
	size_t length;
};

void sim_gdb_text_begin(struct sim_gdb_text *text);
/* These two end @text: as a packet, or as output on gdb's console. */
void sim_gdb_send(struct sim_gdb *gdb, struct sim_gdb_text *text);
void sim_gdb_say(struct sim_gdb *gdb, struct sim_gdb_text *text);

/* Carry out a packet. False if @reply is not to be sent. */
bool sim_gdb_obey(struct sim_gdb *gdb, const char *packet, FILE *reply);
void sim_gdb_put_stop(struct sim_gdb *gdb, FILE *out);
/* Cuts @line into words. */
struct dsu_error *sim_gdb_monitor(struct sim_gdb *gdb, char *line, FILE *out);
void sim_gdb_put_events(const struct sim_gdb *gdb, size_t count, FILE *out);
/* Bring the images, and the clusters that breaks apply to, up to date. */
void sim_gdb_follow_loads(struct sim_gdb *gdb);

#endif
