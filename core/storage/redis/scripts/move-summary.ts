/**
 * The migration to format 4, which runs when a session is first used. Formats 1 to 3 kept its summary in
 * the fields id, text, next, anchor and first. From format 2 on, t:summary added `irreplaceable`, but it
 * counts only while its version equals id, because format 1 wrote summaries without updating it.
 */
export const MOVE_SUMMARY = `
local function moveSummaryToDocument()
  local id, text, nextPosition, anchor, first, json =
    unpack(redis.call('HMGET', state, 'id', 'text', 'next', 'anchor', 'first', 't:summary'))
  if not id and not json then return end
  -- Deleting comes first, because a full server refuses a script only if its first write adds data.
  redis.call('HDEL', state, 'id', 'text', 'next', 'anchor', 'first', 't:summary')
  if not id then return end
  local terms = json and cjson.decode(json) or {}
  if terms.version ~= id then terms = { version = id } end
  terms.next, terms.anchor, terms.first = tonumber(nextPosition), anchor or nil, first or nil
  redis.call('HSET', state, 'd:summary', text, 't:summary', cjson.encode(terms), 'format', 4)
end
if format < 4 and not request.isShelf then moveSummaryToDocument() end
`;
