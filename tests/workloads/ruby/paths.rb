# paths.rb [DEPTH [SPINS]]: main calls one of eight paths, at random, every 10 µs or so.
#
# Path P is the methods pP_0, pP_1 and so on, and only the last of them does any work.

PATHS = 8

def define_path(path, depth, spins)
  calls = (0...depth - 1).map { |step| "def p#{path}_#{step} = p#{path}_#{step + 1}\n" }.join
  Object.class_eval "#{calls}def p#{path}_#{depth - 1}; i = 0; i += 1 while i < #{spins}; end"
end

def main(depth = 8, spins = 500)
  PATHS.times { |path| define_path(path, depth, spins) }
  random = Random.new(1)
  order = Array.new(1009) { method("p#{random.rand(PATHS)}_0") }
  puts "ready"
  $stdout.flush
  loop { order.each(&:call) }
end

main(*ARGV.map(&:to_i))
