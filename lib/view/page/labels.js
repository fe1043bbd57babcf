// SPDX-License-Identifier: MIT
// The rows' names beside the chart, by which they are folded, pinned and dragged into another order.
import { byId, element, onDrag } from './dom.js';
import { layout, placeAt } from './layout.js';
import { isPinned, move, orderedWithin, pin, togglePin } from './rows.js';
import { setFolded, state, update } from './state.js';
import { ancestors, canFold, fullName, homeOf, trace } from './trace.js';

/**
 * @typedef {import('./layout.js').Place} Place
 * @typedef {import('./trace.js').Row} Row
 */

const scroller = byId('chart'),
	holder = byId('labels'),
	marker = byId('drop');
let shown = '';

/**
 * A pinned row has no rows above it that say where it is.
 * @param {Place} place
 */
function contextOf({ row, pin: pinned }) {
	const parent = trace.rows[row.parent];

	// Such a row has its core for a name.
	if (row.task && row.name === row.source) return row === pinned ? row.task : '';
	if (row !== pinned || !parent) return homeOf(row);
	return (row.task ? row.source : parent.source) || homeOf(row) || parent.name;
}

/** @param {Place} place */
function labelOf(place) {
	const { row, level, y, height } = place;
	const label = element(
		'div',
		{
			role: 'treeitem',
			title: fullName(row) === row.name ? `${homeOf(row)} ${row.name}`.trim() : fullName(row),
			class: place.pin ? 'pinned' : '',
			'aria-level': level,
			'aria-selected': row.id === state.row,
			'data-within': contextOf(place),
		},
		element('span', {}, row.name),
		element('button', {
			class: 'pin',
			tabindex: -1,
			title: 'Pin to the top (P)',
			'aria-pressed': isPinned(row),
		})
	);

	if (canFold(row)) label.setAttribute('aria-expanded', String(!place.isFolded));
	Object.assign(label.style, {
		top: `${y - scroller.scrollTop}px`,
		height: `${height}px`,
		paddingLeft: `${level * 10 - 6}px`,
	});
	return label;
}

/** @param {Place[]} places */
export function drawLabels(places) {
	const wanted = JSON.stringify([scroller.scrollTop, places.length, layout.version, layout.top, state.row]);

	if (wanted !== shown) holder.replaceChildren(...places.map(labelOf));
	shown = wanted;
}

/** @param {MouseEvent} event */
const heightAt = event => event.clientY - holder.getBoundingClientRect().top + scroller.scrollTop;

/**
 * This gives the row before which the dragged one would go, and where that is. Among the pinned rows it is pinned.
 * @param {Row} row
 * @param {number} y
 */
function dropOf(row, y) {
	const pins = y < layout.top + layout.pins.height || y < scroller.scrollTop,
		stack = pins ? layout.pins : layout.body;
	const rivals = stack.places.filter(place => (pins ? place.row === place.pin : place.row.parent === row.parent));
	const next = rivals.find(place => y < place.y + place.height / 2);
	const last = stack.places
		.filter(place => pins || row.parent < 0 || ancestors(place.row).some(({ id }) => id === row.parent))
		.pop();

	return {
		pins,
		before: next ? next.row.id : -1,
		y: next ? next.y : last ? last.y + last.height : scroller.scrollTop,
	};
}

/**
 * @param {PointerEvent} down
 * @returns {import('./dom.js').Gesture}
 */
function dragging(down) {
	const place = placeAt(heightAt(down)),
		isOnPin = /** @type {HTMLElement} */ (down.target).matches('.pin');

	if (!place) return { move: () => undefined };

	const { row } = place;
	/** @param {PointerEvent} event A pinned row stays among the pinned. */
	const dropAt = event =>
		dropOf(row, Math.min(heightAt(event), place.pin ? layout.top + layout.pins.height - 1 : Infinity));

	return {
		move(event) {
			marker.hidden = false;
			marker.style.top = `${dropAt(event).y - scroller.scrollTop - 1}px`;
		},
		drop(event) {
			const { pins, before } = dropAt(event);

			if (pins) pin(row, before);
			else move(row, before);
		},
		click() {
			update({ row: row.id });
			if (isOnPin) togglePin(row);
			else if (canFold(row)) setFolded([row], !place.isFolded);
		},
	};
}

/** @param {number} direction 1 or -1 */
export function shiftRow(direction) {
	const row = trace.rows[state.row];

	if (!row) return;

	const ids = isPinned(row)
		? state.pinned
		: orderedWithin(trace.rows[row.parent])
				.filter(layout.body.isShown)
				.map(({ id }) => id);
	const index = ids.indexOf(row.id) + direction;

	if (index >= 0 && index < ids.length)
		(isPinned(row) ? pin : move)(row, [...ids, -1][direction > 0 ? index + 1 : index]);
}

export function startLabels() {
	onDrag(holder, dragging);
	holder.addEventListener('lostpointercapture', () => {
		marker.hidden = true;
	});
}
