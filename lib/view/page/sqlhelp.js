// SPDX-License-Identifier: MIT
// What is at hand while a query is written: examples, and the tables' columns.
import { ask } from './api.js';
import { element } from './dom.js';
import { link } from './link.js';
import { state } from './state.js';

/** This gives the text of each by its title. */
export function examples() {
	const [from, to] = (state.selection.length ? state.selection : [state.from, state.to]).map(Math.round);

	return {
		'The slowest calls': `SELECT ts, dur, name, source, thread_id, fields
FROM span WHERE complete
ORDER BY dur - sim_lag DESC LIMIT 100`,
		'Where the time goes': `SELECT name, count(*) AS calls, sum(self) AS self,
  median(dur - sim_lag) AS median,
  percentile(dur - sim_lag, 99) AS p99
FROM span WHERE complete
GROUP BY name ORDER BY self DESC`,
		'The busiest cores': `SELECT source, sum(self) AS busy, min(ts) AS ts
FROM span WHERE complete
GROUP BY source ORDER BY busy DESC`,
		'Events of the selection': `SELECT ts, name, source, thread_id, fields
FROM event
WHERE ts BETWEEN ${from} AND ${to}`,
		'The slowest messages': `SELECT ts, dur, source, thread_id, to_source, bytes
FROM flow WHERE complete
ORDER BY dur - sim_lag DESC LIMIT 100`,
		Losses: `SELECT ts, dur, source, kind, count
FROM loss ORDER BY count DESC`,
	};
}

/**
 * @param {(word: string) => void} insert A click on a name calls it.
 * @param {AbortSignal} signal
 */
export async function describeTables(insert, signal) {
	/** @type {{ table: string, columns: string }[]} */
	const tables = await ask('schema', {}, signal);
	/** @param {string} word */
	const linkTo = word => link(word, () => insert(word), 'Put it into the query');
	const remark =
		"Times are in ns, and a field is fields ->> 'name'. A row with ts leads to the chart, by its dur, " +
		'name, source and thread_id. Beside those of SQLite there are median(x), percentile(x, p), ' +
		"duration(ns), overlap(ts, dur, ts, dur) and bits(fields -> 'name').";

	return [
		...tables.flatMap(({ table, columns }) => [
			element('dt', {}, linkTo(table)),
			element('dd', {}, ...JSON.parse(columns).map(linkTo)),
		]),
		element('dd', { class: 'faint' }, remark),
	];
}
