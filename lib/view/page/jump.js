// SPDX-License-Identifier: MIT
// Going from a table or a link to its place in the chart.
import { rememberPlace } from './address.js';
import { frame, reveal, update } from './state.js';
import { rowAt } from './trace.js';

/**
 * @typedef {object} Target A span, an event or a stretch of time.
 * @property {number} begin
 * @property {number} [end] With one, the chart zooms to the target.
 * @property {string} [source]
 * @property {number} [thread]
 * @property {import('./trace.js').Row} [row] It stands for the source and the thread.
 * @property {string} [name] With one, the span or the event is outlined, and its details are shown.
 * @property {number} [nth] An event's place among all that have its time, from 0, in the order of `print`.
 * @property {number} [outer] A span lies within so many others that have its name and its begin.
 */

/**
 * The browser's Back returns from it.
 * @param {Target} target
 */
export function jumpTo({ begin, end, source = '', thread = 0, row = rowAt(source, thread, begin), name, nth, outer }) {
	rememberPlace();
	if (end !== undefined && end > begin) frame(begin, end);
	reveal(begin, row);
	update({ picked: name && row ? { begin, end, name, nth, outer } : null });
}
