// SPDX-License-Identifier: MIT
// Statistics of the selection, or of the whole trace.
import { ask } from './api.js';
import { byId, inputById } from './dom.js';
import { showGrid } from './grid.js';
import { followSelection } from './scope.js';
import { frame, listen, reveal } from './state.js';
import { rowAt } from './trace.js';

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
const LOCK_COLUMNS = [
	{ key: 'kind', title: 'contended lock' },
	{ key: 'label', title: 'name', optional: true },
	{ key: 'name', title: 'address' },
	{ key: 'source', title: 'source' },
	{ key: 'acquisitions', title: 'acquired' },
	{ key: 'contended', title: 'contended' },
	{ key: 'failed', title: 'failed', optional: true },
	{ key: 'wait_ns', title: 'waited' },
	{ key: 'max_wait_ns', title: 'longest wait' },
	{ key: 'held_ns', title: 'held' },
];

/** @typedef {import('./grid.js').Line} Line */

const scope = byId('statistics-scope');
/** @type {{ spans: Line[], queues: Line[], locks: Line[], counters: Line[] }} */
let tables = { spans: [], queues: [], locks: [], counters: [] };

/** @param {Line} line */
function goToSlowest(line) {
	if (!line.calls) return;
	frame(line.slowest_rel_ns, line.slowest_rel_ns + line.max_ns);
	reveal(line.slowest_rel_ns, rowAt(line.slowest_source, line.slowest_thread, line.slowest_rel_ns));
}

/** @param {Line[]} lines Their keys say which events were counted. */
function counterColumns(lines) {
	const first = ['kind', 'name', 'source', 'calls', 'cycles', 'instructions', 'ipc'];
	const keys = new Set([...first, ...lines.flatMap(line => Object.keys(line))]);

	return [...keys].map(key => ({ key, title: key === 'kind' ? 'counted in' : key.replace(/_/g, ' ') }));
}

function render() {
	const bySource = inputById('by-source').checked;
	/** @param {Line} line */
	const isShown = line => (line.source !== 'all') === bySource;

	showGrid(byId('span-table'), SPAN_COLUMNS, tables.spans.filter(isShown), goToSlowest);
	showGrid(byId('queue-table'), QUEUE_COLUMNS, tables.queues);
	showGrid(byId('lock-table'), LOCK_COLUMNS, tables.locks);
	showGrid(byId('counter-table'), counterColumns(tables.counters), tables.counters.filter(isShown));
}

export function startStatistics() {
	followSelection('statistics', scope, [], async (window, signal) => {
		tables = await ask('statistics', window, signal);
		render();
		return tables.spans.length ? 'A click goes to the slowest call.' : 'It has no spans.';
	});
	listen(['look'], render);
	byId('by-source').onchange = render;
}
