// SPDX-License-Identifier: MIT
// A flame graph of the selection. Callers are above what they call, as on the chart.
import { ask } from './api.js';
import { copyButton, copyCsv } from './csv.js';
import { button, byId, element } from './dom.js';
import { callsText } from './durations.js';
import { count, duration, percent } from './format.js';
import { jumpTo } from './jump.js';
import { colourOf } from './look.js';
import { followSelection } from './scope.js';
import { listen, update } from './state.js';
import { showTips } from './widgets.js';

const LEVEL_PX = 19;
// What has less of the width is drawn only after a zoom.
const LEAST_SHARE = 1 / 2000;
const BOXES_MAX = 10000;
const COPIED = 'depth name calls total_ns self_ns mean_ns max_ns sim_lag_ns incomplete clipped_ns'.split(' ');

/**
 * A path has the figures of a row of `stats --tree`. Its weight is its total and its clipped time.
 * @typedef {import('./grid.js').Line & { parent?: Path, children: Path[] }} Path
 */

const status = element('span', { id: 'flame-scope' }),
	graph = element('div', { id: 'flame-graph' }),
	out = button('Zoom out', () => zoomTo(root)),
	slowest = button('Slowest call', () => goToSlowest(zoomed)),
	all = button('All calls', () => update({ tab: 'calls', calls: zoomed.name, durations: [] })),
	copy = copyButton(() => copyCsv(COPIED, paths.map(path => COPIED.map(key => path[key]))));
/** @type {WeakMap<EventTarget, Path>} */
const pathOfBox = new WeakMap();

/** @type {Path[]} A parent precedes its children. */
let paths = [];
/** @type {Path} */
let root = { children: [] };
let zoomed = root;

/** @param {Path} path */
function goToSlowest({ place, name }) {
	if (place) jumpTo({ ...place, name });
}

/** @param {Path} path */
function describe(path) {
	const share = `${duration(path.weight)}, ${percent(path.weight / (root.weight || 1))} of all`;
	const times = path.calls ? ['self', 'mean', 'max'].map(key => `${key} ${duration(path[`${key}_ns`])}`) : [];

	if (path === root) return `All threads together\n${duration(root.weight)}`;
	return [
		path.name,
		share,
		[callsText(path.calls), ...times].join(' \u00b7 '),
		path.switched_out_ns && `${duration(path.switched_out_ns)} of it switched out`,
		path.stalled_ns && `${duration(path.stalled_ns)} of it stalled by the tracing`,
		path.sim_lag_ns && `${duration(path.sim_lag_ns)} of it the simulator's lag`,
		path.clipped_ns && `${duration(path.clipped_ns)} of it in calls that the selection's edge cuts`,
		path.incomplete && `${count(path.incomplete)} incomplete`,
	]
		.filter(Boolean)
		.join('\n');
}

/**
 * @param {Path} path
 * @param {number} left
 * @param {number} width Both are shares of the graph's.
 */
function boxOf(path, left, width) {
	const box = element('button', {}, path.name, element('small', {}, ` ${duration(path.weight)}`));

	Object.assign(box.style, {
		top: `${(path.depth + 1) * LEVEL_PX}px`,
		left: `${100 * left}%`,
		width: `${100 * width}%`,
		background: path === root ? '' : colourOf(path.name),
	});
	box.classList.toggle('all', path === root);
	pathOfBox.set(box, path);
	return box;
}

function draw() {
	const boxes = [],
		waiting = paths.length ? [{ path: zoomed, left: 0, width: 1 }] : [];
	let deepest = 0;

	for (let path = zoomed.parent; path; path = path.parent) {
		boxes.unshift(boxOf(path, 0, 1));
		boxes[0].classList.add('caller');
	}
	// It goes level by level, so that the limit takes away only the deepest.
	for (const { path, left, width } of waiting) {
		let at = left;

		boxes.push(boxOf(path, left, width));
		deepest = Math.max(deepest, path.depth + 1);
		for (const child of path.children) {
			const share = child.weight / zoomed.weight;

			if (share >= LEAST_SHARE && waiting.length < BOXES_MAX)
				waiting.push({ path: child, left: at, width: share });
			at += share;
		}
	}
	graph.replaceChildren(...boxes);
	graph.style.height = `${(deepest + 1) * LEVEL_PX}px`;
	out.disabled = all.disabled = zoomed === root;
	slowest.disabled = !zoomed.place;
	copy.disabled = !paths.length;
}

/** @param {Path} path */
function zoomTo(path) {
	const hadFocus = graph.contains(document.activeElement);

	zoomed = path;
	draw();
	if (hadFocus) /** @type {HTMLElement} */ (graph.children[path.depth + 1]).focus();
}

/** @param {{ paths: Path[], weight: number }} answer */
function show(answer) {
	root = { name: 'all', depth: -1, weight: answer.weight, children: [] };
	paths = answer.paths;

	const latest = [root];

	for (const path of paths) {
		latest[path.depth + 1] = Object.assign(path, { parent: latest[path.depth], children: [] });
		latest[path.depth].children.push(path);
	}
	zoomed = root;
	draw();
}

/**
 * @param {import('./scope.js').Window} window
 * @param {AbortSignal} signal
 */
async function load(window, signal) {
	const answer = await ask('flame', window, signal);

	show(answer);
	if (answer.left_out) return `The lightest ${count(answer.left_out)} paths are left out.`;
	return paths.length ? 'A click zooms, and a double click goes to the slowest call.' : 'It has no spans.';
}

/** @param {Event} event */
const pathAt = event => pathOfBox.get(/** @type {HTMLElement} */ (event.target).closest('button') || graph);

export function startFlame() {
	byId('flame').replaceChildren(
		element('div', { class: 'tools' }, status, element('span', { class: 'gap' }), out, slowest, all, copy),
		element('div', { class: 'scroll' }, graph)
	);
	// The second click of a double one falls on the box that the first has widened.
	graph.onclick = event => {
		const path = pathAt(event);

		if (event.detail > 1) goToSlowest(zoomed);
		else if (path) zoomTo(path);
	};
	showTips(graph, event => {
		const path = pathAt(event);

		return path ? describe(path) : '';
	});
	followSelection('flame', status, [], load, () => show({ paths: [], weight: 0 }));
	listen(['look'], draw);
}
