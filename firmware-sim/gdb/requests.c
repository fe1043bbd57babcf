// SPDX-License-Identifier: MIT
/* What each of gdb's packets does. One that is not here gets the empty reply. */
#include "gdb/stub.h"
#include "gdb/threads.h"
#include "machine/alloc.h"

/* Each byte takes two digits. */
#define DATA_MAX (SIM_GDB_PACKET_MAX / 2)

enum outcome {
	ANSWERED,
	DONE,
	REFUSED,
	UNANSWERED,
};

struct request {
	struct sim_gdb *gdb;
	const char *at; /* what follows the request's name */
	FILE *reply;
};

static enum outcome supported(struct request *request)
{
	fprintf(request->reply,
		"PacketSize=%x;QStartNoAckMode+;qXfer:features:read+;qXfer:threads:read+;"
		"swbreak+;hwbreak+;vContSupported+",
		SIM_GDB_PACKET_MAX);
	return ANSWERED;
}

static enum outcome stop_acknowledging(struct request *request)
{
	request->gdb->unacknowledged = true;
	return DONE;
}

/* So that quitting gdb lets the firmware run on. */
static enum outcome was_attached(struct request *request)
{
	fputs("1", request->reply);
	return ANSWERED;
}

static enum outcome stop_reason(struct request *request)
{
	sim_gdb_put_stop(request->gdb, request->reply);
	return ANSWERED;
}

static bool take_range(struct request *request, uint32_t *start, uint32_t *size)
{
	return sim_gdb_take_number(&request->at, start) && sim_gdb_take(&request->at, ",") &&
	       sim_gdb_take_number(&request->at, size);
}

/* Ends @document. */
static enum outcome send_part(struct request *request, struct sim_gdb_text *document)
{
	uint32_t offset, size;
	bool valid = take_range(request, &offset, &size);

	fclose(document->file);
	if (valid) {
		offset = MIN(offset, document->length);
		size = MIN(MIN(size, DATA_MAX), document->length - offset);
		fprintf(request->reply, "%c%.*s", offset + size < document->length ? 'm' : 'l',
			(int)size, document->bytes + offset);
	}
	free(document->bytes);
	return valid ? ANSWERED : REFUSED;
}

static enum outcome describe_target(struct request *request)
{
	struct sim_gdb_text document;

	sim_gdb_text_begin(&document);
	sim_gdb_put_target(document.file);
	return send_part(request, &document);
}

static enum outcome list_threads(struct request *request)
{
	struct sim_gdb_text document;

	sim_gdb_text_begin(&document);
	sim_gdb_put_threads(request->gdb->card, document.file);
	return send_part(request, &document);
}

/* *@core is NULL for "any" and "all". */
static bool take_thread(struct request *request, struct sim_core **core)
{
	uint32_t thread;

	*core = NULL;
	if (sim_gdb_take(&request->at, "-1"))
		return true;
	if (!sim_gdb_take_number(&request->at, &thread))
		return false;
	*core = sim_gdb_core_of(request->gdb->card, thread);
	return *core || !thread;
}

static enum outcome set_focus(struct request *request)
{
	struct sim_core *core;

	if (!take_thread(request, &core))
		return REFUSED;
	request->gdb->focus = core ?: request->gdb->focus;
	return DONE;
}

static enum outcome check_thread(struct request *request)
{
	struct sim_core *core;

	return take_thread(request, &core) ? DONE : REFUSED;
}

static bool put_register(struct request *request, uint32_t number)
{
	uint32_t value;

	if (!sim_gdb_read_register(request->gdb->focus, number, &value))
		return false;
	sim_gdb_put_bytes(request->reply, &value, sizeof(value));
	return true;
}

static enum outcome read_registers(struct request *request)
{
	for (uint32_t i = 0; i < SIM_GDB_MAIN_REGISTERS; i++)
		put_register(request, i);
	return ANSWERED;
}

static enum outcome read_register(struct request *request)
{
	uint32_t number;

	if (!sim_gdb_take_number(&request->at, &number) || !put_register(request, number))
		return REFUSED;
	return ANSWERED;
}

static enum outcome write_register(struct request *request)
{
	uint32_t number, value;

	if (!sim_gdb_take_number(&request->at, &number) || !sim_gdb_take(&request->at, "=") ||
	    !sim_gdb_take_bytes(&request->at, &value, sizeof(value)))
		return REFUSED;
	return sim_gdb_write_register(request->gdb->focus, number, value) ? DONE : REFUSED;
}

static enum outcome read_memory(struct request *request)
{
	const struct sim_cluster *cluster = request->gdb->focus->cluster;
	uint32_t address, size;
	const uint8_t *bytes;

	if (!take_range(request, &address, &size) ||
	    !(bytes = sim_cluster_memory(cluster, address, 1)))
		return REFUSED;
	size = MIN(size, cluster->memory_size - (address - SIM_MEMORY_BASE));
	sim_gdb_put_bytes(request->reply, bytes, MIN(size, DATA_MAX));
	return ANSWERED;
}

static enum outcome write_memory(struct request *request)
{
	struct sim_cluster *cluster = request->gdb->focus->cluster;
	uint8_t data[DATA_MAX], *bytes;
	uint32_t address, size;

	if (!take_range(request, &address, &size) || size > sizeof(data) ||
	    !sim_gdb_take(&request->at, ":") || !sim_gdb_take_bytes(&request->at, data, size))
		return REFUSED;
	bytes = sim_cluster_memory(cluster, address, size);
	if (!bytes)
		return REFUSED;
	memcpy(bytes, data, size);
	sim_cluster_forget_code(cluster, address, size);
	return DONE;
}

static bool take_break(struct request *request, struct sim_break *point)
{
	uint32_t kind;

	*point = (struct sim_break){ 0 };
	if (!sim_gdb_take_number(&request->at, &kind) || kind > SIM_BREAK_ACCESS)
		return false;
	point->kind = kind;
	return sim_gdb_take(&request->at, ",") &&
	       take_range(request, &point->address, &point->size);
}

static enum outcome insert_break(struct request *request)
{
	struct sim_break point;

	if (!take_break(request, &point) || !sim_debug_insert(&request->gdb->debug, &point))
		return REFUSED;
	return DONE;
}

static enum outcome remove_break(struct request *request)
{
	struct sim_break point;

	if (!take_break(request, &point))
		return REFUSED;
	sim_debug_remove(&request->gdb->debug, &point);
	return DONE;
}

static enum outcome list_actions(struct request *request)
{
	fputs("vCont;c;C;s;S", request->reply);
	return ANSWERED;
}

/* A card has no signals, so one that gdb passes on is dropped. */
static bool take_action(struct request *request, bool *steps, struct sim_core **core)
{
	char action = *request->at;
	uint32_t signal;

	if (!action || !strchr("cCsS", action))
		return false;
	request->at++;
	*steps = action == 's' || action == 'S';
	*core = NULL;
	if ((action == 'C' || action == 'S') && !sim_gdb_take_number(&request->at, &signal))
		return false;
	return !sim_gdb_take(&request->at, ":") || take_thread(request, core);
}

/* All cores go on in any case. If gdb resumes only one, it is told of no other. */
static enum outcome resume(struct request *request)
{
	struct sim_core *stepping = NULL, *first = NULL, *core;
	bool all = false, steps;

	do {
		if (!take_action(request, &steps, &core))
			return REFUSED;
		if (steps && !stepping)
			stepping = core ?: request->gdb->focus;
		all |= !core || (first && first != core);
		first = first ?: core;
	} while (sim_gdb_take(&request->at, ";"));
	sim_debug_resume(request->gdb->card, stepping, all ? NULL : first);
	request->gdb->waiting = true;
	return UNANSWERED;
}

static enum outcome detach(struct request *request)
{
	sim_gdb_detach(request->gdb);
	return DONE;
}

static enum outcome kill_firmware(struct request *request)
{
	struct sim_card *card = request->gdb->card;

	sim_gdb_detach(request->gdb);
	dsu_for_each_bit(i, card->running)
		sim_cluster_halt(&card->clusters[i], DSU_CLUSTER_STOPPED);
	return DONE;
}

static enum outcome monitor(struct request *request)
{
	size_t length = strlen(request->at) / 2;
	__autofree char *line = sim_must(calloc(length + 1, 1));
	struct sim_gdb_text text;
	struct dsu_error *err;
	enum outcome outcome;

	if (!sim_gdb_take_bytes(&request->at, line, length))
		return REFUSED;
	sim_gdb_text_begin(&text);
	err = sim_gdb_monitor(request->gdb, line, text.file);
	outcome = err ? REFUSED : DONE;
	if (err)
		fprintf(text.file, "%s\n", dsu_error_message(err));
	dsu_error_free(err);
	sim_gdb_say(request->gdb, &text);
	return outcome;
}

static const struct {
	const char *name;
	enum outcome (*run)(struct request *request);
} requests[] = {
	{ "qSupported", supported },
	{ "QStartNoAckMode", stop_acknowledging },
	{ "qAttached", was_attached },
	{ "qXfer:features:read:target.xml:", describe_target },
	{ "qXfer:threads:read::", list_threads },
	{ "qRcmd,", monitor },
	{ "?", stop_reason },
	{ "Hg", set_focus },
	{ "Hc", check_thread },
	{ "T", check_thread },
	{ "g", read_registers },
	{ "p", read_register },
	{ "P", write_register },
	{ "m", read_memory },
	{ "M", write_memory },
	{ "Z", insert_break },
	{ "z", remove_break },
	{ "vCont?", list_actions },
	{ "vCont;", resume },
	{ "vKill", kill_firmware },
	{ "D", detach },
};

bool sim_gdb_obey(struct sim_gdb *gdb, const char *packet, FILE *reply)
{
	struct request request = { gdb, packet, reply };

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		enum outcome outcome;

		if (!sim_gdb_take(&request.at, requests[i].name))
			continue;
		outcome = requests[i].run(&request);
		if (outcome == DONE || outcome == REFUSED)
			fputs(outcome == DONE ? "OK" : "E01", reply);
		return outcome != UNANSWERED;
	}
	return true;
}
