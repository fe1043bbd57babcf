// SPDX-License-Identifier: MIT
// The switches of the tracepoints on the cards that are being recorded. They show only what a card has said.
import { ask, save } from './api.js';
import { element } from './dom.js';
import { growth } from './growth.js';
import { listen, state } from './state.js';
import { trace } from './trace.js';

/**
 * @typedef {object} Answer
 * @property {Record<string, { on: string[], off: string[] }>} tracepoints The clusters where each is on, and off
 * @property {string[]} failures
 * @property {boolean} is_slow Asking takes the recorder's time
 */

const PERIOD_MS = 1000,
	SLOW_PERIOD_MS = 10000;
const NOWHERE = { on: [], off: [] };

export const switchStatus = element('span', { id: 'switch-status', role: 'status' });
/** @type {Map<string, { on: string[], off: string[] }>} */
export let switchable = new Map();
/** @type {() => void} */
let onChange = () => {};
let timer = 0,
	asked = 0,
	pending = 0,
	failures = '',
	/** This says why the user's last switch has failed. */
	refusal = '';

/** @param {string} problem */
function showStatus(problem) {
	const hint = pending
		? 'Waiting for the card\u2026'
		: switchable.size
			? 'A switch acts on the running card at once.'
			: '';

	switchStatus.textContent = switchStatus.title = refusal || problem || hint;
	switchStatus.classList.toggle('alarm', Boolean(refusal || problem));
	switchStatus.setAttribute('aria-busy', String(pending > 0));
}

async function refresh() {
	const own = ++asked,
		start = performance.now(),
		isLive = trace.growing && growth.phase === 'recording';
	/** @type {Answer} */
	let answer = { tracepoints: {}, failures: [], is_slow: false };

	clearTimeout(timer);
	if (isLive && state.tab !== 'tracepoints') return;
	try {
		if (isLive) answer = await ask('switches');
	} catch (error) {
		answer.failures = [/** @type {Error} */ (error).message];
	}
	if (own !== asked) return;
	switchable = new Map(Object.entries(answer.tracepoints));
	refusal = isLive ? refusal : '';
	failures = answer.failures.join(' ');
	showStatus(failures);
	onChange();
	if (isLive)
		timer = window.setTimeout(
			refresh,
			Math.max(answer.is_slow ? SLOW_PERIOD_MS : PERIOD_MS, 10 * (performance.now() - start))
		);
}

/**
 * @param {{ name: string } | { provider: string }} which
 * @param {boolean} on
 */
async function flip(which, on) {
	pending++;
	refusal = '';
	showStatus('');
	await save('switches', { ...which, on }).catch(error => {
		refusal = `${Object.values(which)[0]} was not switched ${on ? 'on' : 'off'}: ${error.message}`;
	});
	await refresh();
	pending--;
	showStatus(failures);
}

/**
 * This gives a switch, and a function that makes it show the state of the tracepoints with these names.
 * @param {{ name: string } | { provider: string }} which
 * @returns {[HTMLInputElement, (names: string[]) => void]}
 */
export function makeSwitch(which) {
	const label = 'name' in which ? which.name : `${which.provider}:*`;
	const box = element('input', { type: 'checkbox', class: 'switch', 'aria-label': label });

	// It moves only when the card has said so.
	box.onclick = event => {
		event.preventDefault();
		flip(which, box.dataset.state !== 'on');
	};
	return [
		box,
		names => {
			/** @param {'on' | 'off'} side */
			const places = side => [
				...new Set(names.flatMap(name => (switchable.get(name) || NOWHERE)[side])),
			];
			const on = places('on'),
				off = places('off');

			box.hidden = !switchable.size;
			box.disabled = !on.length && !off.length;
			box.checked = on.length > 0 && !off.length;
			box.indeterminate = on.length > 0 && off.length > 0;
			box.dataset.state = box.indeterminate ? 'mixed' : box.checked ? 'on' : 'off';
			box.title = [
				on.length ? `On: ${on.join(', ')}` : '',
				off.length ? `Off: ${off.join(', ')}` : '',
			]
				.filter(Boolean)
				.join('\n');
		},
	];
}

/** @param {() => void} changed It is called whenever the cards have answered. */
export function startSwitches(changed) {
	onChange = changed;
	listen(['tab'], refresh);
	listen(['grown'], () => !trace.growing && refresh());
}
