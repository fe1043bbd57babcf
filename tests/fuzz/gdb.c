// SPDX-License-Identifier: MIT
/*
 * A session with the simulator's gdb stub; the cores do not run. Each line of the input becomes a
 * packet with the right sum. After ">" it is a monitor command, and after "!" bytes sent as they are.
 */
#include "fuzz.h"
#include "gdb/stub.h"
#include "machine/boot.h"

static struct sim_card *loaded_card(void)
{
	static const char *const settings[][2] = { { "clusters", "3" },
						   { "cores", "2" },
						   { "io-clusters", "1" },
						   { "memory", "64k" },
						   { "shared-memory", "4k" } };
	char image[] = FUZZ_SEEDS "/elf/hostile.elf@0,io0";
	static struct sim_card card;

	if (!card.clusters) {
		sim_settings_init(&card.settings);
		for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
			fuzz_must(sim_settings_set(&card.settings, settings[i][0], settings[i][1]));
		sim_card_init(&card);
	}
	sim_card_reset(&card);
	fuzz_must(sim_boot_load(&card, image, &(uint64_t){ 0 }));
	return &card;
}

static void send_line(struct sim_gdb *gdb, const char *line)
{
	struct sim_gdb_text text;
	dsu_bytes packet = { 0 };

	if (*line == '!') {
		sim_gdb_feed(gdb, line + 1, strlen(line + 1));
		return;
	}
	sim_gdb_text_begin(&text);
	fputs(*line == '>' ? "qRcmd," : line, text.file);
	if (*line == '>')
		sim_gdb_put_bytes(text.file, line + 1, strlen(line + 1));
	fclose(text.file);
	sim_gdb_frame(&packet, text.bytes, text.length);
	sim_gdb_feed(gdb, packet.items, packet.count);
	free(packet.items);
	free(text.bytes);
}

/* Whatever it was sent, the stub's own packets are sound. */
static void check_output(const dsu_bytes *output)
{
	static struct sim_gdb_reader reader;

	dsu_vector_for_each(byte, output)
		fuzz_require(sim_gdb_read_byte(&reader, *byte) != SIM_GDB_DAMAGED);
	fuzz_require(reader.state == SIM_GDB_BETWEEN);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__autofree char *text = fuzz_text(data, size);
	static struct sim_gdb gdb;

	sim_gdb_init(&gdb, loaded_card());
	sim_gdb_attach(&gdb);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		send_line(&gdb, line);
		sim_gdb_update(&gdb);
		check_output(&gdb.output);
		gdb.output.count = 0;
	}
	sim_gdb_free(&gdb);
	return 0;
}
