// SPDX-License-Identifier: MIT
// How busy the cores were, and in which tasks, functions and lines.
import { ask } from './api.js';
import { byId, canvasById, freshContext, swatch } from './dom.js';
import { count, percent } from './format.js';
import { hasPlace, showGrid } from './grid.js';
import { jumpTo } from './jump.js';
import { Painter } from './paint.js';
import { followSelection } from './scope.js';
import { listen, state, update } from './state.js';

// From the bottom up.
const STATES = [
	['running', '#3fa66b'],
	['stalled', '#e5484d'],
	['idle', '#f0b356'],
	['unknown', '#9b6bdf'],
	['asleep', '#8b93a140'],
];
const SHARE = [
	{ key: 'share', title: 'share', format: percent },
	{ key: 'ns', title: 'time' },
];
const OWNER_COLUMNS = [...SHARE, { key: 'name', title: 'task or thread' }];
const FUNCTION_COLUMNS = [...SHARE, { key: 'name', title: 'function' }];
const LINE_COLUMNS = [...SHARE, { key: 'name', title: 'line' }, { key: 'function', title: 'in' }];
const NOTHING = { utilisation: {}, over_time: [], owners: [], functions: [], lines: [] };

/** @typedef {import('./grid.js').Line} Line */

/** @type {{ utilisation: Line, over_time: Line[], owners: Line[], functions: Line[], lines: Line[] }} */
let profile = NOTHING;

/** On the chart's scale of time. */
function drawUtilisation() {
	const canvas = canvasById('utilisation'),
		painter = new Painter(freshContext(canvas), canvas.clientWidth);

	for (const period of state.tab === 'profile' ? profile.over_time : []) {
		let y = canvas.clientHeight;

		for (const [name, colour] of STATES) {
			const height = period[name] * canvas.clientHeight;

			y -= height;
			painter.use(colour);
			painter.bar({ begin: period.rel_ns, end: period.rel_ns + period.ns }, { y, height });
		}
	}
}

/** @param {Line} line */
function goToSample(line) {
	if (hasPlace(line)) jumpTo(line.place);
}

/** @param {string} [name] */
function showLines(name) {
	const lines = profile.lines.filter(line => name === undefined || line.function === name);

	showGrid(byId('lines'), LINE_COLUMNS, lines, goToSample, { isActive: hasPlace });
}

function render() {
	const { utilisation } = profile;

	byId('profile-shares').replaceChildren(
		...STATES.filter(([name]) => utilisation[name]).flatMap(([name, colour]) => [
			swatch(colour),
			`${percent(utilisation[name])} ${name}`,
		])
	);
	byId('all-owners').hidden = !state.within;
	showGrid(byId('owners'), OWNER_COLUMNS, profile.owners, owner => {
		goToSample(owner);
		update({ within: owner.name });
	});
	showGrid(byId('functions'), FUNCTION_COLUMNS, profile.functions, line => {
		goToSample(line);
		showLines(line.name);
	});
	showLines();
	drawUtilisation();
}

/** @param {typeof profile} answer */
function show(answer) {
	profile = answer;
	render();
}

/**
 * @param {import('./api.js').Parameters} window
 * @param {AbortSignal} signal
 */
async function load(window, signal) {
	// The server takes a glob.
	const answer = await ask('profile', { ...window, within: state.within.replace(/[\\*?[]/g, '\\$&') }, signal);

	if (!answer) return 'It has no samples and no context switches, which a profile is made of.';

	const times = answer.from_switches ? ', and times from context switches' : '';

	show(answer);
	return `${count(answer.samples)} samples${times}${state.within && `; the functions of ${state.within}`}.`;
}

export function startProfile() {
	followSelection('profile', byId('profile-status'), ['within'], load, () => show(NOTHING));
	byId('all-owners').onclick = () => update({ within: '' });
	listen(['from', 'tab'], drawUtilisation);
	new ResizeObserver(drawUtilisation).observe(byId('utilisation'));
}
