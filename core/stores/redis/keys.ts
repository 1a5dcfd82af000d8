import type { Scope } from '../contract';
import { needsStandIn, RESERVED, standInFor } from '../keys';

const SLOTS = 16384;

function hashTagOf(key: string): string | undefined {
	return /^[^{]*\{([^}]+)\}/.exec(key)?.[1];
}

/** The Redis Cluster slot of a key. ioredis's own gets keys such as `a{}b}` wrong. */
export function slotOf(key: string): number {
	let crc = 0;
	for (const byte of Buffer.from(hashTagOf(key) ?? key)) {
		crc ^= byte << 8;
		for (let bit = 0; bit < 8; bit++)
			crc = (crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1) & 0xffff;
	}
	return crc % SLOTS;
}

export function listKey(prefix: string, key: string): string {
	return needsStandIn(prefix + key) ? prefix + standInFor(key) : prefix + key;
}

/** In the list's slot, so that one script can use both. */
export function stateKey(list: string): string {
	const state = `${list}${RESERVED}state`;
	if (hashTagOf(list)) return state;
	if (!/[{}]/.test(list)) return `${state}{${list}}`;
	// Stray braces keep the list's key from serving as a tag, so a number with its slot does.
	const slot = slotOf(list);
	let tag = 0;
	while (slotOf(String(tag)) !== slot) tag++;
	return list.includes('{') ? `{${tag}}${state}-tagged` : `${state}{${tag}}`;
}

export function variablesKey(prefix: string, scope: Scope, key: string): string {
	return `${listKey(prefix, key)}${RESERVED}${scope}`;
}
