# A server that leaks: each request subscribes to an event, and nothing ever unsubscribes.
module Events
  HANDLERS = Hash.new { |table, name| table[name] = [] }

  def self.on(name, &handler) = HANDLERS[name] << handler
end

class Request
  def initialize(id)
    @id = id
    @body = "payload #{id} " * 100
  end

  def handle
    Events.on(:reload) { @body.clear }
    @body.upcase.size
  end
end

Integer(ARGV[0]).times { |id| Request.new(id).handle }
