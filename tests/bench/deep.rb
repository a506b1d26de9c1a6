# deep.rb COUNTER: works 30 frames deep, and counts its rounds in that file.

def descend(depth)
  return descend(depth - 1) if depth > 0

  counter = File.open(ARGV[0], "r+b")
  rounds = 0
  while true
    i = 0
    i += 1 while i < 20_000
    counter.pwrite([rounds += 1].pack("Q"), 0)
  end
end

descend(28)
