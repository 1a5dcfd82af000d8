import { MAX_TURN_ENTRIES } from '../contract';
import { script } from './script';

// Every script here takes KEYS[1], the list (newest first), and KEYS[2], its state.
// The oldest entry has position base + 1, where base counts the entries that were trimmed.
const PRELUDE = `
local list, state = KEYS[1], KEYS[2]
local length = redis.call('LLEN', list)
local base = tonumber(redis.call('HGET', state, 'base')) or 0
local newest = base + length
local function entry(position)
  return position > base and position <= newest and redis.call('LINDEX', list, newest - position)
end
local function digest(position)
  return redis.sha1hex(entry(position) or '')
end
local function dropSummary()
  redis.call('HDEL', state, 'id', 'text', 'next', 'anchor', 'first')
end
-- Gives { id, text, next } while the entries under the summary are in place, and else drops it.
local function summary()
  local s = redis.call('HMGET', state, 'id', 'text', 'next', 'anchor', 'first')
  if not s[1] then return nil end
  if digest(tonumber(s[3])) == s[4] and digest(base + 1) == s[5] then return { s[1], s[2], s[3] } end
  dropSummary()
end
local function keepState(...)
  redis.call('HSET', state, 'list', list, ...)
  local ttl = redis.call('PTTL', list)
  if ttl > 0 then redis.call('PEXPIRE', state, ttl) end
end
`;

export type PageReply = [newest: number, entries: string[], summary?: [string, string, string]];

/**
 * Reads a page.
 * ARGV: 'before' or 'after', a position, the most entries to give, '1' for the summary too.
 * Result: the position of the page's newest entry, its entries newest first, the summary.
 */
export const readPage = script<PageReply>(`${PRELUDE}
local position, limit = tonumber(ARGV[2]), tonumber(ARGV[3])
local from, to
if ARGV[1] == 'before' then
  to = math.min(position - 1, newest)
  from = math.max(to - limit + 1, base + 1)
else
  from = math.max(position, base) + 1
  to = math.min(from + limit - 1, newest)
end
local entries = from <= to and redis.call('LRANGE', list, newest - to, newest - from) or {}
return { to, entries, ARGV[4] == '1' and summary() or nil }`);

/**
 * Reads single entries.
 * ARGV: their positions.
 * Result: for each, the entry or nil.
 */
export const readAt = script<Array<string | null>>(`${PRELUDE}
local found = {}
for i, position in ipairs(ARGV) do found[i] = entry(tonumber(position)) end
return found`);

/**
 * Appends a turn, unless it is there already, and restarts the session's lifetime.
 * ARGV: the turn's ID, the lifetime in ms (0 for none), '1' on a retry, the messages oldest first.
 * Result: 1.
 */
export const append = script<number>(`${PRELUDE}
local turn, isRetry = ARGV[1], ARGV[3] == '1'
-- A retry leaves its ID behind, for the case that the first attempt arrives after it.
local retried = redis.call('HGET', state, 'retried') or ''
if string.find(retried, turn, 1, true) then return 1 end
for from = 0, math.min(length, isRetry and 20000 or 8) - 1, 500 do
  for _, raw in ipairs(redis.call('LRANGE', list, from, from + (isRetry and 499 or 7))) do
    if string.find(string.sub(raw, -100), turn, 1, true) then return 1 end
  end
end
-- The first write is the one that a full server refuses, so nothing comes before it.
for from = 4, #ARGV, 1000 do
  redis.call('LPUSH', list, unpack(ARGV, from, math.min(from + 999, #ARGV)))
end
if length == 0 then redis.call('DEL', state) end
if isRetry then keepState('retried', turn .. string.sub(retried, 1, 3564)) end
for _, key in ipairs(KEYS) do
  if ARGV[2] == '0' then redis.call('PERSIST', key) else redis.call('PEXPIRE', key, ARGV[2]) end
end
return 1`);

/**
 * Deletes all but the newest turns.
 * ARGV: the turns to keep, '1' to spare what the summary does not cover.
 * Result: the number of entries deleted.
 */
export const trim = script<number>(`${PRELUDE}
local function isQuestion(raw)
  local kind = string.match(raw, '^{"type":"(%a+)"')
  if not kind then
    local ok, message = pcall(cjson.decode, raw)
    kind = ok and type(message) == 'table' and message.type
  end
  return kind == 'human' or kind == 'user'
end
local turns = tonumber(ARGV[1])
local reach = math.min(length, turns * ${MAX_TURN_ENTRIES})
local keep, seen = 0, 0
while keep < reach and seen < turns do
  for _, raw in ipairs(redis.call('LRANGE', list, keep, math.min(keep + 100, reach) - 1)) do
    keep = keep + 1
    if isQuestion(raw) then seen = seen + 1 end
    if seen == turns then break end
  end
end
local current = summary()
local unfolded = current and newest - tonumber(current[3]) + 1 or length
if ARGV[2] == '1' then keep = math.max(keep, unfolded) end
if keep >= length then return 0 end
redis.call('LTRIM', list, 0, keep - 1)
base = newest - keep
keepState('base', base, 'first', digest(base + 1))
if keep < unfolded then dropSummary() end
return length - keep`);

/**
 * Replaces the summary, if it and the entries are as they were read.
 * ARGV: the new ID, the text, the old ID or '', the entries newly covered, the position of the
 * entry after them, that entry's SHA-1.
 * Result: 1 when replaced, else 0.
 */
export const saveSummary = script<number>(`${PRELUDE}
local current, following = summary(), tonumber(ARGV[5])
local start = current and tonumber(current[3]) or base + 1
if (current and current[1] or '') ~= ARGV[3] then return 0 end
if start + tonumber(ARGV[4]) ~= following or digest(following) ~= ARGV[6] then return 0 end
keepState('id', ARGV[1], 'text', ARGV[2], 'next', ARGV[5], 'anchor', ARGV[6], 'first', digest(base + 1))
return 1`);

/**
 * Deletes a session. The prelude's LLEN refuses a key that holds something else.
 * Result: the number of keys deleted.
 */
export const clear = script<number>(`${PRELUDE}
return redis.call('DEL', list, state)`);

/**
 * Deletes the state of a list that someone deleted by hand.
 * Result: the number of keys deleted.
 */
export const dropOrphanState = script<number>(`${PRELUDE}
return length == 0 and redis.call('DEL', state) or 0`);
