// SPDX-License-Identifier: MIT
/*
 * A request to the viewer. HTTP itself is libmicrohttpd's to parse, so this file stands in for that
 * library, and accepts no connection. The input's lines are the method, the host, the path (where "$"
 * is the token) and NAME=VALUE for each argument; the body follows an empty line.
 */
#include <microhttpd.h>
#include "base/file.h"
#include "fuzz.h"
#include "view/peer.h"
#include "view/server.h"

#define ARGUMENTS_MAX 16

struct MHD_Connection {
	const char *host, *arguments[ARGUMENTS_MAX];
	unsigned int status;
};

struct MHD_Daemon {
	MHD_AccessHandlerCallback handle;
	MHD_RequestCompletedCallback forget;
};

static struct MHD_Daemon stand_in;

struct MHD_Daemon *MHD_start_daemon(unsigned int flags, uint16_t port, MHD_AcceptPolicyCallback apc,
				    void *apc_cls, MHD_AccessHandlerCallback dh, void *dh_cls, ...)
{
	va_list options;

	(void)flags, (void)port, (void)apc, (void)apc_cls;
	va_start(options, dh_cls);
	fuzz_require(va_arg(options, int) == MHD_OPTION_LISTEN_SOCKET &&
		     va_arg(options, int) >= 0 &&
		     va_arg(options, int) == MHD_OPTION_NOTIFY_COMPLETED);
	stand_in = (struct MHD_Daemon){ dh, va_arg(options, MHD_RequestCompletedCallback) };
	va_end(options);
	return &stand_in;
}

const union MHD_ConnectionInfo *MHD_get_connection_info(struct MHD_Connection *connection,
							enum MHD_ConnectionInfoType info_type, ...)
{
	static const union MHD_ConnectionInfo info = { .connect_fd = -1 };

	(void)connection, (void)info_type;
	return &info;
}

/* No socket stands behind these connections, so the token alone admits. */
bool dsu_can_tell_peers(int listener)
{
	(void)listener;
	return false;
}

bool dsu_peer_user(int connection, uid_t *user)
{
	(void)connection;
	*user = 0;
	return false;
}

const char *MHD_lookup_connection_value(struct MHD_Connection *connection, enum MHD_ValueKind kind,
					const char *key)
{
	size_t length = strlen(key);

	if (kind == MHD_HEADER_KIND)
		return connection->host;
	for (size_t i = 0; i < ARGUMENTS_MAX && connection->arguments[i]; i++) {
		const char *argument = connection->arguments[i];

		if (!strncmp(argument, key, length) && argument[length] == '=')
			return argument + length + 1;
	}
	return NULL;
}

/* The rest of a response's life is the library's own. */
enum MHD_Result MHD_queue_response(struct MHD_Connection *connection, unsigned int status_code,
				   struct MHD_Response *response)
{
	(void)response;
	connection->status = status_code;
	return MHD_YES;
}

/* Of two recordings, so that each route has something to say. */
static struct dsu_server *server(void)
{
	static const char *paths[] = { FUZZ_SEEDS "/capture/tasks.dsu",
				       FUZZ_SEEDS "/capture/profile.dsu" };
	static const struct dsu_query query = { .paths = { paths, ARRAY_SIZE(paths), 0 } };
	static const dsu_strings counters;
	static struct dsu_growth growth = DSU_GROWTH_INITIALIZER;
	static struct dsu_server started = { .query = &query,
					     .counters = &counters,
					     .growth = &growth };
	struct dsu_index index;

	if (!started.daemon) {
		fuzz_must(dsu_index_open(&index, &(struct dsu_index_job){ .query = &query,
									  .counters = &counters }));
		fuzz_must(dsu_growth_publish(
			&growth, &index, &(struct dsu_growth_status){ .phase = DSU_PHASE_WHOLE }));
		dsu_growth_close(&growth);
		fuzz_must(dsu_server_start(&started, 0));
		/* The same in every run. */
		memset(started.address.token, 'a', strlen(started.address.token));
	}
	return &started;
}

static void serve(struct MHD_Connection *connection, const char *method, const char *url,
		  const char *body, size_t size)
{
	/* As the library calls: with the headers, with each part of the body, and at the end. */
	const size_t parts[] = { 0, size / 2, size - size / 2, 0 };
	void *context = server(), *state = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(parts) && !connection->status; body += parts[i++]) {
		if (parts[i] || !size || i % 3 == 0)
			stand_in.handle(context, connection, url, method, MHD_HTTP_VERSION_1_1,
					body, &(size_t){ parts[i] }, &state);
	}
	stand_in.forget(NULL, connection, &state, MHD_REQUEST_TERMINATED_COMPLETED_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__autofree char *text = fuzz_text(data, size), *url = NULL;
	char *rest = text, *method = strsep(&rest, "\n"), *path, *line;
	struct MHD_Connection connection = { .host = strsep(&rest, "\n") };
	bool has_token;

	path = strsep(&rest, "\n");
	if (!path)
		return 0;
	for (size_t i = 0; i < ARGUMENTS_MAX && (line = strsep(&rest, "\n")) && *line; i++)
		connection.arguments[i] = line;
	has_token = *path == '$';
	url = dsu_format("/%s%s", has_token ? server()->address.token : "", path + has_token);
	rest = rest ?: text + size;
	serve(&connection, method, url, rest, text + size - rest);
	fuzz_require(connection.status);
	fuzz_require(strstr(url, server()->address.token) ||
		     connection.status == MHD_HTTP_FORBIDDEN);
	return 0;
}
