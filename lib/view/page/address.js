// SPDX-License-Identifier: MIT
// The state in the page's address, and the browser's Back. The address names rows by their keys.
import { showMessage } from './dom.js';
import { defaultFolds } from './layout.js';
import { savedArrangement } from './rows.js';
import { sinceOrigin } from './stamp.js';
import { announce, bounded, listen, state, update } from './state.js';
import { keyOf, rowByKey, trace } from './trace.js';

/** @typedef {keyof typeof state} Key */

// Browsers limit how often the history may change, so a key that is held down does not get an entry for each jump.
const WRITING_MS = 100,
	ENTRIES_MAX = 25,
	ENTRIES_MS = 10000;
/** @type {Record<string, any>} */
const DEFAULTS = JSON.parse(JSON.stringify(state));
const KEYS = /** @type {Key[]} */ (Object.keys(state));
const ROW_KEYS = ['row', 'top', 'folded', 'pinned', 'moves'];
/** Their defaults depend on the window or on the user, so an address always has them. */
const ALWAYS = ['from', 'folded', 'pinned', 'moves', 'arrows'];
/** @type {Key[]} Back undoes these, and leaves the user's pins, filters and queries alone. */
const PLACE = [
	'from',
	'to',
	'cursor',
	'selection',
	'row',
	'top',
	'sees',
	'picked',
	'folded',
	'request',
	'of',
	'frames',
];
let timer = 0;
/** @type {number[]} These are the times of the latest entries. */
let entries = [];
/** The address names what the growing index lacks so far, and the user has not gone elsewhere. */
let isAwaited = false;
/** The folds are still the defaults, which may change as rows are added. */
let hasDefaultFolds = true,
	rowsKnown = 0;

/** @param {number} id */
export const keyOfId = id => (trace.rows[id] ? keyOf(trace.rows[id]) : '');
/** @param {unknown} key */
export const idOfKey = key => (rowByKey(String(key)) || { id: -1 }).id;

/** @param {Key} key */
function encode(key) {
	/** @type {any} */
	const value = state[key];

	return JSON.stringify(
		!ROW_KEYS.includes(key) ? value : Array.isArray(value) ? value.map(keyOfId) : keyOfId(value)
	);
}

function write() {
	const kept = KEYS.filter(
		key => ALWAYS.includes(key) || JSON.stringify(state[key]) !== JSON.stringify(DEFAULTS[key])
	);
	const address = new URLSearchParams(kept.map(key => [key, encode(key)]));

	clearTimeout(timer);
	// Times count from the first event, and which that is may yet change.
	if (trace.growing) address.set('origin', trace.origin);
	if (!isAwaited) history.replaceState('ours', '', `#${address}`);
}

/** Back returns to the place as it is now. */
export function rememberPlace() {
	isAwaited = false;
	entries = entries.filter(at => performance.now() - at < ENTRIES_MS);
	if (entries.length === ENTRIES_MAX) return;
	entries.push(performance.now());
	write();
	history.pushState('ours', '');
}

/**
 * A move of a row that this trace lacks is left out.
 * @param {unknown[]} keys
 */
export const decodeMoves = keys =>
	keys.flatMap((key, i) => (i % 2 || idOfKey(key) < 0 ? [] : [idOfKey(key), idOfKey(keys[i + 1])]));

/**
 * Any value that is not of its default's shape is undefined.
 * @param {Key} key
 * @param {any} value
 */
function decode(key, value) {
	const fallback = DEFAULTS[key];

	if (key === 'moves') return decodeMoves(value);
	if (ROW_KEYS.includes(key))
		return Array.isArray(fallback)
			? value.map(idOfKey).filter((/** @type {number} */ id) => id >= 0)
			: idOfKey(value);
	if (key === 'picked') return Number.isFinite(value.begin) && typeof value.name === 'string' ? value : undefined;
	if (Array.isArray(fallback)) return value.filter(Number.isFinite);
	if (fallback === null || typeof fallback === 'number') return Number.isFinite(value) ? value : undefined;
	return value !== null && typeof value === typeof fallback ? value : undefined;
}

/** @returns {Record<string, any>} */
function readAddress() {
	const given = new URLSearchParams(location.hash.slice(1));

	return Object.fromEntries(
		KEYS.flatMap(key => {
			try {
				const value = decode(key, JSON.parse(given.get(key) || ''));

				return value === undefined ? [] : [[key, value]];
			} catch {
				return [];
			}
		})
	);
}

/** @param {Key[]} keys */
function restore(keys) {
	const given = readAddress();
	/** @type {Record<string, any>} */
	const found = { ...DEFAULTS, ...savedArrangement(), folded: given.folded || defaultFolds(), ...given };

	const origin = new URLSearchParams(location.hash.slice(1)).get('origin') || '';

	if (/^[1-9]\d*$/.test(origin) && trace.origin !== '0')
		Object.assign(found, sinceOrigin(/** @type {typeof state} */ (found), origin));
	Object.assign(found, 'to' in given ? bounded(found.from, found.to) : bounded(trace.begin, trace.end));
	if (found.selection.length !== 2 || found.selection[0] > found.selection[1]) found.selection = [];
	if (found.row < 0) found.picked = null;
	isAwaited =
		Boolean(trace.growing) &&
		!found.follows &&
		'to' in given &&
		(given.to > trace.end || given.row < 0 || given.top < 0);
	if (!isAwaited && (given.row < 0 || given.to < trace.begin || given.from > trace.end) && trace.options.length)
		showMessage(
			"This address's place is not in the loaded part. " +
				`Start the viewer without ${trace.options.join(' ')}.`
		);
	update(Object.fromEntries(keys.map(key => [key, found[key]])));
	hasDefaultFolds = !given.folded;
	rowsKnown = trace.rows.length;
	announce('restored');
}

/**
 * The user's rows stay the same, although a new description gives them other ids.
 * @param {() => void} adopt
 */
export function renumberRows(adopt) {
	const keys = /** @type {Key[]} */ (ROW_KEYS),
		texts = keys.map(encode);

	adopt();
	keys.forEach((key, i) => Object.assign(state, { [key]: decode(key, JSON.parse(texts[i])) }));
	rowsKnown = hasDefaultFolds ? 0 : trace.rows.length;
	update({ picked: state.row < 0 ? null : state.picked });
}

function followGrowth() {
	if (isAwaited) {
		restore(KEYS);
	} else if (trace.rows.length > rowsKnown) {
		const wasDefault = hasDefaultFolds,
			added = defaultFolds().filter(id => wasDefault || id >= rowsKnown);

		update({ folded: wasDefault ? added : [...state.folded, ...added] });
		hasDefaultFolds = wasDefault;

		const due = savedArrangement().pinned.filter(id => id >= rowsKnown && !state.pinned.includes(id));

		if (due.length) update({ pinned: [...state.pinned, ...due] });
		rowsKnown = trace.rows.length;
	}
}

export function startAddress() {
	listen(KEYS, () => {
		clearTimeout(timer);
		timer = window.setTimeout(write, WRITING_MS);
	});
	listen(['folded'], () => {
		hasDefaultFolds = false;
	});
	listen(['grown'], followGrowth);
	for (const type of ['pointerdown', 'keydown', 'wheel'])
		addEventListener(
			type,
			() => {
				isAwaited = false;
			},
			{ capture: true, passive: true }
		);
	// An entry without our mark is an address that the user has typed.
	window.onpopstate = event => restore(event.state ? PLACE : KEYS);
	restore(KEYS);
}
