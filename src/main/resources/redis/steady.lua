-- A short cut for the case that busy logs are in nearly all the time: costs of 1 under one limit, all admitted, in a
-- long log that has room. It leaves what the general code would, in half the time. Given the log's head, it returns
-- what is then available and the wait for more, or nothing if the case is any other.
local NOW = pack('<I7', now)

local function admitSteadily(key, head, limit, asked)
  if #head < HEAD_SIZE then return end
  local expires, newest, base, total, first, size, plain, room, leaseSize, blockSize, tailSize = unpack(HEADER, head)
  local horizon, stored = now - limit.window, 7 * size - tailSize
  if plain < size or leaseSize > 0 or newest > now or now + limit.window > expires or 7 * (size + asked) > room then
    return
  end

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
