// SPDX-License-Identifier: MIT
// Mouse and keyboard on the chart.
import { ask } from './api.js';
import { describe } from './caption.js';
import { byId, canvasById, onDrag } from './dom.js';
import { clamp } from './format.js';
import { layout, placesWithin } from './layout.js';
import { EXACT, itemsOf } from './picture.js';
import { addBookmark } from './saved.js';
import { announce, frame, isFolded, pan, reveal, select, setFolded, show, state, update, zoom } from './state.js';
import { rowAt, trace } from './trace.js';

const REACH_PIXELS = 3,
	REST_MS = 150,
	FIELD_LINES_MAX = 5,
	FIELDS_LENGTH = 300;
const scroller = byId('chart'),
	canvas = canvasById('canvas');

const nsPerPixel = () => (state.to - state.from) / canvas.clientWidth;
/** @param {MouseEvent} event */
const timeAt = event => state.from + (event.clientX - canvas.getBoundingClientRect().left) * nsPerPixel();
/** @param {MouseEvent} event */
const heightAt = event => event.clientY - canvas.getBoundingClientRect().top + scroller.scrollTop;

/**
 * The topmost that is under the pointer or, failing that, very near it.
 * @param {MouseEvent} event
 */
function itemAt(event) {
	const y = heightAt(event),
		at = timeAt(event);
	const bands = placesWithin(y, y)
		.flatMap(place => place.bands)
		.filter(band => y >= band.y && y <= band.y + band.height);

	for (const reach of [0, REACH_PIXELS * nsPerPixel()]) {
		for (const band of [...bands].reverse()) {
			const item = itemsOf(band.lane).find(({ begin, end }) => begin - reach <= at && at <= end + reach);

			if (item) return { band, item };
		}
	}
	return null;
}

/**
 * The index has no fields, so those of an instant are read from the trace.
 * @param {import('./trace.js').Row} row
 * @param {import('./picture.js').Item} item
 * @param {AbortSignal} signal
 */
async function fieldsOf(row, { begin, name }, signal) {
	/** @type {import('./events.js').Page} */
	const { events } = await ask('events', { from: begin, to: begin }, signal);

	return events
		.filter(event => event.name === trace.names[name] && event.fields)
		.filter(({ source, thread }) => [Number(thread), 0].some(id => rowAt(source, id, begin) === row))
		.slice(0, FIELD_LINES_MAX)
		.map(({ fields }) => (fields.length > FIELDS_LENGTH ? `${fields.slice(0, FIELDS_LENGTH)}\u2026` : fields));
}

let resting = new AbortController();

/** @param {MouseEvent} event */
function hover(event) {
	const found = event.buttons ? null : itemAt(event),
		tooltip = byId('tooltip');

	resting.abort();
	resting = new AbortController();
	tooltip.hidden = !found;
	if (!found) return;

	const { band, item } = found,
		{ signal } = resting;
	/** @param {string[]} fields */
	const fill = fields => {
		tooltip.textContent = [describe(band, item), ...fields].join('\n');
		tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 4)}px`;
	};

	fill([]);
	tooltip.style.top = `${event.clientY + 16}px`;
	// If the request fails or the pointer moves on, the tooltip stays as it is.
	if (band.lane.kind === 'instants' && item.busy >= EXACT)
		setTimeout(() => fieldsOf(band.row, item, signal).then(fill, () => undefined), REST_MS);
}

/** @param {MouseEvent} event */
function pick(event) {
	const found = itemAt(event),
		[place] = placesWithin(heightAt(event), heightAt(event));
	const row = found ? found.band.row : place && place.row;

	update({ cursor: found ? found.item.begin : Math.round(timeAt(event)), row: row ? row.id : -1 });
	announce('picked');
}

/**
 * @param {PointerEvent} down
 * @returns {import('./dom.js').Gesture}
 */
function selecting(down) {
	const anchor = timeAt(down);

	return { move: event => select(anchor, timeAt(event)), click: pick };
}

/**
 * @param {PointerEvent} down
 * @returns {import('./dom.js').Gesture}
 */
function panning(down) {
	const anchor = timeAt(down),
		top = scroller.scrollTop;

	return {
		move(event) {
			pan(anchor - timeAt(event));
			scroller.scrollTop = top + down.clientY - event.clientY;
		},
		click: pick,
	};
}

/** @param {WheelEvent} event */
function turnWheel(event) {
	if (event.ctrlKey || event.metaKey || event.currentTarget !== canvas)
		zoom(Math.exp(clamp(event.deltaY, -200, 200) / 300), timeAt(event));
	else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
		pan((event.deltaX || event.deltaY) * nsPerPixel());
	else return;
	event.preventDefault();
}

/** Those of the current row that are in view. */
function rowItems() {
	const { y = 0 } = layout.extents.get(state.row) || {};

	return placesWithin(y, y)
		.flatMap(place => place.bands)
		.filter(band => band.row.id === state.row)
		.flatMap(band => itemsOf(band.lane));
}

/** @param {number} direction 1 or -1 */
function stepToEdge(direction) {
	const from = state.cursor === null ? (direction > 0 ? state.from : state.to) : state.cursor;
	const ahead = rowItems()
		.flatMap(({ begin, end }) => [begin, end])
		.filter(at => (at - from) * direction > 0);

	if (ahead.length) reveal(ahead.reduce((nearest, at) => ((at - nearest) * direction < 0 ? at : nearest)));
	else pan((direction * (state.to - state.from)) / 2);
	announce('picked');
}

/** @param {number} direction 1 or -1 */
function stepToRow(direction) {
	const index = layout.places.findIndex(place => place.row.id === state.row);
	const next = layout.places[clamp(index + direction, 0, layout.places.length - 1)];

	if (next) update({ row: next.row.id });
	announce('revealed');
}

/** @param {number} side 0 or 1 */
function selectToCursor(side) {
	if (state.cursor !== null)
		select(state.cursor, state.selection.length ? state.selection[1 - side] : state.cursor);
}

function measureSpan() {
	const at = Number(state.cursor);
	const innermost = rowItems()
		.filter(({ begin, end }) => begin <= at && at < end)
		.pop();

	if (innermost) select(innermost.begin, innermost.end);
}

function toggleRow() {
	const row = trace.rows[state.row];

	if (row && row.children.length) setFolded([row], !isFolded(row));
}

/** @param {number} factor */
function zoomByKey(factor) {
	const { cursor, from, to } = state;

	zoom(factor, cursor !== null && cursor >= from && cursor <= to ? cursor : (from + to) / 2);
}

/** @param {number} share */
const panByKey = share => pan(share * (state.to - state.from));

/** @type {[string[], () => unknown][]} */
const KEYS = [
	[['w', '+', '='], () => zoomByKey(2 / 3)],
	[['s', '-'], () => zoomByKey(3 / 2)],
	[['a', 'arrowleft'], () => panByKey(-0.15)],
	[['d', 'arrowright'], () => panByKey(0.15)],
	[['arrowup'], () => stepToRow(-1)],
	[['arrowdown'], () => stepToRow(1)],
	[['enter'], toggleRow],
	[[','], () => stepToEdge(-1)],
	[['.'], () => stepToEdge(1)],
	[['['], () => selectToCursor(0)],
	[[']'], () => selectToCursor(1)],
	[['m'], measureSpan],
	[['f'], () => state.selection.length && frame(state.selection[0], state.selection[1])],
	[['0'], () => show(trace.begin, trace.end)],
	[['escape'], () => update({ selection: [] })],
	[['b'], addBookmark],
	[['/'], () => byId('search').focus()],
	[['?'], () => byId('help').click()],
];

/** @param {KeyboardEvent} event */
function pressKey(event) {
	const target = /** @type {HTMLElement} */ (event.target),
		key = event.key.toLowerCase();
	const binding = KEYS.find(([keys]) => keys.includes(key));
	// Enter and the arrows belong to a button or a table that has the focus.
	const isTaken =
		target.closest('input, dialog') || (target.closest('header, #panel') && /^(enter|arrow)/.test(key));

	if (!binding || isTaken || event.metaKey || event.ctrlKey !== event.altKey) return;
	event.preventDefault();
	binding[1]();
}

export function startInput() {
	onDrag(canvas, down => (down.shiftKey ? selecting(down) : panning(down)));
	onDrag(byId('ruler'), selecting);
	for (const target of [canvas, byId('ruler')]) target.addEventListener('wheel', turnWheel, { passive: false });
	canvas.onmousemove = hover;
	canvas.onmouseleave = () => {
		byId('tooltip').hidden = true;
	};
	canvas.ondblclick = event => {
		const found = itemAt(event);

		if (!found || found.item.end === found.item.begin) return;
		select(found.item.begin, found.item.end);
		frame(found.item.begin, found.item.end);
	};
	document.addEventListener('keydown', pressKey);
}
