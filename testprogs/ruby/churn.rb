# Builds and drops records, and keeps one in a hundred. With a second argument it traces that itself.
require "objspace"

Record = Struct.new(:id, :name, :tags)
KEPT = {}

def build(id)
  Record.new(id, "record #{id}", ["a", "b", id.to_s])
end

ObjectSpace.trace_object_allocations_start if ARGV[1]
Integer(ARGV[0]).times do |id|
  record = build(id)
  KEPT[id] = record if id % 100 == 0
end
puts KEPT.size
