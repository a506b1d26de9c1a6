# Makes the two subs of a path, calls them and frees them, so that the next get their addresses.
# A thread and a forked child do the same, each with paths of its own.
use strict;
use warnings;
use threads;
use Sub::Util 'set_subname';

sub churn {
    my $first = shift;
    while (1) {
        for my $path ($first .. $first + 7) {
            my $inner = set_subname "p${path}_1", eval 'sub { for (1 .. 5000) {} $path }';
            (set_subname "p${path}_0", sub { $inner->() })->();
        }
    }
}

sub in_thread { churn(10) }
sub in_child { churn(20) }

in_child() unless fork;
threads->create(\&in_thread);
syswrite STDOUT, "ready\n";
churn(0);
