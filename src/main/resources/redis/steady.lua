-- Short cuts for the case that logs are in nearly all the time: costs of 1 under one limit, all admitted. They leave a
-- log with the entries that the general code would, in half the time. Each returns what is then available and the wait
-- for more, or nothing if the case is any other.
local NOW = pack('<I7', now)

local function admitToShortLog(key, head, limit, asked, base, total, size)
  local horizon, first, oldest = now - limit.window, 0, now
  while first < size do
    local time = unpack('<I7', head, HEADER_SIZE + 1 + 7 * first)
    if time > horizon then
      oldest = time
      break
    end
    first = first + 1
  end
  size = size - first + asked
  if size > limit.count or 7 * size > 2 * END_SIZE then return end

  local expires = now + limit.window + GRACE
  limit.millisToLive = limit.millisToLive or millisUntil(expires)
  local header = pack(
    HEADER, expires, now, (base + first) % SUM_MODULUS, (total + asked) % SUM_MODULUS, 0, size, size, 0, 0, 0, 7 * size)
  call('SET', key, header .. sub(head, HEADER_SIZE + 1 + 7 * first) .. repeated(NOW, asked), 'PX', limit.millisToLive)
  return limit.count - size, oldest - horizon
end

local function admitSteadily(key, head, limit, asked)
  local expires, newest, base, total, first, size, plain, room, leaseSize, blockSize, tailSize = unpack(HEADER, head)
  if plain < size or leaseSize > 0 or newest > now then return end
  if room == 0 then return admitToShortLog(key, head, limit, asked, base, total, size) end
  local horizon, stored = now - limit.window, 7 * size - tailSize
  if now + limit.window > expires or 7 * (size + asked) > room then return end

  -- `block` has the entries from `first` on, between the positions `at` and `last`.
  local block, at, last, oldest = head, HEADER_SIZE + 1, HEADER_SIZE + blockSize, 0
  while oldest <= horizon do
    if at > last then
      if 7 * first >= stored then return end
      at, last = 1, min(END_SIZE + 14 * asked, stored - 7 * first)
      local from = HEAD_SIZE + 7 * first
      block = call('GETRANGE', key, format('%d', from), format('%d', from + last - 1))
    elseif asked > 8 and at + 56 < last and unpack('<I7', block, at + 49) <= horizon then
      first, at = first + 8, at + 56
    else
      oldest = unpack('<I7', block, at)
      if oldest <= horizon then first, at = first + 1, at + 7 end
    end
  end
  size = size + asked
  if size - first > limit.count or size - first > MAX_ENTRIES or room > 28 * (size - first) then return end

  local tail = sub(head, HEADER_SIZE + END_SIZE + 1, HEADER_SIZE + END_SIZE + tailSize) .. repeated(NOW, asked)
  if #tail > END_SIZE then
    call('SETRANGE', key, format('%d', HEAD_SIZE + stored), tail)
    tail = ''
  end
  blockSize = last - at < END_SIZE and last - at + 1 or END_SIZE
  total = (total + asked) % SUM_MODULUS
  call('SETRANGE', key, '0', pack(HEADER, expires, now, base, total, first, size, size, room, 0, blockSize, #tail)
    .. sub(block, at, at + blockSize - 1) .. sub(FILLER, blockSize + 1) .. tail)
  return limit.count - (size - first), oldest - horizon
end
