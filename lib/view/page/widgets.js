// SPDX-License-Identifier: MIT
// Tooltips for the panel's pictures, and its drop-down lists.
import { element } from './dom.js';
import { clamp } from './format.js';

const DISTANCE = 14;

/**
 * @param {HTMLElement} target
 * @param {(event: PointerEvent) => string} describe It gives nothing where there is nothing.
 */
export function showTips(target, describe) {
	const tip = element('div', { class: 'tip', role: 'tooltip', hidden: '' });

	/** @type {HTMLElement} */ (target.closest('[role=tabpanel]')).append(tip);
	target.addEventListener('pointermove', event => {
		tip.textContent = describe(event);
		tip.hidden = !tip.textContent;
		// At the screen's edge it would be squeezed while it is measured.
		tip.style.left = '0';
		tip.style.left = `${clamp(event.clientX + DISTANCE, 0, innerWidth - tip.offsetWidth - 1)}px`;
		tip.style.top = `${Math.max(0, event.clientY - DISTANCE - tip.offsetHeight)}px`;
	});
	for (const type of ['pointerleave', 'click']) {
		target.addEventListener(type, () => {
			tip.hidden = true;
		});
	}
}

/**
 * @param {HTMLSelectElement} select
 * @param {string[][]} options Each is a value and, if that differs, its text.
 * @param {string} chosen
 */
export function offer(select, options, chosen) {
	select.replaceChildren();
	for (const [value, text = value] of options) select.append(element('option', { value }, text));
	select.value = chosen;
}
