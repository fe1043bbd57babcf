// SPDX-License-Identifier: MIT
// The theme and the layout, which hold for all traces. The server keeps them.
import { ask, save } from './api.js';
import { showMessage } from './dom.js';

/** @type {Map<string, unknown>} */
const values = new Map();
/** @type {Set<string>} */
const unsaved = new Set();
let isSaving = false;

/** This never fails: without the file, the page starts with its defaults. */
export async function loadPreferences() {
	const { entries } = await ask('preferences').catch(() => ({ entries: [] }));

	for (const { name, value } of entries.filter(Boolean)) values.set(name, value);
}

/**
 * A stored value of another type than the fallback's is ignored.
 * @template Value
 * @param {string} name
 * @param {Value} fallback
 * @returns {Value}
 */
export function preference(name, fallback) {
	const value = values.get(name);
	const fits =
		value !== null && typeof value === typeof fallback && Array.isArray(value) === Array.isArray(fallback);

	return fits ? /** @type {Value} */ (value) : fallback;
}

/**
 * It may be called at each step of a drag, since only one saving runs at a time.
 * @param {string} name
 * @param {unknown} value Null brings the fallback back.
 */
export async function setPreference(name, value) {
	values.set(name, value);
	unsaved.add(name);
	if (isSaving) return;
	isSaving = true;
	document.head.setAttribute('aria-busy', 'true');
	for (const next of unsaved) {
		unsaved.delete(next);
		await save('preferences', /** @type {any} */ ({ set: { name: next, value: values.get(next) } })).catch(
			error => showMessage(`The theme and the layout are not saved. ${error.message}`)
		);
	}
	document.head.removeAttribute('aria-busy');
	isSaving = false;
}
