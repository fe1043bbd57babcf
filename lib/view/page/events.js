// SPDX-License-Identifier: MIT
// The event table. It holds one unbroken run of the matches, which grows at whichever end is near the view.
import { latestOnly } from './api.js';
import { activeRow, button, byId, element, swatch } from './dom.js';
import { dropDown } from './dropdown.js';
import { extractButton } from './extract.js';
import { COLUMNS, columnBoxes, conditionBox, isFiltered, startFilters, tableQuestion } from './filters.js';
import { clamp, count, time } from './format.js';
import { colourOf, ruleColour } from './look.js';
import { horizon, jumpToEvent, onGrowth, origin, pageFrom, pagesBefore, pagesBetween, precedes } from './matches.js';
import { listen, state, update } from './state.js';
import { rowAt, trace } from './trace.js';

const PAGE = 100,
	KEPT_MAX = 1000,
	SAME_TIME_AT_ONCE = 5000;

/**
 * @typedef {import('./matches.js').Place} Place
 * @typedef {import('./matches.js').TraceEvent} TraceEvent
 * @typedef {import('./matches.js').Page} Page
 * @typedef {{ first: Place, next: Place, events: TraceEvent[] }} Run It has all matches from `first` until `next`.
 */

const status = element('span', { id: 'table-status' }),
	lines = element('tbody', { id: 'event-rows' }),
	titles = element('tr', { id: 'filters' }, ...columnBoxes.map(box => element('th', {}, box))),
	table = element('table', { id: 'event-table' }, element('thead', {}, titles), lines),
	scroll = element('div', { class: 'scroll', id: 'table-scroll' }, table);
const run = latestOnly(status, refresh);
/** @type {Run | null} */
let loaded = null;
/** @type {Place | null} This is the event that is picked in the chart. */
let marked = null;
/** This is the question that the lines answer, as JSON. */
let answered = '';
let mustFollow = true;

/** @param {TraceEvent} event */
const isMarked = ({ at, nth }) => marked !== null && at === marked.at && nth === marked.nth;

/**
 * @param {Element} line
 * @param {TraceEvent} event
 */
function decorate(line, event) {
	const { style } = /** @type {HTMLElement} */ (line);

	style.setProperty('--name', colourOf(event.name));
	style.setProperty('--rule', ruleColour(event.name, event.fields));
	line.setAttribute('aria-selected', String(isMarked(event)));
}

/** The lines themselves stay, since one may have the focus. */
function decorateAll() {
	if (loaded) loaded.events.forEach((event, i) => decorate(lines.children[i], event));
}

/** @param {TraceEvent} event */
function lineOf(event) {
	const cells = COLUMNS.map(column => element('td', { title: event[column] }, event[column]));
	const line = activeRow(cells, () => jumpToEvent(event));

	cells[COLUMNS.indexOf('source')].replaceChildren(element('bdi', {}, event.source));
	cells[COLUMNS.indexOf('name')].prepend(swatch('var(--name)'));
	decorate(line, event);
	return line;
}

function clear() {
	loaded = null;
	lines.replaceChildren();
	status.textContent = status.title = '';
}

/**
 * @param {Run} part
 * @param {string} rest This says how the user gets what is missing.
 */
function describe({ first, next, events }, rest) {
	const isWhole = !precedes(origin(), first) && !precedes(next, horizon());
	const share = Math.min(99, Math.floor((100 * (next.at - first.at)) / (horizon().at - trace.begin)));
	const [one, many] = isFiltered() ? ['match', 'matches'] : ['event', 'events'];
	const found = `${count(events.length)} ${events.length === 1 ? one : many}`;
	const hidesPicked = isFiltered() && marked && !precedes(marked, first) && precedes(marked, next);
	const all = trace.options.length ? 'loaded part' : 'whole trace';

	if (isWhole) status.textContent = `${found} in the ${trace.growing ? 'trace so far' : all}`;
	else if (isFiltered()) status.textContent = `${found}, ${share || 'under 1'}% searched; ${rest}`;
	else status.textContent = `${found}; ${rest}`;
	if (hidesPicked && !events.some(isMarked)) status.append('. The filters hide the picked event.');
	status.title = `${status.textContent}\nFrom ${time(first.at)} to ${time(Math.min(next.at, trace.end))}`;
}

/**
 * This changes what lies above the view, without moving what the user sees.
 * @param {() => void} change
 */
function holdingStill(change) {
	const { scrollTop } = scroll,
		before = lines.offsetHeight;

	change();
	scroll.scrollTop = scrollTop + lines.offsetHeight - before;
}

/**
 * @param {Run} part
 * @param {Page} page
 */
function append(part, { events, next }) {
	const surplus = part.events.push(...events) - KEPT_MAX;

	part.next = next;
	lines.append(...events.map(lineOf));
	if (surplus <= 0) return;
	part.events.splice(0, surplus);
	part.first = part.events[0];
	holdingStill(() => [...lines.children].slice(0, surplus).forEach(line => line.remove()));
}

/**
 * @param {Run} part
 * @param {{ first: Place, events: TraceEvent[] }} page
 */
function prepend(part, { events, first }) {
	part.events.unshift(...events);
	part.first = first;
	holdingStill(() => lines.prepend(...events.map(lineOf)));
	if (part.events.length <= KEPT_MAX) return;
	[part.next] = part.events.splice(KEPT_MAX);
	[...lines.children].slice(KEPT_MAX).forEach(line => line.remove());
}

/**
 * This scrolls no further than it takes to show the line with one neighbour on each side.
 * @param {number} index
 */
function scrollToLine(index) {
	const line = /** @type {HTMLElement | undefined} */ (lines.children[index]);

	if (!line) return;

	const { offsetTop: top, offsetHeight: height } = line;

	scroll.scrollTop = Math.min(
		top - titles.offsetHeight - height,
		Math.max(scroll.scrollTop, top + 2 * height - scroll.clientHeight)
	);
}

/** @param {Run} part */
const wantsLater = part =>
	scroll.scrollHeight - scroll.scrollTop < 2 * scroll.clientHeight && precedes(part.next, horizon());
/** @param {Run} part */
const wantsEarlier = part => scroll.scrollTop < scroll.clientHeight && precedes(origin(), part.first);

/**
 * This reads on until the view has a screen of lines beyond each edge, or the trace has no more.
 * @param {Run} part
 * @param {AbortSignal} signal
 */
async function fill(part, signal) {
	const question = { ...tableQuestion(), limit: PAGE };

	while (wantsLater(part) || wantsEarlier(part)) {
		describe(part, 'searching');
		if (wantsLater(part)) {
			append(part, await pageFrom(question, part.next, horizon(), signal));
			continue;
		}
		for await (const page of pagesBefore(question, part.first, signal)) {
			prepend(part, page);
			describe(part, 'searching');
			if (!wantsEarlier(part)) break;
		}
	}
	describe(part, 'scroll for more');
}

/**
 * This gives the place of the picked thing's event. Where the chart does not know it, that is the first event of
 * this time in the chosen row.
 * @param {number} at
 * @param {AbortSignal} signal
 * @returns {Promise<Place | null>}
 */
async function findPicked(at, signal) {
	const { picked } = state,
		row = trace.rows[state.row],
		question = { limit: SAME_TIME_AT_ONCE };
	/** @type {TraceEvent[]} */
	const found = [];

	if (picked && typeof picked.nth === 'number') return { at, nth: picked.nth };
	if (!row) return null;
	for await (const page of pagesBetween(question, { at, nth: 0 }, { at: at + 1, nth: 0 }, signal))
		found.push(...page.events.filter(({ source, thread }) => isIn(row.id, source, Number(thread), at)));
	return found.find(({ name }) => picked && name.startsWith(picked.name)) || found[0] || null;
}

/**
 * The kernel's events are drawn in their CPU's row, and not in their thread's.
 * @param {number} id
 * @param {string} source
 * @param {number} thread
 * @param {number} at
 */
const isIn = (id, source, thread, at) => [thread, 0].some(each => (rowAt(source, each, at) || { id: -1 }).id === id);

/**
 * This marks the picked event, and gives the place that the table is to show, if any.
 * @param {AbortSignal} signal
 */
async function follow(signal) {
	const at = state.picked ? state.picked.begin : state.cursor;

	marked = at === null ? null : await findPicked(at, signal);
	decorateAll();
	if (at === null && (loaded || answered)) return null;
	if (marked && precedes(marked, horizon())) return marked;
	return { at: clamp(at === null ? state.from : at, trace.begin, trace.end), nth: 0 };
}

/** @param {AbortSignal} signal */
async function load(signal) {
	const question = tableQuestion(),
		key = JSON.stringify(question);

	if (key !== answered) clear();

	const place = mustFollow ? await follow(signal) : null;

	if (signal.aborted) return;
	if (!loaded || (place && (precedes(place, loaded.first) || !precedes(place, loaded.next)))) {
		const first = place || origin(),
			page = await pageFrom({ ...question, limit: PAGE }, first, horizon(), signal);

		clear();
		loaded = { first, next: first, events: [] };
		append(loaded, page);
	}
	answered = key;
	mustFollow = false;
	if (place) scrollToLine(loaded.events.findIndex(event => !precedes(event, place)));
	await fill(loaded, signal);
}

function refresh() {
	if (state.tab !== 'events') return;
	run(async signal => {
		// One action may announce several changes, and only the last task is to ask anything.
		await null;
		if (signal.aborted) return;
		await load(signal).catch(error => {
			if (!signal.aborted) clear();
			throw error;
		});
	});
}

function extend() {
	if (loaded && status.getAttribute('aria-busy') !== 'true') {
		if (wantsLater(loaded) || wantsEarlier(loaded)) refresh();
		else describe(loaded, 'scroll for more');
	}
}

function startAnew() {
	clear();
	answered = '';
	mustFollow = true;
	refresh();
}

function savedMenu() {
	const name = element('input', {
		id: 'filter-name',
		placeholder: 'Name for these filters',
		'aria-label': 'Name for these filters',
	});

	return dropDown('saved-menu', element('summary', { title: 'Saved filters' }, 'Saved'), [
		element('div', { class: 'tools' }, name, element('button', { id: 'save-filter' }, 'Save')),
		element('div', { id: 'saved-filters' }),
	]);
}

export function startEvents() {
	const clearButton = button('Clear', () => update({ filters: {}, where: '' }));

	Object.assign(clearButton, { id: 'clear-filters', title: 'Empty the condition and the filters' });
	byId('events').replaceChildren(
		element('div', { class: 'tools' }, conditionBox, status, clearButton, savedMenu(), extractButton()),
		scroll
	);
	startFilters();
	listen(['picked', 'restored'], () => {
		mustFollow = true;
	});
	listen(['picked', 'restored', 'filters', 'where', 'tab'], refresh);
	onGrowth(extend, startAnew);
	listen(['look'], decorateAll);
	scroll.onscroll = extend;
	new ResizeObserver(extend).observe(scroll);
}

/**
 * The table then shows only this event, from the start.
 * @param {string} name
 */
export function showOnly(name) {
	update({ tab: 'events', where: '', filters: { name: `^${name.replace(/[\\^$.*+?()[{|]/g, '\\$&')}$` } });
}
