#!/usr/bin/env -S LC_ALL=C awk -f
# Add up the integers of each key. The integer is the last field, and the key is the rest.

BEGIN { FS = "\t"; LIMIT = 2 ^ 53 }  # awk's numbers are doubles, which are exact below this

function fail(problem) {
    print "sum: " problem " " $0 > "/dev/stderr"
    failed = 1
    exit 1
}

function print_group() {
    if (current != "")
        printf "%s%.0f\n", current, total
}

function is_exact(number) { return -LIMIT < number && number < LIMIT }

{
    if (NF < 2 || $NF !~ /^[-+]?[0-9]+$/)
        fail("expected key<TAB>integer, got")
    # With its tab. substr() gives a string, so that 1 and 1.0 are different keys.
    key = substr($0, 1, length($0) - length($NF))
    if (key != current) {
        print_group()
        current = key
        total = 0
    }
    total += $NF
    if (!is_exact($NF + 0) || !is_exact(total))
        fail("the total is too large at")
}

END { if (!failed) print_group() }
