// SPDX-License-Identifier: MIT
// Where the user is. All of it is kept in the URL.
import { clamp } from './format.js';
import { ancestors, trace } from './trace.js';

const NARROWEST_NS = 10;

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
	/** @type {number[]} The rows that are folded, or unfolded, against their default. */
	flipped: [],
	arrows: true,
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

const DEFAULTS = JSON.parse(JSON.stringify(state));

/** @typedef {keyof typeof state | 'look' | 'picked' | 'revealed' | 'restored' | 'grown' | 'marks'} Topic */

/** @type {{ topics: Topic[], react: () => void }[]} */
const listeners = [];
let urlTimer = 0;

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

function writeUrl() {
	const changed = Object.entries(state).filter(
		([key, value]) => JSON.stringify(value) !== JSON.stringify(DEFAULTS[key])
	);
	const place = new URLSearchParams(changed.map(([key, value]) => [key, JSON.stringify(value)]));

	history.replaceState(null, '', `#${place}`);
}

/** @param {Partial<typeof state>} changes */
export function update(changes) {
	Object.assign(state, changes);
	announce(.../** @type {Topic[]} */ (Object.keys(changes)));
	// Browsers limit how often the history may change.
	clearTimeout(urlTimer);
	urlTimer = window.setTimeout(writeUrl, 100);
}

/**
 * Any value that is not of its default's shape is the default.
 * @param {string | null} text
 * @param {unknown} fallback
 */
function parseLike(text, fallback) {
	try {
		const value = JSON.parse(text || '');

		if (Array.isArray(fallback)) return value.filter(Number.isFinite);
		if (fallback === null || typeof fallback === 'number') return Number.isFinite(value) ? value : fallback;
		return value !== null && typeof value === typeof fallback ? value : fallback;
	} catch {
		return fallback;
	}
}

export function restore() {
	const given = new URLSearchParams(location.hash.slice(1));
	const found = Object.fromEntries(Object.keys(state).map(key => [key, parseLike(given.get(key), DEFAULTS[key])]));

	Object.assign(found, given.has('to') ? bounded(found.from, found.to) : bounded(trace.begin, trace.end));
	if (found.selection.length !== 2 || found.selection[0] > found.selection[1]) found.selection = [];
	update(found);
	announce('restored');
}

/**
 * @param {number} from
 * @param {number} to
 */
function bounded(from, to) {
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

/** @type {Set<number>} */
export const foldedByDefault = new Set();

/** @param {import('./trace.js').Row} row */
export const isFolded = row =>
	row.children.length > 0 && foldedByDefault.has(row.id) !== state.flipped.includes(row.id);

/**
 * @param {import('./trace.js').Row[]} rows
 * @param {boolean} folded
 */
export function setFolded(rows, folded) {
	const ids = rows.map(row => row.id);

	update({
		flipped: [
			...state.flipped.filter(id => !ids.includes(id)),
			...ids.filter(id => foldedByDefault.has(id) !== folded),
		],
	});
}

/**
 * Put the cursor there, and bring the time and the row into view.
 * @param {number} at
 * @param {import('./trace.js').Row} [row]
 */
export function reveal(at, row) {
	if (at < state.from || at > state.to) pan(at - (state.from + state.to) / 2);
	if (row) setFolded(ancestors(row), false);
	update({ cursor: at, row: row ? row.id : state.row });
	announce('revealed');
}
