# Reaches spin() in each way that Perl has, in turn.
use v5.32;
use utf8;
use warnings;
use Digest::MD5 ();
use List::Util ();

sub spin {
    for (1 .. 10000) {}
}

sub two_lines {
    for (1 .. 10000) {} # first line
    for (1 .. 10000) {} # second line
}

package Shop::Cart {
    use overload '+' => \&add;

    sub total { main::spin() }
    # An eval in a callback makes Perl enter its loop once more, for the same sub.
    sub add { eval { 1 }; main::search() }
    sub größe { main::spin() }
    sub AUTOLOAD { main::spin() }
    sub DESTROY { main::spin() }
}

my sub lexical { spin() }
sub matches { spin(); 1 }
sub search { List::Util::first(\&matches, 1) }
sub sort_items { my @sorted = sort { spin(); $a <=> $b } 2, 1 }
sub fail { spin(); die "failed\n" }
sub guard { eval { fail() } }
sub landed { spin() }
sub jump { goto &landed }
sub digest { Digest::MD5::md5($_[0]) }

sub main {
    my $text = 'x' x 100000;
    local @INC = (sub { \'main::spin(); 1' });
    syswrite STDOUT, "ready\n";
    while (1) {
        my $cart = bless {}, 'Shop::Cart';
        $cart->total;
        $cart->größe;
        $cart->missing;
        my $sum = $cart + 1;
        undef $cart;
        sub { spin(); $sum }->();
        lexical();
        sort_items();
        guard();
        jump();
        two_lines();
        digest($text);
        eval 'spin()';
        require Shop::Module;
        delete $INC{'Shop/Module.pm'};
    }
}

main();
