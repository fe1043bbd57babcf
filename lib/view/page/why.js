// SPDX-License-Identifier: MIT
// The slowest requests by their roots, where their time went, and their paths on the chart.
import { ask, latestOnly } from './api.js';
import { highlights, redraw } from './chart.js';
import { button, byId, element, inputById } from './dom.js';
import { count, duration } from './format.js';
import { showGrid } from './grid.js';
import { jumpTo } from './jump.js';
import { link } from './link.js';
import { listen, state, update } from './state.js';
import { trace } from './trace.js';
import { failInPageWords, inPageWords } from './wording.js';

const REQUEST_COLUMNS = [
	{ key: 'number', title: 'number' },
	{ key: 'net_ns', title: 'took' },
	{ key: 'role', title: 'role', optional: true },
	{ key: 'found', title: 'root' },
	{ key: 'sim_lag_ns', title: 'plus sim lag', optional: true },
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

const status = element('span', { id: 'why-status', class: 'scope' }),
	run = latestOnly(status);
/** @type {{ question: string, answer: Line, covered: number | null } | null} It has covered so much, if not all. */
let slowest = null;
/** @type {Line[]} */
let listed = [];
/** @type {Line | undefined} */
let shown;
let hasAsked = false;

const question = () => JSON.stringify(state.frames || state.of);

/**
 * A path that is too long is not listed.
 * @param {Line} [request]
 * @returns {Line[]}
 */
function stepsOf(request) {
	return (request && request.path) || [];
}

/**
 * @param {Line} part
 * @returns {Line | undefined}
 */
function longestStep(part) {
	return stepsOf(shown)
		.filter(step => step.kind === part.kind && (!part.name || step.name === part.name))
		.filter(step => ['source', 'thread_name', 'behind'].every(key => step[key] === part[key]))
		.sort((a, b) => b.ns - a.ns)[0];
}

/** @param {Line} part */
function goToPart(part) {
	const step = /** @type {Line} */ (longestStep(part));

	jumpTo({ begin: step.rel_ns, end: step.rel_ns + step.ns, source: step.source || '', thread: step.thread });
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
				...[root.doubt, slowest && slowest.answer.doubt].map(
					doubt => doubt && `Doubt: ${inPageWords(doubt)}`
				),
				describePart('Takes the most time', largest),
				describePart('Has grown most', cause),
			]
		: [];

	byId('why-verdict').replaceChildren(
		...lines.filter(Boolean).map(line => element('li', { class: /^Doubt/.test(line) ? 'alarm' : '' }, line))
	);
}

/** @param {Line} request */
const rootOf = ({ root }) => (root.has_grown ? root.summary : 'about typical');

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
				role: !isSlow
					? ''
					: finding.victim_numbers.includes(request.number)
						? 'victim'
						: 'culprit',
				found:
					request.root.summary +
					(!place && isSlow && finding.victims ? `; ${victims}` : ''),
			}));
	});
	const others = explained.filter(request => !found.some(({ number }) => number === request.number));

	return found.concat(others.map(request => ({ ...request, found: rootOf(request) })));
}

/** @param {Line} [request] */
function showPath(request) {
	shown = request;
	showVerdict(request);
	highlights.path = /** @type {typeof highlights.path} */ (
		stepsOf(request).filter(step => step.kind !== 'sim_lag')
	);
	showGrid(byId('parts'), PART_COLUMNS, request ? request.parts : [], goToPart, {
		isActive: part => Boolean(longestStep(part)),
	});
	/** @type {HTMLButtonElement} */ (byId('hide-path')).disabled = !request;
	for (const row of byId('requests').querySelectorAll('tbody tr'))
		row.setAttribute(
			'aria-selected',
			String(row.children[0].textContent === (request && count(request.number)))
		);
	redraw();
}

/** @param {Line} [request] */
function choose(request) {
	showPath(request);
	update({ request: request ? request.number : null });
}

/** @param {Line} request */
function goToRequest(request) {
	const { rel_ns: begin, duration_ns: ns, root } = request;

	jumpTo({ begin, end: begin + ns, source: root.source || '', thread: root.thread_id || 0 });
	choose(request);
}

/**
 * Requests are ranked and judged without the simulator's lag.
 * @param {Line} request
 */
const netOf = request => request.duration_ns - request.sim_lag_ns;

/** @param {Line[]} requests */
function showList(requests) {
	listed = requests.map(request => ({ ...request, net_ns: netOf(request) }));
	delete byId('requests').dataset.sort;
	showGrid(byId('requests'), REQUEST_COLUMNS, listed, goToRequest);
}

/** @param {NonNullable<typeof slowest>} found */
function showStatus({ answer, covered }) {
	const scope = covered === null ? 'in all' : `in the first ${duration(covered)} of a trace that grows`;

	status.title = `${count(answer.count)} ${scope}; a typical one: ${duration(netOf(answer.typical))}`;
	status.replaceChildren(...(covered === null ? [] : [link('Update', refresh), ' ']), status.title);
}

/**
 * @param {import('./api.js').Parameters} more
 * @param {AbortSignal} signal
 */
const askWhy = (more, signal) =>
	ask('why', { ...(state.frames ? { frames: 1 } : { of: state.of }), ...more }, signal).catch(failInPageWords);

/**
 * @param {boolean} mayTakeFrames
 * @param {AbortSignal} signal
 */
async function findSlowest(mayTakeFrames, signal) {
	if (slowest && slowest.question === question()) return slowest;

	const covered = trace.growing ? trace.end - trace.begin : null,
		orFrames = mayTakeFrames && !state.of && trace.rows.some(row => row.task);

	slowest = null;
	showList([]);

	const answer = await askWhy(orFrames ? { or_frames: 1 } : {}, signal);

	update({ frames: answer.frames });
	slowest = { question: question(), answer, covered };
	showList(byFinding(answer));
	return slowest;
}

/**
 * This lists the slowest, and chooses one request. One that is not among them is put above them.
 * @param {number | null} number Null is the first of the list.
 * @param {{ jumps?: boolean, mayTakeFrames?: boolean }} manner
 */
function explain(number, { jumps = false, mayTakeFrames = true } = {}) {
	hasAsked = true;
	showPath();
	run(async signal => {
		status.textContent = 'reading the whole trace\u2026';
		status.title = '';

		const found = await findSlowest(mayTakeFrames, signal);

		if (number !== null && !listed.some(request => request.number === number)) {
			const [own] = (await askWhy({ request: number }, signal)).requests;

			showList([{ ...own, found: rootOf(own) }, ...byFinding(found.answer)]);
		}
		if (signal.aborted) return;
		showStatus(found);
		(jumps && state.tab === 'why' ? goToRequest : choose)(
			listed.find(each => each.number === number) || listed[0]
		);
	});
}

function refresh() {
	slowest = null;
	explain(state.request);
}

/** @param {boolean} mayTakeFrames */
function explainTyped(mayTakeFrames) {
	const field = inputById('why-number'),
		frames = inputById('why-frames').checked;

	field.min = frames ? '0' : '1';
	if (!field.reportValidity()) return;
	if (slowest && slowest.covered !== null) slowest = null;
	update({ of: inputById('why-of').value.trim(), frames, request: null });
	explain(field.value ? field.valueAsNumber : null, { jumps: true, mayTakeFrames });
}

function followRestored() {
	inputById('why-of').value = state.of;
	inputById('why-number').value = '';
	if (state.request === null && slowest && slowest.question === question()) {
		showPath();
		run(async () => showStatus(/** @type {NonNullable<typeof slowest>} */ (slowest)));
	} else if (state.request !== null || state.tab === 'why') {
		explain(state.request);
	} else {
		hasAsked = false;
		slowest = null;
		showPath();
		run(async () => showList([]));
	}
}

function offerSpans() {
	const spans = new Set(trace.tracepoints.flatMap(({ count, span }) => (count && span ? [span] : [])));

	if (spans.size !== byId('span-names').children.length)
		byId('span-names').replaceChildren(...[...spans].map(value => element('option', { value })));
}

function buildTab() {
	const of = element('input', { id: 'why-of', list: 'span-names', placeholder: 'push to pop, or a span' }),
		frames = element('input', { id: 'why-frames', type: 'checkbox' }),
		number = element('input', { id: 'why-number', type: 'number', max: 1e15, placeholder: 'slowest' });
	const verdict = element('ul', { id: 'why-verdict' });

	of.oninput = () => (frames.checked = frames.checked && !of.value);
	of.onkeydown = number.onkeydown = event => (event.key === 'Enter' ? explainTyped(true) : undefined);
	frames.onchange = () => {
		number.value = '';
		if (frames.checked) of.value = '';
		explainTyped(false);
	};
	byId('why').replaceChildren(
		element(
			'div',
			{ class: 'tools' },
			element('label', {}, 'Requests ', of),
			element('datalist', { id: 'span-names' }),
			element('label', {}, frames, ' Frames'),
			element('label', {}, 'Number ', number),
			Object.assign(
				button('Explain', () => explainTyped(true)),
				{ id: 'explain' }
			),
			Object.assign(
				button('Hide the path', () => choose()),
				{ id: 'hide-path', disabled: true }
			),
			status
		),
		element(
			'div',
			{ class: 'split' },
			element('div', { class: 'scroll', id: 'requests' }),
			element('div', { class: 'scroll', id: 'why-request' }, verdict, element('div', { id: 'parts' }))
		)
	);
}

export function startWhy() {
	buildTab();
	offerSpans();
	listen(['frames'], () => (inputById('why-frames').checked = state.frames));
	listen(['restored'], followRestored);
	// A tab that an address has opened is dealt with first, and leaves the chart where it is.
	listen(['tab'], () => queueMicrotask(() => state.tab === 'why' && !hasAsked && explain(null, { jumps: true })));
	listen(['grown'], () => {
		offerSpans();
		if (!slowest || slowest.covered === null || trace.growing) return;
		slowest = null;
		followRestored();
	});
}
