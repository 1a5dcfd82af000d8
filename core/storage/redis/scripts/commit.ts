import { MARKS_LAST_MS } from '../../rules';
import { script } from '../script';
import { FORMAT, PRELUDE, REQUIRE_SORTED_SETS } from './prelude';

/** A commit is remembered by this many characters of its ID, followed by a space. */
const SHORT_ID_CHARS = 12;
const RECENT_CHARS = 100 * (SHORT_ID_CHARS + 1);
const PINNED_CHARS = 300 * (SHORT_ID_CHARS + 1);
const RETRY_SCAN_ENTRIES = 20_000;

const CHECKS = `
local shortId = string.sub(request.id, -${SHORT_ID_CHARS}) .. ' '
local mark = redis.call('HMGET', marks, 'generation', 'revision', 'pinned')
local recent, pinned = redis.call('HGET', state, 'recent') or '', mark[3] or ''
local function isRepeat()
  if string.find(recent, shortId, 1, true) or string.find(pinned, shortId, 1, true) then return true end
  if not request.isRetry or request.appended == 0 then return false end
  -- A busy session may have pushed the ID out of its list since the first attempt.
  for position = base + length, math.max(base + length - ${RETRY_SCAN_ENTRIES}, base) + 1, -1 do
    if string.find(entry(position), '"turn":"' .. request.id, 1, true) then return true end
    if isOverBudget() then break end
  end
  return false
end
local function isAsExpected(expect)
  if expect.generation and mark[1] and mark[1] ~= expect.generation then return false end
  if expect.revision and mark[2] and mark[2] ~= expect.revision then return false end
  if expect.newest and expect.newest ~= (length > 0 and base + length or 'none') then return false end
  for name, version in pairs(expect.documents) do
    if (liveTerms(name) or { version = '' }).version ~= version then return false end
  end
  local span = expect.span
  if not span then return true end
  local anchor = entry(span.position)
  return anchor and span.position - math.max(span.from, base + 1) == span.count
    and (redis.sha1hex(briefOf(anchor)) == span.digest or digest(span.position) == span.digest)
end
`;

const STEPS = `
local function saveTerms(name, terms)
  if terms.next then
    -- Later entries must not get positions that a document written over an empty log claims to
    -- cover.
    if length == 0 then base = math.max(base, terms.next - 1) end
    local at = math.min(math.max(terms.next, base + 1), base + length)
    terms.anchorAt = length > 0 and at ~= terms.next and at or nil
    terms.anchor = length > 0 and digest(at) or nil
    terms.first = length > 0 and digest(base + 1) or nil
  end
  redis.call('HSET', state, 't:' .. name, cjson.encode(terms))
  noteExpiry(terms)
end
-- Returns the position of the oldest entry that it deleted.
local function drop(before, from)
  local oldest, past = base + 1, base + length + 1
  before = math.min(math.max(before or 0, oldest), past)
  from = math.min(math.max(from or past, before), past)
  if from - before == length then return math.huge end
  if from == before then redis.call('DEL', list) else redis.call('LTRIM', list, past - from, past - before - 1) end
  base, length, digests = before - 1, from - before, {}
  return before > oldest and oldest or from
end
-- Takes the new entries by their index in the list. It needs no LSET, but copies all newer entries.
local function pushAgain(replacements, lastIndex)
  local entries = redis.call('LRANGE', list, 0, lastIndex)
  redis.call('LTRIM', list, lastIndex + 1, -1)
  local batch = {}
  for index = lastIndex, 0, -1 do
    batch[#batch + 1] = replacements[index] or entries[index + 1]
    if #batch == 1000 or index == 0 then
      redis.call('LPUSH', list, unpack(batch))
      batch = {}
    end
  end
end
local function replaceEntries(positions, firstArgument)
  local refused, lastIndex = {}, -1
  for i, position in ipairs(positions) do
    local index, raw = base + length - position, ARGV[firstArgument + i - 1]
    local exists = index >= 0 and index < length
    -- An ACL may lack LSET. After one refusal it is not tried again.
    if exists and (lastIndex >= 0 or redis.pcall('LSET', list, index, raw).err) then
      refused[index] = raw
      lastIndex = math.max(lastIndex, index)
    end
  end
  if lastIndex >= 0 then pushAgain(refused, lastIndex) end
  digests = {}
end
-- The directories that the state knows the session to be in, each with its time.
local function listings()
  local found = {}
  if request.isShelf then return found end
  for _, field in ipairs(redis.call('HKEYS', state)) do
    local directory = string.match(field, '^l:(.*)')
    if directory then found[#found + 1] = { directory, redis.call('HGET', state, field) } end
  end
  return found
end
`;

export type CommitReply = [
	outcome: 'done' | 'repeat' | 'refused',
	/** When done, the listings that a clear has removed. Otherwise, all the session's current listings. */
	listings: Array<[directory: string, at: string]>,
	length: number,
	/** With `countsErased`, how many entries this commit deleted, also when it is a repeat. */
	erased?: number,
];

/**
 * The contract's commit.
 * Request: the commit, with `appended` as a count, `replaced` as positions and `put` as a list of names and terms.
 * Further ARGV: the entries to append, oldest first, then the documents' values, then the replacements.
 */
export const commit = script<CommitReply>(`${REQUIRE_SORTED_SETS}${PRELUDE}${CHECKS}${STEPS}
if isRepeat() then
  local erasure = redis.call('HMGET', marks, 'counted', 'erased')
  return { 'repeat', listings(), length, erasure[1] == request.id and tonumber(erasure[2]) or 0 }
end
if not isAsExpected(request.expect) then return { 'refused', listings(), length } end

local lifetime = request.ttlMs or redis.call('PTTL', length > 0 and list or state)
local ended, erased = {}, length
if request.clear then
  ended, lifetime = listings(), request.ttlMs or 0
  -- Unlike DEL, this frees a large list in the background. An ACL may lack it.
  if type(redis.pcall('UNLINK', list, state)) == 'table' then redis.call('DEL', list, state) end
  base, length, digests = 0, 0, {}
end
local drops = request.dropBefore or request.dropFrom
local affected = (drops or (length == 0 and not request.isShelf)) and liveDocuments() or {}
local lowestDropped = drop(request.dropBefore, request.dropFrom)
replaceEntries(request.replaced, 2 + request.appended + #request.put)
-- A full server refuses only a script's first write, so an append has none before it.
for from = 2, request.appended + 1, 1000 do
  length = redis.call('LPUSH', list, unpack(ARGV, from, math.min(from + 999, request.appended + 1)))
  digests = {}
end
for name, terms in pairs(affected) do
  if terms.next and terms.next > lowestDropped then removeDocument(name)
  elseif terms.next then saveTerms(name, terms)
  elseif not isValid(terms) then removeDocument(name) end
end
for _, name in ipairs(request.remove) do removeDocument(name) end
for i, put in ipairs(request.put) do
  redis.call('HSET', state, 'd:' .. put.name, ARGV[request.appended + 1 + i])
  saveTerms(put.name, put.terms)
end

-- The state may be deleted, or forget this ID, before a repeat arrives, so the tombstone hash keeps it
-- too.
local isEdit = request.clear or request.dropFrom
local isGone = length == 0 and base == 0 and #request.put == 0 and not hasLiveDocument()
if isEdit or isGone or request.isRetry then
  if isGone then redis.call('DEL', state) end
  local carried = (request.clear or isGone) and recent or ''
  redis.call('HSET', marks, 'pinned', string.sub(shortId .. carried .. pinned, 1, ${PINNED_CHARS}))
  if isEdit then redis.call('HSET', marks, 'revision', request.id) end
  if request.erase then redis.call('HSET', marks, 'generation', request.id) end
  if request.countsErased then redis.call('HSET', marks, 'counted', request.id, 'erased', erased) end
  redis.call('PEXPIRE', marks, ${MARKS_LAST_MS})
end
if isGone then return { 'done', ended, 0, erased } end

recent = string.sub(shortId .. (request.clear and '' or recent), 1, ${RECENT_CHARS})
local listing = request.listing and { 'l:' .. request.listing.directory, request.listing.at } or {}
redis.call('HSET', state, request.isShelf and 'shelf' or 'list', list, 'format', '${FORMAT}',
  'base', base, 'recent', recent, unpack(listing))
if request.shelfName then redis.call('HSET', state, 'name', request.shelfName) end
for _, key in ipairs({ list, state }) do
  if lifetime > 0 then redis.call('PEXPIRE', key, lifetime) else redis.call('PERSIST', key) end
end
return { 'done', ended, length }`);
