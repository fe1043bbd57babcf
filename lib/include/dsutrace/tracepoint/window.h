/* SPDX-License-Identifier: MIT */
/*
 * Private to dsutrace: the DSU's ports, as a core sees them. They lie in the top 2 KiB of the
 * address space, which a store reaches from register zero.
 */
#ifndef DSUTRACE_TRACEPOINT_WINDOW_H
#define DSUTRACE_TRACEPOINT_WINDOW_H

#define DSU__PORT_FIRST (-2048) /* opens a record; the id is in bits 31..12 */
#define DSU__PORT_MIDDLE (-2044) /* adds 1, 2 or 4 bytes to the innermost open record */
#define DSU__PORT_LAST (-2040) /* the same, then stamps the record and emits it */
#define DSU__PORT_ONLY (-2036) /* emits a record that has an id and nothing else */
#define DSU__PORT_THREAD (-2032) /* names the thread that now runs on this core */
#define DSU__PORT_IDLE (-2028) /* 1: it has nothing to do, until 0 or the next thread is stored */

/* The DSU keeps what records with these ids say. They are those of enum dsu_control_id. */
#define DSU__RECORD_THREAD_NAME 0xfff0a000
#define DSU__RECORD_THREAD_END 0xfff0b000
#define DSU__RECORD_THREAD_PRIORITY 0xfff0c000
#define DSU__RECORD_OBJECT_DELETE 0xfff0e000
#define DSU__RECORD_IRQ_NAME 0xfff0f000
#define DSU__RECORD_OBJECT_CREATE 0xfff11000
#define DSU__RECORD_OBJECT_NAME 0xfff12000

#endif
