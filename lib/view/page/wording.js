// SPDX-License-Identifier: MIT
// The commands' messages, reworded to name the page's controls. An option without one is named with its command.

/** @type {[RegExp, string][]} */
const REWORDINGS = [
	[/'dsutrace check' says where/, 'a click on the count of lost events, at the top, says where'],
	[/'dsutrace stats --locks' shows/, 'the locks under Statistics show'],
	[/with --flow/, "with 'dsutrace view --flow'"],
	[/or a --flow/, "or use 'dsutrace view --flow'"],
	[/with --span '(.*)'$/, "with 'dsutrace view --span $1'"],
	[/record with -/g, "run 'dsutrace record' with -"],
	[/^--of:/, 'Requests:'],
	[
		/^.*: has no push of the host's with an answer;.*/,
		"This trace has no push of the host's with an answer. Type a span's name under Requests.",
	],
	[/^.*: has no whole frame;.*/, "This trace has no whole frame of tasks. Type a span's name under Requests."],
	[/^.*: none of those spans is complete.*/, 'None of those spans is complete. Type another under Requests.'],
	[/^.*: has (\d+) requests; give --request.*/, 'There are $1 in all. Type a Number from 1 to $1.'],
	[
		/^.*: frame (\d+) is not among its (\d+ whole frames);.*/,
		'Frame $1 is not among the $2. Type another Number.',
	],
	[/^.*: more than (.*); ask for fewer with --slowest.*/, 'More than $1. Type a shorter span under Requests.'],
	[/^.*: has no such firing;.*/, 'No firing is at the cursor. A click on one lists what it waited for.'],
];

/** @param {string} text */
export const inPageWords = text => REWORDINGS.reduce((words, [old, better]) => words.replace(old, better), text);

/**
 * This is for a promise's catch().
 * @param {Error} error
 * @returns {never}
 */
export function failInPageWords(error) {
	throw error instanceof DOMException ? error : new Error(inPageWords(error.message));
}
