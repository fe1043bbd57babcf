/* SPDX-License-Identifier: MIT */
/* The text of a log. Its format comes from a trace, so it is never given to printf(). */
#ifndef DSU_TIMELINE_MESSAGE_H
#define DSU_TIMELINE_MESSAGE_H

#include "timeline/event.h"

/* This is the name of the one field that a log shows. */
extern const char dsu_message_name[];
/* A longer message is cut to at most this many bytes, of which the last three are dots. */
#define DSU_LOG_TEXT_MAX 4096

/**
 * dsu_format_message() - Format a log as the GNU C library would in the locale C.
 * @text: receives the message and a NUL
 * @format: any text
 * @arguments: the first argument, or NULL
 *
 * An argument's own size decides how wide a long, a size_t or a pointer is. What cannot be formatted
 * is shown in angle brackets.
 *
 * Return: The message's length.
 */
size_t dsu_format_message(char text[DSU_LOG_TEXT_MAX + 1], const char *format,
			  const struct dsu_value *arguments);

static inline struct dsu_value dsu_message_field(const char *text)
{
	return (struct dsu_value){ .name = dsu_message_name,
				   .type = DSU_TYPE_STRING,
				   .last = true,
				   .span = 1,
				   .string = text };
}

#endif
