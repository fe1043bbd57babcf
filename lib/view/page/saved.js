// SPDX-License-Identifier: MIT
// What the user keeps: a trace's bookmarks, and colour rules and filters for all traces.
import { ask, save } from './api.js';
import { activeRow, button, byId, element, inputById, showMessage, swatch } from './dom.js';
import { time } from './format.js';
import { expressionOf, setRules } from './look.js';
import { announce, reveal, show, state, update } from './state.js';
import { rowAt, trace } from './trace.js';

/**
 * @typedef {{ name: string, at: number, from: number, to: number, source: string, thread: number }} Bookmark
 * @typedef {{ name: string, filters: Record<string, string> }} SavedFilters
 * @typedef {import('./look.js').Rule} Rule
 */

/** @type {Bookmark[]} */
export let bookmarks = [];

/**
 * A list that the server keeps. It is read again before each change, since another page may share it.
 * @template Entry
 * @param {string} route
 * @param {(list: Entry[]) => void} render
 */
function keptList(route, render) {
	let queue = Promise.resolve();
	/** @param {any} edit */
	const change = edit => {
		queue = queue
			.then(() => (edit ? save(route, edit) : ask(route)))
			.then(answer => render(answer.entries))
			.catch(error => showMessage(error.message));
		return queue;
	};

	return {
		load: () => change(null),
		/** @param {Entry} entry */
		add: entry => change({ add: entry }),
		/** @param {Entry} entry */
		remove: entry => change({ remove: entry }),
	};
}

/** @param {Bookmark} bookmark */
function goTo(bookmark) {
	show(bookmark.from, bookmark.to);
	reveal(bookmark.at, rowAt(bookmark.source, bookmark.thread, bookmark.at));
	announce('picked');
}

/** @param {Bookmark[]} list */
function renderBookmarks(list) {
	bookmarks = list.sort((a, b) => a.at - b.at);
	byId('bookmark-list').replaceChildren(
		element(
			'table',
			{},
			...bookmarks.map(bookmark =>
				activeRow(
					[
						time(bookmark.at),
						bookmark.name,
						bookmark.source,
						button('Remove', () => keptBookmarks.remove(bookmark)),
					].map(content => element('td', {}, content)),
					() => goTo(bookmark)
				)
			)
		)
	);
	announce('look');
}

/** @param {Rule[]} list */
function renderRules(list) {
	byId('rule-list').replaceChildren(
		element(
			'table',
			{},
			...list.map(rule =>
				element(
					'tr',
					{},
					element('td', {}, swatch(rule.colour), rule.pattern),
					element(
						'td',
						{},
						button('Remove', () => keptRules.remove(rule))
					)
				)
			)
		)
	);
	setRules(list);
}

/** @param {SavedFilters[]} list */
function renderFilters(list) {
	byId('saved-filters').replaceChildren(
		...list.flatMap(entry => {
			const remove = button('\u00d7', () => keptFilters.remove(entry));

			remove.title = `Forget ${entry.name}`;
			return [button(entry.name, () => update({ filters: entry.filters })), remove];
		})
	);
}

const keptBookmarks = keptList('bookmarks', renderBookmarks);
const keptRules = keptList('colours', renderRules);
const keptFilters = keptList('filters', renderFilters);

/**
 * Empties the field.
 * @param {string} id
 */
function takeText(id) {
	const text = inputById(id).value.trim();

	inputById(id).value = '';
	return text;
}

export function addBookmark() {
	const { from, to, cursor } = state,
		{ source, thread } = trace.rows[state.row] || { source: '', thread: 0 };

	keptBookmarks.add({
		name: takeText('bookmark-name') || `bookmark ${bookmarks.length + 1}`,
		at: cursor === null ? Math.round((from + to) / 2) : cursor,
		from,
		to,
		source,
		thread,
	});
}

function addRule() {
	const isValid = expressionOf(inputById('rule-pattern').value.trim());

	showMessage(isValid ? '' : 'A colour rule needs a regular expression, such as ^app:');
	if (isValid) keptRules.add({ pattern: takeText('rule-pattern'), colour: inputById('rule-colour').value });
}

function addFilters() {
	const texts = Object.values(state.filters);

	showMessage(texts.length ? '' : "Type filters above the table's columns first.");
	if (texts.length) keptFilters.add({ name: takeText('filter-name') || texts.join(' '), filters: state.filters });
}

export function startSaved() {
	byId('add-bookmark').onclick = addBookmark;
	byId('add-rule').onclick = addRule;
	byId('save-filter').onclick = addFilters;
	return Promise.all([keptBookmarks.load(), keptRules.load(), keptFilters.load()]);
}
