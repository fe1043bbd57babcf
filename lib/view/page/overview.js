// SPDX-License-Identifier: MIT
// The histogram of all events, with the part that the chart shows.
import { byId, canvasById, freshContext, onDrag } from './dom.js';
import { count, duration } from './format.js';
import { theme } from './look.js';
import { listen, pan, show, state } from './state.js';
import { trace } from './trace.js';

const canvas = canvasById('overview');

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
	const left = (state.from - trace.begin) * scale,
		shown = Math.max(2, (state.to - state.from) * scale);

	bars.forEach((events, i) => {
		const tall = events ? Math.max(3, (events / peak) * (height - 4)) : 0;

		context.fillStyle = (i + 1) * barWidth > left && i * barWidth < left + shown ? theme.accent : theme.faint;
		context.globalAlpha = 0.6;
		context.fillRect(
			Math.round(i * barWidth),
			height - tall,
			Math.round((i + 1) * barWidth) - Math.round(i * barWidth),
			tall
		);
	});
	context.fillStyle = context.strokeStyle = theme.accent;
	context.globalAlpha = 0.1;
	context.fillRect(left, 0, shown, height);
	context.globalAlpha = 1;
	context.strokeRect(Math.round(left) + 0.5, 0.5, shown - 1, height - 1);
	byId('peak').textContent = `up to ${count(peak)} events\nin ${duration(joined * trace.bucket_ns)}`;
}

/** @param {PointerEvent} event */
function timeAt(event) {
	return (
		trace.begin +
		((event.clientX - canvas.getBoundingClientRect().left) / canvas.clientWidth) * (trace.end - trace.begin)
	);
}

export function startOverview() {
	listen(['from', 'look'], draw);
	new ResizeObserver(draw).observe(canvas);
	onDrag(canvas, down => ({
		move: event => show(Math.min(timeAt(down), timeAt(event)), Math.max(timeAt(down), timeAt(event))),
		click: event => pan(timeAt(event) - (state.from + state.to) / 2),
	}));
}
