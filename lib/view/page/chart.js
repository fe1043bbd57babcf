// SPDX-License-Identifier: MIT
// The time chart with its names and its ruler: keeping them drawn.
import { byId, canvasById, element, freshContext } from './dom.js';
import { clamp, duration, time } from './format.js';
import { arrange, chooseFolds, layout, placesWithin } from './layout.js';
import { theme } from './look.js';
import { Painter } from './paint.js';
import { fetchLanes } from './picture.js';
import { bookmarks } from './saved.js';
import { isFolded, listen, setFolded, state, update } from './state.js';
import { fullName, lanesOf, trace } from './trace.js';

// Rows this far outside the window are fetched too, so that scrolling finds them ready.
const BEYOND = 150;
// Of more rows with arrows, only those near the window have theirs drawn.
const RECEIVERS_MAX = 2000;
const scroller = byId('chart'),
	canvas = canvasById('canvas');

export const highlights = {
	/** @type {import('./paint.js').Step[]} */
	path: [],
};
let drawDue = false,
	labelsShown = '',
	foldsArranged = '';

function drawLabels() {
	const places = placesWithin(scroller.scrollTop, scroller.scrollTop + scroller.clientHeight);
	const wanted = JSON.stringify([scroller.scrollTop, places.length, state.flipped, state.row]);

	if (wanted === labelsShown) return;
	labelsShown = wanted;
	byId('labels').replaceChildren(
		...places.map(({ row, level, y, height }) => {
			const label = element(
				'div',
				{
					role: 'treeitem',
					title: fullName(row),
					'aria-level': level,
					'aria-selected': row.id === state.row,
				},
				row.name
			);

			if (row.kind === 'core') label.dataset.within = trace.rows[row.parent].name;
			if (row.children.length) label.setAttribute('aria-expanded', String(!isFolded(row)));
			Object.assign(label.style, {
				top: `${y - scroller.scrollTop}px`,
				height: `${height}px`,
				paddingLeft: `${level * 12 - 6}px`,
			});
			label.onclick = () => {
				update({ row: row.id });
				if (row.children.length) setFolded([row], !isFolded(row));
			};
			return label;
		})
	);
}

function drawRuler() {
	const ruler = canvasById('ruler'),
		context = freshContext(ruler),
		painter = new Painter(context, ruler.clientWidth);
	const { step, times } = painter.ticks(),
		{ cursor, selection } = state;

	for (const at of times) {
		painter.use(theme.line);
		painter.bar({ begin: at, end: at }, { y: 16, height: 18 });
		painter.use(theme.faint);
		context.fillText(time(at, step), painter.x(at) + 4, 25);
	}
	painter.marks({ y: 0, height: ruler.clientHeight });
	for (const { at, name } of bookmarks) {
		painter.use(theme.path);
		context.fillText(`\u2691 ${name.slice(0, 24)}`, painter.x(at) - 2, 8);
	}
	if (selection.length) {
		painter.use(theme.accent);
		context.textAlign = 'center';
		context.fillText(
			duration(selection[1] - selection[0]),
			clamp(painter.x((selection[0] + selection[1]) / 2), 30, painter.width - 30),
			8
		);
	}
	byId('readout').textContent =
		(cursor === null ? '' : `${time(cursor)}\n`) +
		(selection.length
			? `selected ${duration(selection[1] - selection[0])}`
			: `${duration(state.to - state.from)} in view`);
}

const placesNearby = () =>
	placesWithin(scroller.scrollTop - BEYOND, scroller.scrollTop + scroller.clientHeight + BEYOND);

function receivers() {
	if (!state.arrows) return [];
	return trace.receivers.length <= RECEIVERS_MAX ? trace.receivers : placesNearby().map(({ row }) => row);
}

function wantedLanes() {
	const pixels = clamp(canvas.clientWidth, 32, 16384);
	/** @type {Map<number, number>} */
	const wanted = new Map();

	for (const { bands } of placesNearby())
		bands.forEach(band => wanted.set(band.lane.id, band.thin ? pixels >> 1 : pixels));
	for (const lane of [
		...trace.tops.flatMap(row => lanesOf(row, 'lag')),
		...receivers().flatMap(row => lanesOf(row, 'arrows')),
	])
		wanted.set(lane.id, pixels);
	return wanted;
}

function draw() {
	const context = freshContext(canvas),
		painter = new Painter(context, canvas.clientWidth);
	const visible = { y: scroller.scrollTop, height: scroller.clientHeight };

	drawDue = false;
	context.translate(0, -visible.y);
	painter.use(theme.grid);
	painter.ticks().times.forEach(at => painter.bar({ begin: at, end: at }, visible));
	placesWithin(visible.y, visible.y + visible.height).forEach(place => painter.row(place));
	painter.lags();
	painter.arrows(receivers());
	painter.path(highlights.path);
	painter.marks(visible);
	drawLabels();
	drawRuler();
	scroller.setAttribute('aria-busy', String(!fetchLanes(wantedLanes(), redraw)));
}

export function redraw() {
	scroller.setAttribute('aria-busy', 'true');
	if (!drawDue) requestAnimationFrame(draw);
	drawDue = true;
}

function resize() {
	byId('extent').style.height = `${Math.max(0, layout.height - scroller.clientHeight + 8)}px`;
	redraw();
}

function rearrange() {
	const folds = state.flipped.join();

	if (folds !== foldsArranged) arrange();
	foldsArranged = folds;
	resize();
}

function scrollToRow() {
	const extent = layout.extents.get(state.row);

	if (
		extent &&
		(extent.y < scroller.scrollTop || extent.y + extent.height > scroller.scrollTop + scroller.clientHeight)
	)
		scroller.scrollTop = extent.y - scroller.clientHeight / 3;
}

export function startChart() {
	chooseFolds(scroller.clientHeight);
	listen(['flipped'], rearrange);
	listen(['grown'], () => {
		arrange();
		labelsShown = '';
		resize();
	});
	listen(['from', 'cursor', 'selection', 'row', 'arrows', 'look'], redraw);
	listen(['revealed'], scrollToRow);
	listen(['restored'], () => {
		scroller.scrollTop = (layout.extents.get(state.top) || { y: 0 }).y;
	});
	scroller.onscroll = () => {
		const [top] = placesWithin(scroller.scrollTop, scroller.scrollTop);

		update({ top: top && scroller.scrollTop ? top.row.id : -1 });
		redraw();
	};
	new ResizeObserver(resize).observe(scroller);
}
