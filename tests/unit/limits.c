// SPDX-License-Identifier: MIT
/* Those of docs/limits.md that no firmware of a test could reach, each at its edge and one beyond. */
#include <dsutrace/tracepoint/catalog.h>
#include "base/topology.h"
#include "capture/format.h"
#include "card/board_private.h"
#include "unit.h"

static bool parses(const dsu_bytes *entries)
{
	struct dsu_catalog *catalog = NULL;
	bool refused = failed(dsu_catalog_parse(entries->items, entries->count, "test", &catalog));

	dsu_catalog_free(catalog);
	return !refused;
}

static bool declaration_parses(uint32_t id, uint8_t fields)
{
	dsu_bytes entries = { 0 };
	bool accepted;

	dsu_entry_begin(&entries, DSU__ENTRY_TRACEPOINT);
	dsu_bytes_append(&entries, &(uint32_t){ id * DSU__ID_SLOT }, sizeof(id));
	dsu_entry_add_text(&entries, "app:event");
	dsu_bytes_append(&entries, &fields, 1);
	for (uint8_t i = 0; i < fields; i++) {
		const uint8_t field[] = { DSU__FORMAT_DEC << DSU__TYPE_FORMAT_SHIFT | 4, 'a' + i,
					  0 };

		dsu_bytes_append(&entries, field, sizeof(field));
	}
	dsu_entry_end(&entries, 0);
	accepted = parses(&entries);
	free(entries.items);
	return accepted;
}

static void tracepoints_and_their_fields(void **state)
{
	(void)state;
	assert_true(declaration_parses(1048319, 10));
	assert_false(declaration_parses(1048320, 10));
	/* A tracepoint with more fields is read without them. */
	assert_true(declaration_parses(0, 11));
}

static void a_catalogue_of_64_mib(void **state)
{
	const uint16_t unknown_entry[] = { 32768, 999 };
	dsu_bytes entries = { calloc((64 << 20) + 1, 1), 64 << 20, 0 };

	(void)state;
	for (size_t at = 0; at < entries.count; at += unknown_entry[0])
		memcpy(entries.items + at, unknown_entry, sizeof(unknown_entry));
	assert_true(parses(&entries));
	/* The last entry grows by a byte. */
	entries.items[entries.count++ - unknown_entry[0]]++;
	assert_false(parses(&entries));
	free(entries.items);
}

#define EDGE(valid, base, member, fits, beyond)    \
	do {                                       \
		typeof(base) changed = base;       \
                                                   \
		changed.member = fits;             \
		expect(#member, valid(&changed));  \
		changed.member = beyond;           \
		expect(#member, !valid(&changed)); \
	} while (0)

static const struct dsu_card_info card = {
	.clusters = 1, .cores = 1, .hz = 1000000, .hz_min = 1000000, .hz_max = 1000000
};

static void a_cards_shape_and_clock(void **state)
{
	struct dsu_card_info usual = card;

	(void)state;
	EDGE(dsu_card_info_valid, usual, clusters, 64, 65);
	EDGE(dsu_card_info_valid, usual, io_clusters, 63, 64);
	EDGE(dsu_card_info_valid, usual, cores, 255, 256);
	EDGE(dsu_card_info_valid, usual, io_cores, 255, 256);
	EDGE(dsu_card_info_valid, usual, hz_min, 16000, 15999);
	EDGE(dsu_card_info_valid, usual, hz_max, 100000000000, 100000000001);
}

static void a_boards_shape_and_clock(void **state)
{
	struct dsu__soft_info usual = {
		.version = DSU__SOFT_VERSION, .hz = 17000, .counter_bits = 32, .cores = 1
	};

	(void)state;
	EDGE(dsu_board_info_valid, usual, cores, 64, 65);
	EDGE(dsu_board_info_valid, usual, counter_bits, 16, 15);
	EDGE(dsu_board_info_valid, usual, counter_bits, 32, 33);
	EDGE(dsu_board_info_valid, usual, buffer_size, 1 << 20, (1 << 20) + DSU__SOFT_LINE);
	EDGE(dsu_board_info_valid, usual, hz, 17000, 16000);
}

static bool block_valid(const struct dsu_block *block)
{
	return dsu_block_header_valid(block, &card);
}

static void a_block_of_64_kib(void **state)
{
	struct dsu_block usual = { .magic = DSU_BLOCK_MAGIC };

	(void)state;
	EDGE(block_valid, usual, size, 65536, 65540);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tracepoints_and_their_fields),
		cmocka_unit_test(a_catalogue_of_64_mib),
		cmocka_unit_test(a_cards_shape_and_clock),
		cmocka_unit_test(a_boards_shape_and_clock),
		cmocka_unit_test(a_block_of_64_kib),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
