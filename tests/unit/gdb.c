// SPDX-License-Identifier: MIT
/* The gdb stub, on bytes that no gdb would send. */
#include "gdb/stub.h"

#include "unit.h"

static struct sim_card card;
static struct sim_gdb gdb;

static const struct exchange {
	const char *name, *sent, *reply;
} exchanges[] = {
	{ "unknown request", "qNothing", "" },
	{ "empty request", "", "" },
	{ "write", "M100ffffe,2:abcd", "OK" },
	{ "read over the end", "m100ffffe,ffffffff", "abcd" },
	{ "read outside", "m10100000,1", "E01" },
	{ "write over the end", "M100fffff,2:0000", "E01" },
	{ "write with too few bytes", "M10000000,2:00", "E01" },
	{ "write with a huge length", "M10000000,ffffffff:00", "E01" },
	{ "number of 33 bits", "m110000000,1", "E01" },
	{ "no such core", "Hg12", "E01" },
	{ "no such cluster", "Hgffffffff", "E01" },
	{ "no such register", "p21", "E01" },
	{ "x0 is written", "P0=01000000", "OK" },
	{ "and stays zero", "p0", "00000000" },
	{ "odd pc", "P20=01000010", "E01" },
	{ "no such kind of break", "Z5,10000000,4", "E01" },
	{ "no action", "vCont;", "E01" },
	{ "past a document's end", "qXfer:threads:read::ffffffff,ffffffff", "l" },
};

static int set_up(void **state)
{
	(void)state;
	sim_settings_init(&card.settings);
	assert_false(failed(sim_settings_set(&card.settings, "memory", "1M")));
	sim_card_init(&card);
	sim_cluster_load(card.clusters, 1, SIM_MEMORY_BASE);
	sim_gdb_init(&gdb, &card);
	sim_gdb_attach(&gdb);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	sim_gdb_free(&gdb);
	return 0;
}

/* Lasts until the next call. */
static const char *answer_to(const char *bytes)
{
	gdb.output.count = 0;
	for (; *bytes; bytes++)
		sim_gdb_feed(&gdb, bytes, 1);
	assert_true(dsu_bytes_append(&gdb.output, "", 1));
	return (const char *)gdb.output.items;
}

static void frame(char *packet, size_t room, const char *prefix, const char *text)
{
	uint8_t sum = 0;

	for (const char *at = text; *at; at++)
		sum += *at;
	snprintf(packet, room, "%s$%s#%02x", prefix, text, sum);
}

static void requests_get_these_replies(void **state)
{
	char sent[64], reply[64];

	(void)state;
	for (const struct exchange *row = exchanges; row < exchanges + ARRAY_SIZE(exchanges);
	     row++) {
		frame(sent, sizeof(sent), "", row->sent);
		frame(reply, sizeof(reply), "+", row->reply);
		expect(row->name, !strcmp(answer_to(sent), reply));
	}
}

static void a_damaged_packet_is_refused_and_the_next_is_read(void **state)
{
	static char text[SIM_GDB_PACKET_MAX + 2], packet[sizeof(text) + 4];

	(void)state;
	frame(packet, sizeof(packet), "", memset(text, 'p', sizeof(text) - 1));
	assert_string_equal(answer_to(packet), "-");
	assert_string_equal(answer_to("$p0#00$p0#zz"), "--");
	assert_string_equal(answer_to("noise+-$cut short$p0#a0"), "+$00000000#80");
}

static void the_longest_packet_and_the_most_breaks_are_taken(void **state)
{
	static char text[SIM_GDB_PACKET_MAX + 1], packet[sizeof(text) + 4];

	(void)state;
	frame(packet, sizeof(packet), "", memset(text, 'q', sizeof(text) - 1));
	assert_string_equal(answer_to(packet), "+$#00");
	for (int i = 0; i <= SIM_BREAKS_MAX; i++) {
		snprintf(text, sizeof(text), "Z0,%x,2", SIM_MEMORY_BASE + 2 * i);
		frame(packet, sizeof(packet), "", text);
		assert_int_equal(answer_to(packet)[2], i < SIM_BREAKS_MAX ? 'O' : 'E');
	}
	gdb.debug.breaks.count = 0;
}

static void garbled_requests_are_each_acknowledged(void **state)
{
	static const char alphabet[] = "0123456789abcdef,:;=-sScCzZ";
	char text[64], packet[sizeof(text) + 4];
	unsigned int seed = 1;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		size_t length = snprintf(text, sizeof(text), "%s",
					 exchanges[round % ARRAY_SIZE(exchanges)].sent);

		text[length + 1] = '\0';
		for (int i = 0; i < 2; i++)
			text[rand_r(&seed) % (length + 1)] =
				alphabet[rand_r(&seed) % strlen(alphabet)];
		frame(packet, sizeof(packet), "", text);
		expect(text, answer_to(packet)[0] == '+');
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(requests_get_these_replies),
		cmocka_unit_test(a_damaged_packet_is_refused_and_the_next_is_read),
		cmocka_unit_test(the_longest_packet_and_the_most_breaks_are_taken),
		cmocka_unit_test(garbled_requests_are_each_acknowledged),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
