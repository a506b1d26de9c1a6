<?php
// Reads the clock under 30 functions. Prints, for each second, the gaps above 1 µs in nanoseconds.

function level0()
{
    for (;;) {
        $gaps = [];
        for ($last = hrtime(true), $end = $last + 10**9; $last < $end; $last = $now) {
            $now = hrtime(true);
            if ($now - $last > 1000) {
                $gaps[] = $now - $last;
            }
        }
        echo implode(' ', $gaps), "\n";
    }
}

for ($level = 1; $level <= 28; $level++) {
    eval(sprintf('function level%d() { level%d(); }', $level, $level - 1));
}
level28();
