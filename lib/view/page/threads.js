// SPDX-License-Identifier: MIT
// The scheduler's side: each thread's load and latency, the interrupts, the queues and any inversions.
import { ask } from './api.js';
import { byId } from './dom.js';
import { percent } from './format.js';
import { showGrid } from './grid.js';
import { jumpTo } from './jump.js';
import { followSelection } from './scope.js';
import { state } from './state.js';

const INVERSION_COLUMNS = [
	{ key: 'name', title: 'priority inversion on' },
	{ key: 'waiter', title: 'waiter' },
	{ key: 'held', title: 'by way of', optional: true },
	{ key: 'holder', title: 'holder' },
	{ key: 'preempter', title: 'kept from running by' },
	{ key: 'max_ns', title: 'for at most' },
	{ key: 'wait_ns', title: 'of a wait of' },
	{ key: 'count', title: 'times' },
	{ key: 'source', title: 'source' },
];
const THREAD_COLUMNS = [
	{ key: 'name', title: 'thread' },
	{ key: 'thread', title: 'id', format: String },
	{ key: 'source', title: 'source' },
	{ key: 'priority', title: 'priority', optional: true },
	{ key: 'inherited_priority', title: 'inherited', optional: true },
	{ key: 'load', title: 'load', format: percent },
	{ key: 'running_ns', title: 'running' },
	{ key: 'ready_ns', title: 'ready' },
	{ key: 'wakeups', title: 'wake-ups' },
	{ key: 'mean_latency_ns', title: 'mean latency' },
	{ key: 'p99_latency_ns', title: 'p99' },
	{ key: 'max_latency_ns', title: 'max' },
	{ key: 'switches', title: 'switches' },
	{ key: 'unknown_ns', title: 'unknown', optional: true },
];
const INTERRUPT_COLUMNS = [
	{ key: 'name', title: 'interrupt' },
	{ key: 'number', title: 'number' },
	{ key: 'source', title: 'source' },
	{ key: 'count', title: 'count' },
	...['total', 'mean', 'p99', 'max'].map(title => ({ key: `${title}_ns`, title })),
];
const OBJECT_COLUMNS = [
	{ key: 'kind', title: 'object' },
	{ key: 'name', title: 'name' },
	{ key: 'source', title: 'source' },
	{ key: 'sent', title: 'in' },
	{ key: 'send_failed', title: 'failed', optional: true },
	{ key: 'send_timed_out', title: 'timed out', optional: true },
	{ key: 'received', title: 'out' },
	{ key: 'receive_failed', title: 'failed', optional: true },
	{ key: 'receive_timed_out', title: 'timed out', optional: true },
	{ key: 'mean_depth', title: 'mean depth', format: (/** @type {number} */ depth) => depth.toFixed(2) },
	{ key: 'max_depth', title: 'max' },
	{ key: 'capacity', title: 'of', optional: true },
	{ key: 'full_ns', title: 'full for', optional: true },
];

/** @typedef {import('./grid.js').Line} Line */

/**
 * @param {string} id
 * @param {import('./grid.js').Column[]} columns
 * @param {Line[]} lines
 * @param {(line: Line) => [number | null, number, string, number?]} worst Its begin, length, source and thread.
 * A line without a worst case still leads to its row.
 */
function showTable(id, columns, lines, worst) {
	/** @param {Line} line */
	const goToWorst = line => {
		const [begin, ns, source, thread] = worst(line);

		if (typeof begin === 'number') jumpTo({ begin, end: begin + ns, source, thread });
		else jumpTo({ begin: Math.round((state.from + state.to) / 2), source, thread });
	};

	showGrid(byId(id), columns, lines, goToWorst);
}

/** @param {Record<string, Line[]>} tables */
function render({ inversions, threads, interrupts, objects }) {
	showTable('inversion-table', INVERSION_COLUMNS, inversions, line => [line.rel_ns, line.wait_ns, line.source]);
	showTable('thread-table', THREAD_COLUMNS, threads, line => [
		line.max_latency_rel_ns,
		line.max_latency_ns,
		line.source,
		line.thread,
	]);
	showTable('interrupt-table', INTERRUPT_COLUMNS, interrupts, line => [
		line.slowest_rel_ns,
		line.max_ns,
		line.slowest_source,
	]);
	showTable('object-table', OBJECT_COLUMNS, objects, line => [line.max_depth_rel_ns, 0, line.source]);
}

export function startThreads() {
	followSelection('threads', byId('threads-scope'), [], async (window, signal) => {
		const tables = await ask('threads', window, signal);

		render(tables);
		return tables.threads.length
			? 'Latency is from ready to running. A line goes to its worst case.'
			: "It has no switches of threads: neither the tracepoints os:* nor the kernel's sched_switch.";
	});
}
