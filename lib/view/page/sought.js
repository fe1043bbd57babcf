// SPDX-License-Identifier: MIT
// The names that the user looks for, by a search or by a rule for colours. No summary hides them.
import { STATE_COLOURS, itemColour, ruleColour, theme } from './look.js';
import { listen } from './state.js';
import { trace } from './trace.js';

// The server takes no more. So many are not rare either.
const NAMES_MAX = 4096;

/** @type {{ set: Set<number>, list: string, bySearch: boolean } | null} */
let sought = null;

listen(['look', 'grown'], () => {
	sought = null;
});

export function soughtNames() {
	if (sought) return sought;

	const all = [...trace.names.keys()].slice(STATE_COLOURS.length);
	// While a search matches names, the others have stepped back.
	const standing = all.filter(name => itemColour(name) !== theme.line);
	const bySearch = standing.length < all.length;
	const names = bySearch ? standing : all.filter(name => ruleColour(trace.names[name]));
	const set = new Set(names.length > NAMES_MAX ? [] : names);

	sought = { set, list: [...set].join(), bySearch };
	return sought;
}
