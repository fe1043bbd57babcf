// SPDX-License-Identifier: MIT
// Statistics of the selection, or of the whole trace.
import { ask } from './api.js';
import { byId, inputById } from './dom.js';
import { hasPlace, showGrid } from './grid.js';
import { jumpTo } from './jump.js';
import { followSelection } from './scope.js';
import { frame, listen, update } from './state.js';

const QUANTILES = ['mean', 'min', 'median', 'p99', 'max'].map(title => ({ key: `${title}_ns`, title }));
const LAG = { key: 'sim_lag_ns', title: 'sim lag', optional: true };
const SPAN_COLUMNS = [
	{ key: 'name', title: 'span', coloured: true },
	{ key: 'source', title: 'source' },
	{ key: 'calls', title: 'calls', follow: listCalls, hint: 'List these calls' },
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

/** @type {{ spans: Line[], queues: Line[], locks: Line[], counters: Line[] }} */
const NOTHING = { spans: [], queues: [], locks: [], counters: [] };
let tables = NOTHING;

/** @param {Line} line */
function listCalls(line) {
	update({ tab: 'calls', calls: line.name, durations: [] });
}

/** @param {Line} line It is a span's, and has a complete call. */
export function goToSlowest(line) {
	const { slowest_rel_ns: begin, slowest_source: source, slowest_thread: thread, name } = line;
	const end = begin + line.max_ns;

	// With the simulator's lag the call may end later, and is then found by its begin alone.
	jumpTo({ begin, end: line.sim_lag_ns ? undefined : end, source, thread, name });
	if (line.sim_lag_ns) frame(begin, end);
}

/** @param {Line} line */
const goToPlace = ({ place, kind, name }) => jumpTo(kind === 'span' ? { ...place, name } : place);

/** @param {Line[]} lines Their keys say which events were counted. */
function counterColumns(lines) {
	const first = ['kind', 'name', 'source', 'calls', 'cycles', 'instructions', 'ipc'];
	const keys = new Set([...first, ...lines.flatMap(line => Object.keys(line))]);

	keys.delete('place');
	return [...keys].map(key => ({ key, title: key === 'kind' ? 'counted in' : key.replace(/_/g, ' ') }));
}

function render() {
	const bySource = inputById('by-source').checked;
	/** @param {Line} line */
	const isShown = line => (line.source !== 'all') === bySource;
	const placed = { isActive: hasPlace };
	const counters = tables.counters.filter(isShown);

	showGrid(byId('span-table'), SPAN_COLUMNS, tables.spans.filter(isShown), line =>
		line.calls ? goToSlowest(line) : listCalls(line)
	);
	showGrid(byId('queue-table'), QUEUE_COLUMNS, tables.queues, goToPlace, placed);
	showGrid(byId('lock-table'), LOCK_COLUMNS, tables.locks, goToPlace, placed);
	showGrid(byId('counter-table'), counterColumns(counters), counters, goToPlace, placed);
}

/** @param {typeof tables} answer */
function show(answer) {
	tables = answer;
	render();
}

export function startStatistics() {
	followSelection(
		'statistics',
		byId('statistics-scope'),
		[],
		async (window, signal) => {
			show(await ask('statistics', window, signal));
			return tables.spans.length ? 'A line goes to its slowest case.' : 'It has no spans.';
		},
		() => show(NOTHING)
	);
	listen(['look'], render);
	byId('by-source').onchange = render;
}
