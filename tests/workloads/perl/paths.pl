# paths.pl [DEPTH [SPINS]]: main() calls one of eight paths, at random, every 10 µs or so.
# Path P is the subs pP_0, pP_1 and so on, and only the last of them does any work.
use strict;
use warnings;

sub main {
    my ($last, $spins) = ((shift // 8) - 1, shift // 300);
    for my $path (0 .. 7) {
        my @calls = map { "sub p${path}_$_ { p${path}_@{[$_ + 1]}() }\n" } 0 .. $last - 1;
        eval "@calls sub p${path}_$last { for (1 .. $spins) {} } 1" or die $@;
    }
    srand 1;
    my @order = map { main->can('p' . int(rand 8) . '_0') } 1 .. 1009;
    syswrite STDOUT, "ready\n";
    while (1) {
        $_->() for @order;
    }
}

main(@ARGV);
