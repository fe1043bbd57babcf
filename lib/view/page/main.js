// SPDX-License-Identifier: MIT
// The page's frame, and the start.
import { ask } from './api.js';
import { startCalls } from './calls.js';
import { startChart } from './chart.js';
import { byId, element, onDrag, showMessage, swatch } from './dom.js';
import { startEvents } from './events.js';
import { startFlame } from './flame.js';
import { clamp, count, duration } from './format.js';
import { startHeat } from './heat.js';
import { startInput } from './input.js';
import { ASLEEP, STATE_COLOURS, setTheme, startLook } from './look.js';
import { startOverview } from './overview.js';
import { startProfile } from './profile.js';
import { startRanks } from './ranks.js';
import { startSaved } from './saved.js';
import { startSql } from './sql.js';
import { isFolded, listen, restore, setFolded, show, state, update } from './state.js';
import { startStatistics } from './statistics.js';
import { startTasks } from './tasks.js';
import { startThreads } from './threads.js';
import { adopt, trace } from './trace.js';
import { startTracepoints } from './tracepoints.js';
import { startWhy } from './why.js';

const TABS = [...document.querySelectorAll('[role=tabpanel]')].map(panel => panel.id);

function showFacts() {
	const hasStates = trace.rows.some(row => row.lanes.some(({ kind }) => kind === 'state' || kind === 'stalls'));

	document.title = `${trace.title} - dsutrace`;
	byId('title').textContent = trace.title;
	byId('facts').textContent = `${count(trace.events)} events \u00b7 ${duration(trace.end - trace.begin)}`;
	byId('bound').textContent =
		trace.bound_ns === null ? 'clock unsynchronised' : `clock \u00b1${duration(trace.bound_ns)}`;
	byId('bound').classList.toggle('alarm', trace.bound_ns === null);
	byId('doubts').replaceChildren(...trace.doubts.map(doubt => element('li', {}, doubt)));
	byId('legend').replaceChildren(
		...STATE_COLOURS.flatMap((colour, which) =>
			hasStates && which !== ASLEEP ? [swatch(colour), trace.names[which]] : []
		)
	);
}

function startHeader() {
	const clusters = trace.rows.filter(row => row.kind === 'cluster' && row.children.length);

	byId('fit').onclick = () => show(trace.begin, trace.end);
	byId('fold').onclick = () => setFolded(clusters, !clusters.every(isFolded));
	listen(['flipped'], () => {
		byId('fold').textContent = clusters.every(isFolded) ? 'Unfold' : 'Fold';
	});
	byId('arrows').onclick = () => update({ arrows: !state.arrows });
	listen(['arrows'], () => byId('arrows').setAttribute('aria-pressed', String(state.arrows)));
	byId('theme').onclick = () => setTheme(document.documentElement.dataset.theme !== 'dark');
	byId('help').onclick = () => /** @type {HTMLDialogElement} */ (byId('keys')).showModal();
}

function startPanel() {
	listen(['tab'], () => {
		for (const tab of TABS) {
			byId(tab).hidden = tab !== state.tab;
			byId(`tab-${tab}`).setAttribute('aria-selected', String(tab === state.tab));
		}
	});
	for (const tab of TABS) byId(`tab-${tab}`).onclick = () => update({ tab });
	onDrag(byId('splitter'), () => ({
		move(event) {
			byId('panel').style.height = `${clamp(innerHeight - event.clientY, 0, innerHeight - 200)}px`;
		},
	}));
}

async function start() {
	adopt(await ask('trace'));
	showFacts();
	listen(['grown'], showFacts);
	for (const startPart of [
		startHeader,
		startPanel,
		startLook,
		startChart,
		startOverview,
		startInput,
		startEvents,
		startStatistics,
		startCalls,
		startFlame,
		startHeat,
		startSql,
		startThreads,
		startWhy,
		startProfile,
		startTasks,
		startRanks,
		startTracepoints,
	])
		startPart();
	restore();
	window.onhashchange = restore;
	byId('chart').focus();
	await startSaved();
}

start().catch(error => showMessage(error.message));
