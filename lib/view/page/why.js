// SPDX-License-Identifier: MIT
// The slowest requests, where their time went, and their paths on the chart.
import { ask, latestOnly } from './api.js';
import { highlights, redraw } from './chart.js';
import { byId, element, inputById } from './dom.js';
import { count, duration } from './format.js';
import { showGrid } from './grid.js';
import { frame, listen, reveal, state, update } from './state.js';
import { rowAt, trace } from './trace.js';

const REQUEST_COLUMNS = [
	{ key: 'number', title: 'number' },
	{ key: 'duration_ns', title: 'took' },
	{ key: 'sim_lag_ns', title: 'of it sim lag', optional: true },
	{ key: 'mostly', title: 'mostly' },
];
const PART_COLUMNS = [
	{ key: 'ns', title: 'this' },
	{ key: 'typical_ns', title: 'typical' },
	{ key: 'label', title: 'part' },
	{ key: 'name', title: 'in', optional: true },
	{ key: 'thread_name', title: 'thread', optional: true },
	{ key: 'source', title: 'longest on' },
	{ key: 'holder', title: 'holder', optional: true },
	{ key: 'behind', title: 'behind', optional: true },
];

/** @typedef {import('./grid.js').Line} Line */

const status = byId('why-status'),
	run = latestOnly(status);
/** @type {Line | undefined} */
let shown;
let hasAsked = false;

/**
 * A path that is too long is not listed.
 * @param {Line} [request]
 * @returns {Line[]}
 */
function stepsOf(request) {
	return (request && request.path) || [];
}

/** @param {Line} part */
function goToPart(part) {
	const [longest] = stepsOf(shown)
		.filter(step => step.kind === part.kind && (!part.name || step.name === part.name))
		.filter(step => ['source', 'thread_name', 'behind'].every(key => step[key] === part[key]))
		.sort((a, b) => b.ns - a.ns);

	if (!longest) return;
	frame(longest.rel_ns, longest.rel_ns + longest.ns);
	reveal(longest.rel_ns, rowAt(longest.source, longest.thread, longest.rel_ns));
}

/** @param {Line} [request] */
function showPath(request) {
	shown = request;
	highlights.path = /** @type {typeof highlights.path} */ (stepsOf(request).filter(step => step.kind !== 'sim_lag'));
	showGrid(byId('parts'), PART_COLUMNS, request ? request.parts : [], goToPart);
	update({ request: request ? request.number : null });
	redraw();
}

/** @param {Line} request */
function goToRequest(request) {
	showPath(request);
	frame(request.rel_ns, request.rel_ns + request.duration_ns);
}

/** @param {boolean} keepsPlace */
function explain(keepsPlace) {
	hasAsked = true;
	run(async signal => {
		status.textContent = 'reading the whole trace\u2026';

		const answer = await ask(
			'why',
			{ ...(state.frames ? { frames: 1 } : { of: state.of }), request: inputById('why-number').value.trim() },
			signal
		);
		/** @type {Line[]} */
		const requests = answer.requests;

		for (const request of requests)
			request.mostly = request.cause
				? [request.cause.label, request.cause.name].filter(Boolean).join(': ')
				: 'as is typical';
		status.textContent = `${count(answer.count)} in all; a typical one: ${duration(answer.typical.duration_ns)}`;
		delete byId('requests').dataset.sort;
		showGrid(byId('requests'), REQUEST_COLUMNS, requests, goToRequest);
		byId('requests').querySelectorAll('tbody tr')[0].setAttribute('aria-selected', 'true');
		(keepsPlace ? showPath : goToRequest)(requests[0]);
	});
}

export function startWhy() {
	const spans = new Set(trace.tracepoints.flatMap(({ count, span }) => (count && span ? [span] : [])));

	byId('span-names').replaceChildren(...[...spans].map(value => element('option', { value })));
	byId('explain').onclick = () => {
		update({ of: inputById('why-of').value.trim(), frames: inputById('why-frames').checked });
		explain(false);
	};
	for (const id of ['why-of', 'why-number'])
		byId(id).onkeydown = event => (event.key === 'Enter' ? byId('explain').click() : undefined);
	byId('why-frames').onchange = () => byId('explain').click();
	listen(['frames'], () => {
		inputById('why-of').disabled = inputById('why-frames').checked = state.frames;
	});
	byId('hide-path').onclick = () => showPath();
	listen(['restored'], () => {
		inputById('why-of').value = state.of;
		inputById('why-number').value = state.request === null ? '' : String(state.request);
		if (state.request !== null) explain(true);
	});
	listen(['tab'], () => state.tab === 'why' && !hasAsked && state.request === null && explain(false));
}
