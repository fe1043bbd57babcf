// SPDX-License-Identifier: MIT
// The header's count of lost events, the list of losses behind it, and their marks on the overview.
import { ask, latestOnly } from './api.js';
import { activeRow, byId, element } from './dom.js';
import { dropDown } from './dropdown.js';
import { count, duration, time } from './format.js';
import { jumpTo } from './jump.js';
import { link } from './link.js';
import { Census, horizon, jumpToEvent, onGrowth, origin, pagesBetween, precedes } from './matches.js';
import { setMarks } from './overview.js';
import { lanesOf, trace } from './trace.js';

const AT_ONCE = 200,
	LANES_AT_ONCE = 2000;
const QUESTION = { losses: 1, limit: AT_ONCE };

const summary = element('summary', { title: 'List the losses' }),
	none = element('span', {}, '0 lost'),
	lines = element('tbody', { id: 'loss-rows' }),
	status = element('p', { id: 'loss-status' });
const titles = element(
	'tr',
	{},
	element('th', {}, 'begins'),
	element('th', { class: 'number' }, 'lasts'),
	element('th', {}, 'where'),
	element('th', { class: 'number', title: 'Events lost' }, 'lost')
);
const list = element('div', { class: 'scroll' }, element('table', {}, element('thead', {}, titles), lines));
const menu = dropDown('loss-menu', summary, [list, status], refresh),
	run = latestOnly(status, refresh);
/** @type {Census} */
let census;
/** @type {import('./matches.js').Place} The list has all losses before it. */
let listed;
let wanted = AT_ONCE;

/**
 * A board or a process does not say how long a loss was, and reports it when it is over.
 * @param {import('./matches.js').TraceEvent & { begin?: number, ns?: number, goes_on?: boolean }} loss
 */
function lineOf(loss) {
	const { begin = loss.at, ns, goes_on: goesOn } = loss;
	const cells = [
		element('td', {}, `${ns ? '' : 'by '}${time(begin)}`),
		element('td', { class: 'number' }, ns ? `${goesOn ? 'over ' : ''}${duration(ns)}` : 'unknown'),
		element('td', { title: loss.source }, loss.source),
		element('td', { class: 'number' }, loss.lost ? count(loss.lost) : 'unknown'),
	];

	return activeRow(cells, () => {
		menu.open = false;
		if (goesOn) jumpTo({ begin, end: loss.at, source: loss.source });
		else jumpToEvent(loss);
		byId('chart').focus();
	});
}

function showMore() {
	wanted = lines.children.length + AT_ONCE;
	refresh();
}

function describe() {
	const { lost, matched, isComplete } = census,
		shown = lines.children.length;

	status.textContent = `${count(lost)} lost in ${count(matched)} place${matched === 1 ? '' : 's'}`;
	if (!isComplete || trace.growing) status.append(' so far');
	if (shown && shown < matched) status.append(`; the first ${count(shown)} are listed. `, link('More', showMore));
}

const wantsLines = () => menu.open && lines.children.length < wanted && precedes(listed, horizon());

/** @param {AbortSignal} signal */
async function load(signal) {
	if (wantsLines()) {
		for await (const page of pagesBetween(QUESTION, listed, horizon(), signal)) {
			lines.append(...page.events.map(lineOf));
			listed = page.next;
			if (!wantsLines()) break;
		}
	}
	while (!census.isComplete) {
		describe();
		await census.advance(signal);
		setMarks('loss', census.marks);
	}
	describe();
}

/** A trace without losses is not read for them. */
function refresh() {
	const hasAny = trace.lost > 0 || trace.rows.some(row => lanesOf(row, 'losses').length);
	const shown = hasAny ? menu : none;

	summary.textContent = trace.lost ? `${count(trace.lost)} lost` : 'some lost';
	if (!shown.isConnected) byId('losses').replaceChildren(shown);
	if (hasAny) run(load);
}

function forget() {
	census = new Census(QUESTION);
	listed = origin();
	lines.replaceChildren();
	setMarks('loss', census.marks);
}

/**
 * This gives a sentence for a tab whose numbers are of that window, or nothing if no loss overlaps it.
 * @param {Record<string, number>} window
 * @param {AbortSignal} signal
 */
export async function lossRemark({ from = trace.begin, to = trace.end }, signal) {
	const ids = trace.rows.flatMap(row => lanesOf(row, 'losses')).map(lane => lane.id);

	while (ids.length) {
		/** @type {number[][]} Each item has four numbers, and begins with its times. */
		const lanes = await ask('chart', { from, to, lanes: ids.splice(0, LANES_AT_ONCE).join() }, signal);

		if (lanes.some(list => list.some((begin, i) => i % 4 === 0 && begin <= to && list[i + 1] >= from)))
			return 'Events were lost in it. ';
	}
	return '';
}

export function startLosses() {
	forget();
	onGrowth(refresh, forget);
	refresh();
}
