// SPDX-License-Identifier: MIT
// The pane that says all that is known of the picked span or event.
import { ask, latestOnly } from './api.js';
import { describe } from './caption.js';
import { button, byId, element, swatch } from './dom.js';
import { bytes, count, duration, time } from './format.js';
import { jumpTo } from './jump.js';
import { link } from './link.js';
import { colourOf } from './look.js';
import { itemNear, outline, setOutline } from './pick.js';
import { noteStamp, pickAgain } from './stamp.js';
import { listen, select, state, update } from './state.js';
import { fullName, lanesOf, rowAt, trace } from './trace.js';

/**
 * @typedef {import('./trace.js').Row} Row
 * @typedef {import('./state.js').Picked} Picked
 * @typedef {{ name: string, begin: number, source: string, thread: number, outer?: number, is_firing?: boolean }} Place
 * @typedef {{ name: string, value: string }} Value
 * @typedef {Place & { fields: Value[], context: Value[], locations: { file: string, line: number }[] }} TraceEvent
 * @typedef {Place & { depth: number, end?: number, outcome?: string, lacks?: string } & Record<string, any>} Span
 * @typedef {object} Arrow
 * @property {string} name
 * @property {Place | null} from
 * @property {Place | null} to
 * @property {boolean} leaves It begins at the picked one.
 * @property {number} [sent] If that is later than its origin begins.
 * @property {number} [ns] It includes the lag.
 * @property {number} [sim_lag_ns]
 * @property {number} [bytes]
 * @typedef {object} Details
 * @property {TraceEvent[]} events
 * @property {Arrow[]} arrows
 * @property {number} arrow_count
 * @property {Span} [span]
 * @property {Place} [parent]
 * @property {Place[]} [edges] Of a declared span.
 * @property {import('./api.js').Parameters} [see] This asks for the span that the picked one ends, or is a piece of.
 * @property {boolean} [is_partial]
 * @typedef {[string, ...(Node | string)[]]} Line
 */

// Reading again takes at most one part in so many of the time.
const REFRESH_SHARE = 10;
const SPENT = {
	switched_out_ns: 'Switched out',
	interrupted_ns: 'Interrupted',
	stalled_ns: 'Stalled',
};
/** @type {Record<string, string>} */
const OUTCOMES = {
	cut: 'the recording or its thread does not reach that far',
	disturbed: 'events were lost, or its tracepoints were switched',
	unbalanced: 'nothing in the trace explains that',
};
const status = byId('details-status'),
	run = latestOnly(status, load);
/** @type {Details} */
const NO_DETAILS = { events: [], arrows: [], arrow_count: 0 };
let shown = NO_DETAILS;
/** What has not ended in a growing trace is read again after this time. */
let refreshAt = Infinity;

/** @param {number} ns */
const exactly = ns => element('span', { title: `${count(ns)} ns` }, duration(ns));

/** @param {Place} place */
const rowOf = ({ name, source, thread, begin, is_firing }) =>
	(is_firing && trace.rows.find(row => row.task === name && row.source === source)) ||
	rowAt(source, thread, begin);

/** @param {Place} place */
const go = place => jumpTo({ ...place, row: rowOf(place) });

/** @param {Place} place */
function whereIs(place) {
	const row = rowAt(place.source, place.thread, place.begin);

	return row ? fullName(row) : place.source;
}

/**
 * @param {string} title
 * @param {Line[]} lines
 */
function section(title, lines) {
	const rows = lines.map(([name, ...value]) =>
		element('tr', {}, element('th', {}, name), element('td', {}, ...value))
	);

	return lines.length ? [title ? element('h3', {}, title) : '', element('table', {}, ...rows)] : [];
}

/**
 * @param {Place} place
 * @returns {Line[]}
 */
function placeLines(place) {
	const row = rowAt(place.source, place.thread, place.begin);
	/** @type {Line[]} */
	const thread = place.thread ? [['Thread', row && row.thread ? row.name : String(place.thread)]] : [];

	return [['On', place.source], ...thread];
}

/**
 * @param {Span} span
 * @returns {Line[]}
 */
function spanLines(span) {
	const { begin, end, outcome = '', lacks } = span;
	/** @type {Line[]} */
	const lines = [[lacks === 'begin' ? 'Ends' : 'Begins', time(begin)]];

	if (end === undefined) return lines;
	if (lacks !== 'begin') {
		const lag = span.sim_lag_ns,
			bound = lacks ? 'at least ' : '';

		lines.push(['Duration', bound, exactly(end - begin), lag ? ", with the simulator's lag" : '']);
		if (lag)
			lines.push(
				["Simulator's lag", exactly(lag)],
				['Without the lag', bound, exactly(end - begin - lag), ', as in Statistics']
			);
		lines.push(['Self time', exactly(span.self_ns)]);
		for (const [key, title] of Object.entries(SPENT))
			if (span[key]) lines.push([title, exactly(span[key])]);
	}
	if (lacks === 'end' && trace.growing && outcome === 'cut')
		lines.push(['Incomplete', 'It has not ended so far.']);
	else if (outcome !== 'complete')
		lines.push([
			'Incomplete',
			`${lacks ? `It lacks its ${lacks}` : 'It is in doubt'}: ${OUTCOMES[outcome]}.`,
		]);
	return lines;
}

/** @param {string} path */
const pathOf = path => element('div', { class: 'path', title: path }, element('bdi', { dir: 'ltr' }, path));

/**
 * An event does not say which of its tracepoint's sites has made it.
 * @param {TraceEvent} event
 */
function eventSection({ name, fields, context, locations }) {
	const sites = [...new Set(locations.map(({ file, line }) => `${file}:${line}`))];
	/** @type {Line[]} */
	const lines = [];

	for (const field of fields) lines.push([field.name, element('code', {}, field.value)]);
	for (const field of context) lines.push([`context.${field.name}`, element('code', {}, field.value)]);
	if (sites.length) lines.push([sites.length > 1 ? 'Source line, one of' : 'Source line', ...sites.map(pathOf)]);
	return section(name, lines);
}

/**
 * @param {Arrow} arrow
 * @returns {Line}
 */
function arrowLine(arrow) {
	const other = arrow.leaves ? arrow.to : arrow.from,
		{ ns, sim_lag_ns: lag = 0 } = arrow;
	const lagged = lag ? `, and ${duration(lag)} of the simulator's lag` : '';
	const facts = [
		arrow.name,
		arrow.bytes ? bytes(arrow.bytes) : '',
		ns === undefined ? '' : duration(ns - lag) + lagged,
	];

	return [
		arrow.leaves ? 'To' : 'From',
		other
			? link(`${other.name} on ${whereIs(other)}`, () => go(other), time(other.begin))
			: 'nothing in this trace',
		element('div', { class: 'faint' }, facts.filter(Boolean).join(' \u00b7 ')),
	];
}

/** @param {Arrow} arrow */
function drawnArrow({ from, to, sent, ns = 0 }) {
	const [tail, head] = from && to ? [rowOf(from), rowOf(to)] : [];
	const at = sent === undefined && from ? from.begin : Number(sent);

	return tail && head ? [{ sent: at, from: tail.id, received: at + ns, to: head.id }] : [];
}

/**
 * @param {string} name
 * @param {(Node | string)[]} content
 */
function fill(name, content) {
	const isSpan = outline.kind === 'spans';

	byId('details-name').replaceChildren(isSpan || outline.kind === 'instants' ? swatch('var(--name)') : '', name);
	byId('details-name').style.setProperty('--name', colourOf(name));
	byId('details-name').title = name;
	byId('details-actions').replaceChildren(
		outline.end > outline.begin ? button('Measure', () => select(outline.begin, outline.end)) : '',
		isSpan ? button('All calls', () => update({ tab: 'calls', calls: name, durations: [] })) : ''
	);
	byId('details-body').replaceChildren(...content);
}

/**
 * These are all that the chart knows.
 * @param {Row} row
 * @returns {Line[]}
 */
function plainLines(row) {
	const { begin, end } = outline;
	/** @type {Line[]} */
	const lines = end > begin ? [['Duration', exactly(end - begin)]] : [];

	return [[end > begin ? 'Begins' : 'At', time(begin)], ...lines, ['Row', fullName(row)]];
}

/**
 * @param {Row} row
 * @param {Details} details
 */
function render(row, details) {
	const { span, parent, events, edges, arrows, arrow_count: total } = details;
	/** @type {Line[]} */
	const lines = [];

	shown = details;
	if (span) {
		const { begin, name, depth, end = Math.max(begin, outline.end) } = span;

		setOutline({ begin, end, name, depth: row.task ? 0 : depth, kind: 'spans' });
		lines.push(...spanLines(span), ...placeLines(span));
	} else if (events.length && !edges && outline.kind !== 'losses') {
		lines.push(['At', time(events[0].begin)], ...placeLines(events[0]));
	} else {
		lines.push(...plainLines(row));
	}
	if (parent) lines.push(['Parent', link(parent.name, () => go(parent), time(parent.begin))]);
	for (const edge of edges || []) lines.push(['Edge', link(`${edge.name} on ${whereIs(edge)}`, () => go(edge))]);
	setOutline({ arrows: arrows.flatMap(drawnArrow) });
	fill(outline.name, [
		...section('', lines),
		...section(
			total > arrows.length ? `Arrows: ${arrows.length} of ${count(total)}` : 'Arrows',
			arrows.map(arrowLine)
		),
		...events.flatMap(eventSection),
	]);
}

/**
 * The server first answers within a moment, and for a long span it is then asked again.
 * @param {Row} row
 * @param {import('./api.js').Parameters} question
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
async function inspect(row, question, signal) {
	/** @type {Details} */
	let details = await ask('details', { ...question, hurry: 1 }, signal);

	if (details.see) {
		await inspect(row, { ...details.see, end: question.begin }, signal);
		return;
	}
	if (details.is_partial) {
		if (shown === NO_DETAILS) render(row, details);
		status.textContent = 'reading on to its end\u2026';
		details = await ask('details', question, signal);
	}
	for (const { name, begin, source, thread } of details.edges || [])
		details.events.push(
			...(await ask('details', { name, begin, source, thread, hurry: 1 }, signal)).events.slice(0, 1)
		);
	render(row, details);
}

/**
 * A state or a counter's value has no event of its own.
 * @param {Row} row
 * @param {Picked} picked
 * @param {AbortSignal} signal
 */
async function showItem(row, { begin, name, kind = '' }, signal) {
	const [lane] = lanesOf(row, kind),
		item = lane && (await itemNear(lane, begin, 0, signal));
	const thread =
		kind === 'running' &&
		trace.rows.find(
			({ name: own, kind: its, until = begin }) => its === 'thread' && own === name && begin <= until
		);
	/** @type {Line[]} */
	const lines = [];

	if (item && kind === 'counter')
		lines.push(['Value', describe({ lane, row, y: 0, height: 0, thin: false }, item).split('\n')[0]]);
	if (thread) lines.push(['Thread', link(name, () => jumpTo({ begin, row: thread }))]);
	fill(name, section('', [...lines, ...plainLines(row)]));
}

/**
 * @param {Row} row
 * @param {Picked} picked
 * @param {AbortSignal} signal
 */
async function describePicked(row, picked, signal) {
	const { name, begin, end = '', nth = '', outer = '', kind = 'spans' } = picked;
	// A transfer is drawn in its cluster's row, whichever core has made it.
	const place = { source: row.kind === 'dma' ? '' : row.source, thread: row.thread };

	if (kind === 'spans' || kind === 'instants')
		await inspect(row, { name, begin, end, nth, outer, ...(nth === '' ? place : {}) }, signal);
	// A card reports a loss when it is over.
	else if (kind === 'losses')
		await inspect(row, { name, begin: row.kind === 'cpu' ? begin : end, ...place }, signal);
	else await showItem(row, picked, signal);
}

/** What the pane has stays until the answer is there. */
function refresh() {
	const { picked } = state,
		row = trace.rows[outline.row],
		start = performance.now(),
		wasGrowing = trace.growing;

	refreshAt = Infinity;
	run(async signal => {
		status.textContent = '';
		if (!picked || !row || (await pickAgain(picked, signal))) return;
		await describePicked(row, picked, signal);
		status.textContent = '';
		if (wasGrowing && !picked.stamp && shown.events.length) await noteStamp(picked, shown.events, signal);

		const { events, span, arrows } = shown,
			isOpen =
				!events.length ||
				(span && span.lacks === 'end') ||
				arrows.some(({ from, to }) => !from || !to);

		if (wasGrowing && isOpen) refreshAt = performance.now() + REFRESH_SHARE * (performance.now() - start);
	});
}

function load() {
	const row = trace.rows[outline.row];

	shown = NO_DETAILS;
	byId('details').hidden = !state.picked;
	if (state.picked && row) fill(state.picked.name, section('', plainLines(row)));
	refresh();
}

/** @param {boolean} leaves */
export function followArrow(leaves) {
	const [other] = shown.arrows
		.filter(arrow => arrow.leaves === leaves)
		.flatMap(arrow => (leaves ? arrow.to : arrow.from) || []);

	if (other) go(other);
}

export function startDetails() {
	listen(['picked'], load);
	listen(['grown'], () => refreshAt < (trace.growing ? performance.now() : Infinity) && refresh());
	listen(['look'], () => byId('details-name').style.setProperty('--name', colourOf(outline.name)));
	byId('close-details').onclick = () => update({ picked: null });
}
