-- Adds an offer (with a flight and how long it stands) or takes one (without). The token makes
-- either safe to repeat.
local token, flight, lasts, MOST = ARGV[4], ARGV[5], tonumber(ARGV[6]), 2048

local offers, mine, free = {}, nil, nil
for _, offer in ipairs(unpacked('offers') or {}) do
  if offer.deadline > now then
    offers[#offers + 1] = offer
    mine = (offer.token == token or offer.taker == token) and offer or mine
    free = free or (not offer.taker and offer)
  end
end

if mine then
  return mine.flight
elseif flight and #offers < MOST then
  mine = {token = token, flight = flight, deadline = now + lasts}
  offers[#offers + 1] = mine
elseif not flight and free then
  mine = free
  mine.taker = token
else
  return false
end
redis.call('HSET', key, 'offers', cmsgpack.pack(offers))
keep(mine.deadline)
return mine.flight
