import { script } from '../script';
import { PRELUDE, REQUIRE_SORTED_SETS } from './prelude';

export type ReadReply = [
	generation: Buffer | null,
	revision: Buffer | null,
	positions: number[],
	entries: Buffer[],
	stoppedEarly: 1 | null,
	documents: Array<[terms: Buffer, value: Buffer] | null>,
	lifetimeMs: number | null,
];

/**
 * Reads a range of entries, from the end that it starts at, and documents.
 * Request: `documents`, and `range` as in the contract, with its positions in reading order.
 * It stops early on very large entries, to let the server's other clients in.
 */
export const read = script<ReadReply>(
	`${REQUIRE_SORTED_SETS}${PRELUDE}
local documents = {}
for i, name in ipairs(request.documents) do
  local terms = liveTerms(name)
  documents[i] = terms and { cjson.encode(terms), redis.call('HGET', state, 'd:' .. name) } or false
end
local range, positions, entries, stoppedEarly = request.range, {}, {}, false
if range then
  local from = math.max(range.from or 0, base + 1)
  local to = math.min((range.before or math.huge) - 1, base + length)
  local bytes = 0
  for i = 1, range.positions and #range.positions or to - from + 1 do
    local position = range.positions and range.positions[i] or range.fromOldest and from + i - 1 or to - i + 1
    if position >= from and position <= to then
      stoppedEarly = isOverBudget()
      if stoppedEarly then break end
      local raw = entry(position)
      if range.brief then raw = briefOf(raw) end
      positions[#positions + 1], entries[#entries + 1], bytes = position, raw, bytes + #raw
      if #entries >= range.limit or bytes >= range.maxBytes then break end
    end
  end
end
local mark = redis.call('HMGET', marks, 'generation', 'revision')
local lifetime = redis.call('PTTL', length > 0 and list or state)
local expires = lifetime >= 0 and (length > 0 or hasLiveDocument())
return { mark[1], mark[2], positions, entries, stoppedEarly, documents, expires and lifetime }`,
	'bytes',
);

/** Returns the newest entry's position, and its time or nil. Nil for an empty log. */
export const readNewest = script<[position: number, at: number | null] | null>(`${PRELUDE}
if length == 0 then return nil end
return { base + length, tonumber(stampOf(entry(base + length)).at) or false }`);

/** Returns 1 if the log is empty and a document that has not expired is stored, whether or not it is valid. */
export const hasOnlyDocuments = script<1 | null>(`${PRELUDE}
if length > 0 then return nil end
for _, name in ipairs(documentNames()) do
  local terms = termsOf(name)
  if terms and (tonumber(terms.expiresAt) or math.huge) > now then return 1 end
end`);

/**
 * Deletes the documents that are no longer valid, and a state that nothing needs.
 * Result: 1 if anything is left of the session, and when its next document expires.
 */
export const tidy = script<[isAlive: 1 | null, soonest: string | null]>(`${PRELUDE}
local mayHaveLostItsLog = length == 0 and not (request.isShelf and hasLiveDocument())
if mayHaveLostItsLog or (tonumber(redis.call('HGET', state, 'soonest')) or math.huge) <= now then
  local documents = liveDocuments()
  if length == 0 and not next(documents) then
    redis.call('DEL', state)
    return { false, false }
  end
  redis.call('HDEL', state, 'soonest')
  for _, terms in pairs(documents) do noteExpiry(terms) end
end
return { true, redis.call('HGET', state, 'soonest') }`);
