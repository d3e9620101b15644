#!lua flags=allow-oom
-- Reads or writes one shared value, which is a random version of 16 characters followed by a text.
local action, key = ARGV[1], KEYS[1]
if action == 'put' then return redis.call('SET', key, ARGV[2], 'EX', ARGV[3]) end
local unchanged = redis.call('GETRANGE', key, 0, 15) == ARGV[2]
if action == 'read' then return not unchanged and (redis.call('GET', key) or '') end
return unchanged and redis.call('SET', key, ARGV[3])
