-- The running flight, or else the fresh answer.
local flight = load(get('current'))

if not alive(flight, ARGV[3] == '1') then
  return view(fresh('answer'), 0)
end
if flight.owner ~= node then
  follow(flight, false, false)
end
return view(flight, 0)
