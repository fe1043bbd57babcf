// SPDX-License-Identifier: MIT
// What labels and the tooltip say of an item. Of a summary they say only what its numbers prove.
import { count, duration, time } from './format.js';
import { EXACT, FLAGGED, NO_NAME } from './picture.js';
import { fullName, trace } from './trace.js';

/** @type {Record<string, string>} What a summary in a lane of that kind is of. */
const THINGS = { spans: 'spans', instants: 'events', running: 'turns', state: 'states' };

/**
 * @typedef {import('./picture.js').Item} Item
 * @typedef {import('./picture.js').Mix} Mix
 */

/**
 * An interrupt goes by the name of its handler, as in the tables.
 * @param {number} name
 */
function textOf(name) {
	const { handlers = {} } = /** @type {{ handlers?: Record<number, string> }} */ (/** @type {unknown} */ (trace));

	return name in handlers ? `${trace.names[name]} ${handlers[name]}` : trace.names[name];
}

/** @param {Item} item It is no summary. */
export const titleOf = ({ name, busy }) => textOf(name) + (busy === FLAGGED ? ' (incomplete)' : '');

/**
 * With all of its digits.
 * @param {number | bigint} value
 */
const valueText = value => (typeof value === 'bigint' ? value.toLocaleString('en') : String(value));

/** @param {import('./picture.js').Values} values */
export function rangeText({ range, nonFinite }) {
	const finite = [...new Set(range.map(valueText))].join(' to ');

	return [...(finite ? [finite] : []), ...nonFinite.map(String)].join(', and ');
}

/**
 * A lower bound is rounded down, and nothing is rounded to none or all.
 * @param {number} share From 0 to 1.
 * @param {boolean} exact
 */
function shareText(share, exact) {
	const percent = Math.min((exact ? Math.round : Math.floor)(100 * share), share < 1 ? 99 : 100);

	if (exact) return percent ? `${percent}%` : '<1%';
	return percent ? `\u2265${percent}%` : 'some';
}

/**
 * Shares of time are of the whole summary, its gaps included. Items that overlap may add up to more than that.
 * @param {Item} item
 * @param {Mix} mix
 */
const timeOf = (item, mix) => Math.max(item.end - item.begin, mix.total, 1);

/** @param {Mix} mix */
const isOfOneName = mix => mix.exact && mix.shares.length === 1 && mix.shares[0].weight === mix.total;

/**
 * What may be written on a summary of spans or threads, from the longest text to the shortest.
 * @param {Item} item
 */
export function labelsOf(item) {
	const { mix } = item;

	if (!mix || !mix.shares.length) return [];

	const whole = timeOf(item, mix),
		names = mix.shares.map(({ name }) => textOf(name));
	const spellings = [names, names.map(name => name.slice(name.indexOf(':') + 1))];

	if (isOfOneName(mix)) {
		const share = shareText(mix.total / whole, true);

		return [
			`${names[0]} ${share}, ${count(mix.count)} times`,
			...spellings.map(([name]) => `${name} ${share}`),
		];
	}
	if (2 * mix.shares[0].weight > whole) return spellings.map(([name]) => `mostly ${name}`);

	const told = mix.shares.filter(({ weight }) => 100 * weight >= whole);
	// A list says that no name outside it is heavier than its first.
	const lists = (item.name === NO_NAME && !mix.exact ? [] : told).flatMap((_, dropped) =>
		spellings.map(spelt =>
			told
				.slice(0, told.length - dropped)
				.map(({ weight }, i) => `${spelt[i]} ${shareText(weight / whole, mix.exact)}`)
				.join(', ')
		)
	);

	return [...lists, 'mixed'];
}

/**
 * @param {string} kind
 * @param {Item} item
 * @param {Mix} mix
 */
function mixLines(kind, item, mix) {
	const isCounted = kind === 'instants',
		whole = isCounted ? mix.total : timeOf(item, mix);
	const [first] = mix.shares,
		things = `${count(mix.count)} ${THINGS[kind] || kind}`;
	const rest = mix.shares.reduce((left, { weight }) => left - weight, mix.total);
	/** @param {number} weight */
	const amount = weight =>
		isCounted ? `${mix.exact ? '' : '\u2265'}${count(weight)}` : shareText(weight / whole, mix.exact);

	return [
		first && 2 * first.weight > whole && !isOfOneName(mix)
			? `${things}, mostly ${textOf(first.name)}`
			: `${things}${isOfOneName(mix) ? '' : ', mixed'}`,
		...mix.shares.map(({ name, weight }) => `${textOf(name)}: ${amount(weight)}`),
		...(rest > 0 ? [mix.exact ? `other names: ${amount(rest)}` : 'and other names'] : []),
	];
}

/**
 * @param {import('./layout.js').Band} band
 * @param {Item} item
 */
function contentLines({ lane, row }, item) {
	const name = textOf(item.name);

	if (item.values)
		return item.busy < EXACT
			? [`${row.name}: ${rangeText(item.values)}`, `${count(item.values.count)} values`]
			: [`${row.name} = ${rangeText(item.values)}`];
	if (item.busy >= EXACT) return [titleOf(item)];
	if (item.mix) return mixLines(lane.kind, item, item.mix);

	const things = `several ${THINGS[lane.kind] || lane.kind}`;

	if (item.name === NO_NAME) return [`${things}, mixed`];

	const claim = lane.kind === 'instants' ? 'is the most frequent' : 'takes the most time';

	return [`${things}, of which ${name} ${claim}`];
}

/**
 * @param {import('./layout.js').Band} band
 * @param {Item} item
 */
export function describe(band, item) {
	const length = item.end > item.begin ? `${duration(item.end - item.begin)}, from ` : 'at ';

	return [
		...contentLines(band, item),
		length + time(item.begin),
		...(item.busy < EXACT ? ['zoom in to tell them apart'] : []),
		fullName(band.row),
	].join('\n');
}
