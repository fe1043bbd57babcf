// SPDX-License-Identifier: MIT
// The slowest requests by their roots, where their time went, and their paths on the chart.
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
	{ key: 'role', title: 'role', optional: true },
	{ key: 'found', title: 'root' },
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
let matchingDoubt = '';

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

/**
 * @param {string} title
 * @param {Line | null} part
 */
function describePart(title, part) {
	if (!part) return '';

	const name = [part.label, part.name].filter(Boolean).join(' in ');

	return `${title}: ${name}; ${duration(part.ns)}, typically ${duration(part.typical_ns)}`;
}

/** @param {Line} [request] */
function showVerdict(request) {
	const { root, largest, cause } = request || {};
	const lines = root
		? [
				`Root: ${root.summary}; ${duration(root.ns)}, typically ${duration(root.typical_ns)}`,
				...[root.doubt, matchingDoubt].map(doubt => (doubt ? `Doubt: ${doubt}` : '')),
				describePart('Takes the most time', largest),
				describePart('Has grown most', cause),
		  ]
		: [];

	byId('why-verdict').replaceChildren(
		...lines.filter(Boolean).map(line => element('li', { class: /^Doubt/.test(line) ? 'alarm' : '' }, line))
	);
}

/**
 * Each finding comes with its culprit first, and then with those of its requests that are explained.
 * The other requests come last.
 * @param {Line} answer
 * @returns {Line[]}
 */
function byFinding({ findings, requests, examples, counts_all_victims: countsAll }) {
	/** @type {Line[]} */
	const explained = [...requests, ...examples];

	/** @type {Line[]} */
	const found = findings.flatMap((/** @type {Line} */ finding) => {
		const numbers = new Set([finding.example, ...finding.culprit_numbers, ...finding.victim_numbers]);
		const noun = finding.victims > 1 ? 'victims' : 'victim';
		const victims = `${countsAll ? '' : 'at least '}${count(finding.victims)} ${noun}`;
		const isSlow = finding.root.has_grown;

		return [...numbers]
			.flatMap(number => explained.filter(request => request.number === number))
			.map((request, place) => ({
				...request,
				role: !isSlow ? '' : finding.victim_numbers.includes(request.number) ? 'victim' : 'culprit',
				found: request.root.summary + (!place && isSlow && finding.victims ? `; ${victims}` : ''),
			}));
	});
	const others = explained.filter(request => !found.some(({ number }) => number === request.number));

	return found.concat(
		others.map(request => ({ ...request, found: request.root.has_grown ? request.root.summary : 'about typical' }))
	);
}

/** @param {Line} [request] */
function showPath(request) {
	shown = request;
	showVerdict(request);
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

		const number = inputById('why-number').value.trim();
		const answer = await ask(
			'why',
			{ ...(state.frames ? { frames: 1 } : { of: state.of }), request: number },
			signal
		);
		const requests = byFinding(answer);
		const first = number ? requests.findIndex(request => request.number === answer.requests[0].number) : 0;

		matchingDoubt = answer.doubt;
		status.textContent = `${count(answer.count)} in all; a typical one: ${duration(answer.typical.duration_ns)}`;
		delete byId('requests').dataset.sort;
		showGrid(byId('requests'), REQUEST_COLUMNS, requests, goToRequest);
		byId('requests').querySelectorAll('tbody tr')[first].setAttribute('aria-selected', 'true');
		(keepsPlace ? showPath : goToRequest)(requests[first]);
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
