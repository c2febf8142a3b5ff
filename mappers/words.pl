#!/usr/bin/env perl
# Print `word<TAB>1` for each word. A word is a run of bytes other than ASCII whitespace.
use v5.18;
use warnings;

binmode STDIN;
binmode STDOUT;

while (my $line = <STDIN>) {
    print "$_\t1\n" for $line =~ /\S+/ag;
}
close STDOUT or die "words: $!\n";
