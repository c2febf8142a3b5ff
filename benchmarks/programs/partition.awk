#!/usr/bin/env -S awk -f
# An executable partitioner: the key's length modulo the number of reducers.
BEGIN { reducers = ARGV[1]; ARGC = 1 }
{ print length($1) % reducers }
