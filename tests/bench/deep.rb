# Reads the clock 30 frames deep. Prints, for each second, the gaps above 1 µs in nanoseconds.

def descend(depth)
  return descend(depth - 1) if depth > 0

  while true
    gaps = []
    last = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
    finish = last + 10**9
    while last < finish
      now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
      gaps << now - last if now - last > 1000
      last = now
    end
    puts gaps.join(" ")
    $stdout.flush
  end
end

descend(28)
