// SPDX-License-Identifier: MIT
// Tabs that are about the selection or, without one, the whole trace.
import { latestOnly } from './api.js';
import { duration, time } from './format.js';
import { listen, state } from './state.js';

const DRAGGING_MS = 150;

/**
 * @param {string} tab Nothing is loaded while another is shown.
 * @param {HTMLElement} status
 * @param {(keyof typeof state)[]} inputs What else the answer depends on.
 * @param {(window: import('./api.js').Parameters, signal: AbortSignal) => Promise<string>} load Gives a remark.
 */
export function followSelection(tab, status, inputs, load) {
	const run = latestOnly(status);
	let asked = '';

	listen(['tab', 'selection', ...inputs], () => {
		const [from, to] = state.selection,
			question = JSON.stringify([from, to, ...inputs.map(input => state[input])]);

		if (state.tab !== tab || asked === question) return;
		asked = question;
		run(async signal => {
			const isWhole = to === undefined;

			status.textContent = 'counting\u2026';
			await new Promise(resume => setTimeout(resume, isWhole ? 0 : DRAGGING_MS));

			const remark = await load(isWhole ? {} : { from: Math.round(from), to: Math.round(to) }, signal);
			const scope = isWhole
				? 'The whole trace; Shift + drag selects a part'
				: `${duration(to - from)} from ${time(from)}`;

			status.textContent = `${scope}. ${remark}`;
		});
	});
}
