// SPDX-License-Identifier: MIT
// All calls of one span: a histogram of their durations, and a list that the server sorts.
import { ask, latestOnly } from './api.js';
import { button, byId, element, showMessage } from './dom.js';
import { callsText, drawDurations, histogram, rangeText, startDurations } from './durations.js';
import { count, duration, time } from './format.js';
import { showGrid } from './grid.js';
import { jumpTo } from './jump.js';
import { link } from './link.js';
import { followSelection } from './scope.js';
import { state, update } from './state.js';
import { rowAt } from './trace.js';
import { offer } from './widgets.js';

const PAGE_LINES = 100;
// Each question reads the selection, so it fetches several pages.
const FETCHED_LINES = 2000;
const COPIED_LINES = 100000;
const COLUMNS = [
	{ key: 'ns', title: 'duration' },
	{ key: 'rel_ns', title: 'begin', format: time },
	{ key: 'source', title: 'source' },
	{ key: 'thread', title: 'thread', optional: true },
	{ key: 'self_ns', title: 'self' },
	{ key: 'switched_out_ns', title: 'switched out', optional: true },
	{ key: 'interrupted_ns', title: 'interrupted', optional: true },
	{ key: 'stalled_ns', title: 'stalled', optional: true },
	{ key: 'sim_lag_ns', title: 'sim lag', optional: true },
];
const INCOMPLETE_COLUMNS = [
	{ key: 'outcome', title: 'why incomplete', isFixed: true },
	{ key: 'ns', title: 'seen for' },
	...COLUMNS.slice(1),
];
const METHOD =
	"As in Statistics, a duration is without the simulator's lag. A call that lacks an edge, has a loss in it or " +
	"crosses the selection's edge is incomplete, and is in neither the figures nor the histogram.";

/** @typedef {import('./grid.js').Line} Line */

const chooser = element('select', { id: 'calls-span', 'aria-label': 'Span' }),
	status = element('span', { id: 'calls-scope' }),
	figures = element('div', { id: 'calls-figures', title: METHOD }),
	narrowing = element('span', { id: 'calls-narrowing' }),
	position = element('span', { id: 'calls-position' }),
	previous = button('\u2039', () => turnTo(first - PAGE_LINES)),
	next = button('\u203a', () => turnTo(first + PAGE_LINES)),
	list = element('div', { id: 'call-table', class: 'scroll' });
const runPaging = latestOnly(position);

let order = { sort: 'ns', order: 'descending' };
/** The histogram stays while the selection and the span do. */
let shownSelection = '';
/** @type {string[]} These have calls there. */
let spans = [];
let listsIncomplete = false;
/** @type {import('./api.js').Parameters} The list answers this. */
let question = {};
/** @type {Line[]} These have been fetched, of so many that are listed. */
let lines = [];
let listed = 0,
	first = 0;
let reload = () => {};

/** @param {Line} call */
function lineOf(call) {
	const { begin, source, thread } = call.place,
		row = thread && rowAt(source, thread, begin);
	const name = row && row.thread ? row.name : `${call.thread_name} ${thread || ''}`.trim();

	return { ...call, rel_ns: begin, source, thread: name };
}

async function allLines() {
	if (listed <= lines.length) return lines;
	if (listed > COPIED_LINES) {
		showMessage(`A copy takes at most ${callsText(COPIED_LINES)}; select less time, or fewer durations.`);
		return null;
	}
	try {
		return (await ask('calls', { ...question, limit: COPIED_LINES })).lines.map(lineOf);
	} catch (error) {
		showMessage(/** @type {Error} */ (error).message);
		return null;
	}
}

/** @param {import('./grid.js').Order} wanted */
function reorder(wanted) {
	order = wanted;
	reload();
}

function showPage() {
	const page = lines.slice(first, first + PAGE_LINES);
	const range = `${count(first + 1)}\u2013${count(first + page.length)}`;
	/** @param {Line} line */
	const goToCall = line => jumpTo({ ...line.place, name: question.name });

	showGrid(list, listsIncomplete ? INCOMPLETE_COLUMNS : COLUMNS, page, goToCall, {
		paging: { order, reorder, all: allLines },
	});
	list.scrollTop = 0;
	position.textContent = page.length ? `${range} of ${count(listed)}` : '';
	previous.disabled = !first;
	next.disabled = first + PAGE_LINES >= listed;
}

/** @param {number} line */
function turnTo(line) {
	runPaging(async signal => {
		if (line >= lines.length && lines.length < listed) {
			const { key, number } = lines[lines.length - 1];

			position.textContent = 'reading\u2026';
			lines.push(...(await ask('calls', { ...question, key, number }, signal)).lines.map(lineOf));
		}
		first = line;
		showPage();
	});
}

/**
 * @param {number[]} durations
 * @param {boolean} incomplete
 */
function narrow(durations, incomplete = false) {
	const wasIncomplete = listsIncomplete;

	listsIncomplete = incomplete;
	if (String(durations) !== String(state.durations)) update({ calls: chooser.value, durations });
	else if (incomplete !== wasIncomplete) reload();
}

/** @param {string} chosen */
function offerSpans(chosen) {
	const names = [...new Set([chosen, ...spans])].filter(Boolean).sort();

	offer(chooser, names.map(name => [name]), chosen);
}

function clear() {
	const name = state.calls || question.name;

	if (String(state.selection) !== shownSelection || name !== question.name) {
		listsIncomplete = false;
		drawDurations([]);
		figures.replaceChildren();
	}
	if (state.calls && chooser.value !== name) offerSpans(state.calls);
	shownSelection = String(state.selection);
	narrowing.replaceChildren();
	lines = [];
	listed = 0;
	turnTo(0);
}

/** @param {Line} summary */
function showFigures(summary) {
	const quantiles = summary.calls ? ['median', 'p99', 'max'] : [];

	figures.replaceChildren(
		element('strong', {}, callsText(summary.calls)),
		...quantiles.map(name => element('span', {}, `${name} ${duration(summary[`${name}_ns`])}`))
	);
	if (summary.incomplete)
		figures.append(link(`${count(summary.incomplete)} incomplete`, () => narrow([], true), 'List them'));
	if (listsIncomplete || state.durations.length === 2) {
		narrowing.replaceChildren(
			listsIncomplete ? 'Incomplete ' : `${rangeText(state.durations)} `,
			link('Show all', () => narrow([]))
		);
	}
}

/**
 * Without a choice it is the span that takes the most time.
 * @param {import('./scope.js').Window} window
 * @param {AbortSignal} signal
 * @returns {Promise<string>}
 */
async function spanToList(window, signal) {
	if (state.calls) return state.calls;

	const [busiest] = (await ask('statistics', window, signal)).spans;

	return busiest ? busiest.name : '';
}

/**
 * @param {import('./scope.js').Window} window
 * @param {AbortSignal} signal
 */
async function load(window, signal) {
	const name = await spanToList(window, signal);
	const [least = '', most = ''] = state.durations.length === 2 ? state.durations.map(Math.round) : [];
	const incomplete = listsIncomplete ? 1 : '';

	question = { ...window, ...order, name, least, most, incomplete, limit: FETCHED_LINES };

	const { summary, lines: fetched } = await ask('calls', question, signal);

	spans = summary.spans;
	offerSpans(name);
	lines = fetched.map(lineOf);
	listed = summary.listed;
	drawDurations(summary.bars);
	showFigures(summary);
	showPage();
	if (!name) return 'It has no spans.';
	if (summary.clipped) return `Of the incomplete calls, its edges cut ${count(summary.clipped)}.`;
	return summary.calls ? 'Drag on the histogram to select durations.' : `It has no complete call of ${name}.`;
}

export function startCalls() {
	const gap = element('span', { class: 'gap' });

	Object.assign(previous, { id: 'calls-previous', title: 'The page before' });
	Object.assign(next, { id: 'calls-next', title: 'The next page' });
	byId('calls').replaceChildren(
		element('div', { class: 'tools' }, chooser, status, gap, narrowing, position, previous, next),
		element('div', { class: 'split' }, element('div', { id: 'calls-picture' }, figures, histogram), list)
	);
	chooser.onchange = () => update({ calls: chooser.value, durations: [] });
	startDurations(narrow);
	reload = followSelection('calls', status, ['calls', 'durations'], load, clear);
}
