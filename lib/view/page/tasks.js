// SPDX-License-Identifier: MIT
// The time of tasks and their cores, and what the firing at the cursor has waited for.
import { ask, latestOnly } from './api.js';
import { byId } from './dom.js';
import { percent } from './format.js';
import { showGrid } from './grid.js';
import { followSelection } from './scope.js';
import { listen, reveal, state } from './state.js';
import { trace } from './trace.js';

const TIMES = [
	{ key: 'firings', title: 'firings' },
	{ key: 'running_ns', title: 'running' },
	{ key: 'sending_ns', title: 'sending', optional: true },
	{ key: 'pending_ns', title: 'pending' },
	{ key: 'running', title: 'busy', format: percent },
];
const TASK_COLUMNS = [{ key: 'name', title: 'task', coloured: true }, ...TIMES];
const CORE_COLUMNS = [{ key: 'source', title: 'core' }, ...TIMES];
const AWAITED_COLUMNS = [
	{ key: 'name', title: 'waited for', coloured: true },
	{ key: 'frame', title: 'frame' },
	{ key: 'instance', title: 'instance', optional: true },
	{ key: 'source', title: 'on' },
	{ key: 'slack_ns', title: 'before the last' },
];

/** @typedef {import('./grid.js').Line} Line */

const status = byId('firing-status'),
	run = latestOnly(status);

/** @param {Line} firing */
function goToFiring(firing) {
	reveal(
		firing.rel_ns,
		trace.rows.find(row => row.task === firing.name && row.source === firing.source)
	);
	explainFiring();
}

function explainFiring() {
	const row = trace.rows[state.row];

	if (state.tab !== 'tasks' || !row || !row.source || state.cursor === null) return;

	// The cursor is on the firing's edge, where the one before may end.
	const place = { at: Math.max(0, state.cursor + 1), source: row.source, task: row.task || '' };

	run(async signal => {
		showGrid(byId('awaited'), AWAITED_COLUMNS, []);

		const firing = await ask('firing', place, signal);
		const [last] = firing.waited_for;

		status.textContent = `${firing.name}, frame ${firing.frame}, waited ${
			last ? `last for ${last.name}` : 'for no firing that the trace has'
		}.`;
		showGrid(byId('awaited'), AWAITED_COLUMNS, firing.waited_for, goToFiring);
	});
}

export function startTasks() {
	followSelection('tasks', byId('tasks-scope'), [], async (window, signal) => {
		/** @type {Line[]} */
		const lines = (await ask('statistics', window, signal)).tasks;

		showGrid(
			byId('task-table'),
			TASK_COLUMNS,
			lines.filter(line => line.source === 'all')
		);
		showGrid(
			byId('core-table'),
			CORE_COLUMNS,
			lines.filter(line => line.source !== 'all')
		);
		return lines.length ? '' : "It has no firings; record with -e 'task:*,channel:*'.";
	});
	listen(['picked', 'tab'], explainFiring);
}
