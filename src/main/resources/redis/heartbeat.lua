#!lua flags=allow-oom
-- Notes that a node is alive, and returns every node that is: id, "until weight region", and so on.
local node, description, seconds = ARGV[1], ARGV[2], tonumber(ARGV[3])
local now = tonumber(redis.call('TIME')[1])
-- Every node writes its entry again each second, so whatever is damaged here can simply go.
if (redis.pcall('HGETALL', KEYS[1]).err or ''):find('WRONGTYPE') then redis.call('DEL', KEYS[1]) end
redis.call('HSET', KEYS[1], node, (now + seconds) .. ' ' .. description)
redis.call('EXPIRE', KEYS[1], seconds + 1)

local alive, nodes = {}, redis.call('HGETALL', KEYS[1])
for i = 1, #nodes, 2 do
  if tonumber(nodes[i + 1]:match('^(%d+) ') or 0) < now then
    redis.call('HDEL', KEYS[1], nodes[i])
  else
    alive[#alive + 1] = nodes[i]
    alive[#alive + 1] = nodes[i + 1]
  end
end
return alive
