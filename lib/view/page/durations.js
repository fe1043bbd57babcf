// SPDX-License-Identifier: MIT
// A histogram of durations, in which a drag or a click selects some. Both of its scales are logarithmic.
import { element, onDrag } from './dom.js';
import { clamp, count, duration } from './format.js';
import { listen, state } from './state.js';
import { showTips } from './widgets.js';

const SLOTS = 64;
// A click or the pointer finds a bar that is so many slots away.
const REACH = 2;
// One call among millions is still so high.
const LEAST_PERCENT = 9;
const TICKS = 4;

/**
 * @typedef {{ least: number, most: number, count: number }} Bucket Both of its durations are included.
 * @typedef {Bucket & { first: number, last: number, node: HTMLElement }} Bar It takes the slots from first to last.
 */

export const histogram = element('div', { id: 'durations', role: 'img', 'aria-label': 'Calls by their duration' });
const plot = element('div', { class: 'plot' }),
	axis = element('div', { class: 'axis' }),
	band = element('div', { class: 'band' });
/** @type {Bar[]} */
let bars = [];

/** @param {number} ns */
const logOf = ns => Math.log1p(Math.max(0, ns));
/** @param {number} slots */
const percentOf = slots => `${(100 * slots) / SLOTS}%`;

/** @param {number} calls */
export const callsText = calls => `${count(calls)} ${calls === 1 ? 'call' : 'calls'}`;

/** @param {number[]} range The least and the greatest duration, or nothing. */
export function rangeText([least, most]) {
	const [from, to] = [least, most].map(duration);

	if (least === most) return from;
	return from === to ? `${count(least)} to ${count(most)} ns` : `${from} to ${to}`;
}

/**
 * @param {number} first
 * @param {number} last
 */
function showBand(first, last) {
	band.hidden = first > last;
	Object.assign(band.style, { left: percentOf(first), width: percentOf(last + 1 - first) });
	for (const bar of bars)
		bar.node.classList.toggle('out', first <= last && (bar.last < first || bar.first > last));
}

function showChosen() {
	const [least, most] = state.durations;
	const chosen = bars.filter(bar => bar.most >= least && bar.least <= most);

	showBand(chosen.length ? chosen[0].first : 0, chosen.length ? chosen[chosen.length - 1].last : -1);
}

/**
 * @param {number} low
 * @param {number} high
 */
function drawAxis(low, high) {
	const steps = high > low ? [...Array(TICKS).keys()].map(tick => tick / (TICKS - 1)) : [0.5];
	const ticks = steps.map(step => Math.round(Math.expm1(low + (high - low) * step)));
	const areDistinct = new Set(ticks.map(duration)).size === ticks.length;

	axis.replaceChildren(...ticks.map(ns => element('span', {}, areDistinct ? duration(ns) : `${count(ns)} ns`)));
}

/** @param {Bucket[]} buckets They are in order, and none is empty. */
export function drawDurations(buckets) {
	const [low, high] = buckets.length ? [buckets[0].least, buckets[buckets.length - 1].most].map(logOf) : [0, 0];
	/** @param {number} ns */
	const slotOf = ns => Math.round((SLOTS - 1) * (high > low ? (logOf(ns) - low) / (high - low) : 0.5));

	bars = [];
	for (const bucket of buckets) {
		const first = slotOf(bucket.least),
			before = bars[bars.length - 1];
		const last = bucket.most > bucket.least ? Math.max(first, slotOf(bucket.most + 1) - 1) : first;

		if (before && before.last >= first)
			Object.assign(before, { most: bucket.most, count: before.count + bucket.count, last });
		else bars.push({ ...bucket, first, last, node: element('div', { class: 'bar' }) });
	}

	const tallest = Math.max(2, ...bars.map(bar => bar.count));

	for (const { first, last, count: calls, node } of bars) {
		Object.assign(node.style, {
			left: percentOf(first),
			width: percentOf(last + 1 - first),
			height: `${LEAST_PERCENT + ((100 - LEAST_PERCENT) * Math.log1p(calls)) / Math.log1p(tallest)}%`,
		});
	}
	plot.replaceChildren(band, ...bars.map(bar => bar.node));
	if (bars.length) drawAxis(low, high);
	else axis.replaceChildren();
	showChosen();
}

/** @param {PointerEvent} event */
function slotAt(event) {
	const { left, width } = plot.getBoundingClientRect();

	return clamp(Math.floor(((event.clientX - left) / width) * SLOTS), 0, SLOTS - 1);
}

/**
 * @param {PointerEvent} event
 * @returns {Bar | undefined}
 */
function barNear(event) {
	const slot = slotAt(event);
	/** @param {Bar} bar */
	const distance = bar => Math.max(0, bar.first - slot, slot - bar.last);

	return bars.filter(bar => distance(bar) <= REACH).sort((a, b) => distance(a) - distance(b))[0];
}

/** @param {(durations: number[]) => void} choose */
export function startDurations(choose) {
	/** @type {Bar[] | null} */
	let dragged = null;
	/** @param {Bar[]} chosen */
	const chooseBars = chosen => choose(chosen.length ? [chosen[0].least, chosen[chosen.length - 1].most] : []);

	histogram.append(plot, axis);
	onDrag(histogram, down => ({
		move(event) {
			const [first, last] = [down, event].map(slotAt).sort((a, b) => a - b);

			dragged = bars.filter(bar => bar.last >= first && bar.first <= last);
			showBand(first, last);
		},
		click(event) {
			const bar = barNear(event);

			chooseBars(bar ? [bar] : []);
		},
	}));
	// The trace is read for each choice, so a drag makes one only at its end.
	histogram.addEventListener('lostpointercapture', showChosen);
	histogram.addEventListener('pointerup', () => {
		if (dragged) chooseBars(dragged);
		dragged = null;
	});
	showTips(histogram, event => {
		const bar = barNear(event);

		return bar ? `${rangeText([bar.least, bar.most])}\n${callsText(bar.count)}` : '';
	});
	listen(['durations'], showChosen);
}
