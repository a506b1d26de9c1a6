# crowd.pl COUNT: after a byte of input, forks COUNT workers that are busy now and then. After
# another byte, it forks one that stays busy.
use strict;
use warnings;

my $master = $$;

sub work {
    my ($pause, $sum) = (shift, 0);
    while (getppid == $master) {
        $sum += $_ for 1 .. 8000;
        sleep $pause if $pause;
    }
    exit;
}

$| = 1;
print "ready\n";
sysread STDIN, my $byte, 1;
(fork // die "fork: $!") or work(3) for 1 .. $ARGV[0];
sysread STDIN, $byte, 1;
if (!fork) {
    $0 = "latecomer";
    work(0);
}
wait;
