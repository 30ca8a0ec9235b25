# Prints where each of some objects was made, and where each compaction left it.
require "objspace"

class Traveller; end
class Mayfly; end

def address(object) = ObjectSpace.dump(object)[/0x\h+/]

def make
  Traveller.new
end

def fill
  Array.new(20_000) { Array.new(2) { Mayfly.new } }
end

$ballast = [fill, fill]
$travellers = Array.new(8) { make }
puts "made #{GC.count} #{$travellers.map { address(_1) }.join(' ')}"
puts "doomed #{GC.count} #{address($ballast[0][100][0])}"
Process.ppid
2.times do
  $ballast.shift
  GC.compact
  puts "moved #{GC.count} #{$travellers.map { address(_1) }.join(' ')}"
end
Process.ppid
