# shop.rb [old]: reaches Object#spin in every way that gives a frame another kind of name.
#
# With "old", the methods are first moved to the garbage collector's old generation.

def spin
  i = 0
  i += 1 while i < 20_000 # spins
end

module Discount
  def rate = spin
  def self.table = spin
end

module Logged
  def save = super
end

module Shop
  class Cart
    include Discount
    prepend Logged

    def total = spin
    def self.total = spin
    def save = spin
    def +(_other) = spin
    def größe = spin
    def a_name_that_is_too_long_to_be_embedded_in_a_string_of_the_smallest_size_at_all = spin
    def original = spin
    alias other original
    define_method(:made) { spin }

    def items
      [1].each_entry { [1].each_entry { spin } }
    end

    def matched
      "a" =~ /(a)/
      spin # after a match
    end

    def rescued
      raise "no"
    rescue RuntimeError
      spin # after an error
    end

    # The block keeps the evaluated code from being freed before it is read.
    def evaluated = eval("(@kept ||= []) << proc {}; spin", binding, "template.erb", 7)
    def sorted = [2, 1].sort! { |a, b| spin || a <=> b }

    # Its last call lies past the part of the line table that is stored as counts.
    class_eval "def long(x = 0)\n#{"x += 1\n" * 400}spin\nend", "long.rb", 1
  end

  Late = Class.new do
    @label = "Wrong".freeze
    def work = spin
  end
end

def in_fiber = loop { Fiber.yield spin }
def in_thread = spin

anonymous = Class.new { def nameless = spin }.new
lonely = Object.new
def lonely.single = spin
fiber = Fiber.new { in_fiber }
cart = Shop::Cart.new
calls = %i[total rate save größe other made items matched rescued evaluated sorted long
           a_name_that_is_too_long_to_be_embedded_in_a_string_of_the_smallest_size_at_all]

puts "ready"
$stdout.flush
(0..).each do |round|
  calls.each { |name| cart.send(name) }
  cart + cart
  Shop::Cart.total
  Discount.table
  Shop::Late.new.work
  anonymous.nameless
  lonely.single
  fiber.resume
  Thread.new { 10.times { in_thread } }.join # it must outlast a sampling period
  4.times { GC.start } if round.zero? && ARGV == ["old"]
end
