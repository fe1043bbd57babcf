// SPDX-License-Identifier: MIT
// Elements. Text goes in only as text nodes, so nothing from a trace is ever taken for markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} attributes
 * @param {...(Node | string)} children
 */
export function element(tag, attributes, ...children) {
	const made = document.createElement(tag);

	for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
	made.append(...children);
	return made;
}

/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const inputById = id => /** @type {HTMLInputElement} */ (byId(id));
/** @param {string} id */
export const canvasById = id => /** @type {HTMLCanvasElement} */ (byId(id));

/**
 * @param {string} text
 * @param {() => unknown} action
 */
export function button(text, action) {
	const made = element('button', {}, text);

	made.onclick = event => {
		event.stopPropagation();
		action();
	};
	return made;
}

/** @param {string} colour */
export function swatch(colour) {
	const made = element('span', { class: 'swatch' });

	made.style.background = colour;
	return made;
}

/**
 * A line of a table that a click or Enter selects and activates.
 * @param {HTMLElement[]} cells
 * @param {() => unknown} action
 */
export function activeRow(cells, action) {
	const row = element('tr', { tabindex: 0 }, ...cells);

	row.onclick = () => {
		for (const other of /** @type {HTMLElement} */ (row.parentElement).children)
			other.setAttribute('aria-selected', String(other === row));
		action();
	};
	row.onkeydown = event => {
		if (event.key === 'Enter' && event.target === row) row.click();
	};
	return row;
}

/**
 * Clears it and fits it to the screen's pixels. Drawing is then in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function freshContext(canvas) {
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));

	canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
	canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
	context.scale(devicePixelRatio, devicePixelRatio);
	context.font = '11px system-ui, sans-serif';
	context.textBaseline = 'middle';
	return context;
}

/**
 * @typedef {object} Gesture
 * @property {(event: PointerEvent) => void} move
 * @property {(event: PointerEvent) => void} [drop] The button is let go after a move.
 * @property {(event: PointerEvent) => void} [click] It is let go without one.
 */

/**
 * @param {HTMLElement} target
 * @param {(event: PointerEvent) => Gesture} begin
 */
export function onDrag(target, begin) {
	target.addEventListener('pointerdown', down => {
		if (down.button) return;

		const gesture = begin(down),
			over = new AbortController();
		let moved = false;

		target.setPointerCapture(down.pointerId);
		target.addEventListener(
			'pointermove',
			event => {
				moved =
					moved ||
					Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 3;
				if (moved) gesture.move(event);
			},
			{ signal: over.signal }
		);
		target.addEventListener('pointercancel', () => over.abort(), { signal: over.signal });
		target.addEventListener(
			'pointerup',
			event => {
				over.abort();
				if (moved && gesture.drop) gesture.drop(event);
				if (!moved && gesture.click) gesture.click(event);
			},
			{ signal: over.signal }
		);
	});
}

/** @param {string} text Empty to hide it. */
export function showMessage(text) {
	byId('message').textContent = text;
	byId('message').hidden = !text;
}
