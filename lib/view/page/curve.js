// SPDX-License-Identifier: MIT
// Drawing a counter: a line, which widens to a band from the least to the greatest where values crowd.
import { rangeText } from './caption.js';
import { clamp } from './format.js';
import { theme } from './look.js';
import { itemsOf } from './picture.js';
import { state } from './state.js';

const LINE = 1.5;

/** @typedef {import('./picture.js').Values} Values */

/**
 * @param {Values[]} list
 * @returns {Values}
 */
function unite(list) {
	const ends = list.flatMap(({ range }) => range);

	return {
		count: list.reduce((sum, { count }) => sum + count, 0),
		nonFinite: [...new Set(list.flatMap(({ nonFinite }) => nonFinite))],
		range: ends.length
			? [ends.reduce((a, b) => (b < a ? b : a)), ends.reduce((a, b) => (b > a ? b : a))]
			: [],
	};
}

/**
 * How far the value lies above the base, halved so that no two doubles overflow. Integers are subtracted before
 * they are rounded, so that a small change of a large one shows.
 * @param {number | bigint} value
 * @param {number | bigint} base
 */
const rise = (value, base) =>
	typeof value === 'bigint' && typeof base === 'bigint'
		? Number(value - base) / 2
		: Number(value) / 2 - Number(base) / 2;

/**
 * The lane's height goes from the least to the greatest value in view.
 * @param {import('./paint.js').Painter} painter
 * @param {import('./layout.js').Band} band
 */
export function paintCounter(painter, band) {
	const points = itemsOf(band.lane).flatMap(({ begin, end, values }) =>
		values && end >= state.from && begin <= state.to ? [{ begin, end, values }] : []
	);
	const all = unite(points.map(({ values }) => values));
	const [least = 0, greatest = 0] = all.range,
		spread = rise(greatest, least);
	/** @param {number | bigint} value */
	const heightOf = value => {
		const share = spread ? rise(value, least) / spread : 0.5 + Math.sign(rise(value, least));

		return band.y + (1 - clamp(share, 0, 1)) * (band.height - LINE);
	};
	const zero = heightOf(0);
	/** @type {{ end: number, top: number, bottom: number } | null} */
	let last = null;

	for (const point of points) {
		const [bottom, top] = point.values.range.map(heightOf);

		painter.use(theme.alarm, 0.5);
		if (point.values.nonFinite.length) painter.bar(point, band);
		if (top === undefined) continue;
		painter.use(theme.accent, 0.16);
		// What is narrower than a pixel would darken its neighbour.
		if (Math.round(painter.x(point.end)) > Math.round(painter.x(point.begin)))
			painter.bar(point, {
				y: Math.min(top, zero),
				height: Math.max(bottom, zero) - Math.min(top, zero) + LINE,
			});
		painter.use(theme.accent, 0.85);
		painter.bar(point, { y: top, height: bottom - top + LINE });
		if (last && last.end === point.begin && (last.bottom < top || bottom < last.top)) {
			const y = Math.min(last.bottom, bottom);

			painter.bar({ begin: last.end, end: last.end }, { y, height: Math.max(last.top, top) - y });
		}
		last = { end: point.end, top, bottom };
	}
	if (!points.length) return;

	const text = rangeText(all),
		y = band.y + band.height / 2,
		{ context } = painter;

	// A box behind the text would hide a spike.
	painter.use(theme.back, 0.8);
	context.save();
	Object.assign(context, { lineWidth: 2.5, lineJoin: 'round' });
	context.strokeText(text, 4, y);
	context.restore();
	painter.use(theme.text);
	context.fillText(text, 4, y);
}
