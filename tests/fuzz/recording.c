// SPDX-License-Identifier: MIT
#include "recording.h"

#include "report/lines.h"
#include "fuzz.h"
#include "record/channel.h"

static struct dsu_error *record(struct dsu_channel *channel, struct dsu_folder *folder,
				bool (*go_on)(void))
{
	const struct dsu_capture_header shared = { .version = DSU_CAPTURE_VERSION };

	DSU_TRY(dsu_channel_attach(channel));
	DSU_TRY(dsu_channel_begin(channel, folder, &shared, 0));
	do
		DSU_TRY(dsu_channel_service(channel));
	while (channel->behind || (go_on && go_on()));
	DSU_TRY(dsu_channel_finish(channel));
	while (!channel->drained)
		DSU_TRY(dsu_channel_service(channel));
	dsu_sink_dump(&channel->sink);
	DSU_TRY(dsu_channel_end(channel));
	return dsu_folder_seal(folder);
}

static struct dsu_error *decode(struct dsu_reading *reading, struct dsu_output *out)
{
	const struct dsu_event *event;

	while ((event = dsu_timeline_step(reading->timeline))) {
		dsu_tally_count(&reading->tally, &reading->selection, event);
		dsu_put_text_members(out, dsu_event_fields(event), false);
	}
	return NULL;
}

void fuzz_record(struct dsu_link *link, bool (*go_on)(void), uint64_t flight_size)
{
	__autofree char *folder = fuzz_path("recording");
	const struct dsu_rank rank = { .plan = { .folder = folder,
						 .ring_size = FUZZ_RING_SIZE,
						 .flight_size = flight_size } };
	struct dsu_channel channel = { .plan = &rank.plan, .dev = calloc(1, sizeof(*channel.dev)) };
	struct dsu_folder recording;

	channel.dev->link = link;
	fuzz_must(dsu_folder_claim(&recording, &rank));
	/* Whatever came, a recording that was finished can be opened. */
	if (fuzz_ok(record(&channel, &recording, go_on)))
		fuzz_require(fuzz_read(
			&(struct dsu_query){ .paths = { (const char *[]){ folder }, 1, 1 } },
			decode));
	dsu_channel_close(&channel);
	dsu_folder_undo(&recording);
}
