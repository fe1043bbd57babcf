// SPDX-License-Identifier: MIT
// The lanes' items for the present view. Until new ones have come, the last are drawn at the new scale.
import { ask } from './api.js';
import { byId, showMessage } from './dom.js';
import { soughtNames } from './sought.js';
import { state } from './state.js';
import { trace } from './trace.js';

const LANES_AT_ONCE = 2000;
// In the last of an item's four numbers; below it is how busy a summary is.
export const EXACT = 256,
	FLAGGED = 257;
export const NO_NAME = -1;
// In the order of the server's bits.
const NON_FINITE = [NaN, Infinity, -Infinity];

/**
 * @typedef {{ name: number, weight: number }} Share An instant weighs 1, and all else its length.
 * @typedef {object} Item
 * @property {number} begin
 * @property {number} end
 * @property {number} name Of a summary, the one that provably weighs the most, or NO_NAME
 * @property {number} busy
 * @property {Mix} [mix] A summary has it, unless it is on a thin line and holds nothing that is sought
 * @property {Values} [values] Of a counter
 * @typedef {object} Mix
 * @property {number} count
 * @property {number} total The weight of all
 * @property {boolean} exact If not, each weight is a lower bound
 * @property {Share[]} shares From the heaviest. Light names may be missing
 * @typedef {object} Values
 * @property {number} count
 * @property {number[]} nonFinite Which of NaN and the infinities there are
 * @property {(number | bigint)[]} range The least and the greatest of the others, or nothing
 */

/** @type {Map<number, { view: string, pixels: number, items: Item[] }>} */
let known = new Map();
let fetching = false;

/**
 * @param {import('./trace.js').Lane} lane
 * @returns {Item[]}
 */
export const itemsOf = lane => (known.get(lane.id) || { items: [] }).items;

/**
 * @param {number[]} details
 * @returns {Mix}
 */
function mixOf([count, total, slack, ...pairs]) {
	const shares = [];

	for (let i = 0; i < pairs.length; i += 2) shares.push({ name: pairs[i], weight: pairs[i + 1] });
	return { count, total, exact: !slack, shares };
}

/**
 * @param {[number, number, ...string[]]} details
 * @returns {Values}
 */
const valuesOf = ([count, bits, ...texts]) => ({
	count,
	nonFinite: NON_FINITE.filter((_, bit) => bits & (1 << bit)),
	range: texts.map(text => (/^-?\d+$/.test(text) ? BigInt(text) : Number(text))),
});

/** @param {any[]} list What dsu_lane_put() has written. */
function unpack(list) {
	const items = [];

	for (let i = 0; i < list.length; i += 4) {
		/** @type {Item} */
		const item = { begin: list[i], end: list[i + 1], name: list[i + 2], busy: list[i + 3] };
		const details = list[i + 4];

		items.push(item);
		if (typeof details !== 'object') continue;
		if (typeof details[2] === 'number') item.mix = mixOf(details);
		else item.values = valuesOf(details);
		i++;
	}
	return items;
}

/**
 * This asks the server each time.
 * @param {import('./trace.js').Lane} lane
 * @param {number} from
 * @param {number} to
 * @param {number} pixels
 * @param {AbortSignal} [signal]
 */
export async function itemsBetween(lane, from, to, pixels, signal) {
	const [list] = await ask('chart', { from, to, pixels, details: 1, lanes: lane.id }, signal);

	return unpack(list);
}

/**
 * Gives whether all is there already; if not, `then` is called once more has come. One question is
 * under way at a time, so a drag never builds up a backlog.
 * @param {Map<number, number>} wanted From a lane to its pixels.
 * @param {() => void} then
 */
export function fetchLanes(wanted, then) {
	const { from, to } = state,
		sought = soughtNames().list;
	const view = `${trace.version} ${from} ${to} ${sought}`;
	const missing = [...wanted.keys()].filter(id => {
		const last = known.get(id);

		return !last || last.view !== view || last.pixels !== wanted.get(id);
	});

	if (fetching || !missing.length) return !missing.length;
	fetching = true;
	Promise.all(
		[...new Set(missing.map(id => Number(wanted.get(id))))].map(async pixels => {
			const lanes = missing.filter(id => wanted.get(id) === pixels).slice(0, LANES_AT_ONCE);
			// Only thin lines are coarser than the screen, and they have no room for details.
			const details = Number(pixels >= byId('canvas').clientWidth);
			/** @type {unknown[][]} */
			const answer = await ask('chart', { from, to, pixels, details, sought, lanes: lanes.join() });

			lanes.forEach((id, i) => known.set(id, { view, pixels, items: unpack(answer[i]) }));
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
