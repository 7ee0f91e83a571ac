-- A count of stored bytes, as a hash from the time at which they expire to how many they are.
-- Adds the pairs in NOW [SLOT BYTES]..., drops the slots that have passed, and returns the rest.
local now = tonumber(ARGV[1])
for i = 2, #ARGV, 2 do
  redis.call('HINCRBY', KEYS[1], ARGV[i], ARGV[i + 1])
end
local slots, total, last = redis.call('HGETALL', KEYS[1]), 0, now
for i = 1, #slots, 2 do
  local slot = tonumber(slots[i])
  if slot <= now then
    redis.call('HDEL', KEYS[1], slots[i])
  else
    total, last = total + tonumber(slots[i + 1]), math.max(last, slot)
  end
end
if #ARGV > 1 then
  redis.call('PEXPIRE', KEYS[1], string.format('%d', last - now))
end
return total
