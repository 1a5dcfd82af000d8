// Each of these scripts' KEYS is a sorted set of stored keys, scored by their times.
import type { Listed } from '../../contract';
import { script } from '../script';
import { REQUIRE_SORTED_SETS } from './prelude';

/**
 * ARGV: the limit, and for a later page the time and the key that it follows.
 * Result: keys and times, alternating, the latest first.
 */
export const page = script<string[]>(`${REQUIRE_SORTED_SETS}
local directory, limit, at, key = KEYS[1], tonumber(ARGV[1]), ARGV[2], ARGV[3]
-- Lua's own comparison follows the server's locale, and a sorted set does not.
local function sortsBelow(a, b)
  for i = 1, math.min(#a, #b) do
    if string.byte(a, i) ~= string.byte(b, i) then return string.byte(a, i) < string.byte(b, i) end
  end
  return #a < #b
end
local start = 0
if at then
  -- Any number of sessions may share a time, so the place among them is found by binary search.
  start = redis.call('ZCOUNT', directory, '(' .. at, '+inf')
  local past = redis.call('ZCOUNT', directory, at, '+inf')
  while start < past do
    local middle = math.floor((start + past) / 2)
    if sortsBelow(redis.call('ZREVRANGE', directory, middle, middle)[1], key) then past = middle
    else start = middle + 1 end
  end
end
return limit > 0 and redis.call('ZREVRANGE', directory, start, start + limit - 1, 'WITHSCORES') or {}`);

/** ARGV: the limit. Result: the first page of each directory, as `page` gives it. */
export const firstPages = script<string[][]>(`${REQUIRE_SORTED_SETS}
local limit, pages = tonumber(ARGV[1]), {}
for i, directory in ipairs(KEYS) do
  pages[i] = limit > 0 and redis.call('ZREVRANGE', directory, 0, limit - 1, 'WITHSCORES') or {}
end
return pages`);

/** ARGV: keys and times, alternating. */
export const raise = script<null>(`
for i = 1, #ARGV, 2 do
  local at = tonumber(redis.call('ZSCORE', KEYS[1], ARGV[i]))
  if not at or at < tonumber(ARGV[i + 1]) then redis.call('ZADD', KEYS[1], ARGV[i + 1], ARGV[i]) end
end`);

/** ARGV: for each session its key, the time that it must have, and its new time or '' to remove it. */
export const replace = script<null>(`
for i = 1, #ARGV, 3 do
  if tonumber(redis.call('ZSCORE', KEYS[1], ARGV[i])) == tonumber(ARGV[i + 1]) then
    if ARGV[i + 2] == '' then redis.call('ZREM', KEYS[1], ARGV[i])
    else redis.call('ZADD', KEYS[1], ARGV[i + 2], ARGV[i]) end
  end
end`);

/** Converts a reply of alternating members and scores. */
export function toListed(flat: string[]): Listed[] {
	return flat.flatMap((storedKey, index) =>
		index % 2 === 0 ? { storedKey, at: Number(flat[index + 1]) } : [],
	);
}
