# Takes turns at the subs named as arguments. Each has one kind of work done in C.
use strict;
use warnings;

my $text = "one = two, three four; " x 500;

sub Point::new { bless { x => $_[1] }, $_[0] }
sub Point::add { Point->new($_[0]{x} + $_[1]{x}) }

sub basic {
    my %table;
    $table{"k$_"} = [Point->new($_)->add(Point->new(0.5))->{x}, $_**3 % 7] for 1 .. 200;
}

sub regex { $text =~ /(\w+)\s*=\s*(\w+);/ }

$| = 1;
print "ready\n";
while (1) {
    for my $name (@ARGV) {
        main->can($name)->() for 1 .. 10;
    }
}
