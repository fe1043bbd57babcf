// SPDX-License-Identifier: MIT
// The colours that stand for a summary.
import { itemColour, theme } from './look.js';
import { NO_NAME } from './picture.js';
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
 * NO_NAME if the summary holds nothing that is sought.
 * @param {Item} item
 */
export function rarestSought({ mix }) {
	const found = mix ? mix.shares.filter(({ name }) => soughtNames().set.has(name)) : [];

	return found.length ? found[found.length - 1].name : NO_NAME;
}

/**
 * A thin line has one colour. A rule does not let a short span colour it, since it would seem long.
 * @param {Item} item
 * @param {import('./layout.js').Band} band
 */
export function thinName(item, band) {
	const sought = item.mix && (band.lane.kind === 'instants' || soughtNames().bySearch) ? rarestSought(item) : NO_NAME;

	return sought === NO_NAME ? item.name : sought;
}

/**
 * From the top, in whole pixels. Names keep their order from one summary to the next, and those that are not
 * listed come last.
 * @param {Item} item
 * @param {import('./layout.js').Band} band
 */
export function stripesOf(item, band) {
	const { mix } = item;

	if (band.thin || !mix || !mix.total) return [{ name: thinName(item, band), height: band.height }];

	const rest = mix.shares.reduce((left, { weight }) => left - weight, mix.total);
	const shares = [...[...mix.shares].sort((a, b) => a.name - b.name), { name: NO_NAME, weight: rest }];
	const stripes = shares.map(({ name, weight }) => {
		const due = (weight / mix.total) * band.height;

		return { name, due, height: Math.max(Math.floor(due), soughtNames().set.has(name) ? SOUGHT_HEIGHT_MIN : 0) };
	});

	// Those that are furthest from their due get the pixels that are left, or give back those that are lacking.
	for (let left = stripes.reduce((sum, { height }) => sum - height, Math.round(band.height)); left; ) {
		const step = Math.sign(left);
		const [next] = [...stripes].sort((a, b) =>
			step > 0 ? b.due - b.height - (a.due - a.height) : b.height - a.height
		);

		next.height += step;
		left -= step;
	}
	return stripes.filter(({ height }) => height);
}
