// SPDX-License-Identifier: MIT
// A button that looks like a link, for the midst of a sentence or of a table.
import { button } from './dom.js';

/**
 * @param {string} text
 * @param {() => unknown} action
 * @param {string} hint
 */
export function link(text, action, hint = '') {
	return Object.assign(button(text, action), { className: 'link', title: hint });
}
