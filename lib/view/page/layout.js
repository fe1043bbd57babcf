// SPDX-License-Identifier: MIT
// Where rows and their lanes lie, from the top of the whole chart.
import { filterRows, orderedWithin } from './rows.js';
import { state } from './state.js';
import { SHALLOW, canFold, descendants, lanesOf, trace } from './trace.js';

const ROW_MIN = 18,
	STRIPS_MAX = 64,
	FEW_ROWS = 2,
	FLAT_LANE = 2,
	// A row with more lanes begins folded.
	MANY_LANES = 12,
	PINS_GAP = 3,
	// Pinned rows that would take more of the chart than this scroll with the rest.
	PINS_SHARE_MAX = 0.7;
/** @type {[string, number][]} The lanes that take room, from the top down. */
const STACKED = [
	['state', 5],
	['running', 15],
	['spans', 16],
	['instants', 8],
	['counter', 30],
];
const OVERLAID = ['stalls', 'losses'];

/**
 * @typedef {import('./trace.js').Row} Row
 * @typedef {object} Band
 * @property {import('./trace.js').Lane} lane
 * @property {Row} row
 * @property {number} y
 * @property {number} height
 * @property {boolean} thin It stands for a row in a folded one.
 * @typedef {{ y: number, height: number }} Extent
 * @typedef {object} Place
 * @property {Row} row
 * @property {number} level
 * @property {number} y
 * @property {number} height
 * @property {Band[]} bands
 * @property {boolean} isFolded
 * @property {Row} [pin] The pinned row that it is, or lies in.
 * @typedef {object} Stack Places, one below the other.
 * @property {Place[]} places
 * @property {number} height
 * @property {Map<number, Extent>} extents Of each row, or of what stands for it.
 * @property {(row: Row) => boolean} isShown
 * @property {(row: Row) => boolean} isFolded
 */

/**
 * @param {Partial<Stack>} rules
 * @returns {Stack}
 */
const newStack = rules => ({
	places: [],
	height: 0,
	extents: new Map(),
	isShown: () => true,
	isFolded: row => state.folded.includes(row.id),
	...rules,
});

export const layout = {
	/** The pinned rows lie over the others, from `top` on. */
	pins: newStack({}),
	body: newStack({}),
	top: 0,
	/** The pinned rows stay in view. */
	sticks: false,
	/** The chart's height on the screen. */
	room: 0,
	/** So many rows match the filter. */
	matches: 0,
	/** It counts the arrangements. */
	version: 0,
};

/** @param {Place} place */
function stackLanes(place) {
	const { row } = place;
	let y = place.y + 2;

	for (const [kind, full] of STACKED) {
		for (const [depth, lane] of lanesOf(row, kind).entries()) {
			const isFlat = place.isFolded && depth >= SHALLOW;

			place.bands.push({ lane, row, y, height: isFlat ? FLAT_LANE : full - 1, thin: false });
			y += isFlat ? FLAT_LANE : full;
		}
	}
	// A lone low lane has the room of the row's name.
	if (place.bands.length === 1 && y - place.y < ROW_MIN && !row.children.length)
		place.bands[0].height = ROW_MIN - 5;
	place.height = y - place.y;
}

/** @param {Row} row */
function essentialLanes(row) {
	return (
		['spans', 'running', 'instants', 'state']
			.map(kind => lanesOf(row, kind).slice(0, 2))
			.find(lanes => lanes.length) || []
	);
}

/**
 * A folded row shows each row within it as a thin line.
 * @param {Stack} stack
 * @param {Place} place
 */
function addStrips(stack, place) {
	const within = descendants(place.row).filter(stack.isShown),
		shown = within.filter(row => essentialLanes(row).length);
	const height = Math.max(2, Math.min(7, Math.floor(21 / shown.length)));

	for (const row of shown.length > STRIPS_MAX || place.row.kind === 'bystanders' ? [] : shown) {
		const y = place.y + place.height;

		place.bands.push(
			...essentialLanes(row).map(lane => ({
				lane,
				row,
				y,
				height: height - (height > 2 ? 1 : 0),
				thin: true,
			}))
		);
		stack.extents.set(row.id, { y, height });
		place.height += height;
	}
	return within;
}

/**
 * @param {Stack} stack
 * @param {Row} row
 * @param {number} level
 * @param {Row} [pin]
 */
function placeRow(stack, row, level, pin) {
	const isFolded = canFold(row) && stack.isFolded(row);
	/** @type {Place} */
	const place = { row, level, y: stack.height, height: 0, bands: [], isFolded, pin };

	stackLanes(place);

	const hidden = isFolded ? addStrips(stack, place) : [];

	place.height = Math.max(ROW_MIN, place.height + 1);

	// A loss is too grave for a thin line.
	const whole = { y: place.y, height: place.height };

	stack.extents.set(row.id, whole);
	for (const each of [row, ...hidden]) {
		const extent = stack.extents.get(each.id) || whole;

		stack.extents.set(each.id, extent);
		for (const lane of each.lanes.filter(({ kind }) => OVERLAID.includes(kind)))
			place.bands.push({
				lane,
				row: each,
				...(lane.kind === 'losses' ? whole : extent),
				thin: each !== row,
			});
	}
	stack.places.push(place);
	stack.height += place.height;
	for (const child of isFolded || !row.children.length ? [] : orderedWithin(row).filter(stack.isShown))
		placeRow(stack, child, level + 1, pin);
}

/** @param {Partial<Stack>} rules */
function stackAll(rules) {
	const stack = newStack(rules);

	for (const row of orderedWithin().filter(stack.isShown)) placeRow(stack, row, 1);
	return stack;
}

/** @param {Row} [guest] It is shown whatever the filter. */
export function arrange(guest) {
	const pins = newStack({}),
		filter = state.rows.trim() ? filterRows(guest) : null;

	for (const id of state.pinned) placeRow(pins, trace.rows[id], 1, trace.rows[id]);
	if (pins.height) pins.height += PINS_GAP;
	Object.assign(layout, { pins, top: 0, matches: filter ? filter.count : 0, version: layout.version + 1 });
	layout.body = stackAll({
		height: pins.height,
		isShown: row => !filter || filter.shown.has(row),
		isFolded: row => pins.isFolded(row) && !(filter && filter.opened.has(row)),
	});
}

/**
 * This moves the pinned rows to where the chart has been scrolled.
 * @param {number} scrolled
 */
export function stick(scrolled) {
	const { places, extents, height } = layout.pins;

	layout.sticks = height <= PINS_SHARE_MAX * layout.room;

	const shift = (layout.sticks ? scrolled : 0) - layout.top;

	for (const each of new Set([...places, ...places.flatMap(({ bands }) => bands), ...extents.values()]))
		each.y += shift;
	layout.top += shift;
}

/** Clusters of more than a few rows begin folded if the chart would otherwise be far too high. */
export function defaultFolds() {
	/** @param {Row[]} rows */
	const idsOf = rows => rows.map(({ id }) => id);
	/** @param {Row[]} rows */
	const heightWith = rows => {
		const folded = new Set(rows);

		return stackAll({ isFolded: row => folded.has(row) }).height;
	};
	const always = trace.rows.filter(
		row =>
			row.kind === 'bystanders' ||
			(row.lanes.length > MANY_LANES && !row.children.length) ||
			(row.kind === 'task' && row.children.length > FEW_ROWS)
	);
	const clusters = trace.rows
		.filter(row => row.kind === 'cluster' && row.children.length > FEW_ROWS)
		.sort((a, b) => a.rank - b.rank);

	if (!clusters.length || heightWith(always) <= 2 * layout.room) return idsOf(always);
	// The first stays open if half of the chart would otherwise be empty.
	return idsOf([...always, ...clusters.slice(heightWith([...always, ...clusters]) >= layout.room / 2 ? 0 : 1)]);
}

/**
 * This gives where a row is seen, or nothing if the filter hides it.
 * One that the pinned rows cover counts as lying above them.
 * @param {number} id
 * @returns {Extent | undefined}
 */
export function extentOf(id) {
	const { pins, body, top } = layout,
		extent = body.extents.get(id);

	if (pins.extents.has(id) || !extent || !layout.sticks) return pins.extents.get(id) || extent;
	return extent.y + extent.height / 2 < top + pins.height ? { ...extent, y: extent.y - pins.height } : extent;
}

/**
 * The index of the first place that reaches below this height.
 * @param {Place[]} places
 * @param {number} y
 */
function firstBelow(places, y) {
	let low = 0;

	for (let high = places.length; low < high;) {
		const middle = (low + high) >> 1;

		if (places[middle].y + places[middle].height > y) high = middle;
		else low = middle + 1;
	}
	return low;
}

/**
 * @param {Stack} stack
 * @param {number} top
 * @param {number} bottom
 */
export const placesWithin = ({ places }, top, bottom) =>
	places.slice(firstBelow(places, top), firstBelow(places, bottom) + 1).filter(({ y }) => y <= bottom);

/**
 * @param {number} y
 * @returns {Place | undefined}
 */
export const placeAt = y => placesWithin(y < layout.top + layout.pins.height ? layout.pins : layout.body, y, y)[0];
