// SPDX-License-Identifier: MIT
// A table that a click on a title sorts, and that can be copied.
import { copyButton, copyCsv } from './csv.js';
import { activeRow, button, element, swatch } from './dom.js';
import { count, duration } from './format.js';
import { link } from './link.js';
import { colourOf } from './look.js';

const LINES_MAX = 2000;

/**
 * @typedef {Record<string, any>} Line
 * @typedef {object} Column
 * @property {string} key One that ends in "ns" is a duration. It is also the heading of a copy.
 * @property {string} title
 * @property {string} [heading] A copy has this instead of the key.
 * @property {boolean} [optional] The column is left out while it is all zeroes.
 * @property {boolean} [coloured]
 * @property {boolean} [isFixed] The lines cannot be sorted by it.
 * @property {string} [missing] It is shown for null.
 * @property {typeof count} [format]
 * @property {(line: Line) => unknown} [follow] The column's cells are links, which do this.
 * @property {string} [hint] It says where those links lead.
 * @typedef {{ sort: string, order: string }} Order The order is "ascending" or "descending".
 * @typedef {object} Paging The lines are a part of a longer list, which their owner sorts and copies.
 * @property {Order} order
 * @property {(order: Order) => unknown} reorder
 * @property {() => Promise<Line[] | null>} all It gives null after a failure.
 */

const collator = new Intl.Collator('en', { numeric: true });

/** @param {unknown} value */
const isNumber = value => typeof value === 'number' || typeof value === 'bigint';

/**
 * @param {Column} column
 * @param {Line} line
 * @param {boolean} isText
 */
function cellOf({ key, coloured, format, follow, hint, missing }, line, isText) {
	if (missing && line[key] === null)
		return element('td', { class: isText ? 'missing' : 'missing number' }, missing);

	const value = isNumber(line[key]) ? line[key] : line[key] || '';

	if (!isNumber(value))
		return element('td', { title: value }, coloured && value ? swatch(colourOf(value)) : '', value);

	const text = (format || (/(^|_)ns$/.test(key) ? duration : count))(value);

	return element('td', { class: 'number' }, follow && value ? link(text, () => follow(line), hint) : text);
}

/**
 * What is missing comes first, then numbers, and then texts.
 * @param {any} a
 * @param {any} b
 */
function compare(a, b) {
	const [kindA, kindB] = [a, b].map(value => (typeof value === 'string' ? 2 : Number(isNumber(value))));

	return kindA - kindB || (kindA === 2 ? collator.compare(a, b) : Number(a > b) - Number(a < b));
}

/**
 * @param {Line[]} lines
 * @param {Order} order
 */
function sorted(lines, { sort, order }) {
	return [...lines].sort((a, b) => (order === 'ascending' ? 1 : -1) * compare(a[sort], b[sort]));
}

/**
 * @param {Column} column
 * @param {boolean} isText
 * @param {Order} order
 * @param {(order: Order) => unknown} reorder
 */
function titleOf({ key, title, isFixed }, isText, { sort, order }, reorder) {
	const rises = key === sort ? order !== 'ascending' : isText;

	if (isFixed) return element('th', {}, title);

	const onclick = () => reorder({ sort: key, order: rises ? 'ascending' : 'descending' });
	const attributes = { class: isText ? '' : 'number', 'aria-sort': key === sort ? order : 'none' };

	return Object.assign(element('th', attributes, button(title, onclick)), { onclick });
}

/** @param {Line} line */
export const hasPlace = line => Boolean(line.place);

/**
 * @param {HTMLElement} holder It remembers the order.
 * @param {Column[]} columns
 * @param {Line[]} lines
 * @param {(line: Line) => unknown} [activate]
 * @param {{ isActive?: (line: Line) => boolean, paging?: Paging }} [options] Without the first, all lines are active.
 */
export function showGrid(holder, columns, lines, activate, options = {}) {
	const { isActive = () => true, paging } = options;
	const shown = columns.filter(({ key, optional }) => !optional || lines.some(line => line[key]));
	const order = paging ? paging.order : { sort: holder.dataset.sort || '', order: holder.dataset.order || '' };
	const ordered = paging ? lines : sorted(lines, order);
	/** @param {Order} wanted */
	const reorder = wanted => {
		if (paging) return paging.reorder(wanted);
		Object.assign(holder.dataset, wanted);
		return showGrid(holder, columns, lines, activate, options);
	};
	const copy = async () => {
		const all = paging ? await paging.all() : ordered,
			copied = paging ? columns : shown;

		if (!all) return false;
		return copyCsv(
			copied.map(({ key, heading = key }) => heading),
			all.map(line => copied.map(({ key }) => line[key]))
		);
	};
	const areTexts = shown.map(({ key }) => lines.some(line => typeof line[key] === 'string'));
	const titles = shown.map((column, index) => titleOf(column, areTexts[index], order, reorder));
	const head = element('tr', {}, ...titles, element('th', { class: 'corner' }, copyButton(copy)));
	const rows = ordered.slice(0, LINES_MAX).map(line => {
		const cells = shown.map((column, index) => cellOf(column, line, areTexts[index]));

		if (activate && isActive(line)) return activeRow(cells, () => activate(line));
		return element('tr', {}, ...cells);
	});
	const table = element('table', {}, element('thead', {}, head), element('tbody', {}, ...rows));
	const rest = `The first ${count(LINES_MAX)} of ${count(lines.length)}. A copy has them all.`;

	holder.classList.add('grid');
	holder.replaceChildren(
		lines.length ? table : '',
		lines.length > LINES_MAX ? element('p', { class: 'faint' }, rest) : ''
	);
}
