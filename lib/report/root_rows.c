// SPDX-License-Identifier: MIT
#include "report/root_rows.h"

#include <inttypes.h>
#include "base/file.h"

#define RECORD_SCHEDULER "-k '" DSU_SCHEDULER_EVENTS "'"

static const struct {
	const char *key, *words;
} kinds[DSU_STEP_KINDS] = {
	[DSU_STEP_PROGRAM] = { "program", "host program" },
	[DSU_STEP_ASLEEP] = { "asleep", "host program asleep" },
	[DSU_STEP_CPU_WAIT] = { "cpu_wait", "waiting for a CPU" },
	[DSU_STEP_LIBRARY] = { "library", "library" },
	[DSU_STEP_DRIVER] = { "driver", "driver" },
	[DSU_STEP_BUS] = { "bus", "bus" },
	[DSU_STEP_QUEUE_FULL] = { "queue_full", "queue full" },
	[DSU_STEP_QUEUE] = { "queue", "waiting in the queue" },
	[DSU_STEP_FIRMWARE] = { "firmware", "firmware" },
	[DSU_STEP_LOCK] = { "lock", "waiting for a lock" },
	[DSU_STEP_INVERSION] = { "inversion", "priority inversion" },
	[DSU_STEP_HOLDER_OUT] = { "holder_switched_out", "lock's holder switched out" },
	[DSU_STEP_BLOCKED] = { "blocked", "blocked" },
	[DSU_STEP_SWITCHED_OUT] = { "switched_out", "switched out" },
	[DSU_STEP_STALL] = { "stall", "stalled on the trace FIFO" },
	[DSU_STEP_TRANSFER] = { "transfer", "between clusters" },
	[DSU_STEP_MESSAGE] = { "message", "message on its way" },
	[DSU_STEP_INTERRUPT] = { "interrupt", "interrupt" },
	[DSU_STEP_WAKE_UP] = { "wake_up", "wake-up" },
	[DSU_STEP_TURN] = { "turn", "waiting for a core" },
	[DSU_STEP_DISPATCH] = { "dispatch", "being dispatched" },
	[DSU_STEP_SIM_LAG] = { "sim_lag", "simulator's lag" },
	[DSU_STEP_UNKNOWN] = { "unknown", "unknown" },
};

void dsu_set_kind(json_object *object, enum dsu_step_kind kind)
{
	dsu_json_set_text(object, "kind", kinds[kind].key);
	dsu_json_set_text(object, "label", kinds[kind].words);
}

static const char *unless_empty(const char *before, const char *text)
{
	return text && *text ? before : "";
}

/* The caller frees the result, as of each function below that gives a char *. */
static char *describe_thread(const struct dsu_thread *thread, const struct dsu_source *source)
{
	if (!dsu_source_is_on_card(thread->source))
		return *thread->name ? dsu_format("thread %s (%u)", thread->name, thread->id) :
				       dsu_format("thread %u", thread->id);
	if (*thread->name)
		return dsu_format("thread %s on %s", thread->name, source->name);
	return thread->id ? dsu_format("thread %u on %s", thread->id, source->name) :
			    strdup(source->name);
}

/* Which thread an interrupt hits is chance, and a message on its way has none. */
static bool has_thread(const struct dsu_share *share)
{
	return share->thread && share->kind != DSU_STEP_UNKNOWN &&
	       share->kind != DSU_STEP_INTERRUPT && share->kind != DSU_STEP_BUS &&
	       share->kind != DSU_STEP_TRANSFER && share->kind != DSU_STEP_MESSAGE;
}

static char *summarise(const struct dsu_share *share)
{
	__autofree char *who = has_thread(share) ? describe_thread(share->thread, share->source) :
						   NULL;
	const char *words = kinds[share->kind].words;

	if (share->kind == DSU_STEP_UNKNOWN || !share->source)
		return strdup(words);
	if (!who && share->kind != DSU_STEP_INTERRUPT)
		return dsu_format("%s%s%s", words, unless_empty(", for ", share->name),
				  share->name);
	return dsu_format("%s%s%s, on %s", words, unless_empty(" in ", share->name), share->name,
			  who ?: share->source->name);
}

/* This says how the waits of the root's thread would come into the trace. */
static const char *advice_for(const struct dsu_root *root)
{
	if (dsu_source_is_on_card(root->share.source))
		return root->has_firmware_waits ?
			       "record with -e '*' -u '*', and call the hooks at each lock and "
			       "signal, or declare the hand-over with --flow" :
			       "record with -e '*' -u '*', and call the hooks at each lock and signal";
	if (root->has_scheduler)
		return root->has_host_waits ?
			       "declare the hand-over with --flow" :
			       "record with -t pthread, or declare the hand-over with --flow";
	return root->has_host_waits ? "record with " RECORD_SCHEDULER
				      ", or declare the hand-over with --flow" :
				      "record with -t pthread, or with " RECORD_SCHEDULER;
}

static char *word_suspicion(const struct dsu_root *root, const char *who, const char *where)
{
	__autofree char *suspect = describe_thread(root->suspect, root->suspect->source);

	if (root->share.doubt == DSU_DOUBT_OVERDUE)
		return dsu_format(
			"a timer woke %s %s, which may have been the timeout of a wait for "
			"%s%s%s; if so, declare the hand-over with --flow",
			who, where, suspect, unless_empty(" in ", root->suspect_span),
			root->suspect_span);
	return dsu_format(
		"%s was silent %s and went on just after %s did%s%s, so it may have waited "
		"for that one; %s",
		who, where, suspect, unless_empty(" in ", root->suspect_span), root->suspect_span,
		advice_for(root));
}

static char *word_doubt_at(const struct dsu_root *root, const char *who, const char *where)
{
	switch (root->share.doubt) {
	case DSU_DOUBT_CARD_WAIT:
		return dsu_format(
			"%s waited %s, and the trace lacks the card's side of that; record "
			"with -e 'fw_queue:*' and the firmware's own spans",
			who, where);
	case DSU_DOUBT_NO_MESSAGE:
		return dsu_format(
			"%s waited %s, and no message in the trace ended that; see whether "
			"the call timed out, and whether that card is recorded",
			who, where);
	case DSU_DOUBT_HOST_WAIT:
	case DSU_DOUBT_FIRMWARE_WAIT:
		return dsu_format(
			"%s waited %s, and the trace does not show for whom; unless that was "
			"a device, %s",
			who, where, advice_for(root));
	case DSU_DOUBT_LONG_CHAIN:
		return dsu_format("%s waited %s, in a chain of waits that is too long to follow; "
				  "'dsutrace stats --locks' shows whether it is a deadlock",
				  who, where);
	case DSU_DOUBT_SCHEDULER:
		return dsu_format("%s may have waited for a CPU; record with " RECORD_SCHEDULER,
				  who);
	case DSU_DOUBT_WAKER:
		return dsu_format(
			"the trace does not tell a timer's wake-up, or one in vain, from the one that "
			"was awaited, so %s %s may not have caused the wait; %s",
			who, where,
			root->has_scheduler ? advice_for(root) : "record with " RECORD_SCHEDULER);
	case DSU_DOUBT_NO_WAKER:
		return dsu_format(
			"%s slept %s, and the trace does not show who woke it; record with " RECORD_SCHEDULER,
			who, where);
	case DSU_DOUBT_POLLING:
		return dsu_format("%s slept again and again %s, so it may have polled for another "
				  "thread's work; if so, declare the hand-over with --flow",
				  who, where);
	case DSU_DOUBT_TIMEOUT:
		return dsu_format("%s waited until its timeout; that is its own choice only if no "
				  "other thread should have signalled",
				  who);
	case DSU_DOUBT_TRANSIT:
		return strdup("the trace does not show what held up the message; add spans, or a "
			      "--flow, for the stages between its two events");
	case DSU_DOUBT_LOSS:
		return strdup(
			"events were lost during this request; 'dsutrace check' says where, and "
			"fewer tracepoints or larger buffers avoid it");
	case DSU_DOUBT_BROKEN_PATH:
		return dsu_format(
			"the trace does not show each step by which the request went from "
			"thread to thread; %s",
			advice_for(root));
	case DSU_DOUBT_SUSPECT:
	case DSU_DOUBT_OVERDUE:
		return word_suspicion(root, who, where);
	case DSU_DOUBT_BLIND:
		return dsu_format("the trace does not show whether %s worked %s or waited; if the "
				  "program has other threads, %s",
				  who, where, advice_for(root));
	case DSU_DOUBT_UNSEEN_WAIT:
		return dsu_format(
			"%s may have waited for another thread %s, in a way that the trace "
			"does not show; %s",
			who, where, advice_for(root));
	case DSU_DOUBT_NO_SPAN:
		return dsu_format("%s was outside any span; to see what it did, %s", who,
				  dsu_source_is_on_card(root->share.source) ?
					  "add spans to the firmware, and record them with -e" :
					  "record its spans with -u, or its functions with -f");
	default:
		return strdup("this is less than half of the delay; the parts show the rest");
	}
}

static char *word_doubt(const struct dsu_root *root)
{
	const struct dsu_share *share = &root->share;
	__autofree char *who = share->doubt ? describe_thread(share->thread, share->source) : NULL;
	__autofree char *where = *share->name ? dsu_format("in %s", share->name) :
						strdup("outside any span");

	return who && where ? word_doubt_at(root, who, where) : NULL;
}

json_object *dsu_root_row(const struct dsu_root *root)
{
	const struct dsu_share *share = &root->share;
	bool is_known = share->kind != DSU_STEP_UNKNOWN;
	__autofree char *summary = summarise(share), *doubt = word_doubt(root);
	json_object *row = json_object_new_object();

	dsu_set_kind(row, share->kind);
	dsu_json_set_text(row, "name", is_known ? share->name : NULL);
	dsu_json_set_text(row, "within", is_known && *share->within ? share->within : NULL);
	dsu_json_set_text(row, "source", is_known && share->source ? share->source->name : NULL);
	dsu_json_set_text(row, "thread",
			  has_thread(share) ? DSU_THREAD_LABEL(share->thread) : NULL);
	dsu_json_set_if(row, "thread_id", has_thread(share), share->thread ? share->thread->id : 0);
	dsu_json_set_number(row, "ns", share->ns);
	dsu_json_set_number(row, "typical_ns", root->typical_ns);
	dsu_json_set(row, "has_grown", json_object_new_boolean(root->has_grown));
	dsu_json_set_text(row, "summary", summary);
	dsu_json_set_text(row, "doubt", doubt);
	return row;
}

json_object *dsu_cause_row(const struct dsu_cause *cause)
{
	json_object *row = json_object_new_object(), *culprits = json_object_new_array(),
		    *victims = json_object_new_array();
	int64_t ns = 0;

	for (const struct dsu_examined *each = cause->slowest; each; each = each->next) {
		json_object_array_add(each->is_culprit ? culprits : victims,
				      json_object_new_int64(dsu_shown_number(&each->request)));
		dsu_add_ns(&ns, each->root.share.ns);
	}
	dsu_json_set(row, "root", dsu_root_row(&dsu_example_of(cause)->root));
	dsu_json_set_number(row, "ns", ns);
	dsu_json_set_number(row, "example", dsu_shown_number(&dsu_example_of(cause)->request));
	dsu_json_set_if(row, "culprit", cause->culprit,
			dsu_shown_number(&dsu_example_of(cause)->request));
	dsu_json_set(row, "culprit_is_sure", json_object_new_boolean(!cause->is_shared));
	dsu_json_set_number(row, "victims", (int64_t)cause->victims);
	dsu_json_set(row, "culprit_numbers", culprits);
	dsu_json_set(row, "victim_numbers", victims);
	return row;
}

static char *word_mismatch(const struct dsu_matching *matching)
{
	if (matching->is_in_order)
		return strdup(
			"the firmware holds several requests at once, and is taken to answer them "
			"in the order in which they came; if it does not, they cannot be matched");
	if (matching->skipped)
		return dsu_format(
			"%" PRIu64 " of the host's messages got no answer of their own, and are "
			"not counted as requests; if one answer serves several, or the firmware "
			"pops ahead, they cannot be matched",
			matching->skipped);
	return dsu_format("%" PRIu64
			  " of the card's messages follow another answer, and a request is "
			  "taken to end with its first; if it does not, they cannot be matched",
			  matching->surplus);
}

json_object *dsu_matching_doubt(const struct dsu_causes *causes)
{
	const struct dsu_matching *matching = &causes->requests.matching;
	const struct dsu_request_ids *ids = &causes->history.ids;
	__autofree char *mismatch = NULL, *text = NULL;

	if (!causes->requests.are_round_trips ||
	    !(matching->is_in_order || matching->skipped || matching->surplus))
		return NULL;
	mismatch = word_mismatch(matching);
	if (mismatch && ids->field)
		text = dsu_format(
			"%s: name them by an id of your own, as with --span '%s.%s=%s.%s'",
			mismatch, ids->submit->name, ids->field, ids->done->name, ids->field);
	else if (mismatch)
		text = dsu_format(
			"%s: give each an id in two events of the host's, and name those with "
			"--span 'app:submit.id=app:done.id'",
			mismatch);
	return dsu_json_text(text);
}
