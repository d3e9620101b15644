#!lua flags=allow-oom
-- The first line makes a replica refuse the whole script. A full Redis still runs it, so that existing counters go on
-- being enforced; each call says whether it may create new ones.
-- The files of this folder are joined into one script; RedisBackend.java has their order.
--
-- Numbers are doubles, exact up to 2^53. Times are epoch microseconds on Redis's clock.
local call, pack, unpack, sub = redis.call, struct.pack, struct.unpack, string.sub
local floor, ceil, fmod, min, max = math.floor, math.ceil, math.fmod, math.min, math.max

-- Redis would print a number argument as a float, which is several times slower.
local format = string.format

-- Redis checks each command inside a script. An empty call asks about them all, so that none can fail halfway later.
if ARGV[1] == '' then
  local key, missing = KEYS[1], {}
  for _, words in ipairs({
    {'TIME'}, {'GET', key}, {'SET', key, ''}, {'DEL', key}, {'GETRANGE', key, 0, 0}, {'SETRANGE', key, 0, ''},
    {'PEXPIRE', key, 0}, {'EXPIRE', key, 0}, {'HSET', key, '', ''}, {'HGETALL', key}, {'HDEL', key, ''}
  }) do
    if not redis.acl_check_cmd(_G.unpack(words)) then missing[#missing + 1] = '+' .. words[1]:lower() end
  end
  if #missing > 0 then return redis.error_reply('NOPERM the ACL user needs ' .. table.concat(missing, ' ')) end
end

local clock = call('TIME')
local now = clock[1] * 1e6 + clock[2]

-- A key lives this much longer than is needed, which spares a busy one most of its PEXPIRE calls.
local GRACE = 9e5

-- Any text, read as a stored time, is at least this. A value that fails a check of its layout counts as damaged.
local IMPOSSIBLE_TIME = 2 ^ 53

local function millisUntil(time)
  return format('%d', ceil((time - now) / 1000))
end

-- Each algorithm is a table of functions on a counter c, which mirror the memory store's:
--   load(c) reads c.key under c.rule, and sets c.expires, which is 0 for a key that does not exist. If Redis's clock has
--     stepped back, it moves the charges that seem to lie in the future to the present, so no wait exceeds a window.
--   backfill(c, times, costs) adds charges that were made earlier
--   available(c, limit), wait(c, limit, cost), charge(c, cost, times), refund(c, cost)
--   lower(c, amount, from, to, earlier) takes from the charge that was made between two times, and says whether it did;
--     `earlier` has that charge's cost, and what it left used of each limit
--   idleAt(c) -> when it stops mattering; save(c, extend), where `extend` says that c.expires has changed
-- Redis runs the whole script on each call, so what is seldom needed is defined inside a function, on demand.
