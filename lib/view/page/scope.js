// SPDX-License-Identifier: MIT
// Tabs that are about the selection or, without one, the whole trace.
import { latestOnly } from './api.js';
import { byId } from './dom.js';
import { duration, time } from './format.js';
import { link } from './link.js';
import { lossRemark } from './losses.js';
import { listen, state } from './state.js';
import { trace } from './trace.js';

const DRAGGING_MS = 150;

/** @typedef {Record<string, number>} Window It has "from" and "to", or neither for the whole trace. */

export const isGrowing = () => Boolean(/** @type {{ growing?: unknown }} */ (trace).growing);

/**
 * This gives the window to ask for, the words for it, and whether more of it is yet to come.
 * @returns {{ window: Window, words: string, isPartial: boolean }}
 */
function currentScope() {
	const [from, to] = state.selection.map(Math.round);
	const isPartial = isGrowing() && (to === undefined || to > trace.end);

	if (to === undefined && !isPartial)
		return { window: {}, words: trace.options.length ? 'The loaded part' : 'The whole trace', isPartial };

	const begin = to === undefined ? trace.begin : from,
		end = isPartial ? Math.max(begin, trace.end) : to;
	const length = duration(end - begin);
	const part = to === undefined ? `The first ${length}` : `${length} from ${time(begin)}`;
	const loaded = trace.options.length ? ', of the loaded part' : '';
	const words = part + (isPartial ? ', of a trace that grows' : loaded);

	return { window: { from: begin, to: end }, words, isPartial };
}

/**
 * @param {string} tab Nothing is loaded while another is shown.
 * @param {HTMLElement} status
 * @param {(keyof typeof state)[]} inputs What else the answer depends on.
 * @param {(window: Window, signal: AbortSignal) => Promise<string>} load Gives a remark.
 * @param {() => void} [clear] It takes the last answer away as soon as that is out of date. Without it, the tab's
 * tables are emptied.
 * @returns {() => void} This asks again.
 */
export function followSelection(tab, status, inputs, load, clear = () => emptyTables(tab)) {
	const run = latestOnly(status, reload);
	let asked = '',
		wasPartial = false,
		lastSelection = '';

	function reload() {
		asked = '';
		refresh();
	}

	function refresh() {
		const selection = String(state.selection),
			question = JSON.stringify([selection, ...inputs.map(input => state[input])]);

		if (state.tab !== tab || asked === question) return;

		const { window, words, isPartial } = currentScope();
		const mayBeDragged = state.selection.length && selection !== lastSelection;

		asked = question;
		wasPartial = isPartial;
		lastSelection = selection;
		clear();
		run(async signal => {
			status.textContent = 'counting\u2026';
			status.title = '';
			await new Promise(resume => setTimeout(resume, mayBeDragged ? DRAGGING_MS : 0));
			try {
				const remark = (await lossRemark(window, signal)) + (await load(window, signal));
				const hint = state.selection.length ? '' : ' Shift + drag on the chart selects a part.';

				if (signal.aborted) return;
				status.textContent = `${words}. `;
				if (isPartial) status.append(link('Update', reload), ' ');
				status.append(remark, hint);
				status.title = `${words}. ${remark}${hint}`;
			} catch (error) {
				if (!signal.aborted) asked = '';
				throw error;
			}
		});
	}

	status.classList.add('scope');
	listen(['tab', 'selection', ...inputs], refresh);
	listen(['grown'], () => {
		if (wasPartial && !isGrowing()) reload();
	});
	return reload;
}

/** @param {string} tab */
function emptyTables(tab) {
	for (const holder of byId(tab).querySelectorAll('.grid')) holder.replaceChildren();
}
