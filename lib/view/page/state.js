// SPDX-License-Identifier: MIT
// Where the user is. All of it is kept in the address.
import { clamp } from './format.js';
import { ancestors, canFold, trace } from './trace.js';

const NARROWEST_NS = 10;

/**
 * @typedef {object} Picked The span, the event or the other item that is outlined. It lies in `state.row`.
 * @property {number} begin
 * @property {string} name
 * @property {number} [end]
 * @property {string} [kind] That of its lane, if it was picked in the chart.
 * @property {number} [nth] An event's place among all that have its time.
 * @property {number} [outer] A span lies within so many others that have its name and its begin.
 * @property {import('./stamp.js').Stamp} [stamp] It has one if it was picked while the trace grew.
 */

export const state = {
	from: 0,
	to: 1,
	/** @type {number | null} */
	cursor: null,
	/** @type {number[]} Its two ends, or nothing. */
	selection: [],
	row: -1,
	/** The row at the top of the chart. */
	top: -1,
	/** The current row is in view, as it must then be in a smaller window too. */
	sees: false,
	/** @type {Picked | null} */
	picked: null,
	/** @type {number[]} */
	folded: [],
	/** @type {number[]} These rows stay at the top, in this order. */
	pinned: [],
	/** @type {number[]} Pairs: a row, and the sibling that it was put before, or -1 for the end. */
	moves: [],
	/** Only the rows that match this are shown. */
	rows: '',
	arrows: true,
	/** The chart keeps the end of a recording in view. */
	follows: false,
	tab: 'events',
	search: '',
	/** @type {Record<string, string>} */
	filters: {},
	of: '',
	frames: false,
	/** @type {number | null} */
	request: null,
	/** The task or thread whose functions the profile shows. */
	within: '',
	/** A condition on the table's events. */
	where: '',
	/** The span whose calls are listed. */
	calls: '',
	/** @type {number[]} The least and the greatest duration of the calls that are listed, or nothing. */
	durations: [],
	/** What the heat map shows. */
	heat: '',
	sql: '',
};

/** @typedef {keyof typeof state | 'look' | 'outline' | 'revealed' | 'restored' | 'grown' | 'marks'} Topic */

/** @type {{ topics: Topic[], react: () => void }[]} */
const listeners = [];

/**
 * @param {Topic[]} topics
 * @param {() => void} react
 */
export function listen(topics, react) {
	listeners.push({ topics, react });
}

/** @param {...Topic} changed */
export function announce(...changed) {
	for (const { topics, react } of listeners) {
		if (topics.some(topic => changed.includes(topic))) react();
	}
}

/** @param {Partial<typeof state>} changes */
export function update(changes) {
	Object.assign(state, changes);
	announce(.../** @type {Topic[]} */ (Object.keys(changes)));
}

/**
 * @param {number} from
 * @param {number} to
 */
export function bounded(from, to) {
	const margin = Math.ceil((trace.end - trace.begin) / 100) + NARROWEST_NS;
	const least = trace.begin - margin,
		most = trace.end + margin;
	const width = Math.round(clamp(to - from, NARROWEST_NS, most - least));
	const start = Math.round(clamp((from + to - width) / 2, least, most - width));

	return { from: start, to: start + width };
}

/**
 * @param {number} from
 * @param {number} to
 */
export const show = (from, to) => update(bounded(from, to));

/**
 * With some room on both sides.
 * @param {number} begin
 * @param {number} end
 */
export const frame = (begin, end) => show(begin - (end - begin) / 10, end + (end - begin) / 10);

/**
 * @param {number} factor Below 1 is closer.
 * @param {number} centre This time stays in its place.
 */
export function zoom(factor, centre) {
	if (factor > 1 || state.to - state.from > NARROWEST_NS)
		show(centre - (centre - state.from) * factor, centre + (state.to - centre) * factor);
}

/** @param {number} ns */
export const pan = ns => show(state.from + ns, state.to + ns);

/**
 * @param {number} one
 * @param {number} other
 */
export const select = (one, other) => update({ selection: [one, other].map(Math.round).sort((a, b) => a - b) });

/** @param {import('./trace.js').Row} row */
export const isFolded = row => canFold(row) && state.folded.includes(row.id);

/**
 * @param {import('./trace.js').Row[]} rows
 * @param {boolean} folded
 */
export function setFolded(rows, folded) {
	const ids = rows.map(row => row.id);

	if (rows.some(row => isFolded(row) !== folded))
		update({ folded: [...state.folded.filter(id => !ids.includes(id)), ...(folded ? ids : [])] });
}

/**
 * Put the cursor there, and bring the time and the row into view.
 * @param {number} at
 * @param {import('./trace.js').Row} [row]
 */
export function reveal(at, row) {
	if (at < state.from || at > state.to) pan(at - (state.from + state.to) / 2);
	if (row && !state.pinned.includes(row.id)) {
		const above = ancestors(row),
			pinned = above.findIndex(({ id }) => state.pinned.includes(id));

		setFolded(pinned < 0 ? above : above.slice(0, pinned + 1), false);
	}
	update({ cursor: at, row: row ? row.id : state.row });
	announce('revealed');
}
