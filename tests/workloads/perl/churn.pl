# Makes the two subs of a path, calls them and frees them, so that the next get their addresses.
# A thread and a forked child do the same, each with paths of its own. A second child defines its
# subs by name, so that only their sequence numbers tell them apart.
use strict;
use warnings;
use threads;
use Sub::Util 'set_subname';

sub define_and_call {
    my $path = shift;
    eval "sub p${path}_1 { spin() } sub p${path}_0 { p${path}_1() } 1" or die $@;
    main->can("p${path}_0")->();
    delete @main::{"p${path}_0", "p${path}_1"};
}

sub spin { for (1 .. 5000) {} }

sub churn {
    my ($first, $by_name) = @_;
    while (1) {
        for my $path ($first .. $first + 7) {
            define_and_call($path), next if $by_name;
            my $inner = set_subname "p${path}_1", eval 'sub { for (1 .. 5000) {} $path }';
            (set_subname "p${path}_0", sub { $inner->() })->();
        }
    }
}

sub in_thread { churn(10) }
sub in_child { churn(20) }

in_child() unless fork;
churn(30, 1) unless fork;
threads->create(\&in_thread);
syswrite STDOUT, "ready\n";
churn(0);
