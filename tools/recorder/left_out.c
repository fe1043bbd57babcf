// SPDX-License-Identifier: MIT
/* In the place of what "make recorder" leaves out. Each part refuses to begin, so its rest has no work. */
#include "record/interceptor.h"
#include "record/lttng.h"

#define unused __attribute__((unused))

static struct dsu_error *refuse(const char *what)
{
	return dsu_fail(DSU_ERROR_USAGE,
			"this dsutrace records only cards; for %s, use the full build", what);
}

struct dsu_error *dsu_lttng_start(unused struct dsu_lttng *lttng,
				  unused const struct dsu_record_plan *plan)
{
	return refuse("LTTng");
}

struct dsu_error *dsu_lttng_snapshot(unused const struct dsu_lttng *lttng)
{
	return NULL;
}

struct dsu_error *dsu_lttng_stop(unused struct dsu_lttng *lttng)
{
	return NULL;
}

void dsu_lttng_close(unused struct dsu_lttng *lttng)
{
}

struct dsu_error *dsu_interceptor_prepare(unused struct dsu_interceptor *interceptor,
					  const struct dsu_record_plan *plan)
{
	return dsu_plan_intercepts(plan) ? refuse("-t and -f") : NULL;
}

struct dsu_error *dsu_interceptor_start(unused struct dsu_interceptor *interceptor,
					unused const struct dsu_capture_header *header,
					unused struct dsu_folder *folder,
					unused struct dsu_watcher *watcher,
					unused uint64_t size_limit)
{
	return NULL;
}

void dsu_interceptor_tend(unused struct dsu_interceptor *interceptor,
			  unused const struct dsu_descendants *descendants)
{
}

void dsu_interceptor_dump(unused struct dsu_interceptor *interceptor, unused bool up_to_now)
{
}

void dsu_interceptor_detach(unused struct dsu_interceptor *interceptor,
			    unused const struct dsu_recorded_command *command)
{
}

bool dsu_interceptor_names(unused const struct dsu_interceptor *interceptor,
			   unused dsu_strings *names)
{
	return true;
}

bool dsu_interceptor_is_full(unused const struct dsu_interceptor *interceptor)
{
	return false;
}

bool dsu_interceptor_finish(unused struct dsu_interceptor *interceptor, unused bool is_early)
{
	return true;
}

void dsu_interceptor_summarise(unused const struct dsu_interceptor *interceptor)
{
}

void dsu_interceptor_free(unused struct dsu_interceptor *interceptor)
{
}
