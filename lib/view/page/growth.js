// SPDX-License-Identifier: MIT
// A trace that grows, because it is still being indexed or recorded. The chart follows its end, or holds still.
import { renumberRows } from './address.js';
import { ask } from './api.js';
import { byId, element } from './dom.js';
import { duration } from './format.js';
import { sinceOrigin } from './stamp.js';
import { announce, listen, show, state, update } from './state.js';
import { adopt, trace } from './trace.js';

/**
 * @typedef {object} Status
 * @property {number} serial It counts the indexes that the server has had.
 * @property {'indexing' | 'recording' | 'finishing' | 'whole' | 'failed'} phase
 * @property {string} remark What is missing for now, or what has failed
 * @property {number | null} percent
 * @property {number | null} behind_ns
 */

// While it follows a recording, the chart widens up to this, and then moves along.
const FOLLOWED_NS = 10e9;
const NOTEWORTHY_LAG_NS = 1.5e9,
	SILENCE_NS = 2e9;
// Taking in descriptions takes at most one part in so many of the page's time.
const SHARE = 4;
const DRAWING_PATIENCE_MS = 2000,
	HIDDEN_PERIOD_MS = 1000;

/** @type {Status} */
export const growth = { serial: 0, phase: 'whole', remark: '', percent: null, behind_ns: null };

const words = element('span', { id: 'growth-words', role: 'status' }),
	bar = /** @type {HTMLProgressElement} */ (element('progress', { max: '100', 'aria-label': 'Indexed so far' })),
	control = element('button', { id: 'follow', title: 'Keep the latest events in view' }, 'Follow'),
	remark = element('p', { id: 'growth-remark' });
let follows = false,
	isMoving = false,
	wasRecording = false;
/** The chart shows all that there is, and goes on doing so. */
let fits = false;
/** The page has waited for the viewer since then; or it is 0. */
let askedAt = 0;

function render() {
	const { phase, percent } = growth,
		isIndexing = phase === 'indexing' || phase === 'finishing';
	// A viewer that is stopped or starved says nothing of its own lag.
	const silence = askedAt ? 1e6 * (performance.now() - askedAt) : 0,
		behind = Math.max(Number(growth.behind_ns), silence > SILENCE_NS ? silence : 0),
		lags = phase === 'recording' && behind > NOTEWORTHY_LAG_NS;
	const share = percent === null ? '' : ` ${percent}%`;

	words.textContent = {
		indexing: `Indexing${share}`,
		recording: lags ? `Live, ${duration(Math.round(behind / 1e9) * 1e9)} behind` : 'Live',
		finishing: `Ended; indexing${share}`,
		whole: wasRecording ? 'Recording ended' : '',
		failed: wasRecording ? 'No longer live' : 'Incomplete',
	}[phase];
	words.classList.toggle('alarm', lags || phase === 'failed');
	bar.hidden = !isIndexing;
	if (percent === null) bar.removeAttribute('value');
	else bar.value = percent;
	if (state.follows !== (follows && phase === 'recording')) update({ follows: !state.follows });
	control.hidden = phase !== 'recording';
	control.setAttribute('aria-pressed', String(follows));
	remark.textContent = growth.remark;
	remark.hidden = !growth.remark;
	remark.classList.toggle('alarm', phase === 'failed');
	byId('growth').dataset.phase = phase;
	byId('growth').hidden = !words.textContent;
	byId('growth').setAttribute('aria-busy', String(isIndexing));
}

function keepUp() {
	const width = fits ? FOLLOWED_NS : state.to - state.from;

	isMoving = true;
	if (fits && (!wasRecording || trace.end - trace.begin <= width)) show(trace.begin, trace.end);
	else if (follows) show(trace.end - width, trace.end);
	isMoving = false;
}

function onMove() {
	if (isMoving) return;
	// Whoever asks for all of a recording wants what comes too.
	follows = state.to >= trace.end && (follows || (wasRecording && state.from <= trace.begin));
	fits = follows && state.from <= trace.begin && trace.end - trace.begin <= FOLLOWED_NS;
	render();
}

/** @param {Partial<typeof trace>} description */
function takeIn(description) {
	const { edition, origin } = trace;

	if (description.edition === edition) {
		adopt(description);
	} else {
		renumberRows(() => adopt(description));
		isMoving = true;
		if (origin !== '0') update(sinceOrigin(state, origin));
		isMoving = false;
	}
	keepUp();
	announce('grown');
}

/** @param {number} ms */
const sleep = ms => new Promise(resume => setTimeout(resume, ms));

/**
 * A slow page takes in fewer descriptions, so that each is drawn and the user is still answered.
 * @param {number} busy How long the last has taken.
 */
async function rest(busy) {
	const deadline = performance.now() + DRAWING_PATIENCE_MS;

	while (!document.hidden && byId('chart').getAttribute('aria-busy') === 'true' && performance.now() < deadline)
		await sleep(10);
	await sleep(document.hidden ? HIDDEN_PERIOD_MS : growth.phase === 'recording' ? busy : (SHARE - 1) * busy);
}

async function watch() {
	while (trace.growing && growth.phase !== 'failed') {
		askedAt = performance.now();

		/** @type {Status} */
		const status = await ask('growth', { after: growth.serial });
		const start = performance.now();

		if (status.serial !== growth.serial) takeIn(await ask('trace', { so_far: 1 }));
		askedAt = 0;
		Object.assign(growth, status, trace.growing ? {} : { phase: 'whole', remark: '' });
		render();
		await rest(performance.now() - start);
	}
}

/** This gives the description of all that is indexed so far. */
export async function firstDescription() {
	Object.assign(growth, await ask('growth'));

	const description = await ask('trace', { so_far: 1 });

	if (!description.growing) Object.assign(growth, { phase: 'whole', remark: '' });
	return description;
}

/** This comes after the address has been restored. */
export function startGrowth() {
	wasRecording = growth.phase === 'recording' || growth.phase === 'finishing';
	fits = !new URLSearchParams(location.hash.slice(1)).has('to');
	follows = wasRecording && (fits || state.follows);
	control.onclick = () => {
		follows = !follows;
		fits = false;
		keepUp();
		render();
	};
	byId('growth').replaceChildren(words, bar, control);
	byId('doubts').before(remark);
	keepUp();
	listen(['from', 'to'], onMove);
	render();

	const timer = setInterval(render, HIDDEN_PERIOD_MS);

	watch()
		.catch(error => {
			const ended =
				"The live view has ended, which costs no event. 'dsutrace view' opens the recording.";

			Object.assign(growth, { phase: 'failed', remark: wasRecording ? ended : error.message });
			render();
		})
		.then(() => clearInterval(timer));
}
