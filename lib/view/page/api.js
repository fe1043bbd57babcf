// SPDX-License-Identifier: MIT
// Questions to the server.
import { showMessage } from './dom.js';
import { link } from './link.js';

/** @typedef {Record<string, string | number>} Parameters */

const RESTARTED = 'The viewer has been started anew. Reload this page; it keeps its place.';
/** @type {string | null} */
let firstRun = null;

/**
 * @param {string} url
 * @param {RequestInit} options
 * @returns {Promise<any>}
 */
async function request(url, options) {
	/** @param {unknown} error */
	const fail = error => {
		throw isReplaced(error) ? error : new Error("The server does not answer; run 'dsutrace view' again.");
	};
	const response = await fetch(url, options).catch(fail);

	firstRun = firstRun || response.headers.get('X-Run');
	// A viewer that is started anew has the same address, but with other options its rows have other ids.
	if (response.status !== 403 && !options.method && response.headers.get('X-Run') !== firstRun) {
		showMessage(RESTARTED);
		throw new Error(RESTARTED);
	}
	if (!response.ok) throw new Error(await response.text().catch(fail));
	return response.json().catch(fail);
}

/**
 * @param {string} route
 * @param {Parameters} parameters Empty ones are left out.
 * @param {AbortSignal} [signal]
 */
export function ask(route, parameters = {}, signal) {
	const given = Object.entries(parameters).filter(([, value]) => value !== '');
	const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));

	return request(`${route}?${query}`, { signal });
}

/**
 * @param {string} route
 * @param {unknown} change
 */
export const save = (route, change) => request(route, { method: 'PUT', body: JSON.stringify(change) });

/** @param {unknown} error */
const isReplaced = error => error instanceof DOMException && error.name === 'AbortError';

/**
 * Runs one task at a time: a new one ends the last. The status says that it is busy, or what failed.
 * @param {HTMLElement} status
 * @param {() => unknown} [retry] With this, a failure comes with a button that calls it.
 * @returns {(task: (signal: AbortSignal) => Promise<void>) => Promise<void>}
 */
export function latestOnly(status, retry) {
	let current = new AbortController();

	return async task => {
		const own = new AbortController();

		current.abort();
		current = own;
		status.classList.remove('alarm');
		status.setAttribute('aria-busy', 'true');
		try {
			await task(own.signal);
		} catch (error) {
			if (current === own && !isReplaced(error)) {
				status.textContent = /** @type {Error} */ (error).message;
				if (retry) status.append(' ', link('Try again', retry));
				status.hidden = false;
				status.classList.add('alarm');
			}
		}
		if (current === own) status.setAttribute('aria-busy', 'false');
	};
}
