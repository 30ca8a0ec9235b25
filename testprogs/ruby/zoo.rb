# Holds objects of every kind, in every way. At its call of getppid it has just collected, and has
# written what ObjectSpace says of the heap into the folder ARGV[0].
require "objspace"
require "set"
require "weakref"

class Item
  attr_reader :tag
  def initialize(tag) = @tag = tag
end

class Wide
  def initialize(count) = count.times { instance_variable_set("@v#{_1}", "wide #{_1}") }
end

Pair = Struct.new(:left, :right)
Row = Struct.new(*(1..90).map { :"m#{_1}" })

module Outer
  class Registry
    TABLE = { "text" => Item.new(:text_key), name: Item.new(:symbol_key), Item.new(:key) => 1 }
    @own = Item.new(:class_ivar)
    @@shared = Item.new(:class_variable)
  end
end

def closure
  captured = Item.new(:closure)
  -> { captured }
end

def finalizer(item) = proc { item }

def fill
  $global = Item.new(:global)
  $nested = Item.new([0, Pair.new(1, Item.new(:nested))])
  $closure = closure
  $default = Hash.new(Item.new(:default))
  $anonymous = Class.new { @held = Item.new(:by_class) }.new
  $tagged = +"a string"
  $tagged.instance_variable_set(:@extra, Item.new(:generic_ivar))
  $queue = Queue.new << Item.new(:queue)
  $fiber = Fiber.new do
    held = Item.new(:fiber)
    Fiber.yield
    held
  end
  $fiber.resume
  Thread.main[:slot] = Item.new(:fiber_local)
  Thread.main.thread_variable_set(:own, Item.new(:thread_variable))
  $finished = Thread.current
  ObjectSpace.define_finalizer($finalized = Object.new, finalizer(Item.new(:finalizer)))
  $weak = Array.new(500) { WeakRef.new(Item.new(:weak)) }
  long = "é\n\"" * 3000
  numbers = Array.new(1000) { "number #{_1}" }
  holes = numbers.to_h { [_1, _1.size] }.reject! { |_, size| size == 9 }
  complex = Array.new(20) { |n| Wide.new(1).tap { _1.instance_variable_set("@x#{n}", "x") } }
  $values = [long, long[3..], "wide".encode("UTF-16LE") * 100, "\xff".b * 99, numbers,
             numbers[100..], holes, { a: "a", b: "b" }.tap { _1.delete(:a) }, Set["member"],
             Wide.new(2), Wide.new(100), complex, Row.new("first"), 1e300, 2**300, 1r / 3, 2i,
             /a(b+)/.match("abb"), :"made #{long.size}", "a".."z", Time.now, method(:puts),
             binding, [1].each.lazy.map { _1 }, RuntimeError.new("an error"), Random.new(1)]
  $preview = [1, -2.5, nil, true, :name, "é\n\"", { 1 => Pair.new(2, 3) }, Item.new(4), Item]
end

def report(folder, counts)
  GC.start
  ObjectSpace.dump_all(output: folder[:dump])
  ObjectSpace.count_objects(counts)
  GC.stat(folder[:stat])
end

def main
  local = Item.new(:local)
  waiter = Thread.new do
    mine = Item.new(:thread)
    sleep
    mine
  end
  waiter.name = "waiter"
  Thread.pass until waiter.stop?
  Thread.new { fill }.join
  state, counts = { stat: GC.stat }, {}
  # The first round fills the caches of the calls that it makes.
  %w[first dump].each do |name|
    File.open("#{ARGV[0]}/#{name}.json", "w") do |file|
      state[:dump] = file
      report(state, counts)
      Process.ppid
    end
  end
  require "json"
  puts JSON.generate(counts: counts, stat: state[:stat])
  local
end

main
