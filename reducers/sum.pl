#!/usr/bin/env perl
# Add up the integers of each key. The integer is the last field, and the key is the rest.
use v5.18;
use warnings;

binmode STDIN;
binmode STDOUT;

my ($current, $total);
while (my $line = <STDIN>) {
    chomp $line;
    my ($key, $value) = $line =~ /\A(.*)\t([-+]?[0-9]+)\z/
        or die "sum: expected key<TAB>integer, got $line\n";
    if (!defined $current || $key ne $current) {
        print "$current\t$total\n" if defined $current;
        ($current, $total) = ($key, 0);
    }
    $total += $value;
    # Past 64 bits Perl turns to floats, which print as 1e+19 or Inf.
    die "sum: the total is too large at $line\n" if grep { /[^-0-9]/ } $value + 0, $total;
}
print "$current\t$total\n" if defined $current;
close STDOUT or die "sum: $!\n";
