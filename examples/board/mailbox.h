/* SPDX-License-Identifier: MIT */
/* How the host asks the example's firmware for the sum of the first squares. */
#ifndef MAILBOX_H
#define MAILBOX_H

#define MAILBOX_MAGIC 0x584f424d

/* At the start of the board's RAM. The host changes request; the board then copies it to reply. */
struct mailbox {
	unsigned int magic;
	unsigned int request, count;
	unsigned int reply, sum;
};

#endif
