# crowd.pl COUNT: after a byte of input, forks COUNT workers that are busy for a moment and then
# wait, and a last one that stays busy.
use strict;
use warnings;

sub spin { my $sum = 0; $sum += $_ for 1 .. shift }

$| = 1;
print "ready\n";
sysread STDIN, my $byte, 1;
for (1 .. $ARGV[0]) {
    next if fork // die "fork: $!";
    spin(8000);
    sysread STDIN, $byte, 1;
    exit;
}
my $master = $$;
if (!fork) {
    sleep 1;    # until the workers have had their turn
    $0 = "latecomer";
    spin(8000) while getppid == $master;
    exit;
}
wait;
