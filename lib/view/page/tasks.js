// SPDX-License-Identifier: MIT
// The time of tasks and their cores, and what the firing at the cursor has waited for.
import { ask, latestOnly } from './api.js';
import { byId, element } from './dom.js';
import { percent } from './format.js';
import { showGrid } from './grid.js';
import { jumpTo } from './jump.js';
import { followSelection } from './scope.js';
import { listen, state } from './state.js';
import { trace } from './trace.js';
import { failInPageWords } from './wording.js';

const BUSY = { key: 'running', title: 'busy', format: percent };
const TIMES = [
	{ key: 'firings', title: 'firings' },
	{ key: 'running_ns', title: 'running' },
	{ key: 'sending_ns', title: 'sending', optional: true },
	{ key: 'pending_ns', title: 'pending' },
];
const TASK_COLUMNS = [{ key: 'name', title: 'task', coloured: true }, BUSY, { key: 'cores', title: 'cores' }, ...TIMES];
const CORE_COLUMNS = [{ key: 'source', title: 'core' }, BUSY, ...TIMES];
const AWAITED_COLUMNS = [
	{ key: 'name', title: 'waited for', coloured: true },
	{ key: 'slack_ns', title: 'before the last' },
	{ key: 'frame', title: 'frame' },
	{ key: 'instance', title: 'instance', optional: true },
	{ key: 'source', title: 'on' },
];
const HINT = 'A click on a firing lists what it waited for.';

/** @typedef {import('./grid.js').Line} Line */

const status = element('p', { id: 'firing-status', class: 'faint' }, HINT),
	run = latestOnly(status);

/**
 * @param {string} name
 * @param {{ begin: number, end?: number, source: string }} place
 */
function goToFiring(name, place) {
	jumpTo({ ...place, name, row: trace.rows.find(row => row.task === name && row.source === place.source) });
}

/** @param {Line[]} awaited */
function showAwaited(awaited) {
	showGrid(byId('awaited'), AWAITED_COLUMNS, awaited, ({ name, rel_ns: begin, source }) =>
		goToFiring(name, { begin, source })
	);
}

function explainFiring() {
	if (state.tab !== 'tasks') return;

	const { cursor } = state,
		row = trace.rows[state.row];

	run(async signal => {
		showAwaited([]);
		status.textContent = HINT;
		if (!row || !row.source || cursor === null || !trace.rows.some(({ task }) => task)) return;
		status.textContent = 'reading\u2026';

		// The cursor may be on the firing's edge, where the one before ends.
		const place = { at: Math.max(0, Math.round(cursor) + 1), source: row.source, task: row.task || '' };
		const firing = await ask('firing', place, signal).catch(failInPageWords);
		const [last] = firing.waited_for;

		status.textContent = `${firing.name}, frame ${firing.frame}, waited ${
			last ? `last for ${last.name}` : 'for no firing that the trace has'
		}.`;
		showAwaited(firing.waited_for);
	});
}

/** @param {Line[]} lines */
function showTimes(lines) {
	const tasks = lines.filter(line => line.source === 'all'),
		cores = lines.filter(line => line.source !== 'all');
	/** @param {Line} line */
	const goToLongest = line => goToFiring(line.longest_task, line.place);

	showGrid(byId('task-table'), TASK_COLUMNS, tasks, goToLongest);
	showGrid(byId('core-table'), CORE_COLUMNS, cores, goToLongest);
}

/** @param {Line[]} lines */
function remarkOn(lines) {
	if (!lines.length) return "It has no firings; 'dsutrace record -e task:*,channel:*' records them.";
	return lines[0].running === null
		? 'How busy they are is unknown: without the events channel:*, a wait to send looks like running.'
		: 'Busy is the share of its cores that a task uses. A line leads to its longest firing.';
}

export function startTasks() {
	const scope = element('span', { id: 'tasks-scope' });
	const [tasks, cores, awaited] = ['task-table', 'core-table', 'awaited'].map(id => element('div', { id }));

	byId('tasks').replaceChildren(
		element('div', { class: 'tools' }, scope),
		element(
			'div',
			{ class: 'split' },
			element('div', { class: 'scroll', id: 'task-times' }, tasks, cores),
			element('div', { class: 'scroll' }, status, awaited)
		)
	);
	followSelection(
		'tasks',
		scope,
		[],
		async (window, signal) => {
			const { tasks: lines } = await ask('statistics', window, signal);

			showTimes(lines);
			return remarkOn(lines);
		},
		() => showTimes([])
	);
	listen(['picked', 'tab'], explainFiring);
}
