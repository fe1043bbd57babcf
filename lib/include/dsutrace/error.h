/* SPDX-License-Identifier: MIT */
/* A call that can fail returns NULL, or an error that the caller frees. */
#ifndef DSUTRACE_ERROR_H
#define DSUTRACE_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif

#define DSU_MUST_CHECK __attribute__((warn_unused_result))

struct dsu_error;

/* Later releases may add codes. */
enum dsu_error_code {
	DSU_ERROR_SYSTEM = 1, /* the operating system refused, for none of the reasons below */
	DSU_ERROR_NO_MEMORY,
	DSU_ERROR_INVALID, /* an argument is wrong */
	DSU_ERROR_FORMAT, /* a file is not what it should be */
	DSU_ERROR_NOT_FOUND, /* no such file, card or tracepoint */
	DSU_ERROR_PERMISSION,
	DSU_ERROR_BUSY,
	DSU_ERROR_TIMEOUT, /* the caller's timeout ran out */
	DSU_ERROR_INTERRUPTED, /* by a signal */
	DSU_ERROR_TOO_LARGE, /* for a buffer, a memory or a stated limit */
	DSU_ERROR_GONE, /* the card was removed or reset, or does not answer */
	DSU_ERROR_PROTOCOL, /* the card broke the card interface */
	DSU_ERROR_FAULT, /* the firmware crashed */
};

/**
 * dsu_error_code() - Tell what kind of error it is.
 * @err: an error that a call has returned
 *
 * Return: One of the codes of <dsutrace/error.h>. Later releases may add codes.
 */
enum dsu_error_code dsu_error_code(const struct dsu_error *err);

/**
 * dsu_error_message() - Get an error's message for the user.
 * @err: an error that a call has returned
 *
 * Return: A text that says what failed, why, and the way out. It lasts as long as @err.
 */
const char *dsu_error_message(const struct dsu_error *err);

/**
 * dsu_error_free() - Free an error.
 * @err: an error, or NULL
 */
void dsu_error_free(struct dsu_error *err);

#ifdef __cplusplus
}
#endif

#endif
