// SPDX-License-Identifier: MIT
/* Snapshots of a lane that goes on, and pictures of a damaged file. */
#include "store/lanes.h"

#include <sys/mman.h>
#include <unistd.h>
#include "unit.h"

#define ITEMS 4200
#define STEP 3

struct files {
	struct dsu_lane_file main, tails;
};

static struct files open_files(void)
{
	return (struct files){ { memfd_create("lanes", 0), .groups = 1 },
			       { memfd_create("tails", 0), .groups = DSU_FIRST_TAIL_GROUP } };
}

static void close_files(const struct files *files)
{
	assert_int_equal(files->main.errnum | files->tails.errnum, 0);
	close(files->main.fd);
	close(files->tails.fd);
}

static struct dsu_item item_at(int64_t index)
{
	return (struct dsu_item){ STEP * index, STEP * index + 2, .name = index * index % 7 };
}

/* The caller frees the text. */
static char *picture_of(const struct files *files, const struct dsu_lane_root *root,
			const struct dsu_viewport *viewport)
{
	struct dsu_output out;

	assert_false(failed(dsu_output_init(&out, -1, "memory")));
	dsu_lane_put(&out, files->main.fd, files->tails.fd, root, viewport);
	dsu_put_char(&out, 0);
	return out.start;
}

static void assert_has(const struct files *files, const struct dsu_lane_root *root, int64_t count)
{
	__autofree char *text =
		picture_of(files, root,
			   &(struct dsu_viewport){ .to = (int64_t)STEP * ITEMS, .pixels = 16384 });
	char *at = text;

	assert_int_equal(root->all.count, count);
	for (int64_t i = 0; i < count; i++) {
		struct dsu_item item = item_at(i);
		const int64_t numbers[] = { item.begin, item.end, item.name, 256 };

		for (size_t n = 0; n < ARRAY_SIZE(numbers); n++)
			assert_int_equal(strtoll(at + 1, &at, 10), numbers[n]);
	}
	assert_string_equal(at, count ? "]" : "[]");
}

static void a_snapshot_keeps_its_items_while_the_lane_goes_on(void **state)
{
	/* These lie around the counts at which a level fills up. */
	static const int counts[] = { 0,  1,   2,   3,	 9,   15,  16,	 17,   18,   32,
				      48, 255, 256, 257, 272, 273, 4095, 4096, 4097, 4113 };
	struct dsu_lane_root closed[ARRAY_SIZE(counts)], opened[ARRAY_SIZE(counts)], last;
	struct dsu_lane lane = { .kind = DSU_LANE_SPANS };
	struct files files = open_files();
	size_t taken = 0;

	(void)state;
	for (int i = 0; i < ITEMS; i++) {
		struct dsu_item item = item_at(i);

		if (taken < ARRAY_SIZE(counts) && i == counts[taken]) {
			uint64_t groups = files.main.groups;

			closed[taken] = dsu_lane_snapshot(&files.main, &lane, &files.tails, NULL);
			opened[taken++] =
				dsu_lane_snapshot(&files.main, &lane, &files.tails, &item);
			assert_int_equal(files.main.groups, groups);
		}
		dsu_lane_append(&files.main, &lane, &item);
	}
	last = dsu_lane_finish(&files.main, &lane);
	for (size_t i = 0; i < taken; i++) {
		assert_has(&files, &closed[i], counts[i]);
		assert_has(&files, &opened[i], counts[i] + 1);
	}
	assert_int_equal(ftruncate(files.tails.fd, 0), 0);
	assert_has(&files, &last, ITEMS);
	close_files(&files);
}

static void a_damaged_lane_gives_a_picture_of_bounded_size(void **state)
{
	static const uint32_t sought[] = { 1, 3 };
	struct dsu_lane lane = { .kind = DSU_LANE_SPANS };
	struct files files = open_files();
	unsigned short seed[3] = { 20 };
	struct dsu_lane_root root;

	(void)state;
	for (int i = 0; i < ITEMS; i++) {
		struct dsu_item item = item_at(i);

		dsu_lane_append(&files.main, &lane, &item);
	}
	root = dsu_lane_finish(&files.main, &lane);
	for (int round = 0; round < 600; round++) {
		struct dsu_viewport viewport = { .to = nrand48(seed) % (20L * ITEMS),
						 .pixels = 16 + nrand48(seed) % 500,
						 .form = round % DSU_PICTURE_FORMS,
						 .sought = { sought, ARRAY_SIZE(sought) } };
		__autofree char *text = NULL;

		for (int i = 0; i < 10; i++)
			assert_int_equal(pwrite(files.main.fd, &(char){ (char)nrand48(seed) }, 1,
						(off_t)(nrand48(seed) %
							(files.main.groups * DSU_GROUP_SIZE))),
					 1);
		root.kind = nrand48(seed) % DSU_LANE_KINDS;
		text = picture_of(&files, &root, &viewport);
		assert_in_range(strlen(text), 2, 200 * ITEMS);
	}
	close_files(&files);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_snapshot_keeps_its_items_while_the_lane_goes_on),
		cmocka_unit_test(a_damaged_lane_gives_a_picture_of_bounded_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
