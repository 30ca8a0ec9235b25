# Allocates in several ways. With an argument it traces that itself, and prints the live objects and
# bytes of each line, and how many objects each line made.
require "objspace"

class Order
  def initialize(id)
    @note = "n" * (100 + id % 7)
  end
end

module Shop
  KEPT = []
  LOG = +""

  def self.literals
    [
      "a string",
      {},
      [],
    ]
  end

  def self.serve(id)
    order = Order.new(id)
    scratch = Array.new(50)
    KEPT << order if id % 4 == 0
    KEPT << literals if id % 16 == 0
    LOG << "a line of the log"
    scratch.size
  end
end

def report
  live = Hash.new { |table, line| table[line] = [0, 0] }
  ObjectSpace.each_object do |object|
    next unless ObjectSpace.allocation_sourcefile(object) == __FILE__
    row = live[ObjectSpace.allocation_sourceline(object)]
    row[0] += 1
    row[1] += ObjectSpace.memsize_of(object)
  end
  live.each { |line, row| puts [line, *row].join(" ") }
end

count = Integer(ARGV[0])
ObjectSpace.trace_object_allocations_start if ARGV[1]
Thread.new { (count / 2).times { |id| Shop.serve(id) } }.join
GC.compact unless ARGV[1] # which would lose what has been traced
(count / 2...count).each { |id| Shop.serve(id) }
GC.start
Process.ppid
report if ARGV[1] == "report"
