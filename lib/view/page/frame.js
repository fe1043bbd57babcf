// SPDX-License-Identifier: MIT
// The page's frame: the header, the chart's tools, the tabs, and the sizes that the user drags.
import { byId, element, inputById, onDrag, swatch } from './dom.js';
import { clamp, count, duration } from './format.js';
import { showAll } from './keys.js';
import { ASLEEP, STATE_COLOURS, setTheme } from './look.js';
import { preference, setPreference } from './preferences.js';
import { resetRows } from './rows.js';
import { isFolded, listen, setFolded, state, update } from './state.js';
import { trace } from './trace.js';
import { inPageWords } from './wording.js';

const TABS = [...document.querySelectorAll('#tabs > [role=tabpanel]')].map(panel => panel.id);
/** @type {[string, (event: PointerEvent) => number][]} Each is a variable of the style sheet, which also bounds it. */
const SIZES = [
	['panel', event => innerHeight - event.clientY],
	['gutter', event => event.clientX],
	['details', event => innerWidth - event.clientX],
];

const clusters = () => trace.rows.filter(row => row.kind === 'cluster' && row.children.length);

function showFacts() {
	const hasStates = trace.rows.some(row => row.lanes.some(({ kind }) => kind === 'state' || kind === 'stalls'));

	document.title = `${trace.title} - dsutrace`;
	byId('title').replaceChildren(element('bdi', { dir: 'ltr' }, trace.title));
	byId('title').title = trace.title;
	byId('part').hidden = !trace.options.length;
	byId('part').textContent = `only ${trace.options.join(' ')}`;
	byId('part').title = `The viewer has loaded a part of the trace: ${trace.options.join(' ')}`;
	byId('facts').textContent = trace.events
		? `${count(trace.events)} events \u00b7 ${duration(trace.end - trace.begin)}`
		: 'no events';
	byId('bound').textContent =
		trace.bound_ns === null ? 'clock unsynchronised' : `clock \u00b1${duration(trace.bound_ns)}`;
	byId('bound').classList.toggle('alarm', trace.bound_ns === null);
	byId('doubts').replaceChildren(...trace.doubts.map(doubt => element('li', {}, inPageWords(doubt))));
	byId('legend').replaceChildren(
		...STATE_COLOURS.flatMap((colour, which) =>
			hasStates && which !== ASLEEP ? element('span', {}, swatch(colour), trace.names[which]) : []
		)
	);
}

function startTools() {
	const filter = inputById('row-filter');

	byId('fit').onclick = showAll;
	byId('fold').onclick = () => setFolded(clusters(), !clusters().every(isFolded));
	listen(['folded', 'grown'], () => {
		byId('fold').textContent = clusters().every(isFolded) ? 'Unfold' : 'Fold';
		byId('fold').hidden = !clusters().length;
	});
	byId('arrows').onclick = () => {
		update({ arrows: !state.arrows });
		setPreference('arrows', state.arrows);
	};
	listen(['arrows'], () => byId('arrows').setAttribute('aria-pressed', String(state.arrows)));
	filter.oninput = () => update({ rows: filter.value });
	byId('reset-rows').onclick = resetRows;
	listen(['rows', 'pinned', 'moves'], () => {
		filter.value = state.rows;
		byId('reset-rows').hidden = !state.rows && !state.pinned.length && !state.moves.length;
	});
	byId('theme').onclick = () => setTheme(document.documentElement.dataset.theme !== 'dark');
	byId('help').onclick = () => /** @type {HTMLDialogElement} */ (byId('keys')).showModal();
}

function startTabs() {
	listen(['tab'], () => {
		if (!TABS.includes(state.tab)) update({ tab: TABS[0] });
		for (const tab of TABS) {
			byId(tab).hidden = tab !== state.tab;
			byId(`tab-${tab}`).setAttribute('aria-selected', String(tab === state.tab));
		}
	});
	for (const tab of TABS) byId(`tab-${tab}`).onclick = () => update({ tab });
}

function startSizes() {
	for (const [name, sizeAt] of SIZES) {
		/** @param {number} size 0 stands for the default. */
		const apply = size =>
			document.documentElement.style.setProperty(`--${name}-size`, size ? `${size}px` : '');
		const splitter = byId(`${name}-splitter`);

		apply(preference(name, 0));
		onDrag(splitter, () => ({
			move: event => apply(clamp(sizeAt(event), 1, Infinity)),
			drop: event => setPreference(name, Math.round(clamp(sizeAt(event), 1, Infinity))),
		}));
		splitter.ondblclick = () => {
			apply(0);
			setPreference(name, null);
		};
	}
}

export function startFrame() {
	showFacts();
	listen(['grown'], showFacts);
	startTools();
	startTabs();
	startSizes();
}
