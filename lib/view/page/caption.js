// SPDX-License-Identifier: MIT
// What the tooltip says of an item.
import { duration, time } from './format.js';
import { EXACT, FLAGGED } from './picture.js';
import { fullName, trace } from './trace.js';

/**
 * @param {import('./layout.js').Band} band
 * @param {import('./picture.js').Item} item
 */
export function describe(band, item) {
	const name = band.lane.kind === 'counter' ? `${band.row.name} = ${item.name}` : trace.names[item.name];
	const length = item.end > item.begin ? `${duration(item.end - item.begin)}, from ` : 'at ';
	const lines =
		item.busy < EXACT
			? [`${band.lane.kind === 'counter' ? 'at most' : 'mostly'} ${name}`, 'zoom in to tell them apart']
			: [name + (item.busy === FLAGGED ? ' (incomplete)' : ''), length + time(item.begin)];

	return [...lines, fullName(band.row)].join('\n');
}
