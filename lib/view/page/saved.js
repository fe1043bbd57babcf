// SPDX-License-Identifier: MIT
// What the user keeps: a trace's bookmarks, and colour rules and filters for all traces.
/* global BigInt */
import { activeRow, button, byId, element, inputById, showMessage, swatch } from './dom.js';
import { time } from './format.js';
import { jumpTo } from './jump.js';
import { keptList } from './kept.js';
import { expressionOf, setRules } from './look.js';
import { announce, listen, reveal, show, state, update } from './state.js';
import { keyOf, rowAt, rowByKey, trace } from './trace.js';

/**
 * @typedef {object} Bookmark Those of release 0.1.0 have neither a row nor an origin.
 * @property {string} name
 * @property {number} at
 * @property {number} from
 * @property {number} to
 * @property {string} source
 * @property {number} thread
 * @property {string} [row] The row's key
 * @property {string} [origin] The time from which its times count. That shifts while a recording grows.
 * @typedef {{ name: string, filters: Record<string, string>, where?: string }} SavedFilters
 * @typedef {import('./look.js').Rule} Rule
 */
/**
 * @template Entry
 * @typedef {import('./kept.js').Item<Entry>} Item
 */

/** @type {Bookmark[]} */
export let bookmarks = [];
let origin = '';

/** @param {...unknown} values */
const areTexts = (...values) => values.every(value => typeof value === 'string');

/** @param {Bookmark} bookmark */
function goTo({ at, from, to, source, thread, row: key }) {
	const row = key ? rowByKey(key) : source || thread ? rowAt(source, thread, at) : undefined;

	jumpTo({ begin: at, row: row || trace.rows[state.row] });
	show(from, to);
	reveal(at);
	showMessage(key && !row ? "The bookmark's row is not among those that this viewer was started with." : '');
}

/** @param {Bookmark} bookmark */
function shifted(bookmark) {
	const by = /^-?\d+$/.test(bookmark.origin || '') ? Number(BigInt(bookmark.origin || 0) - BigInt(origin)) : 0;

	return { ...bookmark, at: bookmark.at + by, from: bookmark.from + by, to: bookmark.to + by };
}

/** @param {Bookmark} bookmark */
function describeRow({ source, row: key }) {
	const row = key ? rowByKey(key) : undefined;

	return row && !source.endsWith(row.name) ? `${source} ${row.name}`.trim() : source;
}

/**
 * @param {string} id
 * @param {HTMLElement[]} rows
 * @param {string} hint It stands in an empty list.
 */
function showList(id, rows, hint) {
	byId(id).replaceChildren(rows.length ? element('table', {}, ...rows) : element('p', { class: 'faint' }, hint));
}

/** @param {{ remove: () => unknown }} item */
const removeCell = item => element('td', { class: 'remove' }, button('Remove', item.remove));

/**
 * @param {Item<Bookmark>[]} items
 * @param {string} presentOrigin
 */
function renderBookmarks(items, presentOrigin) {
	origin = presentOrigin;

	const inOrder = items.map(item => ({ ...item, entry: shifted(item.entry) }));

	inOrder.sort((a, b) => a.entry.at - b.entry.at);

	const rows = inOrder.map(item => {
		const cells = [time(item.entry.at), item.entry.name, describeRow(item.entry)];

		return activeRow([...cells.map(title => element('td', { title }, title)), removeCell(item)], () =>
			goTo(item.entry)
		);
	});

	bookmarks = inOrder.map(item => item.entry);
	showList('bookmark-list', rows, 'There are none yet. B in the chart bookmarks the cursor.');
	announce('look');
}

/** @param {Item<Rule>[]} items */
function renderRules(items) {
	const rows = items.map(item => {
		const { colour, pattern } = item.entry;

		return element('tr', {}, element('td', { title: pattern }, swatch(colour), pattern), removeCell(item));
	});

	showList(
		'rule-list',
		rows,
		'A rule colours names in the chart, and lines of the table by their name or fields.'
	);
	setRules(items.map(item => item.entry));
}

/** @param {Omit<SavedFilters, 'name'>} entry */
const textsOf = ({ filters, where }) => [...Object.values(filters), where].filter(Boolean);

/** @param {Item<SavedFilters>[]} items */
function renderFilters(items) {
	const buttons = items.flatMap(({ entry, remove }) => [
		Object.assign(
			button(entry.name, () => update({ filters: { ...entry.filters }, where: entry.where || '' })),
			{ title: textsOf(entry).join('\n') }
		),
		Object.assign(button('\u00d7', remove), { title: `Remove ${entry.name}` }),
	]);

	byId('saved-filters').replaceChildren(keptFilters.trouble, keptFilters.note, ...buttons);
}

const keptBookmarks = keptList({
	route: 'bookmarks',
	isValid: ({ name, source, at, from, to }) => areTexts(name, source) && [at, from, to].every(Number.isFinite),
	nameOf: ({ name }) => name,
	render: renderBookmarks,
});
const keptRules = keptList({
	route: 'colours',
	isValid: ({ pattern, colour }) => areTexts(pattern, colour),
	nameOf: ({ pattern }) => pattern,
	render: renderRules,
});
const keptFilters = keptList({
	route: 'filters',
	isValid: ({ name, filters, where = '' }) =>
		Boolean(filters) && areTexts(name, where, ...Object.values(filters)),
	nameOf: ({ name }) => name,
	render: renderFilters,
});
let lastNumber = 0;

function nextName() {
	for (const { name } of bookmarks)
		lastNumber = Math.max(lastNumber, Number(name.replace(/^bookmark /, '')) || 0);
	return `bookmark ${++lastNumber}`;
}

export function addBookmark() {
	const { from, to, cursor } = state,
		row = trace.rows[state.row],
		field = inputById('bookmark-name');

	keptBookmarks.add(
		{
			name: field.value.trim() || nextName(),
			at: cursor === null ? Math.round((from + to) / 2) : cursor,
			from,
			to,
			...(row
				? { source: row.source, thread: row.thread, row: keyOf(row) }
				: { source: '', thread: 0 }),
			origin,
		},
		field
	);
}

function addRule() {
	const field = inputById('rule-pattern'),
		pattern = field.value.trim();

	showMessage(expressionOf(pattern) ? '' : 'A colour rule needs a regular expression, such as ^app:');
	if (expressionOf(pattern)) keptRules.add({ pattern, colour: inputById('rule-colour').value }, field);
}

function addFilters() {
	const { filters, where } = state,
		texts = textsOf({ filters, where }),
		field = inputById('filter-name');

	showMessage(texts.length ? '' : "Type filters above the table's columns, or a condition, first.");
	if (texts.length)
		keptFilters.add({ name: field.value.trim() || texts.join(' '), filters: { ...filters }, where }, field);
}

function buildTabs() {
	byId('bookmarks').replaceChildren(
		element(
			'div',
			{ class: 'tools' },
			element('input', {
				id: 'bookmark-name',
				placeholder: 'Name',
				'aria-label': "The bookmark's name",
			}),
			element('button', { id: 'add-bookmark' }, 'Bookmark the cursor'),
			keptBookmarks.note
		),
		keptBookmarks.trouble,
		element('div', { class: 'scroll kept-list', id: 'bookmark-list' })
	);
	byId('colours').replaceChildren(
		element(
			'div',
			{ class: 'tools' },
			element('input', {
				id: 'rule-pattern',
				placeholder: 'Regular expression',
				'aria-label': 'What to colour',
			}),
			element('input', {
				id: 'rule-colour',
				type: 'color',
				value: '#00b8a0',
				'aria-label': 'Colour',
			}),
			element('button', { id: 'add-rule' }, 'Add the rule'),
			keptRules.note
		),
		keptRules.trouble,
		element('div', { class: 'scroll kept-list', id: 'rule-list' })
	);
	keptFilters.note.classList.add('wide');
	keptFilters.trouble.classList.add('wide');
	renderFilters([]);
}

/**
 * @param {string} buttonId
 * @param {string} fieldId
 * @param {() => void} action
 */
function onSubmit(buttonId, fieldId, action) {
	byId(buttonId).onclick = action;
	byId(fieldId).onkeydown = event => (event.key === 'Enter' ? action() : undefined);
}

export function startSaved() {
	let edition = trace.edition;

	buildTabs();
	onSubmit('add-bookmark', 'bookmark-name', addBookmark);
	onSubmit('add-rule', 'rule-pattern', addRule);
	onSubmit('save-filter', 'filter-name', addFilters);
	listen(['grown'], () => {
		if (edition !== trace.edition) keptBookmarks.load();
		edition = trace.edition;
	});
	return Promise.all([keptBookmarks.load(), keptRules.load(), keptFilters.load()]);
}
