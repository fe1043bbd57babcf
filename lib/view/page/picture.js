// SPDX-License-Identifier: MIT
// The lanes' items for the present view. Until new ones have come, the last are drawn at the new scale.
/* global BigInt */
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
// These are the server's numbers of two forms of a picture.
const DETAILED = 1,
	PACKED = 2;
const LAST = '0'.charCodeAt(0),
	GOES_ON = ']'.charCodeAt(0);
// In the order of the server's bits.
const NON_FINITE = [NaN, Infinity, -Infinity];

/**
 * @typedef {{ name: number, weight: number }} Share An instant weighs 1, and all else its length.
 * @typedef {object} Item
 * @property {number} begin
 * @property {number} end
 * @property {number} name Of a summary, the one that provably weighs the most, or NO_NAME
 * @property {number} busy
 * @property {Mix} [mix] A summary has it, unless it is on a thin line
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

/** @type {Map<number, { view: string, pixels: number, answer: unknown[] | string, items?: Item[] }>} */
let known = new Map();
let fetching = false;
/** A question that has failed is not put again until another has been. */
let failed = '';

/** @typedef {(begin: number, end: number, name: number, busy: number, sought: number) => void} Visitor */

/**
 * @param {string} packed
 * @param {Visitor} visit
 */
function walkPacked(packed, visit) {
	let at = 0;
	const next = () => {
		for (let number = 0, scale = 1; ; scale *= 32) {
			const code = packed.charCodeAt(at++);

			if (!(code >= GOES_ON)) return number + (code - LAST) * scale;
			number += (code - GOES_ON) * scale;
		}
	};

	for (let end = 0; at < packed.length; ) {
		const gap = next(),
			begin = end + (gap % 2 ? -(gap + 1) : gap) / 2;

		end = begin + next();

		const name = next() - 1,
			busy = FLAGGED - next();

		visit(begin, end, name, busy, busy < EXACT ? next() - 1 : NO_NAME);
	}
}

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
 * @param {import('./trace.js').Lane} lane
 * @returns {Item[]}
 */
export function itemsOf(lane) {
	const entry = known.get(lane.id);

	if (!entry || entry.items) return (entry && entry.items) || [];

	/** @type {Item[]} */
	const items = typeof entry.answer === 'string' ? [] : unpack(entry.answer);

	if (typeof entry.answer === 'string')
		walkPacked(entry.answer, (begin, end, name, busy) => items.push({ begin, end, name, busy }));
	entry.items = items;
	return items;
}

/**
 * This makes no objects for a thin line, of which there may be hundreds with hundreds of items each.
 * @param {import('./trace.js').Lane} lane
 * @param {Visitor} visit Its last argument is the rarest name in a summary that is sought, or NO_NAME.
 */
export function walk(lane, visit) {
	const { answer } = known.get(lane.id) || { answer: '' };

	if (typeof answer === 'string') walkPacked(answer, visit);
	else for (const item of itemsOf(lane)) visit(item.begin, item.end, item.name, item.busy, rarestSought(item));
}

/**
 * NO_NAME if the summary holds nothing that is sought.
 * @param {Item} item
 */
export function rarestSought({ mix }) {
	const found = mix ? mix.shares.filter(({ name }) => soughtNames().set.has(name)) : [];

	return found.length ? found[found.length - 1].name : NO_NAME;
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
	const [list] = await ask('chart', { from, to, pixels, form: DETAILED, lanes: lane.id }, signal);

	return unpack(list);
}

/**
 * Gives whether all is there that can be had; if not, `then` is called once more has come or has failed to.
 * One question is under way at a time, so a drag never builds up a backlog.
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

	const question = `${view} ${missing}`;

	if (question === failed) return true;
	failed = '';
	fetching = true;
	Promise.all(
		[...new Set(missing.map(id => Number(wanted.get(id))))].map(async pixels => {
			const lanes = missing.filter(id => wanted.get(id) === pixels).slice(0, LANES_AT_ONCE);
			// Only thin lines are coarser than the screen, and they have no room for details.
			const form = pixels < byId('canvas').clientWidth ? PACKED : DETAILED;
			/** @type {(unknown[] | string)[]} */
			const answer = await ask('chart', { from, to, pixels, form, sought, lanes: lanes.join() });

			lanes.forEach((id, i) => known.set(id, { view, pixels, answer: answer[i] }));
		})
	).then(
		() => {
			known = new Map([...known].filter(([id]) => wanted.has(id)));
			fetching = false;
			then();
		},
		error => {
			fetching = false;
			failed = question;
			showMessage(error.message);
			then();
		}
	);
	return false;
}
