// SPDX-License-Identifier: MIT
// The colours that stand for a summary.
import { ASLEEP, SWITCHED_OUT, itemColour, theme } from './look.js';
import { EXACT, FLAGGED, NO_NAME } from './picture.js';
import { soughtNames } from './sought.js';

// It is in no palette, and bears dark text in both themes.
const MIXED = '#b4b8bf';
const SOUGHT_HEIGHT_MIN = 2;

/** @typedef {import('./picture.js').Item} Item */

/** @param {number} name */
export function colourOrMixed(name) {
	if (name !== NO_NAME) return itemColour(name);
	return soughtNames().bySearch ? theme.line : MIXED;
}

/**
 * A summary is paler where less of its time is covered, and so is an incomplete span or a thread that does not run.
 * @param {string} kind
 * @param {number} name
 * @param {number} busy
 */
export function alphaOf(kind, name, busy) {
	if (kind === 'state') return name === ASLEEP || name === SWITCHED_OUT ? 0.22 : 1;
	if (kind === 'instants' || busy === EXACT) return 1;
	return busy === FLAGGED ? 0.55 : 0.45 + busy / 464;
}

/**
 * From the top, in whole pixels. Names keep their order from one summary to the next, and those that are not
 * listed come last.
 * @param {Item} item
 * @param {import('./layout.js').Band} band
 */
export function stripesOf(item, band) {
	const { mix } = item;

	if (!mix || !mix.total) return [{ name: item.name, height: band.height }];

	const rest = mix.shares.reduce((left, { weight }) => left - weight, mix.total);
	const shares = [...[...mix.shares].sort((a, b) => a.name - b.name), { name: NO_NAME, weight: rest }];
	const stripes = shares.map(({ name, weight }) => {
		const due = (weight / mix.total) * band.height;

		return {
			name,
			due,
			height: Math.max(Math.floor(due), soughtNames().set.has(name) ? SOUGHT_HEIGHT_MIN : 0),
		};
	});

	// Those that are furthest from their due get the pixels that are left, or give back those that are lacking.
	for (let left = stripes.reduce((sum, { height }) => sum - height, Math.round(band.height)); left;) {
		const step = Math.sign(left);
		const [next] = [...stripes].sort((a, b) =>
			step > 0 ? b.due - b.height - (a.due - a.height) : b.height - a.height
		);

		next.height += step;
		left -= step;
	}
	return stripes.filter(({ height }) => height);
}
