// SPDX-License-Identifier: MIT
// Reading the events that match a question, in both directions and in the order of `print`.
import { ask } from './api.js';
import { jumpTo } from './jump.js';
import { listen } from './state.js';
import { trace } from './trace.js';

/** The server answers after this long with what it has, so that the page can show progress. */
const PATIENCE_MS = 300;
const MARKS = 2048,
	CHECKPOINTS_MAX = 1024;
/** With this, matches are counted and not listed. */
const ONLY_COUNT = { skip: Number.MAX_SAFE_INTEGER };

/**
 * @typedef {{ at: number, nth: number }} Place It lies before the nth of all events that have this time.
 * @typedef {{ time: string, source: string, thread: string, name: string, fields: string }} Cells
 * @typedef {Place & Cells & { lost?: number }} TraceEvent
 * @typedef {object} Page It covers all from `first` until before `next`.
 * @property {Place} first
 * @property {Place} next
 * @property {TraceEvent[]} events
 * @property {number} matched This includes those that were skipped.
 * @property {number} lost The sum of the losses among them.
 * @property {number[]} marks
 * @typedef {import('./api.js').Parameters} Question
 */

/**
 * @param {Place} one
 * @param {Place} other
 */
export const precedes = (one, other) => (one.at - other.at || one.nth - other.nth) < 0;

/** @param {Place} place */
export const after = ({ at, nth }) => ({ at, nth: nth + 1 });

export const origin = () => ({ at: trace.begin, nth: 0 });

/** A trace that grows may still get events of its last time. */
export const horizon = () => ({ at: trace.end + (trace.growing ? 0 : 1), nth: 0 });

/**
 * A new edition of a growing trace may have other times, so that no place of the old one holds.
 * @param {() => unknown} goOn
 * @param {() => unknown} forget This comes first, and only for a new edition.
 */
export function onGrowth(goOn, forget) {
	let { edition } = trace;

	listen(['grown'], () => {
		if (edition !== trace.edition) forget();
		edition = trace.edition;
		goOn();
	});
}

/** @param {TraceEvent} event */
export const jumpToEvent = ({ at, nth, source, thread, name }) =>
	jumpTo({ begin: at, nth, source, thread: Number(thread), name });

/** @param {Error} error */
function nameControl(error) {
	if (error.name === 'AbortError') throw error;
	throw new Error(
		error.message
			.replace(/^--where/, 'Condition')
			.replace(/^any:/, 'Search:')
			.replace(/^(time|source|thread|name|fields):/, 'Filter of the column "$1":')
	);
}

/**
 * @param {Question} question
 * @param {Place} first
 * @param {Place} until
 * @param {AbortSignal} signal
 * @returns {Promise<Page>}
 */
export async function pageFrom(question, first, until, signal) {
	const window = { from: first.at, nth: first.nth, to: Math.max(first.at, until.at), before: until.nth };
	const page = await ask('events', { ...question, ...window, patience: PATIENCE_MS }, signal).catch(nameControl);

	// An answer may have arrived just before its question was replaced.
	if (signal.aborted) throw new DOMException('The question has been replaced.', 'AbortError');
	return { ...page, first, next: page.next || until };
}

/**
 * The question's `skip` holds for all pages together, and its `limit` for each.
 * @param {Question} question
 * @param {Place} first
 * @param {Place} until
 * @param {AbortSignal} signal
 */
export async function* pagesBetween(question, first, until, signal) {
	let skip = Number(question.skip || 0);

	while (precedes(first, until)) {
		const page = await pageFrom({ ...question, skip }, first, until, signal);

		skip = Math.max(0, skip - page.matched);
		first = page.next;
		yield page;
	}
}

/**
 * This gives the last matches of a page that has only counted them.
 * @param {Question} question
 * @param {Page} counted
 * @param {AbortSignal} signal
 */
async function lastOf(question, { first, next, matched }, signal) {
	const skip = Math.max(0, matched - Number(question.limit)),
		events = [];

	for await (const page of pagesBetween({ ...question, skip }, first, next, signal)) {
		events.push(...page.events);
		if (skip + events.length >= matched) break;
	}
	return { first: skip ? events[0] : first, events };
}

/**
 * A trace is read only forward, so this counts in ever longer stretches until one has matches. Each result
 * covers all from its `first` until the previous one's.
 * @param {Question} question It must have a `limit`.
 * @param {Place} until
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<{ first: Place, events: TraceEvent[] }>}
 */
export async function* pagesBefore(question, until, signal) {
	let span = Math.ceil(((trace.end - trace.begin) / (trace.events || 1)) * Number(question.limit));

	while (precedes(origin(), until)) {
		const first = { at: Math.max(trace.begin, until.at - span), nth: 0 };
		let found = null,
			requests = 0;

		for await (const page of pagesBetween({ ...question, ...ONLY_COUNT }, first, until, signal)) {
			if (page.matched) found = page;
			requests++;
		}

		const result = found ? await lastOf(question, found, signal) : { first, events: [] };

		if (!found && requests === 1) span *= 4;
		until = result.first;
		yield result;
	}
}

/** A count of all matches, which advances in steps and holds a bounded amount of memory. */
export class Census {
	/** @param {Question} question */
	constructor(question) {
		this.question = { ...question, ...ONLY_COUNT };
		this.reached = origin();
		this.matched = 0;
		this.lost = 0;
		/** @type {number[]} These are times of matches, about one for each pixel that has any. */
		this.marks = [];
		/** Each says how many matches lie before a place. */
		this.checkpoints = [{ place: this.reached, matched: 0 }];
	}

	get isComplete() {
		return !precedes(this.reached, horizon());
	}

	/** @param {AbortSignal} signal */
	async advance(signal) {
		const mark = Math.ceil((trace.end - trace.begin) / MARKS);
		const page = await pageFrom({ ...this.question, mark }, this.reached, horizon(), signal);

		this.reached = page.next;
		this.matched += page.matched;
		this.lost += page.lost;
		this.marks = [...this.marks, ...page.marks].filter(
			(at, i, all) => !i || Math.floor(at / mark) !== Math.floor(all[i - 1] / mark)
		);
		if (this.checkpoints.length === CHECKPOINTS_MAX)
			this.checkpoints = this.checkpoints.filter((_, i) => i % 2 === 0);
		this.checkpoints.push({ place: this.reached, matched: this.matched });
	}

	/**
	 * @param {Place} until
	 * @param {AbortSignal} signal
	 */
	async countBefore(until, signal) {
		const [nearest] = this.checkpoints.filter(({ place }) => !precedes(until, place)).slice(-1);
		let { matched } = nearest;

		for await (const page of pagesBetween(this.question, nearest.place, until, signal))
			matched += page.matched;
		return matched;
	}
}
