// SPDX-License-Identifier: MIT
// The scheduler's side: each thread's load and latency, the interrupts, the queues and any inversions.
import { ask } from './api.js';
import { byId } from './dom.js';
import { percent } from './format.js';
import { showGrid } from './grid.js';
import { followSelection } from './scope.js';
import { frame, reveal } from './state.js';
import { rowAt } from './trace.js';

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
 * @param {number | null} begin
 * @param {number} ns
 * @param {string} source
 * @param {number} [thread]
 */
function goTo(begin, ns, source, thread = 0) {
	if (begin === null) return;
	if (ns) frame(begin, begin + ns);
	reveal(begin, rowAt(source, thread, begin));
}

/** @param {Record<string, Line[]>} tables */
function render({ inversions = [], threads = [], interrupts = [], objects = [] }) {
	showGrid(byId('inversion-table'), INVERSION_COLUMNS, inversions, line =>
		goTo(line.rel_ns, line.wait_ns, line.source)
	);
	showGrid(byId('thread-table'), THREAD_COLUMNS, threads, line =>
		goTo(line.max_latency_rel_ns, line.max_latency_ns, line.source, line.thread)
	);
	showGrid(byId('interrupt-table'), INTERRUPT_COLUMNS, interrupts, line =>
		goTo(line.slowest_rel_ns, line.max_ns, line.slowest_source)
	);
	showGrid(byId('object-table'), OBJECT_COLUMNS, objects, line => goTo(line.max_depth_rel_ns, 0, line.source));
}

export function startThreads() {
	followSelection('threads', byId('threads-scope'), [], async (window, signal) => {
		render({});

		const tables = await ask('threads', window, signal);

		render(tables);
		return tables.threads.length
			? 'Latency is from ready to running. A click goes to the worst case.'
			: "It has no switches of threads; record with -e 'os:*' or -k 'sched_switch,sched_waking'.";
	});
}
