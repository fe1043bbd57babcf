// SPDX-License-Identifier: MIT
// All matches of the event table as CSV: on the clipboard, or in a file if they are many.
import { copyButton, copyCsv, csvOf } from './csv.js';
import { element, showMessage } from './dom.js';
import { tableQuestion } from './filters.js';
import { count } from './format.js';
import { horizon, origin, pagesBetween } from './matches.js';
import { listen } from './state.js';

const COPIED_MAX = 100000,
	SAVED_MAX = 1000000,
	AT_ONCE = 5000;
const TITLES = ['rel_ns', 'source', 'thread', 'name', 'fields'];

/** @typedef {import('./csv.js').Value[][]} Lines */

let gathering = new AbortController();
/** @type {Lines | null} A browser may refuse the clipboard long after the click. The next click then takes these. */
let refused = null;

/** @param {AbortSignal} signal */
async function gather(signal) {
	const question = { ...tableQuestion(), limit: AT_ONCE },
		until = horizon();
	/** @type {Lines} */
	const lines = [];

	// A match beyond the limit is looked for first, since counting is much quicker than listing.
	for await (const { events } of pagesBetween({ ...question, skip: SAVED_MAX }, origin(), until, signal)) {
		if (events.length)
			throw new Error(`CSV takes at most ${count(SAVED_MAX)} events; narrow the table's filters.`);
	}
	for await (const { events } of pagesBetween(question, origin(), until, signal)) {
		for (const { at, source, thread, name, fields } of events)
			lines.push([at, source, thread ? Number(thread) : null, name, fields]);
	}
	return lines;
}

/** @param {Lines} lines */
function download(lines) {
	const href = URL.createObjectURL(new Blob([csvOf(TITLES, lines)], { type: 'text/csv' }));

	element('a', { href, download: 'events.csv' }).click();
	URL.revokeObjectURL(href);
	showMessage(`${count(lines.length)} events are too many for the clipboard, and go to the file events.csv.`);
}

function forget() {
	gathering.abort();
	gathering = new AbortController();
	refused = null;
}

async function extract() {
	const kept = refused;

	forget();
	showMessage('');

	const { signal } = gathering;

	try {
		const lines = kept || (await gather(signal));

		if (lines.length > COPIED_MAX) download(lines);
		else if (await copyCsv(TITLES, lines)) return true;
		else refused = lines;
	} catch (error) {
		if (!signal.aborted) showMessage(/** @type {Error} */ (error).message);
	}
	return false;
}

export function extractButton() {
	listen(['filters', 'where'], forget);
	return Object.assign(copyButton(extract), {
		id: 'copy-events',
		title: `Copy all matches. More than ${count(COPIED_MAX)} go to a file, up to ${count(SAVED_MAX)}`,
	});
}
