# Makes classes, runs them and drops them, so that their memory is used again all the time.
#
# Object#viaK calls only Space::CN#mN and a block in it, from the file fN.rb, where N % 8 is K.

module Space; end

8.times { |k| Object.class_eval "def via#{k}(object, name) = object.__send__(name)" }

random = Random.new(1)
puts "ready"
$stdout.flush
loop do
  n = random.rand(1000..9999)
  eval <<~RUBY, TOPLEVEL_BINDING, "f#{n}.rb"
    class Space::C#{n}
      def m#{n} = 1.then { i = 0; i += 1 while i < 5000 }
    end
  RUBY
  send("via#{n % 8}", Space.send(:remove_const, "C#{n}").new, "m#{n}")
end
