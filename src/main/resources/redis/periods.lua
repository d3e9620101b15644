-- The fixed window: the expiry, the time of the latest charge, then each window of the rule, shortest first, with the
-- cost charged in the period that holds that time. Under `resets`, a window of 0 follows, and then the start, end and
-- ordinal of each period. FixedWindows.java explains why those are kept.
local function fixedWindow()
  local Periods = {}
  local HOUR, DAY = 3600e6, 86400e6
  local WEEK, MONTH = 7 * DAY, 31 * DAY + 1

  local function monthStart(time)
    -- Counts in 400-year cycles of years that start on 1 March, where the leap day comes last.
    local days = (time - fmod(time, DAY)) / DAY
    local day = (days + 719468) % 146097
    local year = floor((day - floor(day / 1460) + floor(day / 36524) - floor(day / 146096)) / 365)
    day = day - (365 * year + floor(year / 4) - floor(year / 100))
    return (days - day + floor((153 * floor((5 * day + 2) / 153) + 2) / 5)) * DAY
  end

  local function isWeeks(window) return window > WEEK and fmod(window, WEEK) == 1 end

  -- The period that holds a time, in the default calendar.
  local function inUtc(window, time)
    local start, ends
    if window == MONTH then
      start = monthStart(time)
      ends = monthStart(start + 32 * DAY)
    else
      local length, origin = window, 0
      if isWeeks(window) then length, origin = window - 1, 4 * DAY end
      start = time - fmod(time - origin, length)
      ends = start + length
    end
    return {start = start, ends = ends, ordinal = start}
  end

  -- The same in the request's calendar, of which the node has sent the periods around the present.
  local function inCalendar(c, window, time)
    local periods = c.rule.periods and c.rule.periods[window]
    if not periods then return inUtc(window, time) end
    for _, period in ipairs(periods) do
      if time < period.ends then return period end
    end
    return {start = time, ends = time + window, ordinal = math.huge}
  end

  -- The stored cost of a window, its period, and until when it matters if the calendar changes.
  local function kept(c, window)
    for i, stored in ipairs(c.windows) do
      if stored == window then
        local period = c.periods and c.periods[i] or inUtc(window, c.at)
        local movable = c.periods or c.rule.periods and c.used[i] > 0
        if movable and (window == MONTH or isWeeks(window) or fmod(window, HOUR) == 0) then
          return c.used[i], period, period.ends + (window == MONTH and 33 * DAY or min(2 * window, 27 * HOUR))
        end
        return c.used[i], period, c.used[i] > 0 and period.ends or 0
      end
    end
  end

  -- A window that an edit has added starts from the count of the next longer one, else of the longest.
  local function nearest(c, window)
    local i = 1
    while i < #c.windows and c.windows[i] + 1 < window do i = i + 1 end
    return c.used[i] or 0
  end

  local function count(c, window)
    local used, old, lapse = kept(c, window)
    local matters = used and now < lapse
    if matters and now < old.ends then return used, old, lapse end
    local period = inCalendar(c, window, now)
    if not used then return period.start > c.at and 0 or nearest(c, window), period, period.ends end
    if not matters then return 0, period, 0 end
    if period.ordinal <= old.ordinal then return used, old, lapse end
    return 0, {start = max(period.start, old.ends), ends = period.ends, ordinal = period.ordinal}, 0
  end

  function Periods.load(c)
    c.expires, c.at, c.windows, c.used, c.periods = 0, now, {}, {}, false
    local bytes = call('GET', c.key)
    if not bytes then return end
    local at
    c.expires, c.at, at = unpack('<I7I7', bytes)
    assert(c.expires < IMPOSSIBLE_TIME)
    if c.at > now then c.at, c.changed = now, true end
    while at <= #bytes do
      local window, used
      window, used, at = unpack('<I6d', bytes, at)
      if window == 0 then break end
      assert(used >= 0 and used % 1 == 0)
      c.windows[#c.windows + 1], c.used[#c.used + 1] = window, used
    end
    c.periods = at <= #bytes and {}
    for i = 1, c.periods and #c.windows or 0 do
      local start, ends, ordinal = unpack('<I7I7I7', bytes, at + 21 * (i - 1))
      if start > now then
        c.periods = false
        break
      end
      c.periods[i] = {start = start, ends = ends, ordinal = ordinal}
    end
  end

  function Periods.available(c, limit)
    return limit.count - count(c, limit.window)
  end

  function Periods.wait(c, limit)
    local _, period, lapse = count(c, limit.window)
    local ends = max(period.ends, now)
    while ends < lapse do
      local following = inCalendar(c, limit.window, ends)
      if following.ordinal > period.ordinal then break end
      ends = min(following.ends, lapse)
    end
    return ends - now
  end

  local function addToPeriods(c, cost, chargedAt)
    local counts, periods, keepsPeriods = {}, {}, c.rule.periods
    for i, window in ipairs(c.rule.windows) do
      local used, period = count(c, window)
      counts[i], periods[i] = max(0, used + (period.start <= chargedAt and cost or 0)), period
      if c.periods and not keepsPeriods then
        local plain = inUtc(window, now)
        keepsPeriods = period.start ~= plain.start or period.ends ~= plain.ends or period.ordinal ~= plain.ordinal
      end
    end
    c.at, c.windows, c.used, c.periods = now, c.rule.windows, counts, keepsPeriods and periods
  end

  function Periods.charge(c, cost, times)
    addToPeriods(c, cost * times, now)
  end

  function Periods.refund(c, cost)
    addToPeriods(c, -cost, now)
  end

  function Periods.lower(c, amount, from)
    for _, window in ipairs(c.rule.windows) do
      local _, period = count(c, window)
      if period.start <= from then
        addToPeriods(c, -amount, from)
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
      local _, _, lapse = kept(c, window)
      idleAt = max(idleAt, lapse or nearest(c, window) > 0 and inUtc(window, c.at).ends or 0)
    end
    return idleAt
  end

  function Periods.save(c)
    local bytes = pack('<I7I7', c.expires, c.at)
    for i, window in ipairs(c.windows) do bytes = bytes .. pack('<I6d', window, c.used[i]) end
    if c.periods then
      bytes = bytes .. pack('<I6d', 0, 0)
      for _, period in ipairs(c.periods) do bytes = bytes .. pack('<I7I7I7', period.start, period.ends, period.ordinal) end
    end
    call('SET', c.key, bytes, 'PX', millisUntil(c.expires))
  end

  return Periods
end
