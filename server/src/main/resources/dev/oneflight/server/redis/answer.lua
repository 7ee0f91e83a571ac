-- Keeps an answer for at least MILLIS more: MILLIS SLOT [VALUE]. SLOT is when its charge lapses.
-- Returns its size and the slot that it was charged to before (0 if it is new), or nothing if it
-- is not there and no VALUE came.
local before = tonumber(redis.call('HGET', KEYS[1], 'slot'))
if not before then
  if not ARGV[3] then
    return {}
  end
  before = 0
  redis.call('HSET', KEYS[1], 'value', ARGV[3])
end
-- It always writes, so that WAIT covers a repeat.
redis.call('HSET', KEYS[1], 'slot', string.format('%d', math.max(before, tonumber(ARGV[2]))))
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[1]) then
  redis.call('PEXPIRE', KEYS[1], ARGV[1])
end
return {redis.call('HSTRLEN', KEYS[1], 'value'), before}
