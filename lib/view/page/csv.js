// SPDX-License-Identifier: MIT
// Tables as comma-separated values on the clipboard, written as the commands' --csv writes them.
import { element, showMessage } from './dom.js';

const CONFIRMATION_MS = 1500;

/** @typedef {string | number | bigint | boolean | null | undefined} Value A string is a text, whatever it spells. */

/** @param {Value} value */
function cellOf(value) {
	if (typeof value !== 'string') return value === null || value === undefined ? '' : String(value);

	// A spreadsheet would run such a text as a formula.
	const guard = /^ *[=+\-@\t\r\n]/.test(value) ? "'" : '';
	const printable = value.replace(/\p{Cc}/gu, control =>
		[...new TextEncoder().encode(control)].map(byte => `\\x${byte.toString(16).padStart(2, '0')}`).join('')
	);

	return `"${guard}${printable.replace(/"/g, '""')}"`;
}

/**
 * @param {string[]} titles
 * @param {Value[][]} lines
 */
export function csvOf(titles, lines) {
	const heading = titles.map(title => (/^[a-z0-9_]+$/.test(title) ? title : cellOf(title)));

	// Readers pass over an empty line.
	return [heading, ...lines.map(line => line.map(cellOf))].map(cells => `${cells.join(',') || '""'}\n`).join('');
}

/**
 * This gives whether the browser has allowed it, and otherwise tells the user.
 * @param {string[]} titles
 * @param {Value[][]} lines Each has a value for each title: the exact one, and not what a table shows of it.
 */
export async function copyCsv(titles, lines) {
	try {
		await navigator.clipboard.writeText(csvOf(titles, lines));
		return true;
	} catch {
		showMessage('The browser has refused the clipboard; allow it for this page, and copy again.');
		return false;
	}
}

/**
 * This makes a button "Copy as CSV", which confirms a copy.
 * @param {() => Promise<boolean>} copy It calls copyCsv().
 */
export function copyButton(copy) {
	const made = element('button', { class: 'copy', title: 'Copy as CSV' }, element('span', {}, 'Copy as '), 'CSV');

	made.onclick = async () => {
		made.setAttribute('aria-busy', 'true');
		made.classList.toggle('copied', await copy());
		made.removeAttribute('aria-busy');
		setTimeout(() => made.classList.remove('copied'), CONFIRMATION_MS);
	};
	return made;
}
