// SPDX-License-Identifier: MIT
// A button that opens a small pane, which always stays on the screen.
import { element } from './dom.js';
import { clamp } from './format.js';

const MARGIN = 6;

/**
 * @param {HTMLElement} pane
 * @param {DOMRect} anchor
 */
function place(pane, { left, top, bottom }) {
	const opensUp = top > innerHeight - bottom;

	Object.assign(pane.style, {
		top: opensUp ? '' : `${bottom + 2}px`,
		bottom: opensUp ? `${innerHeight - top + 2}px` : '',
		maxHeight: `${Math.min(360, (opensUp ? top : innerHeight - bottom) - MARGIN)}px`,
		left: `${clamp(left, MARGIN, innerWidth - pane.offsetWidth - MARGIN)}px`,
	});
}

/**
 * Esc or a click elsewhere closes it.
 * @param {string} id
 * @param {HTMLElement} summary
 * @param {HTMLElement[]} contents
 * @param {() => unknown} [onOpen]
 */
export function dropDown(id, summary, contents, onOpen) {
	const pane = element('div', {}, ...contents),
		made = element('details', { id, class: 'drop-down' }, summary, pane);

	summary.onclick = event => {
		event.preventDefault();
		made.open = !made.open;
		place(pane, summary.getBoundingClientRect());
		if (made.open && onOpen) onOpen();
	};
	made.onkeydown = event => {
		// The chart has its own use for these keys.
		if (made.open || event.key === 'Enter') event.stopPropagation();
		if (!made.open || event.key !== 'Escape') return;
		made.open = false;
		summary.focus();
	};
	window.addEventListener('resize', () => place(pane, summary.getBoundingClientRect()));
	document.addEventListener('pointerdown', event => {
		if (!event.composedPath().includes(made)) made.open = false;
	});
	return made;
}
