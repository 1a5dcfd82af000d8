import { script } from '../script';

// Every script here takes KEYS[1], the owner's hash, and ARGV[1], the time in ms since 1970.
// Fields: version, count, due (the earliest expiry), and v:, f: and e: before each variable's name.
// While a variable's own expiry keeps the hash past its idle period, `idle` is when that period
// ends and `last` is the latest expiry.
const PRELUDE = `
local bag, now = KEYS[1], tonumber(ARGV[1])
local function remove(name)
  if redis.call('HDEL', bag, 'v:' .. name, 'f:' .. name, 'e:' .. name) > 0 then
    redis.call('HINCRBY', bag, 'count', -1)
  end
end
local function names(kind)
  local found = {}
  for _, field in ipairs(redis.call('HKEYS', bag)) do
    if string.sub(field, 1, 2) == kind then found[#found + 1] = string.sub(field, 3) end
  end
  return found
end
local function noteExpiry(at)
  local due = tonumber(redis.call('HGET', bag, 'due'))
  if not due or tonumber(at) < due then redis.call('HSET', bag, 'due', at) end
end
local function isIdle()
  if (tonumber(redis.call('HGET', bag, 'idle')) or math.huge) > now then return false end
  redis.call('HDEL', bag, 'idle')
  return true
end
local function renew(idleMs)
  local at = redis.call('HMGET', bag, 'due', 'last')
  local last = at[1] and tonumber(at[2]) or 0
  if at[1] and not at[2] then
    for _, name in ipairs(names('e:')) do last = math.max(last, redis.call('HGET', bag, 'e:' .. name)) end
  end
  -- A full server allows PEXPIRE, and after a script's first write it allows all the others.
  redis.call('PEXPIRE', bag, math.max(idleMs, last - now))
  if last > now + idleMs then redis.call('HSET', bag, 'idle', now + idleMs, 'last', last)
  else redis.call('HDEL', bag, 'idle') end
end
local function purge()
  if isIdle() then
    for _, name in ipairs(names('v:')) do
      if not redis.call('HGET', bag, 'e:' .. name) then remove(name) end
    end
  end
  if (tonumber(redis.call('HGET', bag, 'due')) or math.huge) > now then return end
  redis.call('HDEL', bag, 'due')
  for _, name in ipairs(names('e:')) do
    local at = redis.call('HGET', bag, 'e:' .. name)
    if tonumber(at) <= now then remove(name) else noteExpiry(at) end
  end
end
`;

export type Found = [name: Buffer, data: Buffer, expiresAt: Buffer | null, file: Buffer | null];

/**
 * Reads variables.
 * ARGV: the time, the idle period to restart in ms or '' to leave it running, '1' to give files,
 * '1' for all or else the names.
 * Result: the version, the count, and the variables found.
 */
export const read = script<[version: Buffer | null, count: Buffer | null, found: Found[]]>(
	`${PRELUDE}
purge()
if ARGV[2] ~= '' then renew(tonumber(ARGV[2])) end
local found = {}
for _, name in ipairs(ARGV[4] == '1' and names('v:') or { unpack(ARGV, 5) }) do
  local v = redis.call('HMGET', bag, 'v:' .. name, 'e:' .. name)
  if v[1] then
    found[#found + 1] = { name, v[1], v[2], ARGV[3] == '1' and redis.call('HGET', bag, 'f:' .. name) }
  end
end
return { redis.call('HGET', bag, 'version'), redis.call('HGET', bag, 'count'), found }`,
	'bytes',
);

/**
 * Changes variables, if the version is the expected one, and restarts the idle period.
 * ARGV: the time, the idle period in ms, the expected version, the new one, then for each change
 * its name, data ('' to remove it), expiry or '', '1' if it has a file, and the file.
 * Result: 1 when changed, else 0.
 */
export const commit = script<number>(`${PRELUDE}
if (redis.call('HGET', bag, 'version') or '') ~= ARGV[3] then return 0 end
-- The first write is the one that a full server refuses. A removal must get through even then.
if ARGV[6] == '' then remove(ARGV[5]) end
redis.call('HSET', bag, 'version', ARGV[4])
for i = 5, #ARGV, 5 do
  local name, data, expiresAt = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  remove(name)
  if data ~= '' then
    redis.call('HSET', bag, 'v:' .. name, data)
    redis.call('HINCRBY', bag, 'count', 1)
    if ARGV[i + 3] == '1' then redis.call('HSET', bag, 'f:' .. name, ARGV[i + 4]) end
    if expiresAt ~= '' then
      redis.call('HSET', bag, 'e:' .. name, expiresAt)
      noteExpiry(expiresAt)
      redis.call('HDEL', bag, 'last')
    end
  end
end
renew(tonumber(ARGV[2]))
return 1`);

/**
 * Deletes all variables, if the version is this one. So a copy that arrives late spares newer ones.
 * ARGV: the time, the version.
 * Result: 1 when deleted, else 0.
 */
export const clear = script<number>(`${PRELUDE}
return redis.call('HGET', bag, 'version') == ARGV[2] and redis.call('DEL', bag) or 0`);

/**
 * Deletes expired variables, and leaves the idle period running.
 * ARGV: the time.
 * Result: the time at which the next one expires, or nil.
 */
export const purge = script<string | null>(`${PRELUDE}
purge()
return redis.call('HGET', bag, 'due')`);
