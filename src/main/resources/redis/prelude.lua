#!lua
-- The first line makes Redis refuse the whole script when it is out of memory or a replica, so nothing is half done.
-- The files of this folder are joined into one script; RedisBackend.java has their order.
--
-- Numbers are doubles, exact up to 2^53. Times are epoch microseconds on Redis's clock.
local call, pack, unpack, sub = redis.call, struct.pack, struct.unpack, string.sub
local floor, ceil, fmod, min, max = math.floor, math.ceil, math.fmod, math.min, math.max

-- Redis would print a number argument as a float, which is several times slower.
local format = string.format

local clock = call('TIME')
local now = clock[1] * 1e6 + clock[2]

-- A key lives this much longer than is needed, which spares a busy one most of its PEXPIRE calls.
local GRACE = 9e5

local function millisUntil(time)
  return format('%d', ceil((time - now) / 1000))
end

-- Each algorithm is a table of functions on a counter c, which mirror the memory store's:
--   load(c) reads c.key under c.rule, and sets c.expires and c.now: the time,
--     or that of its latest charge if Redis's clock has stepped back
--   available(c, limit), wait(c, limit, cost), charge(c, cost, times), refund(c, cost)
--   amend(c, change, from, to, earlier) corrects the charge that was made between two times, and says whether it did;
--     `earlier` has that charge's cost, and what it left used of each limit
--   idleAt(c) -> when it stops mattering; save(c, extend), where `extend` says that c.expires has changed
-- Redis runs the whole script on each call, so what is seldom needed is defined inside a function, on demand.
