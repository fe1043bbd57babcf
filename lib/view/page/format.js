// SPDX-License-Identifier: MIT
// Numbers as people read them.

/** @type {[number, string][]} */
const UNITS = [
	[1e9, 's'],
	[1e6, 'ms'],
	[1e3, '\u00b5s'],
	[1, 'ns'],
];

/** @param {number} ns */
export function duration(ns) {
	const [size, unit] = UNITS.find(([least]) => Math.abs(ns) >= least) || UNITS[3];

	return `${Number((ns / size).toPrecision(4))} ${unit}`;
}

/**
 * In seconds, with the digits in threes, and only those that steps of this size change.
 * @param {number} ns
 * @param {number} step
 */
export function time(ns, step = 1) {
	const groups = Math.max(0, Math.min(3, Math.ceil((9 - Math.floor(Math.log10(step))) / 3)));
	const whole = Math.round(Math.abs(ns));
	const digits = String(whole % 1e9).padStart(9, '0');
	const fraction = [0, 3, 6]
		.slice(0, groups)
		.map(at => digits.slice(at, at + 3))
		.join('\u202f');

	return `${ns < 0 ? '-' : ''}${Math.floor(whole / 1e9)}${fraction && '.'}${fraction} s`;
}

/** @param {number} number */
export const count = number => number.toLocaleString('en');

/** @param {number} size */
export function bytes(size) {
	const power = Math.min(4, Math.floor(Math.log2(Math.max(size, 1)) / 10));

	return `${Number((size / 1024 ** power).toPrecision(4))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** @param {number} share From 0 to 1. */
export const percent = share => `${(100 * share).toFixed(1)}%`;

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/**
 * The table has times without the gaps and the unit that time() gives them. Any other text stays as it is.
 * @param {string} text
 */
export const plainTime = text => (/^\d+\.\d{3}(\s\d+)*( s)?$/.test(text) ? text.replace(/[\ss]/g, '') : text);
