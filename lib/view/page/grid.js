// SPDX-License-Identifier: MIT
// A table that a click on a title sorts.
import { activeRow, button, element, swatch } from './dom.js';
import { count, duration } from './format.js';
import { colourOf } from './look.js';

const LINES_MAX = 2000;

/**
 * A key that ends in "ns" is a duration. An optional column is left out while it is all zeroes.
 * @typedef {{ key: string, title: string, optional?: boolean, coloured?: boolean, format?: typeof count }} Column
 * @typedef {Record<string, any>} Line
 */

/**
 * @param {Column} column
 * @param {Line} line
 */
function cellOf({ key, coloured, format }, line) {
	const value = line[key];

	if (typeof value === 'number')
		return element('td', { class: 'number' }, (format || (/(^|_)ns$/.test(key) ? duration : count))(value));
	return element('td', { title: value || '' }, coloured && value ? swatch(colourOf(value)) : '', value || '');
}

/**
 * @param {HTMLElement} holder It remembers the order.
 * @param {Column[]} columns
 * @param {Line[]} lines
 * @param {(line: Line) => unknown} [activate]
 */
export function showGrid(holder, columns, lines, activate) {
	const shown = columns.filter(({ key, optional }) => !optional || lines.some(line => line[key]));
	const { sort = '', order = '' } = holder.dataset,
		sign = order === 'ascending' ? 1 : -1;
	const sorted = [...lines].sort(
		(a, b) =>
			sign *
			(typeof a[sort] === 'string'
				? a[sort].localeCompare(b[sort], 'en', { numeric: true })
				: (a[sort] || 0) - (b[sort] || 0))
	);
	const titles = shown.map(({ key, title }) => {
		const isText = lines.some(line => typeof line[key] === 'string');
		const rises = key === sort ? sign < 0 : isText;

		return element(
			'th',
			{ class: isText ? '' : 'number', 'aria-sort': key === sort ? order : 'none' },
			button(title, () => {
				Object.assign(holder.dataset, { sort: key, order: rises ? 'ascending' : 'descending' });
				showGrid(holder, columns, lines, activate);
			})
		);
	});
	const rows = sorted.slice(0, LINES_MAX).map(line => {
		const cells = shown.map(column => cellOf(column, line));

		return activate ? activeRow(cells, () => activate(line)) : element('tr', {}, ...cells);
	});

	holder.replaceChildren(
		lines.length
			? element('table', {}, element('thead', {}, element('tr', {}, ...titles)), element('tbody', {}, ...rows))
			: '',
		lines.length > LINES_MAX ? `The first ${count(LINES_MAX)} of ${count(lines.length)}.` : ''
	);
}
