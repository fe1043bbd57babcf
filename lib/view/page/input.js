// SPDX-License-Identifier: MIT
// The mouse on the chart.
import { rememberPlace } from './address.js';
import { ask } from './api.js';
import { describe } from './caption.js';
import { byId, canvasById, onDrag, showMessage } from './dom.js';
import { clamp } from './format.js';
import { placeAt } from './layout.js';
import { itemNear, outline, pickOf } from './pick.js';
import { EXACT, itemsOf } from './picture.js';
import { frame, listen, pan, select, state, update, zoom } from './state.js';
import { rowAt, trace } from './trace.js';

const REACH_PIXELS = 3,
	REST_MS = 150,
	FIELD_LINES_MAX = 5,
	FIELDS_LENGTH = 300;
const scroller = byId('chart'),
	canvas = canvasById('canvas');
let turns = Promise.resolve(),
	turnsLeft = 0;
/** @type {MouseEvent | null} This is the pointer's last move, while it is over the chart or the ruler. */
let pointer = null;

const nsPerPixel = () => (state.to - state.from) / canvas.clientWidth;
/** @param {MouseEvent} event */
const timeAt = event => state.from + (event.clientX - canvas.getBoundingClientRect().left) * nsPerPixel();
/** @param {MouseEvent} event */
const heightAt = event => event.clientY - canvas.getBoundingClientRect().top + scroller.scrollTop;

export const timeAtPointer = () => (pointer ? timeAt(pointer) : null);

/**
 * A pick takes a question to the server, and what the user does next has to wait for that.
 * @param {() => unknown} action
 */
export function inTurn(action) {
	byId('stage').setAttribute('aria-busy', String(++turnsLeft > 0));
	turns = turns
		.then(action)
		.catch(error => showMessage(error.message))
		.then(() => byId('stage').setAttribute('aria-busy', String(--turnsLeft > 0)));
}

/**
 * The topmost that is under the pointer or, failing that, very near it.
 * @param {MouseEvent} event
 */
function itemAt(event) {
	const y = heightAt(event),
		at = timeAt(event);
	const bands = (placeAt(y) || { bands: [] }).bands.filter(band => y >= band.y && y <= band.y + band.height);

	for (const reach of [0, REACH_PIXELS * nsPerPixel()]) {
		for (const band of [...bands].reverse()) {
			const item = itemsOf(band.lane).find(
				({ begin, end }) => begin - reach <= at && at <= end + reach
			);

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
	/** @type {{ events: Record<string, string>[] }} */
	const { events } = await ask('events', { from: begin, to: begin, limit: 5000 }, signal);

	return events
		.filter(event => event.name === trace.names[name] && event.fields)
		.filter(({ source, thread }) => [Number(thread), 0].some(id => rowAt(source, id, begin) === row))
		.slice(0, FIELD_LINES_MAX)
		.map(({ fields }) =>
			fields.length > FIELDS_LENGTH ? `${fields.slice(0, FIELDS_LENGTH)}\u2026` : fields
		);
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
		tooltip.style.top = `${Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight - 4)}px`;
		tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 4)}px`;
	};

	fill([]);
	// If the request fails or the pointer moves on, the tooltip stays as it is.
	if (band.lane.kind === 'instants' && item.busy >= EXACT)
		setTimeout(() => fieldsOf(band.row, item, signal).then(fill, () => undefined), REST_MS);
}

/**
 * The cursor goes where the pointer is, or to the item's edge if that is very near.
 * @param {MouseEvent} event
 */
function pick(event) {
	const place = event.target === canvas ? placeAt(heightAt(event)) : undefined,
		found = place && itemAt(event);
	const row = found ? found.band.row : place && place.row,
		at = Math.round(timeAt(event)),
		reach = REACH_PIXELS * nsPerPixel();

	inTurn(async () => {
		const item =
			found && (found.item.busy >= EXACT ? found.item : await itemNear(found.band.lane, at, reach));
		const picked = found && item ? await pickOf(found.band.row, found.band.lane, item) : null;
		const edges = item ? [item.begin, item.end].sort((a, b) => Math.abs(a - at) - Math.abs(b - at)) : [];
		const [cursor = at] = edges.filter(edge => Math.abs(edge - at) <= reach);

		update({ cursor, row: row ? row.id : state.row, picked });
	});
}

function zoomToPicked() {
	const { begin, end } = outline;

	if (end === begin) return;
	rememberPlace();
	select(begin, end);
	frame(begin, end);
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

export function startInput() {
	onDrag(canvas, down => (down.shiftKey ? selecting(down) : panning(down)));
	onDrag(byId('ruler'), selecting);
	for (const target of [canvas, byId('ruler')]) {
		target.addEventListener('wheel', turnWheel, { passive: false });
		target.addEventListener('mousemove', event => {
			pointer = event;
		});
		target.addEventListener('mouseleave', () => {
			pointer = null;
			byId('tooltip').hidden = true;
		});
	}
	canvas.onmousemove = hover;
	canvas.ondblclick = () => inTurn(zoomToPicked);
	listen(['from'], () => {
		byId('tooltip').hidden = true;
	});
}
