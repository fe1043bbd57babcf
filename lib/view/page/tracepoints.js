// SPDX-License-Identifier: MIT
// The tree of providers and their tracepoints, with fields and locations, and with switches while recording.
import { button, byId, element, inputById, swatch } from './dom.js';
import { showOnly } from './events.js';
import { count } from './format.js';
import { colourOf } from './look.js';
import { listen, state } from './state.js';
import { makeSwitch, startSwitches, switchStatus, switchable } from './switches.js';
import { trace } from './trace.js';

/** @typedef {import('./trace.js').Tracepoint} Tracepoint */

// A list begins with so many entries, and doubles on request.
const FIRST_ENTRIES = 100;

/** @type {Tracepoint[]} Those of the trace, and those that only the running cards have so far. */
let known = [];
/** @type {Map<string, Tracepoint[]>} */
let byProvider = new Map();
/** @type {(() => void)[]} Each brings a line up to date, so that the tree stays as the user has opened it. */
let updates = [];
let shape = '';
/** @type {Map<string, number>} Names that have become known at one time have the same number. */
const arrivals = new Map();
/** @type {Set<string>} */
const opened = new Set();

/** @param {Tracepoint} tp */
const providerOf = tp => (tp.name.includes(':') ? tp.name.slice(0, tp.name.indexOf(':')) : 'kernel and others');

/** @param {Tracepoint} tp */
const titleOf = tp => (tp.log === undefined ? tp.name : `${tp.name} ${JSON.stringify(tp.log)}`);

/**
 * @param {{ name: string } | { provider: string }} which
 * @param {() => Tracepoint[]} members
 * @param {(Node | string)[]} title
 * @param {Node[]} children
 */
function branch(which, members, title, children) {
	const [box, showState] = makeSwitch(which),
		tally = element('span', { class: 'faint' }),
		key = String(title[title.length - 1]);
	const node = element('details', {}, element('summary', {}, box, ...title, tally), ...children);
	const bringUpToDate = () => {
		tally.textContent = ` \u00b7 ${count(members().reduce((sum, tp) => sum + tp.count, 0))}`;
		showState(members().map(tp => tp.name));
	};

	node.open = opened.has(key);
	node.ontoggle = () => (node.open ? opened.add(key) : opened.delete(key));
	updates.push(bringUpToDate);
	bringUpToDate();
	return node;
}

/** @param {number} place Among those that are known. */
function nodeOf(place) {
	const tp = known[place];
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

	const action = button('Show its events', () => showOnly(tp.name));

	return branch(
		{ name: tp.name },
		() => [known[place]],
		[swatch(colourOf(tp.name)), titleOf(tp)],
		[element('ul', {}, ...fields, ...locations, element('li', {}, action))]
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

/** @param {[string, number[]]} provider With the places of its tracepoints that are listed. */
const providerNode = ([name, places]) =>
	branch({ provider: name }, () => byProvider.get(name) || [], [name], nodesOf(places, nodeOf));

/**
 * @template Entry
 * @param {Entry[]} entries
 * @param {(entry: Entry) => Tracepoint} tracepointOf
 */
function grouped(entries, tracepointOf) {
	/** @type {Map<string, Entry[]>} */
	const groups = new Map(entries.map(entry => [providerOf(tracepointOf(entry)), []]));

	entries.forEach(entry => (groups.get(providerOf(tracepointOf(entry))) || []).push(entry));
	return groups;
}

/** Those that have come go first, but no line moves from under the pointer while there are switches. */
function render() {
	const sought = inputById('tracepoint-filter').value.trim().toLowerCase(),
		{ compare } = new Intl.Collator();
	/** @param {number} place */
	const rank = place =>
		switchable.size ? Number(arrivals.get(known[place].name)) : -Math.sign(known[place].count);
	const found = [...known.keys()]
		.filter(place => titleOf(known[place]).toLowerCase().includes(sought))
		.sort((a, b) => rank(a) - rank(b) || compare(known[a].name, known[b].name));

	updates = [];
	byId('tracepoint-tree').replaceChildren(...nodesOf([...grouped(found, place => known[place])], providerNode));
}

function refresh() {
	if (state.tab !== 'tracepoints') return;

	const names = new Set(trace.tracepoints.map(tp => tp.name)),
		silent = [...switchable.keys()].filter(name => !names.has(name)),
		before = shape;

	known = [...trace.tracepoints, ...silent.map(name => ({ name, count: 0, fields: [], locations: [] }))];

	const batch = arrivals.size;

	for (const { name } of switchable.size ? known : []) if (!arrivals.has(name)) arrivals.set(name, batch);
	byProvider = grouped(known, tp => tp);
	shape = `${trace.edition} ${trace.growing} ${switchable.size > 0} ${trace.tracepoints.length} ${silent}`;
	if (shape === before) updates.forEach(update => update());
	else render();
}

export function startTracepoints() {
	byId('tracepoint-filter').after(switchStatus);
	byId('tracepoint-filter').oninput = render;
	listen(['tab', 'grown'], refresh);
	startSwitches(refresh);
}
