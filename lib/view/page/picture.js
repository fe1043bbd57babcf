// SPDX-License-Identifier: MIT
// The lanes' items for the present view. Until new ones have come, the last are drawn at the new scale.
import { ask } from './api.js';
import { showMessage } from './dom.js';
import { state } from './state.js';
import { trace } from './trace.js';

const LANES_AT_ONCE = 2000;
// In the last of an item's four numbers; below it is how busy a summary is.
export const EXACT = 256,
	FLAGGED = 257;

/** @typedef {{ begin: number, end: number, name: number, busy: number }} Item */

/** @type {Map<number, { view: string, items: Item[] }>} */
let known = new Map();
let fetching = false;

/**
 * @param {import('./trace.js').Lane} lane
 * @returns {Item[]}
 */
export const itemsOf = lane => (known.get(lane.id) || { items: [] }).items;

/** @param {number[]} numbers */
function unpack(numbers) {
	return Array.from({ length: numbers.length / 4 }, (_, i) => ({
		begin: numbers[4 * i],
		end: numbers[4 * i + 1],
		name: numbers[4 * i + 2],
		busy: numbers[4 * i + 3],
	}));
}

/**
 * Gives whether all is there already; if not, `then` is called once more has come. One question is
 * under way at a time, so a drag never builds up a backlog.
 * @param {Map<number, number>} wanted From a lane to its pixels.
 * @param {() => void} then
 */
export function fetchLanes(wanted, then) {
	const { from, to } = state,
		{ version } = trace;
	/** @param {number} id */
	const viewOf = id => `${version} ${from} ${to} ${wanted.get(id)}`;
	const missing = [...wanted.keys()].filter(id => (known.get(id) || { view: '' }).view !== viewOf(id));

	if (fetching || !missing.length) return !missing.length;
	fetching = true;
	Promise.all(
		[...new Set(missing.map(id => wanted.get(id)))].map(async pixels => {
			const lanes = missing.filter(id => wanted.get(id) === pixels).slice(0, LANES_AT_ONCE);
			/** @type {number[][]} */
			const answer = await ask('chart', { from, to, pixels: Number(pixels), lanes: lanes.join() });

			lanes.forEach((id, i) => known.set(id, { view: viewOf(id), items: unpack(answer[i]) }));
		})
	).then(
		() => {
			known = new Map([...known].filter(([id]) => wanted.has(id)));
			fetching = false;
			then();
		},
		error => {
			fetching = false;
			showMessage(error.message);
		}
	);
	return false;
}
