#!/usr/bin/env -S LC_ALL=C awk -f
# Print `word<TAB>1` for each word. A word is a run of bytes other than ASCII whitespace.

BEGIN { FS = "[ \t\v\f\r]+" }

{
    for (i = 1; i <= NF; i++)
        if ($i != "")
            print $i "\t1"
}
