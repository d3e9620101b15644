#!lua flags=allow-oom
-- Reads or writes one shared value, which is a random version of 16 characters followed by a text.
local action, key = ARGV[1], KEYS[1]
if action == 'put' then return redis.call('SET', key, ARGV[2], 'EX', ARGV[3]) end
-- A value of another type, or without a version, is damaged. It counts as absent, so that the nodes write it again.
local version = redis.pcall('GETRANGE', key, 0, 15)
if type(version) == 'table' and not version.err:find('WRONGTYPE') then return version end
if type(version) == 'table' or #version < 16 or version:find('%X') then version = '' end
local unchanged = version == ARGV[2]
if action == 'read' then return not unchanged and (version == '' and '' or redis.call('GET', key)) end
return unchanged and redis.call('SET', key, ARGV[3])
