// SPDX-License-Identifier: MIT
// Where rows and their lanes lie, from the top of the whole chart.
import { foldedByDefault, isFolded } from './state.js';
import { descendants, lanesOf, trace } from './trace.js';

const ROW_MIN = 18,
	STRIPS_MAX = 64,
	FEW_ROWS = 2;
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
 * @typedef {{ row: Row, level: number, y: number, height: number, bands: Band[] }} Place
 */

export const layout = {
	/** @type {Place[]} */
	places: [],
	height: 0,
	/** @type {Map<number, { y: number, height: number }>} Of each row, or of what stands for it. */
	extents: new Map(),
};

/** @param {Place} place */
function stackLanes(place) {
	const { row } = place;
	let y = place.y + 2;

	for (const [kind, height] of STACKED) {
		for (const lane of lanesOf(row, kind)) {
			place.bands.push({ lane, row, y, height: height - 1, thin: false });
			y += height;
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
 * @param {Place} place
 */
function addStrips(place) {
	const within = descendants(place.row),
		shown = within.filter(row => essentialLanes(row).length);
	const height = Math.max(2, Math.min(7, Math.floor(21 / shown.length)));

	for (const row of shown.length > STRIPS_MAX || place.row.kind === 'bystanders' ? [] : shown) {
		const y = place.y + place.height;

		place.bands.push(
			...essentialLanes(row).map(lane => ({ lane, row, y, height: height - (height > 2 ? 1 : 0), thin: true }))
		);
		layout.extents.set(row.id, { y, height });
		place.height += height;
	}
	return within;
}

/**
 * @param {Row} row
 * @param {number} level
 */
function placeRow(row, level) {
	/** @type {Place} */
	const place = { row, level, y: layout.height, height: 0, bands: [] };

	stackLanes(place);

	const hidden = isFolded(row) ? addStrips(place) : [];

	place.height = Math.max(ROW_MIN, place.height + 1);

	// A loss is too grave for a thin line.
	const whole = { y: place.y, height: place.height };

	for (const each of [row, ...hidden]) {
		const extent = layout.extents.get(each.id) || whole;

		layout.extents.set(each.id, extent);
		for (const lane of each.lanes.filter(({ kind }) => OVERLAID.includes(kind)))
			place.bands.push({ lane, row: each, ...(lane.kind === 'losses' ? whole : extent), thin: each !== row });
	}
	layout.places.push(place);
	layout.height += place.height;
	if (!hidden.length) row.children.forEach(child => placeRow(child, level + 1));
}

export function arrange() {
	Object.assign(layout, { places: [], height: 0, extents: new Map() });
	trace.tops.forEach(row => placeRow(row, 1));
}

/**
 * Clusters of more than a few rows begin folded if the chart would otherwise be far too high.
 * @param {number} room
 */
export function chooseFolds(room) {
	trace.rows
		.filter(row => row.kind === 'bystanders' || (row.kind === 'task' && row.children.length > FEW_ROWS))
		.forEach(row => foldedByDefault.add(row.id));
	arrange();
	if (layout.height <= 2 * room) return;

	const clusters = trace.rows.filter(row => row.kind === 'cluster' && row.children.length > FEW_ROWS);

	if (!clusters.length) return;
	clusters.forEach(row => foldedByDefault.add(row.id));
	arrange();
	if (layout.height >= room / 2) return;
	// Half of the chart would be empty.
	foldedByDefault.delete(clusters.reduce((first, row) => (row.rank < first.rank ? row : first)).id);
	arrange();
}

/**
 * Of a row at the top, and all within it.
 * @param {Row} row
 */
export function familyExtent(row) {
	const next = trace.tops[trace.tops.indexOf(row) + 1];
	const [y, bottom] = [row, next].map(top => ((top && layout.extents.get(top.id)) || { y: layout.height }).y);

	return { y, height: bottom - y };
}

/**
 * The index of the first place that reaches below this height.
 * @param {number} y
 */
function firstBelow(y) {
	let low = 0;

	for (let high = layout.places.length; low < high; ) {
		const middle = (low + high) >> 1,
			place = layout.places[middle];

		if (place.y + place.height > y) high = middle;
		else low = middle + 1;
	}
	return low;
}

/**
 * @param {number} top
 * @param {number} bottom
 */
export const placesWithin = (top, bottom) => layout.places.slice(firstBelow(top), firstBelow(bottom) + 1);
