// SPDX-License-Identifier: MIT
// How the cores, or the threads, compare in one measure of one span.
import { copyButton, copyCsv } from './csv.js';
import { byId, element } from './dom.js';
import { callsText } from './durations.js';
import { count, duration, percent } from './format.js';
import { loadLines, spanLines } from './heatlines.js';
import { drawMap, map } from './heatmap.js';
import { jumpTo } from './jump.js';
import { link } from './link.js';
import { followSelection } from './scope.js';
import { listen, state, update } from './state.js';
import { goToSlowest } from './statistics.js';
import { fullName, rowAt, trace } from './trace.js';
import { offer, showTips } from './widgets.js';

// A colour is full only so far from the median, as a share of that, so that noise stays pale.
const LEAST_RANGE = 0.3;
// A cell stands out if it exceeds the median by this share, both of that and of the greatest excess, and by so many
// times the median deviation.
const OUTLIER_SHARE = 0.1,
	OUTLIER_DEVIATIONS = 4;
// The tracing's own stalls hit cores at random. Above this share of a span's time they would hide a straggler's mean.
const STALLED_SHARE = 0.01;
const NAMED_MAX = 3;
const ALL_SPANS = '*';
// If this share of the cells run the same spans, the others are not compared with them over all spans.
const MAJORITY = 2 / 3;

/**
 * @typedef {import('./grid.js').Line} Line A span's figures in one place, as Statistics has them.
 * @typedef {import('./heatmap.js').Cell & { lines: Line[], own: Line[], value: number | null, isApart?: boolean }} Cell
 */

/** @type {Record<string, { title: string, of: (line: Line) => number | null, adds?: boolean }>} */
const MEASURES = {
	mean: { title: 'Mean call', of: line => line.mean_ns },
	median: { title: 'Median call', of: line => line.median_ns },
	max: { title: 'Slowest call', of: line => line.max_ns },
	total: { title: 'Total time', of: line => line.total_ns - line.sim_lag_ns },
	self: { title: 'Self time', of: line => line.self_ns + line.clipped_self_ns, adds: true },
	calls: { title: 'Calls', of: line => line.calls, adds: true },
	load: { title: 'Load', of: line => line.load, adds: true },
};

const selects = {
	measure: element('select', { id: 'heat-measure', 'aria-label': 'Measure' }),
	by: element('select', { id: 'heat-by', 'aria-label': 'Cells' }),
	span: element('select', { id: 'heat-span', 'aria-label': 'Span' }),
};
const status = element('span', { id: 'heat-scope' }),
	legend = element('span', { id: 'heat-legend' }),
	verdict = element('span', { id: 'heat-verdict' }),
	copy = copyButton(copyCells);
const { compare } = new Intl.Collator('en', { numeric: true });
/** @type {WeakMap<EventTarget, Cell>} */
const cellOfNode = new WeakMap();

/** @type {Cell[]} */
let cells = [];
/** The cells are of cores or of threads, as this says; '' if nothing has been asked for. */
let askedBy = '';
let showsLoad = false;
let reload = () => {};

/** state.heat is the measure, what the cells are, and the span, with a blank between. Each may be left out. */
function choice() {
	const [measure, by, ...words] = state.heat.split(' ');
	const hasCores = trace.rows.some(row => row.kind === 'core');

	return {
		measure: Object.keys(MEASURES).includes(measure) ? measure : '',
		by: by === 'threads' || (by !== 'cores' && !hasCores) ? 'threads' : 'cores',
		span: words.join(' '),
	};
}

/** @param {number} value */
const format = value => (showsLoad ? percent : selects.measure.value === 'calls' ? count : duration)(value);

/**
 * @param {Line[]} lines
 * @param {string} key
 */
const sumOf = (lines, key) => lines.reduce((sum, line) => sum + line[key], 0);

/** @param {number[]} values The nearest rank is taken, so it is one of them. */
const medianOf = values => [...values].sort((a, b) => a - b)[(values.length - 1) >> 1];

/**
 * @param {string} source
 * @param {string} name
 * @param {string} label
 * @returns {Cell}
 */
function newCell(source, name, label) {
	const own = rowAt(source, 0),
		parts = source.replace(/\/core\d+$/, '').split('/');
	const isOnCard = own ? ['core', 'cluster', 'card'].includes(own.kind) : /\/core\d+$/.test(source);
	const [section, block] = isOnCard
		? [parts.slice(0, -1).join('/') || parts[0], parts[parts.length - 1]]
		: ['host', name === source ? source.replace(/\d+$/, '') : 'threads'];

	return { section, block, name, label, node: element('button', {}), lines: [], own: [], value: null };
}

/**
 * @param {Line[]} lines Those of threads have a place.
 * @param {boolean} byThread
 */
function cellsOf(lines, byThread) {
	/** @type {Map<string, Cell>} */
	const found = new Map();
	/** @param {string} source */
	const sourceCell = source => newCell(source, source, source.replace(/^.*\D/, ''));

	for (const { source } of byThread ? [] : trace.rows.filter(row => row.kind === 'core'))
		found.set(source, sourceCell(source));
	for (const line of lines) {
		const key = byThread ? String(line.thread_index) : line.source;
		const { source = line.source, thread = 0, begin = 0 } = line.place || {};
		const row = byThread && thread ? rowAt(source, thread, begin) : undefined;
		const name = row && row.thread ? fullName(row) : `${line.thread_name || source} ${thread}`;
		const cell = found.get(key) || (byThread && thread ? newCell(source, name, '') : sourceCell(source));

		cell.lines.push(line);
		found.set(key, cell);
	}
	return [...found.values()].sort((a, b) => compare(a.section, b.section) || compare(a.name, b.name));
}

/** The first has the most self time among those that are in many places, as a control core's wait is not. */
function rankedSpans() {
	/** @type {Map<string, { places: number, ns: number }>} */
	const spans = new Map();

	for (const line of cells.flatMap(cell => cell.lines)) {
		const { places, ns } = spans.get(line.name) || { places: 0, ns: 0 };

		spans.set(line.name, { places: places + 1, ns: ns + line.self_ns });
	}

	const widest = [...spans.values()].reduce((most, { places }) => Math.max(most, places), 0);
	/** @param {{ places: number }} span */
	const isWide = ({ places }) => Number(2 * places > widest);

	return [...spans].sort(([, a], [, b]) => isWide(b) - isWide(a) || b.ns - a.ns).map(([name]) => name);
}

/** A control core, say, is not slower than the others for doing something else. */
function setApart() {
	/** @param {Cell} cell */
	const kindOf = cell => JSON.stringify(cell.lines.map(line => line.name).sort());
	const busy = cells.filter(cell => cell.lines.length),
		kinds = busy.map(kindOf);
	// A majority is also the median.
	const usual = [...kinds].sort()[kinds.length >> 1];

	if (kinds.filter(kind => kind === usual).length >= MAJORITY * kinds.length)
		busy.forEach((cell, index) => Object.assign(cell, { isApart: kinds[index] !== usual }));
}

/**
 * @param {string} measure
 * @param {string} span
 */
function measureCells(measure, span) {
	for (const cell of cells) {
		const own = cell.lines.filter(line => span === ALL_SPANS || line.name === span);
		const counted = own.filter(line => line.calls || measure === 'self' || showsLoad);
		const value = counted.reduce((sum, line) => sum + Number(MEASURES[measure].of(line)), 0);

		Object.assign(cell, { own, value: counted.length ? value : null, isApart: false });
	}
	if (span === ALL_SPANS) setApart();
}

/** @param {Cell} cell */
function goToCell({ name, own }) {
	const line = [...own].sort((a, b) => b.max_ns - a.max_ns)[0] || {};

	if (line.place && !showsLoad) jumpTo({ ...line.place, name: line.name });
	else if (line.calls) goToSlowest(line);
	else jumpTo({ source: name, ...line.place, begin: Math.round((state.from + state.to) / 2) });
}

/** @param {Cell} cell */
function describe({ name, own, value, isApart }) {
	const [calls, incomplete, stalled] = ['calls', 'incomplete', 'stalled_ns'].map(key => sumOf(own, key));

	return [
		name,
		value !== null && `${MEASURES[selects.measure.value].title}: ${format(value)}`,
		!showsLoad && callsText(calls),
		incomplete && `${count(incomplete)} incomplete`,
		stalled && own.length === 1 && `${duration(stalled)} stalled by the tracing, in all`,
		isApart && 'It runs other spans than most, so it is not compared.',
	]
		.filter(Boolean)
		.join('\n');
}

/**
 * @param {Cell[]} outliers The greatest comes first.
 * @param {number} median
 */
function showVerdict(outliers, median) {
	const links = outliers.slice(0, NAMED_MAX).map(cell => {
		const value = Number(cell.value);
		const excess = median && !showsLoad
			? `+${count(Math.round(100 * (value / median - 1)))}%`
			: format(value);

		return link(`${cell.name} ${excess}`, () => goToCell(cell), 'Go to it on the chart');
	});
	const more = outliers.length > NAMED_MAX ? `and ${count(outliers.length - NAMED_MAX)} more` : '';

	verdict.replaceChildren(outliers.length ? 'Above the median:' : 'None stands out.', ...links, more);
	if (outliers.length) outliers[0].node.scrollIntoView({ block: 'nearest' });
}

/** @param {Cell[]} compared There is at least one. */
function colourCells(compared) {
	const values = compared.map(cell => Number(cell.value)).sort((a, b) => a - b);
	const [least, median, most] = [values[0], medianOf(values), values[values.length - 1]];
	const deviation = medianOf(values.map(value => Math.abs(value - median)));
	const margin = Math.max(OUTLIER_SHARE * Math.max(median, most - median), OUTLIER_DEVIATIONS * deviation);
	/** @param {number} value */
	const colourOf = value => {
		const range = Math.max(most - median, value < median ? median - least : 0, LEAST_RANGE * median) || 1;
		const share = Math.round((100 * Math.abs(value - median)) / range);

		return `color-mix(in srgb, var(${value > median ? '--hot' : '--cold'}) ${share}%, var(--usual))`;
	};
	const outliers = compared.filter(cell => Number(cell.value) > median + margin);
	const ramps = [[least, median], [median, most]].map(ends => {
		const ramp = element('i', {});

		ramp.style.background = `linear-gradient(to right, ${ends.map(colourOf).join(', ')})`;
		return ramp;
	});

	for (const cell of compared) cell.node.style.background = colourOf(Number(cell.value));
	for (const cell of outliers) cell.node.classList.add('outlier');
	legend.append(`min ${format(least)}`, ramps[0], `median ${format(median)}`, ramps[1], `max ${format(most)}`);
	showVerdict(outliers.sort((a, b) => Number(b.value) - Number(a.value)), median);
}

/** @param {string} span */
function measureFor(span) {
	const { measure } = choice();
	const lines = cells.flatMap(cell => cell.lines).filter(line => line.name === span);

	if (span === ALL_SPANS) return measure && MEASURES[measure].adds ? measure : 'self';
	return measure || (sumOf(lines, 'stalled_ns') > STALLED_SHARE * sumOf(lines, 'total_ns') ? 'median' : 'mean');
}

function render() {
	const ranked = rankedSpans(),
		{ by, span: wanted } = choice();
	const span = showsLoad ? ALL_SPANS : wanted || ranked[0] || '',
		measure = showsLoad ? 'load' : measureFor(span);
	const measures = Object.entries(MEASURES).filter(([, { adds }]) => adds || span !== ALL_SPANS || showsLoad);
	const names = [...new Set([span, ...ranked])].filter(name => name && name !== ALL_SPANS).sort();

	offer(selects.measure, measures.map(([key, { title }]) => [key, title]), measure);
	offer(selects.by, [['cores', 'Cores'], ['threads', 'Threads']], by);
	offer(selects.span, [[ALL_SPANS, 'All spans'], ...names.map(name => [name])], span || ALL_SPANS);
	selects.span.hidden = showsLoad;
	measureCells(measure, span);
	for (const cell of cells) {
		const kind = cell.value === null ? 'empty' : cell.isApart ? 'apart' : '';

		cell.node = element('button', { class: kind, 'aria-label': cell.name, tabindex: -1 }, cell.label);
		cellOfNode.set(cell.node, cell);
	}

	const compared = cells.filter(cell => cell.value !== null && !cell.isApart),
		apart = cells.filter(cell => cell.isApart).length;

	drawMap(cells);
	legend.replaceChildren();
	verdict.textContent = cells.length ? `It has no complete call of ${span}.` : '';
	if (compared.length) colourCells(compared);
	if (apart) legend.append(element('i', { class: 'apart' }), `${count(apart)} run other spans`);
	copy.disabled = !cells.length;
}

function copyCells() {
	const [measure, by] = [selects.measure.value, selects.by.value];

	return copyCsv(
		[by === 'cores' ? 'source' : 'thread', measure === 'calls' || showsLoad ? measure : `${measure}_ns`],
		cells.map(cell => [cell.name, cell.value])
	);
}

/**
 * A trace without spans shows its loads, unless the user wants something else.
 * @param {import('./scope.js').Window} window
 * @param {AbortSignal} signal
 */
async function load(window, signal) {
	const { measure, by } = choice(),
		byThread = by === 'threads';
	const spans = measure === 'load' ? [] : await spanLines(byThread, window, signal);

	showsLoad = measure === 'load' || (!measure && !spans.length);

	const lines = showsLoad ? await loadLines(byThread, window, signal) : spans;

	cells = lines.length ? cellsOf(lines, byThread) : [];
	render();
	if (showsLoad && lines.length) return 'Load is the share of the time spent running.';
	if (!lines.length) return measure === 'load' ? 'It has no context switches.' : 'It has no spans.';
	return "Times are without the simulator's lag. Only self time has the calls that the selection's edge cuts.";
}

function clear() {
	askedBy = choice().by;
	showsLoad = choice().measure === 'load';
	cells = [];
	render();
}

function follow() {
	const { measure, by } = choice();

	if (by === askedBy && (measure === 'load') === showsLoad) render();
	else reload();
}

/** @param {Event} event */
const cellAt = event => cellOfNode.get(/** @type {EventTarget} */ (event.target));

export function startHeat() {
	const { measure, by, span } = selects;

	byId('heat').replaceChildren(
		element('div', { class: 'tools' }, span, measure, by, status, element('span', { class: 'gap' }), copy),
		map,
		element('div', { id: 'heat-foot' }, verdict, legend)
	);

	reload = followSelection('heat', status, [], load, clear);

	for (const [key, select] of Object.entries(selects)) {
		select.onchange = () => {
			const wanted = { ...choice(), [key]: select.value };

			update({ heat: `${wanted.measure} ${wanted.by} ${wanted.span}` });
		};
	}
	listen(['heat'], follow);
	map.onclick = event => {
		const cell = cellAt(event);

		if (cell) goToCell(cell);
	};
	showTips(map, event => {
		const cell = cellAt(event);

		return cell ? describe(cell) : '';
	});
}
