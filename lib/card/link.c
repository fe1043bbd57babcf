// SPDX-License-Identifier: MIT
#include "card/link.h"

#include <errno.h>
#include <sys/stat.h>
#include "base/topology.h"
#include "card/board.h"
#include "card/frames.h"
#include "card/window.h"

static struct dsu_error *check_card(const struct dsu_link *link)
{
	if (link->card.magic != DSU_CARD_MAGIC || !dsu_card_info_valid(&link->card))
		return dsu_fail(DSU_ERROR_PROTOCOL,
				"%s: its registers do not describe a DSU card; name another device",
				link->path);
	if (link->card.version != DSU_CARD_VERSION)
		return dsu_fail(DSU_ERROR_PROTOCOL,
				"%s: the card has interface version %u, and this release knows %u; "
				"update dsutrace",
				link->path, link->card.version, DSU_CARD_VERSION);
	return NULL;
}

static struct dsu_error *open_by_kind(const char *path, struct dsu_link **out)
{
	struct stat st;

	if (!strcmp(path, "-"))
		return dsu_board_open_stream(path, out);
	if (dsu_names_device_memory(path))
		return dsu_board_open_memory(path, out);
	if (stat(path, &st))
		return dsu_fail_errno(errno, "%s: %s", path,
				      strstr(path, "/dev/tty") || strstr(path, "/dev/serial/") ?
					      "no serial line there (is its adapter plugged in?)" :
					      "no card there (see 'dsutrace devices')");
	switch (st.st_mode & S_IFMT) {
	case S_IFSOCK:
		return dsu_link_open_mapped(path, out);
	case S_IFCHR:
		DSU_TRY(dsu_board_open_serial(path, out));
		return *out ? NULL : dsu_link_open_driver(path, out);
	case S_IFREG:
		return dsu_file_holds_frames(path) ? dsu_board_open_stream(path, out) :
						     dsu_board_open_memory(path, out);
	case S_IFIFO:
		return dsu_board_open_stream(path, out);
	default:
		return dsu_fail(DSU_ERROR_INVALID,
				"%s: is no device node, simulator's socket, board's memory or pipe",
				path);
	}
}

struct dsu_error *dsu_link_open(const char *path, struct dsu_link **out)
{
	struct dsu_link *link;
	struct dsu_error *err;

	DSU_TRY(open_by_kind(path, &link));
	/* Absolute, because queues open it again, perhaps after a chdir(). */
	link->path = link->path ?: realpath(path, NULL);
	err = link->path ? check_card(link) : dsu_fail_errno(errno, "%s", path);
	if (err)
		dsu_link_close(link);
	else
		*out = link;
	return err;
}

void dsu_link_close(struct dsu_link *link)
{
	if (!link)
		return;
	free(link->path);
	dsu_error_free(link->detail);
	link->ops->close(link);
}

struct dsu_error *dsu_link_error(const char *path, int errnum)
{
	static const struct {
		int errnum;
		enum dsu_error_code code;
		const char *text;
	} known[] = {
		{ ENODEV, DSU_ERROR_GONE,
		  "the card is gone; it was removed, or its simulator ended" },
		{ ETIMEDOUT, DSU_ERROR_GONE,
		  "the card does not answer; reset it, and open it again" },
		{ ESTALE, DSU_ERROR_GONE, "the card was reset; load its images and connect again" },
		{ EPROTO, DSU_ERROR_PROTOCOL,
		  "the card gave an index or a length that is out of range; reset it" },
		{ EBUSY, DSU_ERROR_BUSY,
		  "the card is busy: another recorder is attached to it; stop that one first" },
		{ EPERM, DSU_ERROR_PERMISSION,
		  "permission denied: this node only captures; the rest takes /dev/dsuN and the group dsu" },
		{ EAGAIN, DSU_ERROR_TIMEOUT, "timed out" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i].errnum == errnum)
			return dsu_fail(known[i].code, "%s: %s", path, known[i].text);
	}
	return dsu_fail_errno(errnum, "%s", path);
}

struct dsu_error *dsu_link_request(struct dsu_link *link, unsigned long request, void *args)
{
	int errnum = link->ops->request(link, request, args);

	if (!errnum)
		return NULL;
	if (errnum == ENOMEM && request == DSU_IOC_TRACE_START && link->has_driver)
		return dsu_fail(DSU_ERROR_TOO_LARGE,
				"%s: the ring does not fit the free memory that the card's DMA "
				"reaches; give a smaller --buffer-size",
				link->path);
	return __atomic_exchange_n(&link->detail, NULL, __ATOMIC_RELAXED) ?:
		       dsu_link_error(link->path, errnum);
}

struct dsu_error *dsu_link_try(struct dsu_link *link, struct dsu_command *command, const void *data)
{
	command->data = (uintptr_t)data;
	return dsu_link_request(link, DSU_IOC_COMMAND, command);
}

struct dsu_error *dsu_link_command(struct dsu_link *link, struct dsu_command *command,
				   const void *data)
{
	DSU_TRY(dsu_link_try(link, command, data));
	switch (command->result) {
	case DSU_RESULT_OK:
		return NULL;
	case DSU_RESULT_STALE:
		return dsu_fail(DSU_ERROR_BUSY,
				"%s: a cluster does not hold the image that was expected: it was "
				"reloaded, started or overwritten; load it again",
				link->path);
	case DSU_RESULT_NO_ROOM:
		return dsu_fail(DSU_ERROR_TOO_LARGE,
				"%s: the card has no room for another catalogue until its recorder "
				"has caught up; try again",
				link->path);
	default:
		return dsu_fail(DSU_ERROR_PROTOCOL,
				"%s: the card refused command %u, with result %u", link->path,
				command->op, command->result);
	}
}
