# Reads the clock under 30 subs. Prints, for each second, the gaps above 1 µs in nanoseconds.
use strict;
use warnings;
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

sub level0 {
    while (1) {
        my @gaps;
        my $last = clock_gettime(CLOCK_MONOTONIC);
        my $end = $last + 1;
        while ($last < $end) {
            my $now = clock_gettime(CLOCK_MONOTONIC);
            push @gaps, int 1e9 * ($now - $last) if $now - $last > 1e-6;
            $last = $now;
        }
        syswrite STDOUT, "@gaps\n";
    }
}

eval "sub level$_ { level@{[$_ - 1]}() } 1" or die $@ for 1 .. 28;
level28();
