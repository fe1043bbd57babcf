// SPDX-License-Identifier: MIT
// The tree of providers and their tracepoints, with fields and locations.
import { button, byId, element, inputById, swatch } from './dom.js';
import { showOnly } from './events.js';
import { count } from './format.js';
import { colourOf } from './look.js';
import { listen, state } from './state.js';
import { trace } from './trace.js';

/** @typedef {import('./trace.js').Tracepoint} Tracepoint */

// A list begins with so many entries, and doubles on request.
const FIRST_ENTRIES = 100;

/** @param {number} events */
const tally = events => element('span', { class: 'faint' }, ` \u00b7 ${count(events)}`);

/** @param {Tracepoint} tp */
const providerOf = tp => (tp.name.includes(':') ? tp.name.slice(0, tp.name.indexOf(':')) : 'kernel and others');

/** @param {Tracepoint} tp */
const titleOf = tp => (tp.log === undefined ? tp.name : `${tp.name} ${JSON.stringify(tp.log)}`);

/** @param {Tracepoint} tp */
function nodeOf(tp) {
	const fields = tp.fields.map(({ name, format, size, kind }) =>
		element(
			'li',
			{},
			name,
			kind ? ` (${kind})` : '',
			element('span', { class: 'faint' }, format && `  ${format}`, size ? `, ${8 * size} bits` : '')
		)
	);
	const locations = tp.locations.map(location => element('li', { class: 'faint' }, `at ${location}`));

	return element(
		'details',
		{},
		element('summary', {}, swatch(colourOf(tp.name)), titleOf(tp), tally(tp.count)),
		element(
			'ul',
			{},
			...fields,
			...locations,
			element(
				'li',
				{},
				button('Show its events', () => showOnly(tp.name))
			)
		)
	);
}

/**
 * @template Entry
 * @param {Entry[]} entries
 * @param {(entry: Entry) => Node} make
 * @returns {Node[]}
 */
function nodesOf(entries, make, from = 0) {
	const to = Math.max(2 * from, FIRST_ENTRIES);
	const nodes = entries.slice(from, to).map(make);

	if (to >= entries.length) return nodes;

	const more = button(`Show more of the other ${count(entries.length - to)}`, () =>
		more.replaceWith(...nodesOf(entries, make, to))
	);

	return [...nodes, more];
}

/** @param {[string, Tracepoint[]]} provider */
function providerNode([name, own]) {
	const events = own.reduce((sum, tp) => sum + tp.count, 0);

	return element('details', {}, element('summary', {}, name, tally(events)), ...nodesOf(own, nodeOf));
}

/** Those that have come go first. */
function render() {
	const sought = inputById('tracepoint-filter').value.trim().toLowerCase(),
		{ compare } = new Intl.Collator();
	const found = trace.tracepoints
		.filter(tp => titleOf(tp).toLowerCase().includes(sought))
		.sort((a, b) => Math.sign(b.count) - Math.sign(a.count) || compare(a.name, b.name));
	/** @type {Map<string, Tracepoint[]>} */
	const providers = new Map(found.map(tp => [providerOf(tp), []]));

	found.forEach(tp => (providers.get(providerOf(tp)) || []).push(tp));
	byId('tracepoint-tree').replaceChildren(...nodesOf([...providers], providerNode));
}

export function startTracepoints() {
	listen(['tab'], () => state.tab === 'tracepoints' && !byId('tracepoint-tree').firstChild && render());
	byId('tracepoint-filter').oninput = render;
}
