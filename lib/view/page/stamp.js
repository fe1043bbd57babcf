// SPDX-License-Identifier: MIT
// Keeping the user's place and pick while a recording's times are still provisional.
/* global BigInt */
import { ask } from './api.js';
import { state, update } from './state.js';
import { trace } from './trace.js';

/**
 * @typedef {object} Stamp It tells one event of the picked thing, whatever its time turns out to be.
 * @property {string} stamp
 * @property {string} name
 * @property {string} source
 * @property {number} after The event lies so long after the pick's begin.
 * @property {unknown} edition That of the index in which the pick has its time.
 * @typedef {Pick<typeof state, 'from' | 'to' | 'cursor' | 'selection' | 'picked'>} Times
 */

/**
 * These are the same moments, counted from the trace's first event instead of from an earlier idea of that.
 * @param {Times} times
 * @param {string} origin
 * @returns {Times}
 */
export function sinceOrigin({ from, to, cursor, selection, picked }, origin) {
	const ns = Number(BigInt(origin) - BigInt(trace.origin));

	return {
		from: from + ns,
		to: to + ns,
		cursor: cursor === null ? null : cursor + ns,
		selection: selection.map(at => at + ns),
		picked: picked && moved(picked, ns),
	};
}

/**
 * @param {import('./state.js').Picked} picked
 * @param {number} ns
 */
const moved = (picked, ns) => ({ ...picked, begin: picked.begin + ns, end: picked.end && picked.end + ns });

/**
 * @param {import('./state.js').Picked} picked
 * @param {{ name: string, source: string, begin: number }[]} events Those of its details.
 * @param {AbortSignal} signal
 */
export async function noteStamp(picked, events, signal) {
	const [{ name, source, begin }] = [...events.filter(event => event.begin === picked.begin), ...events],
		{ edition } = trace;
	const found = await ask('stamp', { name, source, at: begin }, signal);

	if (!found) return;
	picked.stamp = { stamp: found.stamp, name, source, after: begin - picked.begin, edition };
	// This has the address written again.
	update({ sees: state.sees });
}

/**
 * If the pick was made in another edition, this picks the same thing in the present one, and gives true.
 * @param {import('./state.js').Picked} picked
 * @param {AbortSignal} signal
 */
export async function pickAgain(picked, signal) {
	if (!picked.stamp || picked.stamp.edition === trace.edition) return false;

	const { stamp, name, source, after } = picked.stamp;
	const found = await ask('stamp', { stamp, name, source, at: picked.begin + after }, signal);

	// A new edition may not have come so far yet.
	if (!found) return false;

	const ns = found.at - after - picked.begin;

	update({
		cursor: state.cursor === picked.begin ? picked.begin + ns : state.cursor,
		picked: {
			...moved(picked, ns),
			nth: picked.nth === undefined ? undefined : found.nth,
			stamp: { ...picked.stamp, edition: trace.edition },
		},
	});
	return true;
}
