// SPDX-License-Identifier: MIT
// Picking an item of the chart, also where the picture has only a summary of it.
import { EXACT, itemsBetween } from './picture.js';
import { announce, listen, state } from './state.js';
import { lanesOf, trace } from './trace.js';

const PIXELS = 1024,
	// Each step narrows the time by a factor of some hundreds.
	STEPS_MAX = 8;

/**
 * @typedef {import('./picture.js').Item} Item
 * @typedef {import('./trace.js').Lane} Lane
 * @typedef {import('./trace.js').Row} Row
 */

const NOTHING = {
	row: -1,
	begin: 0,
	end: 0,
	name: '',
	kind: '',
	depth: 0,
	/** @type {import('./overlay.js').Arrow[]} */
	arrows: [],
};
/** This is the picked item as it is drawn. The details add what the pick itself has not known. */
export const outline = { ...NOTHING };

/** @param {Partial<typeof outline>} changes */
export function setOutline(changes) {
	Object.assign(outline, changes);
	announce('outline');
}

/**
 * An item that ends at that time counts as a little farther than one that begins there.
 * @param {Item} item
 * @param {number} at
 */
const distance = ({ begin, end }, at) => (at === end && end > begin ? 0.5 : Math.max(begin - at, at - end, 0));

/**
 * This gives the lane's item that is nearest to a time, and never a summary.
 * @param {Lane} lane
 * @param {number} at
 * @param {number} reach It looks so far on both sides.
 * @param {AbortSignal} [signal]
 * @returns {Promise<Item | undefined>}
 */
export async function itemNear(lane, at, reach, signal) {
	let [from, to] = [Math.floor(at - reach), Math.ceil(at + reach)];

	for (let step = 0; step < STEPS_MAX; step++) {
		const items = await itemsBetween(lane, from, to, PIXELS, signal);
		const [nearest] = items.sort((a, b) => distance(a, at) - distance(b, at));

		if (!nearest || nearest.busy >= EXACT) return nearest;

		const centre = Math.min(Math.max(at, nearest.begin), nearest.end),
			narrower = (4 * (to - from)) / PIXELS;

		[from, to] = [Math.floor(centre - narrower), Math.ceil(centre + narrower)];
	}
	return undefined;
}

/**
 * @param {Row} row
 * @param {Lane} lane
 * @param {Item} item
 * @param {AbortSignal} [signal]
 * @returns {Promise<import('./state.js').Picked>}
 */
export async function pickOf(row, lane, { begin, end, name }, signal) {
	const lanes = lanesOf(row, lane.kind),
		above =
			lane.kind === 'spans'
				? lanes.slice(
						0,
						lanes.findIndex(({ id }) => id === lane.id)
					)
				: [];
	const outer = (await Promise.all(above.map(each => itemNear(each, begin, 0, signal)))).filter(
		item => item && item.begin === begin && item.name === name && item.end >= end
	).length;

	return { begin, end, name: lane.kind === 'counter' ? row.name : trace.names[name], kind: lane.kind, outer };
}

/**
 * This gives the row's innermost span at that time.
 * @param {Row} row
 * @param {number} at
 */
export async function spanAt(row, at) {
	const items = await Promise.all(lanesOf(row, 'spans').map(lane => itemNear(lane, at, 0)));

	return items.filter(item => item && item.begin <= at && at < item.end).pop();
}

export function startPicking() {
	listen(['picked'], () => {
		const { picked, row } = state;

		setOutline(NOTHING);
		if (!picked) return;

		const { begin, name, end = begin, kind = end > begin ? 'spans' : 'instants' } = picked;

		setOutline({ row, begin, end, name, kind });
	});
}
