"""The text of `streaming -help`."""

HELP = """\
Usage: streaming -input IN -output OUT -mapper COMMAND -reducer COMMAND [options]

Runs a Hadoop Streaming job without Hadoop. The mapper reads lines on stdin and prints
key<TAB>value lines. Those are sorted by key, and the reducer reads them on its stdin.
What the reducer prints lands in OUT/part-00000.

  streaming -input book.txt -output counts -mapper 'tr -s " " "\\n"' -reducer 'uniq -c'

The job
  -input PATH...       files, folders, globs or s3:// URIs; - is standard input
  -output DIR          must not exist yet; - is standard output
  -mapper COMMAND      any executable, with its arguments in the same quotes
  -reducer COMMAND     the same; or aggregate; or NONE to skip sorting and reducing
  -combiner COMMAND    shrinks each mapper's output before the sort
  -numReduceTasks N    how many reducers, and so part files (default 1)
  -groupBy 1 -sortBy 2nr   secondary sort: group by field 1, order by field 2
  -partitioner COMMAND prints the reducer's number for each line
  -file PATH           ship a file to the tasks' folder (also -files, -archives)
  -cmdenv NAME=VALUE   set a variable for the programs
  -D name=value        set a Hadoop property (also -conf FILE.xml)
  -verbatim            keep lines as printed, without Hadoop's trailing tab

Running it
  -workers N           tasks at once (default: the cores)
  -memory SIZE         for sorting, such as 256M (default: a quarter of the machine's)
  -scratch DIR         where to sort past that (default: TMPDIR)
  -overwrite           replace an earlier output, once this job has succeeded
  -resume              keep finished maps if the job fails, and reuse them
  -skipBadRecords N    set aside up to N lines that crash the mapper
  -report FILE.html    write a page on where the time went
  -cluster ADDRESS     run on a Ray cluster
  -quiet, -help, -version

Other commands, each with its own -help
  streaming check      find assumptions that would give wrong answers on more data
  streaming flow       run several jobs from a TOML file
  streaming pipes      run a C++ Pipes program
  streaming shims      make hadoop, mapred and hdfs commands for old scripts
  streaming dumptb, streaming loadtb    files to and from typed bytes

Hadoop's other options work too: -inputformat, -inputreader, -outputformat, -io, -lazyOutput,
-jobconf, -cacheFile, -cacheArchive, -mapdebug, -reducedebug. See docs/reference.md.
"""
