// SPDX-License-Identifier: MIT
// What is painted across the rows: the simulator's lag, arrows, a request's path and the outline of the picked item.
import { clamp } from './format.js';
import { extentOf } from './layout.js';
import { theme } from './look.js';
import { outline } from './pick.js';
import { EXACT, FLAGGED, itemsOf } from './picture.js';
import { ancestors, lanesOf, rowAt, trace } from './trace.js';

const OUTLINE_WIDTH_MIN = 7;

/**
 * @typedef {import('./paint.js').Painter} Painter
 * @typedef {import('./layout.js').Place} Place
 * @typedef {import('./trace.js').Row} Row
 * @typedef {{ rel_ns: number, ns: number, source: string, thread: number }} Step
 * @typedef {{ sent: number, from: number, received: number, to: number }} Arrow Its times, and its rows' ids.
 */

/**
 * It veils the places of the card that has lagged.
 * @param {Painter} painter
 * @param {Place[]} places
 */
export function paintLags(painter, places) {
	for (const card of trace.tops.filter(row => lanesOf(row, 'lag').length)) {
		const own = places.filter(({ row }) => row === card || ancestors(row).includes(card));
		const items = lanesOf(card, 'lag').flatMap(itemsOf);

		for (const item of items.filter(({ begin, end }) => own.length && (end - begin) * painter.scale >= 1)) {
			painter.use(theme.raised, (0.5 * Math.min(item.busy, 255)) / 255);

			const [[left, width]] = own.map(place => painter.bar(item, place));

			painter.use(theme.faint);
			if (width > 90 && own[0].row === card)
				painter.label("simulator's lag", left, width, own[0].y + 10);
		}
	}
}

/**
 * An arrow is left out if the filter hides one of its rows.
 * @param {Painter} painter
 * @param {Arrow} arrow
 */
function addArrow(painter, { sent, from, received, to }) {
	const [tail, head] = [extentOf(from), extentOf(to)];

	if (!tail || !head) return;

	const { context } = painter,
		[x0, x1] = [painter.x(sent), painter.x(received)],
		[y0, y1] = [tail.y + tail.height / 2, head.y + head.height / 2],
		angle = Math.atan2(y1 - y0, x1 - x0);
	/**
	 * Far outside the canvas, lines lose their precision.
	 * @param {number} x
	 * @param {number} y
	 * @returns {[number, number]}
	 */
	const within = (x, y) => {
		const near = clamp(x, -20, painter.width + 20);

		return [near, x === near || x0 === x1 ? y : y0 + ((y1 - y0) * (near - x0)) / (x1 - x0)];
	};

	context.moveTo(...within(x0, y0));
	context.lineTo(...within(x1, y1));
	for (const turn of [0.45, -0.45]) {
		context.moveTo(x1, y1);
		context.lineTo(x1 - 6 * Math.cos(angle + turn), y1 - 6 * Math.sin(angle + turn));
	}
}

/**
 * As one path, so that where they crowd they do not add up and hide the spans.
 * @param {Painter} painter
 * @param {Arrow[]} arrows
 * @param {number} width
 */
function strokeArrows(painter, arrows, width) {
	painter.context.lineWidth = width;
	painter.context.beginPath();
	arrows.forEach(arrow => addArrow(painter, arrow));
	painter.context.stroke();
	painter.context.lineWidth = 1;
}

/**
 * @param {Painter} painter
 * @param {Row[]} receivers
 */
export function paintArrows(painter, receivers) {
	const arrows = receivers.flatMap(row =>
		lanesOf(row, 'arrows')
			.flatMap(itemsOf)
			.map(({ begin, end, name, busy }) => {
				const [sent, received] = busy === FLAGGED ? [end, begin] : [begin, end];

				return { sent, from: name, received, to: row.id };
			})
	);

	painter.use(theme.text, clamp(12 / arrows.length, 0.25, 0.7));
	strokeArrows(painter, arrows, 1.1);
}

/**
 * @param {Painter} painter
 * @param {Step[]} steps
 */
export function paintPath(painter, steps) {
	const { context } = painter;

	painter.use(theme.path);
	Object.assign(context, { lineWidth: 2.5, lineJoin: 'round' });
	context.beginPath();
	for (const step of steps) {
		const row = rowAt(step.source, step.thread, step.rel_ns),
			extent = row && extentOf(row.id);

		if (!extent) continue;
		for (const at of [step.rel_ns, step.rel_ns + step.ns])
			context.lineTo(clamp(painter.x(at), -9, painter.width + 9), extent.y + extent.height - 1);
	}
	context.stroke();
	context.lineWidth = 1;
}

/**
 * This gives the band that has the picked item or, while that is summed up, the one that is likely to.
 * @param {import('./layout.js').Band[]} bands
 */
export function outlinedBand(bands) {
	const { begin, end, name, kind, depth } = outline;
	const alike = bands.filter(({ lane }) => lane.kind === kind);
	/** @param {import('./picture.js').Item} item */
	const isIt = item =>
		item.busy >= EXACT && item.begin === begin && item.end === end && trace.names[item.name] === name;

	return alike.find(({ lane }) => itemsOf(lane).some(isIt)) || alike[Math.min(depth, alike.length - 1)];
}

/**
 * @param {Painter} painter
 * @param {Place[]} places
 */
export function paintOutline(painter, places) {
	const [left, right] = [outline.begin, outline.end].map(at =>
		Math.round(clamp(painter.x(at), -20, painter.width + 20))
	);
	const width = Math.max(right - left, OUTLINE_WIDTH_MIN);

	for (const place of places) {
		const bands = place.bands.filter(({ row }) => row.id === outline.row);
		const extent = outlinedBand(bands) || (place.row.id === outline.row ? place : bands[0]);

		if (!extent) continue;
		painter.use(theme.text);
		painter.context.lineWidth = 2;
		painter.context.strokeRect(Math.round((left + right - width) / 2), extent.y, width, extent.height);
		painter.context.lineWidth = 1;
	}
}

/** @param {Painter} painter */
export function paintOwnArrows(painter) {
	painter.use(theme.accent);
	strokeArrows(painter, outline.arrows, 2);
}
