// SPDX-License-Identifier: MIT
// Queries in SQL, as the command query answers them. Only the user starts one, and never an address.
/* global BigInt */
import { ask, latestOnly } from './api.js';
import { button, byId, element } from './dom.js';
import { count, duration } from './format.js';
import { showGrid } from './grid.js';
import { jumpTo } from './jump.js';
import { isGrowing } from './scope.js';
import { describeTables, examples } from './sqlhelp.js';
import { listen, state, update } from './state.js';
import { offer } from './widgets.js';

// Encoded in an address, this is still less than the server takes.
const TEXT_BYTES_MAX = 32768;
const EXACT = { format: String, missing: 'NULL' };
const PROMPT = 'Ctrl + Enter runs it. A statement gives at most 10,000 rows.';

/**
 * @typedef {import('./grid.js').Line} Line
 * @typedef {{ columns: string[], rows: any[][], is_cut: boolean }} Result
 * @typedef {Map<number, { thread: number, source: string }>} Threads They are found by a thread_id.
 */

const editor = element('textarea', {
	id: 'sql-text',
	spellcheck: false,
	'aria-label': 'SQL',
	placeholder: 'SELECT ts, dur, name, source FROM span ORDER BY dur DESC LIMIT 10',
});
const status = element('span', { id: 'sql-status', class: 'scope' }, PROMPT),
	chooser = element('select', { id: 'sql-examples', 'aria-label': 'Examples' }),
	start = button('Run', runQuery),
	stop = button('Stop', () => reset('Stopped.')),
	toggle = button('Tables', () => showTables(tables.hidden)),
	tables = element('dl', { id: 'sql-tables', class: 'scroll' }),
	results = element('div', { id: 'sql-results', class: 'scroll' });
const run = latestOnly(status),
	runDescription = latestOnly(tables, () => showTables(true));

/** @param {string} text The browser's Undo takes it back. */
function insert(text) {
	editor.focus();
	if (!document.execCommand('insertText', false, text)) editor.setRangeText(text);
	update({ sql: editor.value });
}

/** @param {boolean} shows They take the place of the results. */
function showTables(shows) {
	tables.hidden = !shows;
	results.hidden = shows;
	toggle.setAttribute('aria-pressed', String(shows));
	if (shows && state.tab === 'sql' && !tables.querySelector('dt'))
		runDescription(async signal => tables.replaceChildren(...(await describeTables(insert, signal))));
}

/** @param {string} remark The server ends a query that runs, since the page hangs up on it. */
function reset(remark) {
	run(async () => {
		stop.disabled = true;
		status.textContent = status.title = remark;
		results.replaceChildren();
	});
}

/** @param {any} value A number that a double would not hold comes as its text in an array. */
function valueOf(value) {
	if (!Array.isArray(value)) return value;
	return value[0].endsWith('Infinity') ? Number(value[0]) : BigInt(value[0]);
}

/**
 * This gives null unless the row has a time.
 * @param {string[]} columns
 * @param {Line} line
 * @param {Threads} threads
 * @returns {import('./jump.js').Target | null}
 */
function targetOf(columns, line, threads) {
	/**
	 * @param {string} type
	 * @param {...string} names
	 */
	const find = (type, ...names) =>
		names.map(name => line[columns.indexOf(name)]).find(value => typeof value === type);
	const begin = find('number', 'ts', 'rel_ns');
	const dur = find('number', 'dur');
	const own = threads.get(find('number', 'thread_id')) || { thread: find('number', 'tid', 'thread'), source: '' };

	if (!Number.isFinite(begin)) return null;
	return {
		begin,
		end: dur === undefined ? find('number', 'end_ts') : begin + dur,
		source: find('string', 'source') || own.source,
		thread: own.thread,
		name: find('string', 'name'),
	};
}

/**
 * @param {Result} result
 * @param {Threads} threads
 */
function tableOf({ columns, rows }, threads) {
	const holder = element('div', {}),
		names = columns.map(name => name.toLowerCase());
	/** @param {Line} line */
	const target = line => targetOf(names, line, threads);

	// A column is found by its number, since its name may be anything.
	showGrid(
		holder,
		columns.map((title, index) => ({ ...EXACT, key: String(index), title, heading: title })),
		rows.map(row => row.map(valueOf)),
		line => jumpTo(target(line) || { begin: 0 }),
		{ isActive: line => Boolean(target(line)) }
	);
	return holder;
}

/** @param {Result} result */
function sizeOf({ rows, is_cut: isCut }) {
	const size = `${count(rows.length)} ${rows.length === 1 ? 'row' : 'rows'}`;

	return isCut ? `Only the first ${size}` : size;
}

/**
 * This puts the caret on the mistake, and gives the error to show.
 * @param {string} text
 * @param {{ mistake: string, offset: number }} answer The offset counts bytes.
 */
function pointTo(text, { mistake, offset }) {
	const before = new TextDecoder().decode(new TextEncoder().encode(text).slice(0, offset));
	const lines = before.split('\n'),
		[word] = /^\w*/.exec(text.slice(before.length)) || [''];

	if (editor.value === text) editor.setSelectionRange(before.length, before.length + word.length);
	return new Error(`Line ${lines.length}, column ${lines[lines.length - 1].length + 1}: ${mistake}`);
}

/**
 * @param {string} text
 * @param {AbortSignal} signal
 */
async function answerQuery(text, signal) {
	if (new TextEncoder().encode(text).length > TEXT_BYTES_MAX)
		throw new Error(`A query has at most ${count(TEXT_BYTES_MAX)} bytes.`);

	const began = performance.now(),
		part = isGrowing() ? ', of the trace so far' : '';
	const answer = await ask('sql', { text }, signal);

	if (answer.mistake) throw pointTo(text, answer);

	/** @type {Result[]} */
	const all = answer.results.filter(Boolean);
	/** @type {Result} */
	const { rows } = answer.threads[0];
	const threads = new Map(rows.map(([id, thread, source]) => [id, { thread, source }]));
	const took = duration(Math.round(performance.now() - began) * 1e6);

	results.replaceChildren(
		...answer.warnings.map((/** @type {string} */ warning) => element('p', { class: 'alarm' }, warning)),
		...all.map(result => tableOf(result, threads))
	);
	status.textContent = status.title = `${all.map(sizeOf).join('; ')}${part}, in ${took}.`;
}

function runQuery() {
	run(async signal => {
		status.textContent = status.title = 'running\u2026 The first query reads the whole trace.';
		stop.disabled = false;
		results.replaceChildren();
		showTables(false);
		try {
			await answerQuery(editor.value, signal);
		} finally {
			if (!signal.aborted) stop.disabled = true;
		}
	});
}

export function startSql() {
	Object.assign(start, { id: 'sql-run', title: 'Ctrl + Enter' });
	Object.assign(stop, { id: 'sql-stop', disabled: true });
	byId('sql').replaceChildren(
		element('div', { class: 'tools' }, start, stop, chooser, toggle, status),
		element('div', { class: 'split' }, editor, results, tables)
	);
	offer(chooser, [['', 'Examples'], ...Object.keys(examples()).map(title => [title])], '');
	chooser.options[0].hidden = true;
	chooser.onchange = () => {
		editor.select();
		insert(/** @type {Record<string, string>} */ (examples())[chooser.value]);
		chooser.value = '';
		runQuery();
	};
	editor.oninput = () => update({ sql: editor.value });
	editor.onkeydown = event => {
		event.stopPropagation();
		if (event.key === 'Escape') byId('chart').focus();
		if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
		event.preventDefault();
		runQuery();
	};
	listen(['sql'], () => {
		if (editor.value === state.sql) return;
		editor.value = state.sql;
		reset(PROMPT);
	});
	listen(['tab'], () => showTables(!tables.hidden));
}
