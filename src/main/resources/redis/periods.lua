-- The fixed window: the expiry, the time of the latest charge, then each window of the rule, shortest first, with the
-- cost charged in the period that holds that time.
local function fixedWindow()
  local Periods = {}
  local DAY = 86400e6
  local MONTH = 31 * DAY + 1

  local function periodStart(window, time)
    if window ~= MONTH then return time - fmod(time, window) end
    -- Counts in 400-year cycles of years that start on 1 March, where the leap day comes last.
    local days = (time - fmod(time, DAY)) / DAY
    local day = (days + 719468) % 146097
    local year = floor((day - floor(day / 1460) + floor(day / 36524) - floor(day / 146096)) / 365)
    day = day - (365 * year + floor(year / 4) - floor(year / 100))
    return (days - day + floor((153 * floor((5 * day + 2) / 153) + 2) / 5)) * DAY
  end

  local function periodEnd(window, time)
    local start = periodStart(window, time)
    return window == MONTH and periodStart(MONTH, start + 32 * DAY) or start + window
  end

  -- A window that an edit has added starts from the count of the next longer one, else of the longest.
  local function used(c, window)
    if #c.windows == 0 or periodStart(window, now) > c.at then return 0 end
    local i = 1
    while i < #c.windows and c.windows[i] < window do i = i + 1 end
    return c.used[i]
  end

  function Periods.load(c)
    c.expires, c.at, c.windows, c.used = 0, now, {}, {}
    local bytes = call('GET', c.key)
    if bytes then
      c.expires, c.at = unpack('<I7I7', bytes)
      if c.at > now then c.at, c.changed = now, true end
      for i = 1, (#bytes - 14) / 14 do
        c.windows[i], c.used[i] = unpack('<I6d', bytes, 14 * i + 1)
      end
    end
  end

  function Periods.available(c, limit)
    return limit.count - used(c, limit.window)
  end

  function Periods.wait(c, limit)
    return periodEnd(limit.window, now) - now
  end

  local function addToPeriods(c, cost, chargedAt)
    local counts = {}
    for i, window in ipairs(c.rule.windows) do
      counts[i] = max(0, used(c, window) + (periodStart(window, now) <= chargedAt and cost or 0))
    end
    c.at, c.windows, c.used = now, c.rule.windows, counts
  end

  function Periods.charge(c, cost, times)
    addToPeriods(c, cost * times, now)
  end

  function Periods.refund(c, cost)
    addToPeriods(c, -cost, now)
  end

  function Periods.amend(c, change, from)
    for _, window in ipairs(c.rule.windows) do
      if periodStart(window, now) <= from then
        addToPeriods(c, change, from)
        return true
      end
    end
    return false
  end

  function Periods.backfill(c, times, costs)
    for n = 1, #times do addToPeriods(c, costs[n], times[n]) end
  end

  function Periods.idleAt(c)
    local idleAt = 0
    for _, window in ipairs(c.rule.windows) do
      if used(c, window) > 0 then idleAt = max(idleAt, periodEnd(window, now)) end
    end
    return idleAt
  end

  function Periods.save(c)
    local bytes = pack('<I7I7', c.expires, c.at)
    for i, window in ipairs(c.windows) do bytes = bytes .. pack('<I6d', window, c.used[i]) end
    call('SET', c.key, bytes, 'PX', millisUntil(c.expires))
  end

  return Periods
end
