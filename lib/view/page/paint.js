// SPDX-License-Identifier: MIT
// Drawing the chart. The context is in the coordinates of the whole chart.
import { labelsOf, titleOf } from './caption.js';
import { paintCounter } from './curve.js';
import { clamp } from './format.js';
import { RUNNING, itemColour, theme } from './look.js';
import { EXACT, FLAGGED, itemsOf, rarestSought } from './picture.js';
import { soughtNames } from './sought.js';
import { state } from './state.js';
import { alphaOf, colourOrMixed, stripesOf } from './stripes.js';
import { paintStrips } from './thin.js';
import { lanesOf, trace } from './trace.js';

const INK = '#14171c',
	TICK_SPACING = 130,
	NAME_HEIGHT_MIN = 10,
	NAME_WIDTH_MIN = 24,
	TRIANGLE_WIDTH = 7;

/**
 * @typedef {import('./layout.js').Band} Band
 * @typedef {import('./picture.js').Item} Item
 */

/** @param {number} width */
const lettersIn = width => Math.floor((width - 6) / 6.2);

export class Painter {
	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {number} width
	 */
	constructor(context, width) {
		this.context = context;
		this.width = width;
		this.scale = width / (state.to - state.from);
	}

	/** @param {number} at */
	x(at) {
		return (at - state.from) * this.scale;
	}

	/**
	 * At least a pixel wide, and on whole pixels. Gives its left edge and its width.
	 * @param {{ begin: number, end: number }} item
	 * @param {{ y: number, height: number }} extent
	 */
	bar(item, extent, gap = 0) {
		const left = Math.round(clamp(this.x(item.begin), -3, this.width + 3));
		const width = Math.round(clamp(this.x(item.end), -3, this.width + 3)) - left;

		this.context.fillRect(left, extent.y, Math.max(1, width > 3 ? width - gap : width), extent.height);
		return [left, width];
	}

	/**
	 * @param {string} colour
	 * @param {number} alpha
	 */
	use(colour, alpha = 1) {
		this.context.fillStyle = this.context.strokeStyle = colour;
		this.context.globalAlpha = alpha;
	}

	ticks() {
		const least = Math.max(1, TICK_SPACING / this.scale),
			decade = 10 ** Math.floor(Math.log10(least));
		const step = decade * Number([1, 2, 5, 10].find(factor => factor * decade >= least));
		const first = Math.ceil(state.from / step);

		return {
			step,
			times: Array.from(
				{ length: Math.floor(state.to / step) - first + 1 },
				(_, i) => (first + i) * step
			),
		};
	}

	/**
	 * @param {string} text
	 * @param {number} left
	 * @param {number} width
	 * @param {number} y
	 */
	label(text, left, width, y) {
		const room = lettersIn(width);
		// The provider goes first where room is short.
		const short = text.length > room ? text.slice(text.indexOf(':') + 1) : text;

		if (room >= 3)
			this.context.fillText(
				short.length > room ? `${short.slice(0, room - 1)}\u2026` : short,
				left + 3,
				y,
				width - 5
			);
	}

	/**
	 * A summary is striped in the colours of its names, each by its share.
	 * @param {Item} item
	 * @param {Band} band
	 */
	striped(item, band, gap = 0) {
		let { y } = band;

		for (const { name, height } of stripesOf(item, band)) {
			this.use(colourOrMixed(name), alphaOf(band.lane.kind, name, item.busy));
			this.bar(item, { y, height }, gap);
			y += height;
		}
	}

	/** @param {Band} band */
	spans(band) {
		for (const item of itemsOf(band.lane)) this.striped(item, band, item.busy >= EXACT ? 1 : 0);
	}

	/** @param {Band} band */
	spanNames(band) {
		const y = band.y + band.height / 2 + 0.5;

		for (const item of itemsOf(band.lane).filter(
			({ begin, end }) => (end - begin) * this.scale > NAME_WIDTH_MIN
		)) {
			const [left, right] = [item.begin, item.end].map(at => clamp(this.x(at), 0, this.width));
			const isPale =
				item.busy === FLAGGED ||
				item.busy < EXACT / 2 ||
				colourOrMixed(item.name) === theme.line;

			this.use(isPale ? theme.text : INK);
			if (item.busy >= EXACT) {
				this.label(titleOf(item), left, right - left, y);
				continue;
			}

			// A claim that was cut short would be another claim.
			const text = labelsOf(item).find(({ length }) => length <= lettersIn(right - left));

			if (text) this.label(text, left, right - left, y);
		}
	}

	/**
	 * @param {number} name
	 * @param {number} at
	 * @param {Band} band
	 */
	triangle(name, at, band) {
		const x = Math.round(this.x(at));

		this.use(itemColour(name));
		this.context.beginPath();
		this.context.moveTo(x + 0.5, band.y);
		this.context.lineTo(x + 4, band.y + band.height);
		this.context.lineTo(x - 3, band.y + band.height);
		this.context.fill();
	}

	/** @param {Band} band */
	instants(band) {
		const items = itemsOf(band.lane),
			{ set } = soughtNames();

		for (const item of items) {
			if (item.busy < EXACT) this.striped(item, band);
			else this.triangle(item.name, item.begin, band);
		}
		// What is sought goes on top of its neighbours, also where it is one among many.
		for (const item of set.size ? items : []) {
			const name = item.busy < EXACT ? rarestSought(item) : item.name;

			if (set.has(name) && (item.end - item.begin) * this.scale <= TRIANGLE_WIDTH)
				this.triangle(name, (item.begin + item.end) / 2, band);
		}
	}

	/** @param {Band} band */
	states(band) {
		for (const item of itemsOf(band.lane)) this.striped(item, band);
	}

	/**
	 * A thread's spans fade while it does not run.
	 * @param {Band} band
	 * @param {import('./layout.js').Place} place
	 */
	inactivity(band, place) {
		const [{ y }] = place.bands.filter(({ lane }) => lane.kind === 'spans');
		const below = { y, height: place.y + place.height - y };

		this.use(theme.back, 0.4);
		for (const item of itemsOf(band.lane)) {
			if (item.name !== RUNNING && item.busy >= EXACT && (item.end - item.begin) * this.scale >= 1)
				this.bar(item, below);
		}
	}

	/** @param {Band} band */
	counter(band) {
		paintCounter(this, band);
	}

	/** @param {Band} band */
	alarms(band) {
		for (const item of itemsOf(band.lane)) {
			this.use(theme.alarm, band.lane.kind === 'losses' && band.thin ? 0.1 : 0.3);
			this.bar(item, band);
			this.use(theme.alarm);
			if (band.lane.kind === 'losses')
				this.context.fillRect(Math.round(this.x(item.end)) - 1, band.y, 2, band.height);
			else this.bar(item, { y: band.y + band.height - 2, height: 2 });
		}
	}

	/** @param {import('./layout.js').Place} place */
	row(place) {
		/** @type {Record<string, (band: Band) => void>} */
		const ways = {
			spans: this.spans,
			running: this.spans,
			instants: this.instants,
			state: this.states,
			counter: this.counter,
			stalls: this.alarms,
			losses: this.alarms,
		};

		this.use(theme.accent, place.row.id === state.row ? 0.08 : 0);
		this.context.fillRect(0, place.y, this.width, place.height);
		this.use(place.level === 1 || place.row.kind === 'cluster' ? theme.line : theme.grid);
		this.context.fillRect(0, place.y, this.width, 1);

		/** @param {Band} band */
		const isStrip = band => band.thin && ways[band.lane.kind] !== this.alarms;

		paintStrips(this, place.bands.filter(isStrip));
		for (const band of place.bands.filter(each => !isStrip(each))) ways[band.lane.kind].call(this, band);
		if (lanesOf(place.row, 'spans').length && place.row.kind !== 'cpu')
			place.bands
				.filter(band => band.lane.kind === 'state' && !band.thin)
				.forEach(band => this.inactivity(band, place));
		place.bands
			.filter(band => ways[band.lane.kind] === this.spans && !band.thin)
			.filter(band => band.height >= NAME_HEIGHT_MIN)
			.forEach(band => this.spanNames(band));
	}

	/**
	 * The selection, and the cursor within the clock's bound.
	 * @param {{ y: number, height: number }} extent
	 */
	marks(extent) {
		const { cursor, selection } = state,
			bound = trace.bound_ns || 0;

		if (selection.length) {
			this.use(theme.accent, 0.12);
			this.bar({ begin: selection[0], end: selection[1] }, extent);
			this.use(theme.accent, 0.7);
			selection.forEach(at => this.bar({ begin: at, end: at }, extent));
		}
		if (cursor !== null) {
			this.use(theme.accent, 0.12);
			this.bar({ begin: cursor - bound, end: cursor + bound }, extent);
			this.use(theme.accent);
			this.bar({ begin: cursor, end: cursor }, extent);
		}
	}
}
