# Threads and timeouts, in loops that make no system call.
require "timeout"

class Parcel; end

def interrupted
  Timeout.timeout(0.05) { yield }
rescue Timeout::Error
  "timed out"
end

def produce(queue)
  100.times { queue << Parcel.new }
end

count = 0
puts interrupted { count += 1 while true }
puts interrupted { loop { Array.new(10) } }
puts interrupted { sleep }

$parcels = Queue.new
producer = Thread.new { produce($parcels) }
count += 1 while $parcels.size < 100
producer.join
puts "#{$parcels.size} parcels"
