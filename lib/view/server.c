// SPDX-License-Identifier: MIT
#include "view/exchange.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <unistd.h>

#define CONNECTIONS_MAX 64
/* For a request's line and headers. */
#define HEAD_SIZE_MAX (128 * 1024)
#define IDLE_SECONDS 600

/* This takes @response over, which may be NULL. */
static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned int status,
				     const char *type, struct MHD_Response *response)
{
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	MHD_add_response_header(response, "Content-Security-Policy",
				"default-src 'self'; frame-ancestors 'none'");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, "Referrer-Policy", "no-referrer");
	MHD_add_response_header(response, "X-Run", dsu_address_run());
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status,
			       const char *type, const void *body, size_t size)
{
	return send_response(connection, status, type,
			     MHD_create_response_from_buffer(size, (void *)body,
							     MHD_RESPMEM_MUST_COPY));
}

/* A part grows with the trace's threads and tracepoints, so it is sent straight from the file. */
static enum MHD_Result respond_with_part(const struct dsu_exchange *exchange)
{
	const struct dsu_index *index = exchange->index;
	int fd = fcntl(index->parts_fd, F_DUPFD_CLOEXEC, 0);
	struct MHD_Response *response;

	if (fd < 0)
		return MHD_NO;
	response = MHD_create_response_from_fd_at_offset64(
		dsu_index_size(index, exchange->part), fd, index->header.starts[exchange->part]);
	if (!response)
		close(fd);
	return send_response(exchange->connection, MHD_HTTP_OK, "application/json", response);
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned int status,
			      const char *why)
{
	return respond(connection, status, "text/plain; charset=utf-8", why, strlen(why));
}

static const char *type_of(const char *name)
{
	const char *extension = strrchr(name, '.');

	if (!strcmp(extension, ".svg"))
		return "image/svg+xml";
	if (!strcmp(extension, ".html"))
		return "text/html; charset=utf-8";
	return strcmp(extension, ".css") != 0 ? "text/javascript; charset=utf-8" :
						"text/css; charset=utf-8";
}

static unsigned int status_for(const struct dsu_error *err)
{
	switch ((int)dsu_error_code(err)) {
	case DSU_ERROR_NOT_FOUND:
		return MHD_HTTP_NOT_FOUND;
	case DSU_ERROR_REFUSED:
		return MHD_HTTP_FORBIDDEN;
	case DSU_ERROR_USAGE:
	case DSU_ERROR_TOO_LARGE:
		return MHD_HTTP_BAD_REQUEST;
	default:
		return MHD_HTTP_INTERNAL_SERVER_ERROR;
	}
}

/* A part is of the whole trace, unless the request says that "so_far" will do. */
static struct dsu_error *await_part(struct dsu_exchange *exchange)
{
	if (!exchange->part || !exchange->index->is_partial)
		return NULL;
	if (!dsu_request_text(exchange, "so_far")) {
		dsu_growth_await_whole(exchange->server->growth);
		dsu_growth_release(exchange->index);
		exchange->index = dsu_growth_hold(exchange->server->growth);
	}
	if (dsu_index_size(exchange->index, exchange->part))
		return NULL;
	return dsu_fail(DSU_ERROR_USAGE, "The trace still grows; select a part of it.");
}

static enum MHD_Result answer(struct dsu_exchange *exchange, const char *route)
{
	struct dsu_output *out = &exchange->answer;
	enum MHD_Result result;
	struct dsu_error *err;

	for (const struct dsu_asset *asset = dsu_assets; asset->name; asset++) {
		if (!strcmp(*route ? route : "index.html", asset->name))
			return respond(exchange->connection, MHD_HTTP_OK, type_of(asset->name),
				       asset->start, asset->end - asset->start);
	}
	exchange->index = dsu_growth_hold(exchange->server->growth);
	err = dsu_output_init(out, -1, "memory");
	err = err ?: dsu_answer_request(exchange, route);
	err = err ?: await_part(exchange);
	err = err ?: dsu_output_flush(out);
	if (err)
		result = refuse(exchange->connection, status_for(err), dsu_error_message(err));
	else if (exchange->part)
		result = respond_with_part(exchange);
	else
		result = respond(exchange->connection, MHD_HTTP_OK, "application/json", out->start,
				 out->at - out->start);
	dsu_error_free(err);
	dsu_error_free(dsu_output_close(out));
	dsu_growth_release(exchange->index);
	return result;
}

/* Called once with the headers, then with each part of an upload, and then once more. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *data,
			      size_t *size, void **state)
{
	struct dsu_server *server = context;
	const char *route = dsu_address_admit(&server->address, connection, url);
	bool is_put = !strcmp(method, MHD_HTTP_METHOD_PUT);
	dsu_bytes *upload = *state;

	(void)version;
	if (!route)
		return refuse(connection, MHD_HTTP_FORBIDDEN,
			      dsu_address_refusal(&server->address, connection));
	if (!is_put && strcmp(method, MHD_HTTP_METHOD_GET) != 0)
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
			      "Only GET and PUT are known.");
	if (!upload) {
		*state = calloc(1, sizeof(*upload));
		return *state ? MHD_YES : MHD_NO;
	}
	if (!*size)
		return answer(&(struct dsu_exchange){ server, connection,
						      .upload = is_put ? upload : NULL },
			      route);
	/* Past the limit it is only drained, and then refused. */
	if (upload->count <= DSU_SAVED_SIZE_MAX && !dsu_bytes_append(upload, data, *size))
		return MHD_NO;
	*size = 0;
	return MHD_YES;
}

static void forget(void *unused, struct MHD_Connection *connection, void **state,
		   enum MHD_RequestTerminationCode why)
{
	dsu_bytes *upload = *state;

	(void)unused, (void)connection, (void)why;
	if (upload)
		free(upload->items);
	free(upload);
	*state = NULL;
}

struct dsu_error *dsu_server_start(struct dsu_server *server, uint16_t port)
{
	pthread_mutex_init(&server->reading_lock, NULL);
	DSU_TRY(dsu_address_open(&server->address, server->query, port));
	server->daemon = MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL, handle,
		server, MHD_OPTION_LISTEN_SOCKET, server->address.socket,
		MHD_OPTION_NOTIFY_COMPLETED, forget, NULL, MHD_OPTION_CONNECTION_LIMIT,
		CONNECTIONS_MAX, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEAD_SIZE_MAX,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
	return server->daemon ? NULL : dsu_fail_errno(errno, "cannot start the viewer's server");
}

void dsu_server_stop(struct dsu_server *server)
{
	dsu_growth_close(server->growth);
	MHD_stop_daemon(server->daemon);
}
