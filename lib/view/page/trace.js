// SPDX-License-Identifier: MIT
// What is known of the trace: its facts, and the tree of its rows. Times are ns since its first event.

/**
 * @typedef {{ id: number, kind: string }} Lane
 * @typedef {object} Row
 * @property {number} id
 * @property {string} name
 * @property {string} kind
 * @property {number} parent -1 at the top
 * @property {number} rank
 * @property {string} source
 * @property {number} thread
 * @property {number} [until] When its thread ended, after which another may have its id
 * @property {string} [task] Of a row of firings
 * @property {Lane[]} lanes
 * @property {Row[]} children
 * @typedef {object} Tracepoint
 * @property {string} name
 * @property {number} count
 * @property {string} [span] The span that it begins or ends
 * @property {string} [log] The format of a log
 * @property {{ name: string, format: string, size: number, kind?: string }[]} fields
 * @property {string[]} locations
 */

export const trace = {
	title: '',
	/** @type {string[]} These options of the viewer's have left the rest of the trace out. */
	options: [],
	/** This counts the descriptions that have been adopted. */
	version: 0,
	/** @type {unknown} It is truthy while the index is not whole. */
	growing: null,
	/** It changes when a recording is indexed anew, and with it the ids of rows and the numbers of names. */
	edition: 0,
	/** The time of the first event, in ns since the epoch. */
	origin: '0',
	begin: 0,
	end: 0,
	/** @type {number | null} */
	bound_ns: null,
	events: 0,
	lost: 0,
	/** @type {string[]} */
	doubts: [],
	/** @type {string[]} The states of threads come first. */
	names: [],
	/** @type {Row[]} */
	rows: [],
	/** @type {Row[]} */
	tops: [],
	/** @type {Row[]} The rows where arrows end. */
	receivers: [],
	/** @type {number[]} */
	overview: [],
	bucket_ns: 1,
	/** @type {Tracepoint[]} */
	tracepoints: [],
};

/** @type {Map<string, Row[]>} The rows of a thread id and a source, from the earliest. */
const places = new Map();

/**
 * A task that has fired in one place only needs no row above that one.
 * @param {Row} task
 */
function flatten(task) {
	const [only] = task.children,
		siblings = trace.rows[task.parent].children;

	Object.assign(only, { name: task.name, parent: task.parent });
	siblings[siblings.indexOf(task)] = only;
}

/** @param {Partial<typeof trace>} description */
export function adopt(description) {
	Object.assign(trace, description, { version: trace.version + 1, tops: [] });
	places.clear();
	trace.end = Math.max(trace.end, trace.begin + 1);
	trace.rows.forEach((row, id) => Object.assign(row, { id, children: [] }));
	for (const row of [...trace.rows].sort((a, b) => a.rank - b.rank)) {
		const key = `${row.thread} ${row.source}`,
			alike = places.get(key) || [];

		(row.parent < 0 ? trace.tops : trace.rows[row.parent].children).push(row);
		alike.push(row);
		places.set(key, alike);
	}
	// While the index grew, a thread may have stood below this heading until it had spans of its own.
	trace.tops = trace.tops.filter(row => row.kind !== 'bystanders' || row.children.length);
	trace.receivers = trace.rows.filter(row => lanesOf(row, 'arrows').length);
	for (const row of trace.rows.filter(({ kind }) => kind === 'firings'))
		Object.assign(row, { source: row.name, task: trace.rows[row.parent].name });
	trace.rows.filter(row => row.kind === 'task' && row.children.length === 1).forEach(flatten);
}

/**
 * @param {Row[]} lives Those of one thread id.
 * @param {number} at
 */
const lifeAt = (lives, at) => lives.find(({ until = Infinity }) => at <= until) || lives[lives.length - 1];

/**
 * Where an event is drawn. A host thread has one row, whichever CPU it runs on.
 * @param {string} source
 * @param {number} thread
 * @param {number} at It tells apart the threads that have had this id.
 */
export function rowAt(source, thread, at = 0) {
	const [own] = places.get(`0 ${source}`) || [],
		onHost = !own || own.kind === 'cpu';
	const rows = places.get(`${thread} ${source}`) || (thread && onHost && places.get(`${thread} `)) || [];

	return lifeAt(rows, at) || own;
}

/**
 * From its parent upward.
 * @param {Row} row
 * @returns {Row[]}
 */
export const ancestors = row =>
	row.parent < 0 ? [] : [trace.rows[row.parent], ...ancestors(trace.rows[row.parent])];

/**
 * @param {Row} row
 * @returns {Row[]}
 */
export const descendants = row => row.children.flatMap(child => [child, ...descendants(child)]);

/** @param {Row} row */
export const fullName = row => (row.thread ? `${row.source} ${row.name}`.trim() : row.source || row.name);

/** A folded row shows only so many levels of its spans at their full height. */
export const SHALLOW = 4;

/** @param {Row} row */
export const canFold = row => row.children.length > 0 || lanesOf(row, 'spans').length > SHALLOW + 2;

/**
 * The card or the cluster that the row is on, or nothing on the host.
 * @param {Row} row
 */
export function homeOf(row) {
	const home = ancestors(row).find(({ kind }) => kind === 'cluster' || kind === 'card');

	return home ? home.source : row.task ? row.source : '';
}

/**
 * It is the same for all threads that have had one id.
 * @param {Row} row
 * @returns {string}
 */
function stemOf(row) {
	if (row.task) return `${row.task} on ${row.source}`;
	if (row.thread) return `${row.source}#${row.thread}`;
	return row.source || (row.parent < 0 ? row.name : `${stemOf(trace.rows[row.parent])}>${row.name}`);
}

/**
 * A row's id depends on the viewer's options, and this does not. A thread's has a time at which it lived.
 * @param {Row} row
 */
export function keyOf(row) {
	const { until = trace.end } = row;

	return row.thread ? `${stemOf(row)}@${until}` : stemOf(row);
}

/**
 * @param {string} key
 * @returns {Row | undefined}
 */
export function rowByKey(key) {
	const [, source, thread, at] = /^(.*)#(\d+)@(\d+)$/s.exec(key) || [];
	const lives = places.get(`${thread} ${source}`);

	return lives ? lifeAt(lives, Number(at)) : trace.rows.find(row => !row.thread && stemOf(row) === key);
}

/**
 * @param {Row} row
 * @param {string} kind
 */
export const lanesOf = (row, kind) => row.lanes.filter(lane => lane.kind === kind);
