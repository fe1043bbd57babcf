// SPDX-License-Identifier: MIT
/* Files that users take for traces, and that no reader takes. Each is refused with its way out. */
#include "input/input.h"

#include <fnmatch.h>
#include <unistd.h>
#include "base/file.h"

#define HEAD_SIZE 256

static const struct foreign_format {
	const char *head, *message;
} formats[] = {
	{ "@(PERFILE2|2ELIFREP)*",
	  "is perf's own format; convert it with 'perf data convert -i FILE --to-ctf FOLDER', and "
	  "name that folder" },
	{ "@(# tracer: |cpus=[0-9]|version = [0-9]|CPU [0-9]* is empty|CPU:[0-9]* [[]LOST)*",
	  NULL },
	/* This is a line of trace_pipe. */
	{ "*-+([0-9]) *[[]+([0-9])[]] *[0-9].+([0-9]): *", NULL },
};

static const char of_text[] =
	"is ftrace's text, which has rounded the times and lost the fields; name the trace.dat that it "
	"was reported from, or save the kernel's buffer with 'trace-cmd extract -o trace.dat' (to line "
	"up with a capture, record with 'trace-cmd record -C mono')";

static const char *message_for(const char *path)
{
	char head[HEAD_SIZE] = "";
	uint64_t size;
	int fd = -1;

	dsu_error_free(dsu_open_regular(path, &fd, &size));
	if (fd < 0)
		return NULL;
	dsu_read_at(fd, head, sizeof(head) - 1, 0);
	close(fd);
	for (char *at = head; *at; at++)
		*at &= 0x7f;
	*strchrnul(head, '\n') = 0;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!fnmatch(formats[i].head, head, FNM_EXTMATCH))
			return formats[i].message ?: of_text;
	}
	return NULL;
}

static int detect(const char *path, bool is_folder, bool is_named)
{
	return !is_folder && is_named && message_for(path) ? DSU_DETECT_BY_CONTENTS : DSU_DETECT_NO;
}

static struct dsu_error *refuse(struct dsu_opening *opening, struct dsu_candidate *candidate,
				struct dsu_input **out)
{
	(void)opening;
	(void)out;
	return dsu_fail(DSU_ERROR_FORMAT, "%s: %s", candidate->path,
			message_for(candidate->path) ?: "has changed while it was read");
}

const struct dsu_input_ops dsu_foreign_input = {
	.name = "foreign",
	.detect = detect,
	.identify = dsu_origin_of_file,
	.open = refuse,
};
