// SPDX-License-Identifier: MIT
// Where the time of MPI's ranks goes, and the matrix of what each sends to each.
import { ask } from './api.js';
import { byId, element, inputById } from './dom.js';
import { bytes, count, duration } from './format.js';
import { showGrid } from './grid.js';
import { jumpTo } from './jump.js';
import { followSelection } from './scope.js';
import { trace } from './trace.js';

// With more ranks than this, a cell stands for a block of them.
const CELLS_MAX = 64;
// With more than this, cells are too small for their numbers.
const LABELLED_MAX = 8;
const RANK_COLUMNS = [
	{ key: 'rank', title: 'rank' },
	{ key: 'calls', title: 'calls' },
	{ key: 'sent', title: 'sent' },
	{ key: 'sent_bytes', title: 'bytes', format: bytes },
	{ key: 'received', title: 'received' },
	{ key: 'computing_ns', title: 'computing' },
	{ key: 'mpi_ns', title: 'in MPI' },
	{ key: 'sending_ns', title: 'sending' },
	{ key: 'receiving_ns', title: 'receiving' },
	{ key: 'waiting_ns', title: 'waiting' },
	{ key: 'collective_ns', title: 'collectives' },
	{ key: 'overlapped_ns', title: 'overlapped' },
];

/** @typedef {import('./grid.js').Line} Line */
/** @typedef {{ messages: number, bytes: number, timed: number, ns: number }} Cell */

/** @type {{ ranks: Line[], messages: Line[] }} */
let tables = { ranks: [], messages: [] };

/**
 * @param {number} side
 * @param {number} block The ranks to a cell.
 * @returns {Cell[][]} By sender, and then by receiver.
 */
function sumCells(side, block) {
	const cells = Array.from({ length: side }, () =>
		Array.from({ length: side }, () => ({ messages: 0, bytes: 0, timed: 0, ns: 0 }))
	);

	for (const line of tables.messages.filter(({ from, to }) => from >= 0 && to >= 0)) {
		const cell = cells[Math.floor(line.from / block)][Math.floor(line.to / block)];

		cell.messages += line.messages;
		cell.bytes += line.bytes;
		cell.timed += line.timed;
		cell.ns += line.timed * line.mean_ns;
	}
	return cells;
}

/**
 * @param {string} way
 * @param {Cell} cell
 */
function describe(way, cell) {
	const latency = cell.timed ? `, mean latency ${duration(cell.ns / cell.timed)}` : '';

	return `${way}: ${count(cell.messages)} messages, ${bytes(cell.bytes)}${latency}`;
}

/** A rank counts though it sends nothing, and though it does nothing at all in the selection. */
function countRanks() {
	const numbers = [
		...tables.ranks.map(({ rank }) => (rank === null ? -1 : rank)),
		...tables.messages.flatMap(({ from, to }) => [from, to]),
		...trace.rows.map(({ name }) => Number((/^rank(\d+)\//.exec(name) || [0, -1])[1])),
	];

	return tables.ranks.length ? numbers.reduce((most, rank) => Math.max(most, rank + 1), 0) : 0;
}

function showMatrix() {
	const ranks = countRanks(),
		block = Math.max(1, Math.ceil(ranks / CELLS_MAX)),
		cells = sumCells(Math.ceil(ranks / block), block);
	const key = inputById('by-messages').checked ? 'messages' : 'bytes',
		format = key === 'bytes' ? bytes : count,
		most = Math.max(1, ...cells.flat().map(cell => cell[key])),
		isLabelled = cells.length <= LABELLED_MAX;
	/** @param {number} index */
	const name = index => `${index * block}${block > 1 ? `\u2013${Math.min(ranks, (index + 1) * block) - 1}` : ''}`;
	/** @param {number} index */
	const title = index => element('th', {}, isLabelled || index % 4 === 0 ? `${index * block}` : '');
	const rows = cells.map((row, from) =>
		element(
			'tr',
			{},
			title(from),
			...row.map((cell, to) => {
				const made = element(
					'td',
					{ title: describe(`${name(from)} \u2192 ${name(to)}`, cell) },
					isLabelled && cell.messages ? format(cell[key]) : ''
				);

				// Even the least is to be told from none.
				made.style.setProperty(
					'--heat',
					`${cell.messages ? 12 + (63 * cell[key]) / most : 0}%`
				);
				return made;
			})
		)
	);
	const corner = element('th', {}, isLabelled ? 'from \\ to' : ''),
		head = element('tr', {}, corner, ...cells.map((_, to) => title(to)));

	byId('matrix').replaceChildren(
		ranks
			? element('table', { class: isLabelled ? 'labelled' : '' }, element('tbody', {}, head, ...rows))
			: ''
	);
}

/** @param {typeof tables} answer */
function showTables(answer) {
	tables = answer;
	showGrid(byId('rank-table'), RANK_COLUMNS, tables.ranks, ({ place }) => jumpTo(place), {
		isActive: ({ place }) => Boolean(place),
	});
	showMatrix();
}

export function startRanks() {
	const scope = element('span', { id: 'ranks-scope' }),
		byMessages = element('input', { type: 'checkbox', id: 'by-messages' }),
		panes = ['rank-table', 'matrix'].map(id => element('div', { class: 'scroll', id }));

	byId('ranks').replaceChildren(
		element(
			'div',
			{ class: 'tools' },
			scope,
			element('span', { class: 'gap' }),
			element('label', {}, byMessages, ' By messages, not bytes')
		),
		element('div', { class: 'split' }, ...panes)
	);
	byMessages.onchange = showMatrix;
	followSelection(
		'ranks',
		scope,
		[],
		async (window, signal) => {
			showTables(await ask('statistics', window, signal));
			return tables.ranks.length
				? "A line leads to its rank's longest call. The matrix has a row for each sender."
				: "It has no calls of MPI; 'dsutrace record -t mpi' records them.";
		},
		() => showTables({ ranks: [], messages: [] })
	);
}
