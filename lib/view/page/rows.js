// SPDX-License-Identifier: MIT
// Which rows are shown, and in which order: pins, moves and the filter.
import { decodeMoves, idOfKey, keyOfId } from './address.js';
import { preference, setPreference } from './preferences.js';
import { state, update } from './state.js';
import { ancestors, descendants, fullName, homeOf, trace } from './trace.js';

/**
 * @typedef {import('./trace.js').Row} Row
 * @typedef {{ title: string, pinned: string[], moves: string[] }} Arrangement
 */

const ARRANGEMENTS_KEPT = 32,
	ABSENT_KEPT = 64;

/** @returns {Arrangement[]} */
const arrangements = () => preference('rows', /** @type {Arrangement[]} */ ([])).filter(Boolean);

/** It goes by the recording's path, so it outlasts a new run. */
function ownArrangement() {
	const { pinned, moves } = arrangements().find(({ title }) => title === trace.title) || {
		pinned: [],
		moves: [],
	};

	return { pinned: Array.from(pinned || []), moves: Array.from(moves || []) };
}

/** These are for an address that does not say. */
export function savedArrangement() {
	const { pinned, moves } = ownArrangement();

	return {
		pinned: [...new Set(pinned.map(idOfKey))].filter(id => id >= 0),
		moves: decodeMoves(moves),
		arrows: preference('arrows', true),
	};
}

/**
 * The pins and the moves of rows that the viewer's options leave out are kept.
 * @param {Partial<typeof state>} changes
 */
function arrangeAndSave(changes, old = ownArrangement()) {
	const pinned = old.pinned.filter(key => idOfKey(key) < 0).slice(-ABSENT_KEPT),
		moves = old.moves.filter((_, i) => idOfKey(old.moves[i - (i % 2)]) < 0).slice(-2 * ABSENT_KEPT);

	update(changes);
	pinned.push(...state.pinned.map(keyOfId));
	moves.push(...state.moves.map(keyOfId));
	setPreference(
		'rows',
		[
			{ title: trace.title, pinned, moves },
			...arrangements().filter(({ title }) => title !== trace.title),
		].slice(0, ARRANGEMENTS_KEPT)
	);
}

/** @param {Row} row */
export const isPinned = row => state.pinned.includes(row.id);

/**
 * @param {Row} row
 * @param {number} before A pinned row, or -1 for the end.
 */
export function pin(row, before = -1) {
	const pinned = state.pinned.filter(id => id !== row.id);

	pinned.splice(pinned.includes(before) ? pinned.indexOf(before) : pinned.length, 0, row.id);
	if (before !== row.id) arrangeAndSave({ pinned });
}

/** @param {Row} row */
export function togglePin(row) {
	if (isPinned(row)) arrangeAndSave({ pinned: state.pinned.filter(id => id !== row.id) });
	else pin(row);
}

/**
 * @param {Row} row
 * @param {number} before A sibling, or -1 for the end.
 */
export function move(row, before) {
	const isAgain = state.moves[state.moves.length - 2] === row.id;

	if (before !== row.id)
		arrangeAndSave({ moves: [...state.moves.slice(0, isAgain ? -2 : undefined), row.id, before] });
}

export function resetRows() {
	arrangeAndSave({ pinned: [], moves: [], rows: '' }, { pinned: [], moves: [] });
}

/**
 * These are the row's children, or the rows at the top, in the user's order.
 * @param {Row} [parent]
 */
export function orderedWithin(parent) {
	let rows = parent ? parent.children : trace.tops;

	for (let i = 0; i < state.moves.length; i += 2) {
		const moved = trace.rows[state.moves[i]];

		if (moved.parent !== (parent ? parent.id : -1) || !rows.includes(moved)) continue;
		rows = rows.filter(row => row !== moved);

		const place = rows.indexOf(trace.rows[state.moves[i + 1]]);

		rows.splice(place < 0 ? rows.length : place, 0, moved);
	}
	return rows;
}

/**
 * What is no regular expression, such as "worker(", stands for itself.
 * @param {string} pattern
 * @returns {(text: string) => boolean}
 */
function matcher(pattern) {
	/** @param {string} text */
	const contains = text => text.toLowerCase().includes(pattern.toLowerCase());

	try {
		const expression = new RegExp(pattern, 'i');

		return text => expression.test(text) || contains(text);
	} catch {
		return contains;
	}
}

/**
 * The rows that match the filter are shown with all within them. Those above them are shown open.
 * @param {Row} [guest] The row that a jump has led to is shown whatever the filter.
 */
export function filterRows(guest) {
	const matches = matcher(state.rows.trim());
	const found = trace.rows.filter(row => [row.name, fullName(row), `${homeOf(row)} ${row.name}`].some(matches));
	const shown = new Set(found.flatMap(row => [row, ...descendants(row)]));
	const opened = new Set([...found, ...(guest ? [guest] : [])].flatMap(ancestors).filter(row => !shown.has(row)));

	return { count: found.length, opened, shown: new Set([...shown, ...opened, ...(guest ? [guest] : [])]) };
}
