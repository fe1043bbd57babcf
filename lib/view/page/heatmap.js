// SPDX-License-Identifier: MIT
// A cell for each core or thread, in a block for each cluster and a section for each card, as large as fits.
import { element } from './dom.js';

const CELL_PX = { least: 6, most: 34, numbered: 17 };
// These agree with the style sheet.
const GAP_PX = 6,
	LABEL_PX = 13,
	NARROWEST_BLOCK_PX = 34,
	MARGINS_PX = 20 + 44;
// A block is so many cells high. The first that fits is taken.
const DEPTHS = [3, 2, 4, 1, 5, 6, 8, 12, 16, 32];

/**
 * @typedef {object} Cell
 * @property {string} section
 * @property {string} block
 * @property {string} label It is shown in a large cell.
 * @property {string} name
 * @property {HTMLElement} node
 * @typedef {{ cells: Cell[], node: HTMLElement }} Block
 */

export const map = element('div', { id: 'heat-map', class: 'scroll' });
/** @type {Block[][]} */
let sections = [];

/**
 * @param {Cell[]} cells
 * @param {'section' | 'block'} key
 */
function groupsOf(cells, key) {
	/** @type {Map<string, Cell[]>} */
	const groups = new Map();

	for (const cell of cells) {
		const group = groups.get(cell[key]) || [];

		group.push(cell);
		groups.set(cell[key], group);
	}
	return [...groups];
}

/**
 * @param {Block} block
 * @param {{ size: number, depth: number, width: number }} shape
 */
function acrossOf({ cells }, { size, depth, width }) {
	return Math.max(1, Math.min(Math.ceil(cells.length / depth), Math.floor(width / size)));
}

/** @param {{ size: number, depth: number, width: number }} shape */
function heightOf(shape) {
	let height = 0;

	for (const blocks of sections) {
		let x = 0,
			lineHeight = 0;

		for (const block of blocks) {
			const across = acrossOf(block, shape),
				down = Math.ceil(block.cells.length / across),
				width = Math.max(across * shape.size, NARROWEST_BLOCK_PX);

			if (x && x + width > shape.width) [height, x, lineHeight] = [height + lineHeight, 0, 0];
			x += width + GAP_PX;
			lineHeight = Math.max(lineHeight, down * shape.size + LABEL_PX);
		}
		height += lineHeight;
	}
	return height;
}

/** If nothing fits, this gives the lowest, and the map scrolls. */
function bestShape() {
	const width = map.clientWidth - MARGINS_PX;

	for (let size = CELL_PX.most; ; size--) {
		const shapes = DEPTHS.map(depth => ({ size, depth, width }));
		const fitting = shapes.find(shape => heightOf(shape) <= map.clientHeight);

		if (fitting) return fitting;
		if (size === CELL_PX.least) return shapes.sort((a, b) => heightOf(a) - heightOf(b))[0];
	}
}

function fit() {
	const shape = bestShape();

	map.style.setProperty('--cell', `${shape.size}px`);
	map.classList.toggle('numbered', shape.size >= CELL_PX.numbered);
	for (const block of sections.flat()) block.node.style.setProperty('--across', String(acrossOf(block, shape)));
}

/**
 * @param {string} name
 * @param {Cell[]} cells
 * @returns {Block}
 */
function blockOf(name, cells) {
	const grid = element('div', {});

	for (const cell of cells) grid.append(cell.node);
	return { cells, node: element('div', { class: 'block' }, element('span', { title: name }, name), grid) };
}

/** @param {Cell[]} cells They are in order. */
export function drawMap(cells) {
	const groups = groupsOf(cells, 'section');

	sections = groups.map(([, within]) => groupsOf(within, 'block').map(group => blockOf(...group)));
	map.replaceChildren(
		...groups.map(([name], index) => {
			const blocks = element('div', {}, ...sections[index].map(block => block.node));

			return element('section', {}, element('span', { title: name }, name), blocks);
		})
	);
	fit();
}

new ResizeObserver(fit).observe(map);
