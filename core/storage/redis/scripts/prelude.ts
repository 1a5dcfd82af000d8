import { STAMP } from '../../contract';
import { MOVE_SUMMARY } from './move-summary';

export const FORMAT = 4;
export const NEWER_FORMAT = 'NEWERFORMAT';
export const OUTDATED_ACL = 'OUTDATEDACL';

/** Entries come one at a time, so that a script can stop when it has handled this much. */
const WORK_BYTES = 4 * 2 ** 20;
const STAMP_BYTES = 2 ** 17;

// Every session script takes the list (newest first), its state and its marks as KEYS, and a JSON
// request as ARGV[1]. The oldest entry has position base + 1, where base counts those dropped.
const LOG = `
local list, state, marks = KEYS[1], KEYS[2], KEYS[3]
local request = cjson.decode(ARGV[1])
local now = request.now
local length = redis.call('LLEN', list)
local header = redis.call('HMGET', state, 'base', 'format')
local format = tonumber(header[2]) or 1
if format > ${FORMAT} then return redis.error_reply('${NEWER_FORMAT} ' .. header[2]) end
local base = tonumber(header[1]) or 0
local work = 0
local function isOverBudget() return work >= ${WORK_BYTES} end
local function entry(position)
  if position <= base or position > base + length then return nil end
  -- Redis would format a number as a double, which takes longer than the command.
  local raw = redis.call('LINDEX', list, string.format('%d', base + length - position))
  work = work + #raw
  return raw
end
local digests = {}
local function digest(position)
  digests[position] = digests[position] or redis.sha1hex(entry(position) or '')
  return digests[position]
end
-- The stamp is an entry's last field, so it is found without parsing the rest.
local function stampOf(raw)
  local tail, start = string.sub(raw, -${STAMP_BYTES}), nil
  repeat
    local _, found = string.find(tail, '"${STAMP}":{', start or 1, true)
    start = found or start
  until not found
  local ok, stamp = pcall(cjson.decode, string.sub(tail, start or 1, -2))
  return start and ok and type(stamp) == 'table' and stamp or {}
end
local function briefOf(raw)
  local brief = string.find(raw, '"brief":"', -${STAMP_BYTES}, true) and stampOf(raw).brief
  return type(brief) == 'string' and brief or raw
end
`;

// A document is its value in the state's field d:<name>, and its terms as JSON in t:<name>:
// version, expiresAt and irreplaceable as given, and with `covers` a checksum: next, the SHA-1 of the
// oldest entry as first, and that of the entry at anchorAt (or else at next) as anchor.
const DOCUMENTS = `
local function termsOf(name)
  local json = redis.call('HGET', state, 't:' .. name)
  return json and cjson.decode(json) or nil
end
local function removeDocument(name) redis.call('HDEL', state, 't:' .. name, 'd:' .. name) end
local function isValid(terms)
  if terms.expiresAt and tonumber(terms.expiresAt) <= now then return false end
  if not terms.next then return length > 0 or terms.expiresAt or request.isShelf end
  if not terms.anchor then return length == 0 or base + 1 >= terms.next end
  return digest(terms.anchorAt or terms.next) == terms.anchor and digest(base + 1) == terms.first
end
-- Returns the terms of a valid document, and deletes one that has expired or has a mismatched
-- checksum.
local function liveTerms(name)
  local terms = termsOf(name)
  if not terms or isValid(terms) then return terms end
  removeDocument(name)
end
local function documentNames()
  local found = {}
  for _, field in ipairs(redis.call('HKEYS', state)) do
    local name = string.match(field, '^t:(.*)')
    if name then found[#found + 1] = name end
  end
  return found
end
local function liveDocuments()
  local found = {}
  for _, name in ipairs(documentNames()) do found[name] = liveTerms(name) end
  return found
end
-- A shelf may hold thousands of documents, so "witness" caches the name of a valid one to spare a
-- search.
local function hasLiveDocument()
  local witness = request.isShelf and redis.call('HGET', state, 'witness')
  if witness and liveTerms(witness) then return true end
  for _, name in ipairs(documentNames()) do
    if liveTerms(name) then
      -- A full server refuses this write, which must not make the read fail.
      if request.isShelf then redis.pcall('HSET', state, 'witness', name) end
      return true
    end
  end
  return false
end
local function noteExpiry(terms)
  local at, soonest = tonumber(terms.expiresAt), tonumber(redis.call('HGET', state, 'soonest'))
  if at and at < (soonest or math.huge) then redis.call('HSET', state, 'soonest', terms.expiresAt) end
end
`;

export const PRELUDE = LOG + MOVE_SUMMARY + DOCUMENTS;

/**
 * Stops a user who may not use sorted sets before anything is stored, since that conversation could not
 * be listed. The probed key may have another type, so every other error is ignored.
 */
export const REQUIRE_SORTED_SETS = `
local probe = redis.pcall('ZSCORE', KEYS[#KEYS], '')
local refusal = type(probe) == 'table' and probe.err or ''
if string.find(refusal, "can't run") or string.find(refusal, 'no permissions') then
  return redis.error_reply('${OUTDATED_ACL} sorted sets are denied')
end
`;
