// SPDX-License-Identifier: MIT
// The event table, its filters and the search.
import { ask, latestOnly } from './api.js';
import { activeRow, byId, element, inputById, showMessage, swatch } from './dom.js';
import { count, time } from './format.js';
import { colourOf, ruleColour } from './look.js';
import { listen, reveal, state, update } from './state.js';
import { rowAt, trace } from './trace.js';

const PAGE = 100,
	BACKWARD_LIMIT = 1000,
	KEPT_MAX = 3000,
	TYPING_MS = 250;
/** @type {('time' | 'source' | 'thread' | 'name' | 'fields')[]} */
const COLUMNS = ['time', 'source', 'thread', 'name', 'fields'];

/**
 * @typedef {{ at: number, time: string, source: string, thread: string, name: string, fields: string }} TraceEvent
 * @typedef {{ events: TraceEvent[], next: number | null }} Page
 * @typedef {import('./api.js').Parameters} Parameters
 */

const status = byId('table-status'),
	scroll = byId('table-scroll'),
	run = latestOnly(status);
/** The table has all that matches from `first` until before `next`. */
const loaded = { first: 0, next: /** @type {number | null} */ (null), events: /** @type {TraceEvent[]} */ ([]) };
/** @type {TraceEvent | undefined} */
let current;
let isStale = true;

/**
 * The server gives up after a second, and says how far it has come.
 * @param {Parameters} filters
 * @param {number} from
 * @param {number} limit
 * @param {AbortSignal} signal
 * @returns {Promise<Page>}
 */
async function forward(filters, from, limit, signal) {
	/** @type {Page} */
	const page = await ask('events', { ...filters, from, limit }, signal);

	if (page.events.length || page.next === null) return page;
	status.textContent = `searching, at ${time(page.next)}`;
	return forward(filters, page.next, limit, signal);
}

/**
 * A trace is read only forward, so this tries windows until one has some events but not too many.
 * @param {Parameters} filters
 * @param {number} before
 * @param {AbortSignal} signal
 */
async function backward(filters, before, signal) {
	let span = Math.ceil(((trace.end - trace.begin) / (trace.events || 1)) * PAGE);

	while (before > trace.begin) {
		const from = Math.max(trace.begin, before - span);
		/** @type {Page} */
		const page = await ask('events', { ...filters, from, to: before - 1, limit: BACKWARD_LIMIT }, signal);

		if (page.next !== null) {
			span = Math.ceil((before - from) / 4);
		} else if (page.events.length) {
			return { first: from, events: page.events };
		} else {
			status.textContent = `searching, at ${time(from)}`;
			before = from;
			span *= 4;
		}
	}
	return { first: trace.begin, events: [] };
}

/** @param {TraceEvent} event */
const rowOf = event => rowAt(event.source, Number(event.thread), event.at);

/** @param {TraceEvent} event */
function lineOf(event) {
	const cells = COLUMNS.map(column => element('td', { title: event[column] }, event[column]));
	const line = activeRow(cells, () => {
		current = event;
		reveal(event.at, rowOf(event));
	});
	const colour = ruleColour(event.name, event.fields);

	cells[COLUMNS.indexOf('name')].prepend(swatch(colourOf(event.name)));
	line.setAttribute('aria-selected', String(event === current));
	if (colour) line.style.background = `color-mix(in srgb, ${colour} 30%, transparent)`;
	return line;
}

function render() {
	const { events, first, next } = loaded;

	byId('event-rows').replaceChildren(...events.map(lineOf));
	/** @type {HTMLButtonElement} */ (byId('earlier')).disabled = first <= trace.begin;
	status.textContent =
		events.length || first > trace.begin
			? `${count(events.length)} from ${time(first)}${next === null ? ' to the end' : '; scroll for more'}`
			: 'no event matches';
}

/**
 * @param {number} from
 * @param {AbortSignal} signal
 * @param {(event: TraceEvent) => boolean} isWanted
 */
async function showFrom(from, signal, isWanted) {
	Object.assign(loaded, { first: from }, await forward(state.filters, from, PAGE, signal));
	current = loaded.events.find(isWanted);
	render();
	scroll.scrollTop = 0;
	if (current) byId('event-rows').children[loaded.events.indexOf(current)].scrollIntoView({ block: 'nearest' });
}

/** @param {number} from */
function jump(from) {
	isStale = state.tab !== 'events';
	if (!isStale)
		run(signal =>
			showFrom(from, signal, event => event.at === state.cursor && rowOf(event) === trace.rows[state.row])
		);
}

const followCursor = () => jump(state.cursor === null ? Math.max(state.from, trace.begin) : state.cursor);

/** @param {AbortSignal} signal */
async function showLater(signal) {
	const page = await forward(state.filters, Number(loaded.next), PAGE, signal),
		{ scrollTop } = scroll;

	loaded.next = page.next;
	loaded.events.push(...page.events);
	if (loaded.events.length > KEPT_MAX) {
		loaded.first = loaded.events[loaded.events.length - 3 * PAGE].at;
		loaded.events = loaded.events.filter(event => event.at >= loaded.first);
	}
	render();
	scroll.scrollTop = Math.min(scrollTop, scroll.scrollHeight * (1 - page.events.length / loaded.events.length));
}

/** @param {AbortSignal} signal */
async function showEarlier(signal) {
	const page = await backward(state.filters, loaded.first, signal);

	loaded.first = page.first;
	loaded.events.unshift(...page.events);
	if (loaded.events.length > KEPT_MAX && loaded.events[KEPT_MAX].at > loaded.first) {
		loaded.next = loaded.events[KEPT_MAX].at;
		loaded.events = loaded.events.filter(event => event.at < Number(loaded.next));
	}
	render();
	scroll.scrollTop = (scroll.scrollHeight * page.events.length) / loaded.events.length - scroll.clientHeight / 2;
}

/**
 * @param {boolean} back
 * @param {AbortSignal} signal
 */
async function search(back, signal) {
	const filters = { ...state.filters, any: state.search },
		{ cursor } = state;
	const { events } = await (back
		? backward(filters, cursor === null ? trace.end + 1 : cursor, signal)
		: forward(filters, cursor === null ? trace.begin : cursor + 1, 1, signal));
	const found = events[back ? events.length - 1 : 0];

	showMessage(found ? '' : `Nothing ${back ? 'earlier' : 'later'} matches "${state.search}".`);
	if (!found) {
		render();
		return;
	}
	reveal(found.at, rowOf(found));
	await showFrom(found.at, signal, event => JSON.stringify(event) === JSON.stringify(found));
}

function startFilters() {
	let timer = 0;

	byId('filters').replaceChildren(
		...COLUMNS.map(column => {
			const input = element('input', {
				id: `filter-${column}-column`,
				placeholder: column,
				spellcheck: false,
				'aria-label': `Filter by ${column}`,
				title: 'A regular expression',
			});

			input.oninput = () => {
				clearTimeout(timer);
				status.setAttribute('aria-busy', 'true');
				timer = window.setTimeout(
					() =>
						update({
							filters: Object.fromEntries(
								COLUMNS.map(each => [each, inputById(`filter-${each}-column`).value]).filter(
									([, text]) => text
								)
							),
						}),
					TYPING_MS
				);
			};
			return element('th', {}, input);
		})
	);
	listen(['filters'], () => {
		for (const column of COLUMNS) inputById(`filter-${column}-column`).value = state.filters[column] || '';
		jump(trace.begin);
	});
	byId('clear-filters').onclick = () => update({ filters: {} });
}

export function startEvents() {
	const box = inputById('search');

	startFilters();
	listen(['picked', 'restored'], followCursor);
	listen(['tab'], () => isStale && followCursor());
	listen(['look'], () => loaded.events.length && render());
	listen(['restored'], () => {
		box.value = state.search;
	});
	scroll.onscroll = () => {
		if (
			loaded.next !== null &&
			scroll.scrollHeight - scroll.scrollTop < 2 * scroll.clientHeight &&
			status.getAttribute('aria-busy') !== 'true'
		)
			run(showLater);
	};
	byId('earlier').onclick = () => run(showEarlier);
	box.oninput = () => {
		showMessage('');
		update({ search: box.value });
	};
	box.onkeydown = event => {
		if (event.key !== 'Enter' || !state.search) return;
		update({ tab: 'events' });
		run(signal => search(event.shiftKey, signal));
	};
}

/**
 * The table then shows only this event, from the start.
 * @param {string} name
 */
export function showOnly(name) {
	update({ tab: 'events' });
	update({ filters: { name: `^${name.replace(/[\\^$.*+?()[{|]/g, '\\$&')}$` } });
}
