// SPDX-License-Identifier: MIT
// The time chart with its names and its ruler: keeping them drawn.
import { byId, canvasById, freshContext } from './dom.js';
import { clamp, count, duration, time } from './format.js';
import { drawLabels } from './labels.js';
import { arrange, layout, placesWithin, stick } from './layout.js';
import { theme } from './look.js';
import { outlinedBand, paintArrows, paintLags, paintOutline, paintOwnArrows, paintPath } from './overlay.js';
import { Painter } from './paint.js';
import { outline } from './pick.js';
import { fetchLanes } from './picture.js';
import { bookmarks } from './saved.js';
import { listen, state, update } from './state.js';
import { lanesOf, trace } from './trace.js';

// Rows this far outside the window are fetched too, so that scrolling finds them ready.
const BEYOND = 150;
// Of more rows with arrows, only those near the window have theirs drawn.
const RECEIVERS_MAX = 2000;
const scroller = byId('chart'),
	canvas = canvasById('canvas');

export const highlights = {
	/** @type {import('./overlay.js').Step[]} */
	path: [],
};
let drawDue = false;
/** The row that a jump has led to is shown whatever the filter. */
let guest = -1;
/** A jump has scrolled to here. Its details may yet say that its target lies deeper. */
let revealedAt = -1;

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
	painter.use(theme.path);
	bookmarks.forEach(({ at, name }, i) => {
		const text = `\u2691 ${name.slice(0, 24)}`,
			room = i + 1 < bookmarks.length ? painter.x(bookmarks[i + 1].at) - painter.x(at) : Infinity;

		context.fillText(context.measureText(text).width < room ? text : '\u2691', painter.x(at) - 2, 8);
	});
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

/**
 * @param {import('./layout.js').Stack} stack
 * @param {number} margin
 */
const placesInView = (stack, margin = 0) =>
	placesWithin(stack, scroller.scrollTop - margin, scroller.scrollTop + scroller.clientHeight + margin);
const placesNearby = () => [...placesInView(layout.body, BEYOND), ...placesInView(layout.pins, BEYOND)];

function receivers() {
	if (!state.arrows) return [];
	return trace.receivers.length <= RECEIVERS_MAX ? trace.receivers : placesNearby().map(({ row }) => row);
}

function wantedLanes() {
	const pixels = clamp(canvas.clientWidth, 32, 16384);
	/** @type {Map<number, number>} */
	const wanted = new Map();

	for (const { bands } of placesNearby())
		bands.forEach(band =>
			wanted.set(band.lane.id, band.thin ? wanted.get(band.lane.id) || pixels >> 1 : pixels)
		);
	for (const lane of [
		...trace.tops.flatMap(row => lanesOf(row, 'lag')),
		...receivers().flatMap(row => lanesOf(row, 'arrows')),
	])
		wanted.set(lane.id, pixels);
	return wanted;
}

/**
 * @param {Painter} painter
 * @param {import('./layout.js').Place[]} places
 * @param {import('./layout.js').Extent} extent
 */
function paintPlaces(painter, places, extent) {
	painter.use(theme.back);
	painter.context.fillRect(0, extent.y, painter.width, extent.height);
	painter.use(theme.grid);
	painter.ticks().times.forEach(at => painter.bar({ begin: at, end: at }, extent));
	places.forEach(place => painter.row(place));
	paintLags(painter, places);
	paintOutline(painter, places);
}

function draw() {
	const context = freshContext(canvas),
		painter = new Painter(context, canvas.clientWidth);
	const visible = { y: scroller.scrollTop, height: scroller.clientHeight };

	drawDue = false;
	stick(visible.y);
	context.translate(0, -visible.y);

	// The server works while this picture is painted.
	const isWhole = fetchLanes(wantedLanes(), redraw);
	const [body, pins] = [placesInView(layout.body), placesInView(layout.pins)];

	paintPlaces(painter, body, visible);
	if (pins.length) {
		paintPlaces(painter, pins, { y: layout.top, height: layout.pins.height });
		painter.use(theme.faint);
		context.fillRect(0, layout.top + layout.pins.height - 2, painter.width, 2);
	}
	paintArrows(painter, receivers());
	paintOwnArrows(painter);
	paintPath(painter, highlights.path);
	painter.marks(visible);
	drawLabels([...body, ...pins]);
	drawRuler();
	if (state.sees !== seesRow()) update({ sees: !state.sees });
	scroller.setAttribute('aria-busy', String(!isWhole));
}

export function redraw() {
	scroller.setAttribute('aria-busy', 'true');
	if (!drawDue) requestAnimationFrame(draw);
	drawDue = true;
}

function resize() {
	layout.room = scroller.clientHeight;
	stick(scroller.scrollTop);
	byId('extent').style.height = `${Math.max(0, layout.body.height - layout.room + 8)}px`;
	redraw();
}

/** The pinned rows cover this much of the others. */
const covered = () => (layout.sticks ? layout.pins.height : 0);

function scrollToTop() {
	const extent = layout.body.extents.get(state.top);

	scroller.scrollTop = extent ? extent.y - covered() : 0;
}

/** The row at the top of the chart stays there, whatever is added or taken away above it. */
function rearrange() {
	const before = layout.body.extents.get(state.top),
		offset = before ? scroller.scrollTop + covered() - before.y : 0;

	arrange(trace.rows[guest]);
	resize();

	const after = layout.body.extents.get(state.top);

	if (before && after) scroller.scrollTop = after.y - covered() + clamp(offset, 0, after.height);
	byId('row-count').textContent = state.rows.trim()
		? `${count(layout.matches)} of ${count(trace.rows.length)}`
		: '';
}

/** This gives the lane of the outlined item, or else the top of the current row. */
function currentExtent() {
	const stack = layout.pins.extents.has(state.row) ? layout.pins : layout.body,
		extent = stack.extents.get(state.row);

	if (!extent || extent.height <= (layout.room - covered()) / 2) return extent;

	const bands = placesWithin(stack, extent.y, extent.y).flatMap(place => place.bands);

	return outlinedBand(bands.filter(({ row }) => row.id === outline.row)) || { y: extent.y, height: 1 };
}

function seesRow() {
	stick(scroller.scrollTop);

	const extent = currentExtent(),
		top = scroller.scrollTop + (layout.pins.extents.has(state.row) ? 0 : covered());

	return Boolean(extent && extent.y >= top && extent.y + extent.height <= scroller.scrollTop + layout.room);
}

function scrollToRow() {
	if (trace.rows[state.row] && !currentExtent()) {
		guest = state.row;
		rearrange();
	}

	const extent = currentExtent();

	if (extent && !seesRow())
		scroller.scrollTop = extent.y - covered() - Math.max(0, (layout.room - covered() - extent.height) / 3);
	revealedAt = scroller.scrollTop;
}

function notePlace() {
	const y = scroller.scrollTop + covered(),
		[top] = placesWithin(layout.body, y, y);

	update({ top: top && scroller.scrollTop ? top.row.id : -1 });
}

export function startChart() {
	layout.room = scroller.clientHeight;
	listen(['rows'], () => {
		guest = -1;
	});
	listen(['folded', 'pinned', 'moves', 'rows', 'grown'], rearrange);
	listen(['from', 'cursor', 'selection', 'row', 'arrows', 'look', 'outline'], redraw);
	listen(['revealed'], scrollToRow);
	listen(['outline'], () => outline.row >= 0 && revealedAt === scroller.scrollTop && scrollToRow());
	scroller.addEventListener('pointerdown', () => {
		revealedAt = -1;
	});
	listen(['restored'], () => {
		scrollToTop();
		if (state.sees) scrollToRow();
	});
	scroller.onscroll = () => {
		notePlace();
		redraw();
	};
	new ResizeObserver(resize).observe(scroller);
}
