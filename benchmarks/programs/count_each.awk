#!/usr/bin/env -S awk -f
# Pass each line on, and report a counter for it.
{ print; print "reporter:counter:Benchmark,Lines,1" > "/dev/stderr" }
