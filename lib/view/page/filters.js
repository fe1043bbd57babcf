// SPDX-License-Identifier: MIT
// The boxes that filter the event table.
import { element } from './dom.js';
import { plainTime } from './format.js';
import { listen, state, update } from './state.js';

const TYPING_MS = 250;
/** @type {(keyof import('./matches.js').Cells)[]} */
export const COLUMNS = ['time', 'source', 'thread', 'name', 'fields'];

export const columnBoxes = COLUMNS.map(column =>
	element('input', {
		id: `filter-${column}-column`,
		placeholder: column,
		spellcheck: false,
		'aria-label': `Filter by ${column}`,
		title: 'A regular expression',
	})
);
export const conditionBox = element('input', {
	id: 'condition',
	placeholder: 'Condition: size > 64',
	spellcheck: false,
	'aria-label': 'Condition',
	title: "A condition on fields, such as: size >= 4096 && name ~ '^eth'",
});
let timer = 0;

/** This gives what the server is asked for the table. */
export const tableQuestion = () => ({
	...Object.fromEntries(COLUMNS.map(column => [column, state.filters[column] || ''])),
	time: plainTime(state.filters.time || ''),
	where: state.where.trim(),
});

export const isFiltered = () => Object.values(tableQuestion()).some(Boolean);

function takeBoxes() {
	const texts = COLUMNS.map((column, i) => [column, columnBoxes[i].value]);

	update({ filters: Object.fromEntries(texts.filter(([, text]) => text)), where: conditionBox.value });
}

function fillBoxes() {
	clearTimeout(timer);
	conditionBox.removeAttribute('aria-busy');
	conditionBox.value = state.where;
	COLUMNS.forEach((column, i) => {
		columnBoxes[i].value = state.filters[column] || '';
	});
}

export function startFilters() {
	for (const box of [...columnBoxes, conditionBox]) {
		box.oninput = () => {
			clearTimeout(timer);
			conditionBox.setAttribute('aria-busy', 'true');
			timer = window.setTimeout(takeBoxes, TYPING_MS);
		};
	}
	listen(['filters', 'where'], fillBoxes);
}
