// SPDX-License-Identifier: MIT
// The figures of the heat map, each brought into the shape of a line of Statistics.
import { ask } from './api.js';

/**
 * @typedef {import('./grid.js').Line} Line A thread's has a thread_index, which tells it from the others.
 * @typedef {(byThread: boolean, window: import('./scope.js').Window, signal: AbortSignal) => Promise<Line[]>} Fetch
 */

/** @type {Fetch} It gives a line for each span in each place. */
export async function spanLines(byThread, window, signal) {
	if (byThread) return ask('thread-spans', window, signal);

	/** @type {{ spans: Line[] }} */
	const { spans } = await ask('statistics', window, signal);

	return spans.filter(line => line.source !== 'all');
}

/** @type {Fetch} It gives a line for each place, with its load. */
export async function loadLines(byThread, window, signal) {
	/** @type {{ sources?: Line[], threads?: Line[] }} */
	const { sources = [], threads = [] } = (await ask(byThread ? 'threads' : 'profile', window, signal)) || {};

	return [
		...sources.map(({ source, running }) => ({ name: '', source, load: running })),
		...threads.map(({ name, source, thread, load, max_latency_rel_ns: begin }, index) => ({
			name: '',
			thread_index: index,
			thread_name: name,
			load,
			place: { source, thread, begin: begin || 0 },
		})),
	];
}
