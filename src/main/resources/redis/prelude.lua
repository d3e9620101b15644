#!lua
-- The first line makes Redis refuse the whole script when it is out of memory or a replica, so nothing is half done.
-- The files of this folder are joined into one script; Script.java has their order.
--
-- Numbers are doubles, exact up to 2^53. Times are epoch microseconds on Redis's clock.
local call, pack, unpack = redis.call, struct.pack, struct.unpack
local floor, ceil, fmod, min, max = math.floor, math.ceil, math.fmod, math.min, math.max

local clock = call('TIME')
local now = clock[1] * 1e6 + clock[2]

-- Each algorithm is a table of functions on a counter c, which mirror the memory store's:
--   load(key, rule) -> c, with c.expires and c.now: the time, or its latest charge if Redis's clock has stepped back
--   available(c, limit), wait(c, limit, cost), charge(c, cost, times), refund(c, cost, notAfter)
--   idleAt(c) -> when it stops mattering; save(c, ttl), where a ttl of nil keeps the key's own
