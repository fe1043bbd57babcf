// SPDX-License-Identifier: MIT
// The histogram of all events, with marks for hits and losses, and a window for the part that the chart shows.
import { rememberPlace } from './address.js';
import { byId, canvasById, freshContext, onDrag } from './dom.js';
import { clamp, count, duration } from './format.js';
import { theme } from './look.js';
import { listen, pan, show, state } from './state.js';
import { trace } from './trace.js';

/** An edge of the window can be taken from so many pixels away. */
const GRIP = 5;
const MARK_HEIGHT = 10;
const CURSORS = { left: 'ew-resize', right: 'ew-resize', window: 'grab', elsewhere: 'crosshair' };

const canvas = canvasById('overview');
const marks = { hit: /** @type {number[]} */ ([]), loss: /** @type {number[]} */ ([]) };

/** @param {number} at */
const xOf = at => clamp((at - trace.begin) / (trace.end - trace.begin), 0, 1) * canvas.clientWidth;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {keyof typeof marks} kind
 * @param {number} top
 */
function drawMarks(context, kind, top) {
	const lefts = marks[kind].map(at => clamp(Math.round(xOf(at)) - 1, 0, canvas.clientWidth - 3));

	// A rim sets the marks off from the bars.
	context.fillStyle = theme.back;
	for (const left of lefts) context.fillRect(left - 1, top - 1, 5, MARK_HEIGHT + 2);
	context.fillStyle = getComputedStyle(canvas).getPropertyValue(`--${kind}`);
	for (const left of lefts) context.fillRect(left, top, 3, MARK_HEIGHT);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number} left
 * @param {number} width
 */
function drawWindow(context, left, width) {
	const height = canvas.clientHeight;

	context.fillStyle = context.strokeStyle = theme.accent;
	context.globalAlpha = 0.1;
	context.fillRect(left, 0, width, height);
	context.globalAlpha = 1;
	context.strokeRect(left + 0.5, 0.5, width - 1, height - 1);
	if (width < 3 * GRIP) return;
	for (const x of [left, left + width - 3]) context.fillRect(x, height / 2 - 7, 3, 14);
}

function draw() {
	const context = freshContext(canvas),
		{ clientWidth: width, clientHeight: height } = canvas;
	const scale = width / (trace.end - trace.begin);
	// Whole buckets to a bar, or the bars would show a beat that the trace lacks.
	const joined = Math.max(1, Math.ceil(3 / (trace.bucket_ns * scale))),
		barWidth = joined * trace.bucket_ns * scale;
	const bars = Array.from({ length: Math.ceil(trace.overview.length / joined) }, (_, i) =>
		trace.overview.slice(i * joined, (i + 1) * joined).reduce((sum, events) => sum + events, 0)
	);
	const peak = Math.max(1, ...bars);
	const left = Math.min(Math.round(xOf(state.from)), width - 2),
		shown = Math.max(2, Math.round(xOf(state.to)) - left);

	bars.forEach((events, i) => {
		const tall = events ? Math.max(3, (events / peak) * (height - 4)) : 0,
			isShown = (i + 1) * barWidth > left && i * barWidth < left + shown;

		context.fillStyle = isShown ? theme.accent : theme.faint;
		context.globalAlpha = 0.6;
		context.fillRect(
			Math.round(i * barWidth),
			height - tall,
			Math.round((i + 1) * barWidth) - Math.round(i * barWidth),
			tall
		);
	});
	drawWindow(context, left, shown);
	drawMarks(context, 'hit', 1);
	drawMarks(context, 'loss', height - MARK_HEIGHT - 1);
	byId('peak').textContent = `up to ${count(peak)} events\nin ${duration(joined * trace.bucket_ns)}`;
}

/**
 * @param {keyof typeof marks} kind
 * @param {number[]} times
 */
export function setMarks(kind, times) {
	if (times === marks[kind]) return;
	marks[kind] = times;
	draw();
}

/** @param {PointerEvent} event */
const offsetOf = event => event.clientX - canvas.getBoundingClientRect().left;

/** @param {PointerEvent} event */
const timeAt = event => trace.begin + (offsetOf(event) / canvas.clientWidth) * (trace.end - trace.begin);

/**
 * A narrow window has no room for edges, and one that shows nearly all has none to move in.
 * @param {PointerEvent} event
 * @returns {keyof typeof CURSORS}
 */
function partAt(event) {
	const x = offsetOf(event),
		left = xOf(state.from),
		right = xOf(state.to);

	if (event.shiftKey || x < left - GRIP || x > right + GRIP) return 'elsewhere';
	if (right - left < 3 * GRIP) return 'window';
	if (x < left + GRIP) return 'left';
	if (x > right - GRIP) return 'right';
	return right - left > canvas.clientWidth - 2 * GRIP ? 'elsewhere' : 'window';
}

/** @param {number} at */
const withinTrace = at => clamp(at, trace.begin, trace.end);

/** @param {PointerEvent} down */
function gestureFrom(down) {
	const part = partAt(down),
		start = timeAt(down),
		{ from, to } = state;
	const [left, right] = [from, to].map(withinTrace);

	rememberPlace();
	return {
		/** @param {PointerEvent} event */
		move(event) {
			const by = timeAt(event) - start;
			const ends = {
				left: [left + by, to],
				right: [from, right + by],
				window: [from + by, to + by],
				elsewhere: [start, start + by],
			}[part];
			const [one, other] = part === 'window' ? ends : ends.map(withinTrace);

			show(Math.min(one, other), Math.max(one, other));
		},
		/** @param {PointerEvent} event */
		click: event => pan(timeAt(event) - (state.from + state.to) / 2),
	};
}

export function startOverview() {
	listen(['from', 'look', 'grown'], draw);
	new ResizeObserver(draw).observe(canvas);
	onDrag(canvas, gestureFrom);
	canvas.onpointermove = event => {
		if (!event.buttons) canvas.style.cursor = CURSORS[partAt(event)];
	};
}
