/* SPDX-License-Identifier: MIT */
/* What programs/client.c asks of server.c, in one byte. */
#define ORDERS_QUEUE "orders"
#define PLANTED_US 400000
#define SLOW_CORE 5
#define HOLDING_CORE 3

enum order {
	PLAIN,
	SLOW_SPAN,
	CONTENDED_LOCK,
	/* These get no answer. */
	NAP,
	FILLER,
	QUIT,
};
