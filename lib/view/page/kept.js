// SPDX-License-Identifier: MIT
// A list that the server keeps, and that other pages may change at any time.
import { ask, save } from './api.js';
import { element, showMessage } from './dom.js';
import { count } from './format.js';
import { link } from './link.js';

/**
 * @template Entry
 * @typedef {object} Kind
 * @property {string} route
 * @property {(entry: any) => boolean} isValid The others stay in the file, but are not shown.
 * @property {(entry: Entry) => string} nameOf
 * @property {(items: Item<Entry>[], origin: string) => void} render The origin is the time of the first event.
 */
/**
 * @template Entry
 * @typedef {{ entry: Entry, remove: () => unknown }} Item
 */

/**
 * @param {{ path: string, damaged_copy: string }} answer
 * @param {number} rescued
 */
const describeDamage = ({ path, damaged_copy: copy }, rescued) =>
	`${path} is damaged, and ${count(rescued)} of its entries could be read. ` +
	`The next change mends it, and keeps the old file as ${copy.slice(copy.lastIndexOf('/') + 1)}.`;

/**
 * @template Entry
 * @param {Kind<Entry>} kind
 */
export function keptList({ route, isValid, nameOf, render }) {
	// The note offers Undo, and the trouble says what is wrong with the file.
	const note = element('span', { class: 'kept-note', role: 'status' }),
		trouble = element('p', { class: 'kept-trouble alarm' });
	// Pages of the same server hear of a change at once, and those of others when they get the focus.
	const siblings = new BroadcastChannel(route);
	/** @type {{ add: Entry, at: number }[]} */
	const removed = [];
	let queue = Promise.resolve(true),
		waiting = 0,
		shown = '',
		complaint = '';

	/** @param {{ entries: any[], origin: string, path: string, damaged_copy: string }} answer */
	function adopt(answer) {
		const items = answer.entries.flatMap((entry, at) =>
			entry && isValid(entry) ? [{ entry, remove: once(() => remove(entry, at)) }] : []
		);
		const text = JSON.stringify([answer.entries, answer.origin]);

		trouble.textContent = answer.damaged_copy ? describeDamage(answer, items.length) : '';
		// A click that gives the page the focus must still find its button.
		if (text !== shown) render(items, answer.origin);
		shown = text;
	}

	/** @param {() => Promise<boolean>} step */
	function enqueue(step) {
		note.setAttribute('aria-busy', String(++waiting > 0));
		queue = queue.then(step).finally(() => note.setAttribute('aria-busy', String(--waiting > 0)));
		return queue;
	}

	function load() {
		return enqueue(async () => {
			try {
				adopt(await ask(route));
			} catch (error) {
				trouble.textContent = /** @type {Error} */ (error).message;
			}
			return true;
		});
	}

	/**
	 * This gives whether the change is on the disk.
	 * @param {object} edit
	 * @param {string} failure
	 */
	function change(edit, failure) {
		return enqueue(async () => {
			try {
				const answer = await save(route, edit);

				shown = '';
				adopt({ ...answer, damaged_copy: '' });
			} catch (error) {
				complaint = `${failure} ${/** @type {Error} */ (error).message}`;
				showMessage(complaint);
				return false;
			}
			if (complaint) showMessage('');
			complaint = '';
			siblings.postMessage(null);
			return true;
		});
	}

	function offerUndo() {
		const last = removed[removed.length - 1];

		note.replaceChildren(
			...(last
				? [
						element('span', {}, `Removed \u201c${nameOf(last.add)}\u201d`),
						link('Undo', once(undo)),
					]
				: [])
		);
	}

	/**
	 * @param {Entry} entry
	 * @param {number} at It tells apart two that are alike.
	 */
	async function remove(entry, at) {
		const isDone = await change({ remove: entry, at }, `\u201c${nameOf(entry)}\u201d is not removed.`);

		if (isDone) removed.push({ add: entry, at });
		offerUndo();
		return isDone;
	}

	async function undo() {
		const last = removed[removed.length - 1];
		const isDone = await change(last, `\u201c${nameOf(last.add)}\u201d is not put back.`);

		if (isDone) removed.splice(removed.indexOf(last), 1);
		offerUndo();
		return isDone;
	}

	/**
	 * The field is emptied, and gets its text back if the saving fails.
	 * @param {Entry} entry
	 * @param {HTMLInputElement} field
	 */
	async function add(entry, field) {
		const typed = field.value;

		field.value = '';
		if (!(await change({ add: entry }, `\u201c${nameOf(entry)}\u201d is not saved.`)))
			field.value = field.value || typed;
	}

	siblings.onmessage = load;
	window.addEventListener('focus', load);
	document.addEventListener('visibilitychange', () => document.hidden || load());
	return { load, add, note, trouble };
}

/**
 * A second click does nothing, unless the first has failed.
 * @param {() => Promise<boolean>} action
 */
function once(action) {
	let isSpent = false;

	return async () => {
		if (isSpent) return;
		isSpent = true;
		isSpent = await action();
	};
}
