# Takes turns at the methods named as arguments. Each has one kind of work done in C.

TEXT = "one = two, three four; " * 500
OBJECTS = Array.new(20_000) { |number| [number] }
TABLE = { one: 1, "two" => 2, 3 => 3.5 }
KEYS = TABLE.keys

class Point
  def initialize(x) = @x = x
  def +(other) = @x + other
end

POINT = Point.new(1)

# It allocates nothing, and so starts no collection.
def basic
  200.times { |number| KEYS.each { |key| POINT + TABLE[key] * number**3 % 7 } }
end

def regex = TEXT.match?(/(\w+)\s*=\s*(\w+);/)
def collect = GC.start
def builtin = TEXT.sum

puts "ready"
$stdout.flush
loop do
  ARGV.each do |name|
    finish = Process.clock_gettime(Process::CLOCK_MONOTONIC) + 0.01
    send(name) while Process.clock_gettime(Process::CLOCK_MONOTONIC) < finish
  end
end
