// SPDX-License-Identifier: MIT
// The search box. Its hits form a ring: first the rows whose names match, and then the events.
import { byId, inputById, showMessage } from './dom.js';
import { count, plainTime } from './format.js';
import { jumpTo } from './jump.js';
import { expressionOf } from './look.js';
import {
	Census,
	after,
	horizon,
	jumpToEvent,
	onGrowth,
	origin,
	pagesBefore,
	pagesBetween,
	precedes,
} from './matches.js';
import { setMarks } from './overview.js';
import { listen, state, update } from './state.js';
import { descendants, fullName, trace } from './trace.js';

/**
 * @typedef {import('./matches.js').Place} Place
 * @typedef {object} Hit
 * @property {number} number It counts from 1, and rows apart from events. It is 0 until it is known.
 * @property {import('./matches.js').TraceEvent} [event] Without one, the hit is a row.
 * @property {boolean} [hasWrapped]
 * @property {number | null} [cursor] This and the row say where the hit has left the user.
 * @property {number} [row]
 * @typedef {object} Search
 * @property {string} text
 * @property {Census} census
 * @property {AbortController} ending
 * @property {Promise<void>} steps Keys may come faster than answers, so each step waits for the last.
 * @property {number} tasks So many steps and counts are unfinished.
 * @property {boolean} isCounting
 * @property {Hit | null} hit
 */

const box = inputById('search'),
	label = byId('hits');
/** @type {Search | null} */
let current = null;

/**
 * They come in the order of the tree.
 * @param {Search} search
 */
function rowsOf({ text }) {
	const expression = expressionOf(text);

	return trace.tops
		.flatMap(top => [top, ...descendants(top)])
		.filter(row => expression && [row.name, fullName(row)].some(name => expression.test(name)));
}

/** @param {Search} search */
function summaryOf(search) {
	const { hit, census } = search,
		total = `${count(census.matched)}${census.isComplete && !trace.growing ? '' : '+'}`;

	if (!hit) return `${total} event${total === '1' ? '' : 's'}`;

	const place = hit.event
		? `${hit.number ? count(hit.number) : '\u2026'} of ${total}`
		: `row ${count(hit.number)} of ${count(rowsOf(search).length)}`;

	return hit.hasWrapped ? `${place}, wrapped` : place;
}

function render() {
	label.textContent = current ? summaryOf(current) : '';
	label.title = current && !current.census.isComplete ? 'The rest of the trace is still being counted' : '';
	label.setAttribute('aria-busy', String(Boolean(current && current.tasks)));
	setMarks('hit', current ? current.census.marks : []);
}

function end() {
	if (current) current.ending.abort();
	current = null;
	render();
}

/**
 * A failure ends the search, so that no count stands that may be wrong.
 * @param {Search} search
 * @param {Promise<void>} task
 */
async function track(search, task) {
	search.tasks++;
	render();
	try {
		await task;
	} catch (error) {
		if (search !== current) return;
		end();
		showMessage(/** @type {Error} */ (error).message);
	}
	search.tasks--;
	render();
}

/**
 * This counts the hits, and gives the current one its number as soon as the count has passed it.
 * @param {Search} search
 */
async function countHits(search) {
	const { census, ending } = search;

	if (search.isCounting) return;
	search.isCounting = true;
	for (;;) {
		const { hit } = search;

		if (hit && hit.event && !hit.number && precedes(hit.event, census.reached))
			hit.number = 1 + (await census.countBefore(hit.event, ending.signal));
		else if (!census.isComplete) await census.advance(ending.signal);
		else break;
		render();
	}
	search.isCounting = false;
}

/** This gives the search for the text in the box, which it starts if need be. */
function begin() {
	if (current) return current;
	current = {
		text: state.search,
		census: new Census({ any: plainTime(state.search) }),
		ending: new AbortController(),
		steps: Promise.resolve(),
		tasks: 0,
		isCounting: false,
		hit: null,
	};
	track(current, countHits(current));
	return current;
}

function startAnew() {
	if (!current) return;
	end();
	begin();
}

/**
 * This gives the first event from the place on, or the last before it.
 * @param {Search} search
 * @param {Place} place
 * @param {boolean} back
 * @param {number} number
 * @returns {Promise<Hit | null>}
 */
async function eventHit({ text, census, ending: { signal } }, place, back, number) {
	const question = { any: plainTime(text), limit: 1 };

	if (census.isComplete && !census.matched) return null;
	for await (const { events } of back
		? pagesBefore(question, place, signal)
		: pagesBetween(question, place, horizon(), signal)) {
		if (events.length) return { event: events[0], number };
	}
	return null;
}

/** This gives the place of the event that is picked at the cursor, if any. */
function pickedPlace() {
	const { picked, cursor } = state;

	if (!picked || picked.begin !== cursor || typeof picked.nth !== 'number') return null;
	return { at: picked.begin, nth: picked.nth };
}

/** @param {Hit} hit */
function isStillAt({ event, cursor, row }) {
	const picked = pickedPlace();

	return cursor === state.cursor && row === state.row && !(event && picked && picked.nth !== event.nth);
}

/**
 * This gives the next hit before the ring's end. A user who has moved since the last hit goes on from there.
 * @param {Search} search
 * @param {boolean} back
 * @param {number} rows How many rows match.
 * @returns {Promise<Hit | null>}
 */
async function nextHit(search, back, rows) {
	const { hit } = search,
		last = hit && isStillAt(hit) ? hit : null,
		number = last && last.number ? last.number + (back ? -1 : 1) : 0;
	const outset = back ? horizon() : origin();
	const here = last ? last.event : pickedPlace();

	if (!hit && rows && !back) return { number: 1 };
	if (last && !last.event) return number > rows ? eventHit(search, outset, false, 1) : number ? { number } : null;

	// A new search may find the picked event itself.
	const from = here && hit && !back ? after(here) : here;
	const atCursor = state.cursor === null ? outset : { at: state.cursor, nth: 0 };

	return (await eventHit(search, from || atCursor, back, number)) || (back && rows ? { number: rows } : null);
}

/**
 * This gives the first hit of the ring, or the last.
 * @param {Search} search
 * @param {boolean} back
 * @param {number} rows
 * @returns {Promise<Hit | null>}
 */
async function outermostHit(search, back, rows) {
	if (!back) return rows ? { number: 1 } : eventHit(search, origin(), false, 1);
	return (await eventHit(search, horizon(), true, 0)) || (rows ? { number: rows } : null);
}

/**
 * @param {Search} search
 * @param {boolean} back
 */
async function step(search, back) {
	if (search !== current) return;

	const rows = rowsOf(search),
		next = await nextHit(search, back, rows.length),
		hit = next || (await outermostHit(search, back, rows.length));

	if (search !== current) return;
	showMessage(hit ? '' : `No row and no event matches "${search.text}".`);
	if (!hit) return;
	if (hit.event) {
		jumpToEvent(hit.event);
	} else {
		const row = rows[hit.number - 1],
			{ until = Infinity } = row;

		jumpTo({ row, begin: Math.min(until, Math.round((state.from + state.to) / 2)) });
	}
	search.hit = Object.assign(hit, { hasWrapped: !next, cursor: state.cursor, row: state.row });
	track(search, countHits(search));
}

export function startSearch() {
	label.setAttribute('role', 'status');
	listen(['search'], () => {
		if (box.value !== state.search) box.value = state.search;
		if (current && current.text !== state.search) end();
	});
	listen(['restored'], () => state.search && begin());
	onGrowth(() => current && track(current, countHits(current)), startAnew);
	box.oninput = () => {
		showMessage('');
		update({ search: box.value });
	};
	box.onkeydown = event => {
		if (event.key !== 'Enter' || !state.search) return;

		const search = begin(),
			stepped = search.steps.then(() => step(search, event.shiftKey));

		search.steps = track(search, stepped);
	};
}
