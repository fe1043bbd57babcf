// SPDX-License-Identifier: MIT
// Drawing the thin lines of a folded row. They may have 100,000 items in all, so their pixels are set directly.
import { EXACT, NO_NAME, walk } from './picture.js';
import { soughtNames } from './sought.js';
import { listen, state } from './state.js';
import { alphaOf, colourOrMixed } from './stripes.js';

const sheet = document.createElement('canvas');
const sheetContext = /** @type {CanvasRenderingContext2D} */ (sheet.getContext('2d', { willReadFrequently: true }));
/** @type {Map<string, number>} */
const parsed = new Map();
/** @type {number[]} By name plus 1, this has the colour as a pixel without alpha. */
let pixels = [];
let buffer = new ArrayBuffer(0);

listen(['look', 'grown'], () => {
	pixels = [];
});

/** @param {number} name */
function pixelOf(name) {
	const colour = colourOrMixed(name);

	if (!parsed.has(colour)) {
		// A context reads any colour, and gives an opaque one back as #rrggbb.
		sheetContext.fillStyle = colour;

		const rgb = parseInt(sheetContext.fillStyle.slice(1), 16);

		parsed.set(colour, (rgb >> 16) | (rgb & 0xff00) | ((rgb & 0xff) << 16));
	}
	pixels[name + 1] = Number(parsed.get(colour));
	return pixels[name + 1];
}

/**
 * @param {Int32Array} line
 * @param {import('./layout.js').Band} band
 * @param {number} scale
 */
function fillLine(line, { lane, row }, scale) {
	const { from } = state,
		{ kind } = lane,
		width = line.length;
	// An inner span covers the outer. Blending the two would give a colour that neither has.
	const covers = kind === 'spans' && lane !== row.lanes.find(each => each.kind === kind);
	// A rule does not let a short span colour a whole summary, since it would seem long.
	const showsSought = kind === 'instants' || soughtNames().bySearch;

	walk(lane, (begin, end, leader, busy, sought) => {
		const isSought = showsSought && sought !== NO_NAME,
			name = isSought ? sought : leader;

		if (covers && busy <= EXACT / 2 && !isSought) return;

		const left = Math.floor((begin - from) * scale + 0.5),
			length = Math.floor((end - from) * scale + 0.5) - left;
		const gap = length > 3 && busy >= EXACT && kind !== 'state' ? 1 : 0,
			right = Math.min(left + (length || 1) - gap, width);
		const pixel =
			(pixels[name + 1] || pixelOf(name)) | ((covers ? 255 : 255 * alphaOf(kind, name, busy)) << 24);

		for (let x = Math.min(Math.max(left, 0), width) | 0; x < right; x++) line[x] = pixel;
	});
}

/**
 * @param {import('./paint.js').Painter} painter
 * @param {import('./layout.js').Band[]} bands They are of one row, from the top down.
 */
export function paintStrips({ context, width, scale }, bands) {
	if (!bands.length || !width) return;

	const top = bands[0].y,
		last = bands[bands.length - 1],
		height = last.y + last.height - top;

	if (buffer.byteLength < 4 * width * height) buffer = new ArrayBuffer(4 * width * height);

	const all = new Int32Array(buffer, 0, width * height).fill(0);

	bands.forEach((band, i) => {
		const start = (band.y - top) * width;

		fillLine(all.subarray(start, start + width), band, scale);
		if (band !== last && bands[i + 1].y === band.y) return;
		for (let line = 1; line < band.height; line++)
			all.copyWithin(start + line * width, start, start + width);
	});
	Object.assign(sheet, { width, height });
	sheetContext.putImageData(new ImageData(new Uint8ClampedArray(buffer, 0, 4 * all.length), width), 0, 0);
	context.globalAlpha = 1;
	context.imageSmoothingEnabled = false;
	context.drawImage(sheet, 0, top);
}
