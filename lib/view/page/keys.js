// SPDX-License-Identifier: MIT
// The keyboard.
import { rememberPlace } from './address.js';
import { followArrow } from './details.js';
import { byId } from './dom.js';
import { clamp } from './format.js';
import { inTurn, timeAtPointer } from './input.js';
import { shiftRow } from './labels.js';
import { layout } from './layout.js';
import { outline, spanAt } from './pick.js';
import { itemsOf } from './picture.js';
import { togglePin } from './rows.js';
import { addBookmark } from './saved.js';
import { announce, frame, isFolded, pan, reveal, select, setFolded, show, state, update, zoom } from './state.js';
import { canFold, trace } from './trace.js';

/** This is where [ or ] has begun a selection. It is open until the other key has ended that. */
let anchor = { at: 0, key: '', isOpen: false };

/** @param {number} direction 1 or -1 */
function stepToEdge(direction) {
	const from = state.cursor === null ? (direction > 0 ? state.from : state.to) : state.cursor;
	const ahead = (trace.rows[state.row] || { lanes: [] }).lanes
		.filter(({ kind }) => kind !== 'arrows')
		.flatMap(itemsOf)
		.flatMap(({ begin, end }) => [begin, end])
		.filter(at => (at - from) * direction > 0);

	if (ahead.length) reveal(ahead.reduce((nearest, at) => ((at - nearest) * direction < 0 ? at : nearest)));
	else pan((direction * (state.to - state.from)) / 2);
	update({ picked: null });
}

/** @param {number} direction 1 or -1 */
function stepToRow(direction) {
	const rows = [...new Set([...layout.pins.places, ...layout.body.places].map(({ row }) => row.id))];

	if (rows.length)
		update({ row: rows[clamp(rows.indexOf(state.row) + direction, 0, rows.length - 1)], picked: null });
	announce('revealed');
}

/**
 * The two keys make a pair, in either order. A further ] moves the end, and a further [ begins anew.
 * @param {string} key
 */
function selectToCursor(key) {
	const { cursor, selection } = state;

	if (cursor === null) return;

	const isOurs = selection.includes(anchor.at);

	if (isOurs && anchor.isOpen && anchor.key !== key) {
		select(anchor.at, cursor);
		anchor.isOpen = false;
	} else if (key === ']' && selection.length && selection[0] < selection[1]) {
		select(isOurs && anchor.key === '[' ? anchor.at : selection[0], cursor);
		anchor = { at: cursor, key, isOpen: true };
	} else {
		select(cursor, cursor);
		anchor = { at: cursor, key, isOpen: true };
	}
}

/** This selects the picked span or, without one, the row's innermost at the cursor. */
async function measure() {
	const row = trace.rows[state.row];
	const span =
		outline.end > outline.begin
			? outline
			: row && state.cursor !== null && (await spanAt(row, state.cursor));

	if (span) select(span.begin, span.end);
}

function zoomToSelection() {
	const [begin, end] = state.selection.length ? state.selection : [outline.begin, outline.end];

	if (end === begin) return;
	rememberPlace();
	frame(begin, end);
}

export function showAll() {
	rememberPlace();
	show(trace.begin, trace.end);
}

/** @param {(row: import('./trace.js').Row) => void} action */
const onRow = action => () => trace.rows[state.row] && action(trace.rows[state.row]);

/** @param {number} factor */
function zoomByKey(factor) {
	const { cursor, from, to } = state;
	const [centre] = [timeAtPointer(), cursor, (from + to) / 2].filter(at => at !== null && at >= from && at <= to);

	zoom(factor, Number(centre));
}

/** @param {number} share */
const panByKey = share => pan(share * (state.to - state.from));

/** @type {[string[], (event: KeyboardEvent) => unknown][]} */
const KEYS = [
	[['w', '+', '='], () => zoomByKey(2 / 3)],
	[['s', '-'], () => zoomByKey(3 / 2)],
	[['a', 'arrowleft'], () => panByKey(-0.15)],
	[['d', 'arrowright'], () => panByKey(0.15)],
	[['arrowup'], event => (event.shiftKey ? shiftRow(-1) : stepToRow(-1))],
	[['arrowdown'], event => (event.shiftKey ? shiftRow(1) : stepToRow(1))],
	[['enter'], onRow(row => canFold(row) && setFolded([row], !isFolded(row)))],
	[['p'], onRow(togglePin)],
	[[','], () => stepToEdge(-1)],
	[['.'], () => stepToEdge(1)],
	[['<'], () => followArrow(false)],
	[['>'], () => followArrow(true)],
	[['[', ']'], event => selectToCursor(event.key)],
	[['m'], measure],
	[['f'], zoomToSelection],
	[['0'], showAll],
	[['escape'], () => update(state.selection.length ? { selection: [] } : { picked: null })],
	[['b'], () => addBookmark()],
	[['/'], () => byId('search').focus()],
	[['r'], () => byId('row-filter').focus()],
	[['?'], () => byId('help').click()],
];

/** @param {KeyboardEvent} event */
function pressKey(event) {
	const target = /** @type {HTMLElement} */ (event.target),
		key = event.key.toLowerCase();
	const binding = KEYS.find(([keys]) => keys.includes(key));
	// Enter and the arrows belong to a button or a table that has the focus.
	const isTaken =
		target.closest('input, textarea, select, dialog') ||
		(target.closest('header, #chart-tools, #panel') && /^(enter|arrow)/.test(key));

	if (key === 'escape' && target.matches('input, textarea') && !event.defaultPrevented) {
		event.preventDefault();
		byId('chart').focus();
	}
	if (!binding || isTaken || event.defaultPrevented || event.metaKey || event.ctrlKey !== event.altKey) return;
	event.preventDefault();
	// What is typed next must find the focus moved.
	if (/^[/r?]$/.test(key)) binding[1](event);
	else inTurn(() => binding[1](event));
}

export function startKeys() {
	document.addEventListener('keydown', pressKey);
}
