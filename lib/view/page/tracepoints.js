// SPDX-License-Identifier: MIT
// The tree of providers and their tracepoints, with fields and locations.
import { button, byId, element, swatch } from './dom.js';
import { showOnly } from './events.js';
import { count } from './format.js';
import { colourOf } from './look.js';
import { listen, state } from './state.js';
import { trace } from './trace.js';

/** @typedef {import('./trace.js').Tracepoint} Tracepoint */

/** @param {number} events */
const tally = events => element('span', { class: 'faint' }, ` \u00b7 ${count(events)}`);

/** @param {Tracepoint} tp */
const providerOf = tp => (tp.name.includes(':') ? tp.name.slice(0, tp.name.indexOf(':')) : 'kernel and others');

/** @param {Tracepoint} tp */
function nodeOf(tp) {
	const fields = tp.fields.map(({ name, format, size }) =>
		element(
			'li',
			{},
			name,
			element('span', { class: 'faint' }, format && `  ${format}`, size ? `, ${8 * size} bits` : '')
		)
	);
	const locations = tp.locations.map(location => element('li', { class: 'faint' }, `at ${location}`));

	return element(
		'details',
		{},
		element('summary', {}, swatch(colourOf(tp.name)), tp.name, tally(tp.count)),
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

function render() {
	const sorted = [...trace.tracepoints].sort((a, b) => a.name.localeCompare(b.name));

	byId('tracepoint-tree').replaceChildren(
		...[...new Set(sorted.map(providerOf))].map(provider => {
			const own = sorted.filter(tp => providerOf(tp) === provider);

			return element(
				'details',
				{},
				element('summary', {}, provider, tally(own.reduce((sum, tp) => sum + tp.count, 0))),
				...own.map(nodeOf)
			);
		})
	);
}

export function startTracepoints() {
	listen(['tab'], () => state.tab === 'tracepoints' && !byId('tracepoint-tree').firstChild && render());
}
