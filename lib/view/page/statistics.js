// SPDX-License-Identifier: MIT
// Statistics of the selection, or of the whole trace.
import { ask, latestOnly } from './api.js';
import { byId, inputById } from './dom.js';
import { duration, time } from './format.js';
import { showGrid } from './grid.js';
import { frame, listen, reveal, state } from './state.js';
import { rowAt } from './trace.js';

const DRAGGING_MS = 150;
const QUANTILES = ['mean', 'min', 'median', 'p99', 'max'].map(title => ({ key: `${title}_ns`, title }));
const LAG = { key: 'sim_lag_ns', title: 'sim lag', optional: true };
const SPAN_COLUMNS = [
	{ key: 'name', title: 'span', coloured: true },
	{ key: 'source', title: 'source' },
	{ key: 'calls', title: 'calls' },
	{ key: 'total_ns', title: 'total' },
	{ key: 'self_ns', title: 'self' },
	...QUANTILES,
	{ key: 'switched_out_ns', title: 'switched out', optional: true },
	{ key: 'interrupted_ns', title: 'interrupted', optional: true },
	{ key: 'stalled_ns', title: 'stalled', optional: true },
	LAG,
	{ key: 'incomplete', title: 'incomplete', optional: true },
];
const QUEUE_COLUMNS = [
	{ key: 'name', title: 'queue' },
	{ key: 'source', title: 'card', optional: true },
	{ key: 'direction', title: 'direction' },
	{ key: 'messages', title: 'messages' },
	{ key: 'bytes', title: 'bytes' },
	...QUANTILES,
	LAG,
];

/** @typedef {import('./grid.js').Line} Line */

const scope = byId('statistics-scope'),
	run = latestOnly(scope);
/** @type {{ spans: Line[], queues: Line[] }} */
let tables = { spans: [], queues: [] };
let asked = '';

/** @param {Line} line */
function goToSlowest(line) {
	if (!line.calls) return;
	frame(line.slowest_rel_ns, line.slowest_rel_ns + line.max_ns);
	reveal(line.slowest_rel_ns, rowAt(line.slowest_source, line.slowest_thread));
}

function render() {
	const bySource = inputById('by-source').checked;

	showGrid(
		byId('span-table'),
		SPAN_COLUMNS,
		tables.spans.filter(line => (line.source !== 'all') === bySource),
		goToSlowest
	);
	showGrid(byId('queue-table'), QUEUE_COLUMNS, tables.queues);
}

function refresh() {
	const [from, to] = state.selection,
		question = `[${state.selection}]`;

	if (state.tab !== 'statistics' || asked === question) return;
	asked = question;
	run(async signal => {
		scope.textContent = 'counting\u2026';
		await new Promise(resume => setTimeout(resume, state.selection.length ? DRAGGING_MS : 0));
		tables = await ask(
			'statistics',
			to === undefined ? {} : { from: Math.round(from), to: Math.round(to) },
			signal
		);
		scope.textContent = [
			to === undefined
				? 'The whole trace; Shift + drag selects a part'
				: `${duration(to - from)} from ${time(from)}`,
			tables.spans.length ? 'A click goes to the slowest call.' : 'It has no spans.',
		].join('. ');
		render();
	});
}

export function startStatistics() {
	listen(['tab', 'selection'], refresh);
	listen(['look'], render);
	byId('by-source').onchange = render;
}
