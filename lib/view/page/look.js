// SPDX-License-Identifier: MIT
// Colours: the theme's, the names' and the user's rules.
import { preference, setPreference } from './preferences.js';
import { announce, listen, state } from './state.js';
import { trace } from './trace.js';

// Red and magenta are left for losses and the path. All bear dark text, in both themes.
const PALETTE = [
	'#6aa9ee',
	'#f0b356',
	'#6cc59b',
	'#b49af0',
	'#5cc3d4',
	'#c3c85c',
	'#e9a184',
	'#93a8c9',
	'#9ccf6e',
	'#dba3d2',
	'#d2b48c',
	'#8d9df5',
];
// In the server's order.
export const STATE_COLOURS = ['#3fa66b', '#9b6bdf', '#8b93a1', '#8b93a1', '#f08c1a', '#e5484d'];
export const RUNNING = 0,
	SWITCHED_OUT = 2,
	ASLEEP = 3;

export const theme = {
	back: '',
	raised: '',
	line: '',
	grid: '',
	text: '',
	faint: '',
	accent: '',
	alarm: '',
	path: '',
};

/** @typedef {{ pattern: string, colour: string }} Rule */

/** @type {{ expression: RegExp, colour: string }[]} */
let rules = [];
/** @type {string[]} */
let chartColours = [];
/** @type {Map<string, number>} */
const ordinals = new Map();
/** @type {Map<string, string>} From an edge to its span. */
const spans = new Map();
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');

/**
 * Null unless it is a regular expression.
 * @param {string} pattern
 */
export function expressionOf(pattern) {
	try {
		return pattern ? new RegExp(pattern, 'i') : null;
	} catch {
		return null;
	}
}

/** @param {...string} texts */
export function ruleColour(...texts) {
	const rule = rules.find(({ expression }) => texts.some(text => expression.test(text)));

	return rule ? rule.colour : '';
}

/**
 * A span and its two edges have one colour. Names get theirs in turn, so that few share one.
 * @param {string} name
 */
export function colourOf(name) {
	const stem = spans.get(name) || name;

	if (!ordinals.has(stem)) ordinals.set(stem, ordinals.size);
	return ruleColour(stem, name) || PALETTE[Number(ordinals.get(stem)) % PALETTE.length];
}

/** @param {number} name An index into the trace's names. */
export function itemColour(name) {
	return chartColours[name] || theme.faint;
}

function recolour() {
	const sought = expressionOf(state.search);
	const expression = sought && trace.names.some(name => sought.test(name)) ? sought : null;

	// While a search matches names, the others step back.
	chartColours = trace.names.map(
		(name, index) =>
			STATE_COLOURS[index] ||
			(expression && !expression.test(name) ? theme.line : colourOf(name))
	);
	announce('look');
}

/** @param {Rule[]} list */
export function setRules(list) {
	rules = list.flatMap(({ pattern, colour }) => {
		const expression = expressionOf(pattern);

		return expression ? [{ expression, colour }] : [];
	});
	recolour();
}

function applyTheme() {
	const isDark = preference('dark', systemIsDark.matches);

	document.documentElement.dataset.theme = isDark ? 'dark' : 'light';

	const style = getComputedStyle(document.documentElement);

	Object.assign(
		theme,
		Object.fromEntries(Object.keys(theme).map(name => [name, style.getPropertyValue(`--${name}`)]))
	);
	recolour();
}

/**
 * The choice is kept. After a choice of the system's own theme, the page follows the system again.
 * @param {boolean} dark
 */
export function setTheme(dark) {
	setPreference('dark', dark === systemIsDark.matches ? null : dark);
	applyTheme();
}

function learnNames() {
	trace.tracepoints.forEach(({ name, span }) => span && spans.set(name, span));
	// Those that have come go first, and so get colours of their own.
	trace.tracepoints.filter(({ count, span }) => count && span).forEach(({ name }) => colourOf(name));
	trace.tracepoints.filter(({ count }) => count).forEach(({ name }) => colourOf(name));
}

export function startLook() {
	learnNames();
	systemIsDark.onchange = applyTheme;
	applyTheme();
	listen(['grown'], learnNames);
	listen(['search', 'grown'], recolour);
}
