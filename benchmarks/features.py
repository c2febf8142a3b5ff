"""One row for each feature that the sweep times."""

# ruff: noqa: E501  (a row stays on one line)

from typing import NamedTuple


class Feature(NamedTuple):
    options: str
    kind: str = "pairs"  # of input
    prepare: str = ""  # the options of an untimed job that turns that input into this one's
    side: str = ""  # those of an untimed job whose part file takes the place of {side} in `options`
    script: str = ""  # for another interface: the whole command, which reads `in` and writes `out`


MAPRED = "org.apache.hadoop.mapred"
LIB = f"{MAPRED}.lib"
COMPRESS = "mapreduce.output.fileoutputformat.compress"
CODECS = ["Gzip", "BZip2", "Default", "Snappy", "Lz4", "ZStandard"]
AGGREGATORS = [
    *("LongValueSum", "LongValueMax", "LongValueMin", "DoubleValueSum"),
    *("StringValueMax", "StringValueMin", "UniqValueCount", "ValueHistogram"),
]

SORT = "-mapper cat -reducer cat"
COPY = "-mapper cat -reducer NONE"
SUM = "-mapper cat -reducer sum-c"
TWO_FIELDS = "-D stream.num.map.output.key.fields=2"
KEY_VALUE = "-inputformat KeyValueTextInputFormat"
SEQUENCE_IN = f"{SORT} -inputformat SequenceFileInputFormat"
SEQUENCE_OUT = f"-outputformat {MAPRED}.SequenceFileOutputFormat"
SEQUENCES = {
    "plain": SEQUENCE_OUT,
    "record": f"{SEQUENCE_OUT} -D {COMPRESS}=true -D {COMPRESS}.type=RECORD",
    "block": f"{SEQUENCE_OUT} -D {COMPRESS}=true -D {COMPRESS}.type=BLOCK",
}
COMPRESSED = {
    name.lower(): f"-D {COMPRESS}=true -D {COMPRESS}.codec=org.apache.hadoop.io.compress.{name}Codec"
    for name in CODECS
}
TAGGED = {name.lower(): f"-mapper 'sed s/^/{name}:/' -reducer NONE" for name in AGGREGATORS}
XML = "-inputreader 'StreamXmlRecordReader,begin=<item>,end=</item>'"
FIXED = f"-inputformat {MAPRED}.FixedLengthInputFormat -D fixedlengthinputformat.record.length=100"
LONG_SUM = f"-reducer {LIB}.LongSumReducer"
PICK = "-D mapreduce.fieldsel.map.output.key.value.fields.spec=1,0:2-"
BY_FIELD = f"-partitioner {LIB}.KeyFieldBasedPartitioner -D num.key.fields.for.partition=1"
BY_RANGE = (
    f"-partitioner {LIB}.TotalOrderPartitioner -D mapreduce.totalorderpartitioner.path={{side}}"
)
CUTS = rf"-mapper 'printf g\nn\nt\n' -reducer NONE -D stream.map.output=keyonlytext {SEQUENCE_OUT}"
API = "import streaming as s; s.run(s.Job(input='in', output='out', mapper='cat', reducer='cat'))"
FLOW = r"""printf '[steps.a]\ninput="in"\noutput="out"\nmapper="cat"\nreducer="cat"\n' > f.toml"""
SHIMS = "streaming shims bin; exec bin/hadoop jar streaming.jar"
PIPES = "CHILD_NAP_MS=1 exec streaming pipes -quiet -program $(command -v child-cc)"
SPILL = f"{SORT} -memory 32M"

FEATURES = {
    "text": Feature(SORT),
    "combiner": Feature(f"{SUM} -combiner sum-c"),
    "map-only": Feature(COPY),
    "crlf": Feature(SORT, "crlf"),
    **{f"{name}-in": Feature(SORT, prepare=f"{COPY} {how}") for name, how in COMPRESSED.items()},
    **{f"{name}-out": Feature(f"{SORT} {how}") for name, how in COMPRESSED.items()},
    "spills": Feature(SPILL, "random-keys"),
    "spills-compressed": Feature(f"{SPILL} -D mapreduce.map.output.compress=true", "random-keys"),
    **{f"sequence-{name}-in": Feature(SEQUENCE_IN, prepare=f"{COPY} {how}") for name, how in SEQUENCES.items()},
    **{f"sequence-{name}-out": Feature(f"{SORT} {how}") for name, how in SEQUENCES.items()},
    "typedbytes": Feature(f"{SORT} {KEY_VALUE} -io typedbytes"),
    "rawbytes": Feature(f"{SORT} {KEY_VALUE} -io rawbytes"),
    "xml": Feature(f"{SORT} {XML}", "xml"),
    "delimiter": Feature(f"{SORT} -D textinputformat.record.delimiter=@@", "delimited"),
    "key-value": Feature(f"{SORT} {KEY_VALUE}"),
    "fixed-length": Feature(f"{SORT} {FIXED}", "random-keys"),
    "identity": Feature(f"-mapper {LIB}.IdentityMapper -reducer {LIB}.IdentityReducer"),
    "inverse": Feature(f"-mapper {LIB}.InverseMapper {KEY_VALUE}"),
    "token-count": Feature(f"-mapper {LIB}.TokenCountMapper"),
    "regex": Feature(f"-mapper {LIB}.RegexMapper -D 'mapreduce.mapper.regex=[a-z]+'"),
    "long-sum": Feature(f"-mapper {LIB}.TokenCountMapper {LONG_SUM}"),
    "field-selection": Feature(f"-mapper {LIB}.FieldSelectionMapReduce {PICK}", "scores"),
    **{f"aggregate-{name}": Feature("-mapper cat -reducer aggregate", prepare=tag) for name, tag in TAGGED.items()},
    "partitioner-hash": Feature(f"{SORT} -numReduceTasks 8"),
    "partitioner-key-field": Feature(f"{SORT} -numReduceTasks 8 {TWO_FIELDS} {BY_FIELD}", "scores"),
    "partitioner-total-order": Feature(f"{SORT} -numReduceTasks 4 {BY_RANGE}", side=CUTS),
    "partitioner-executable": Feature(f"{SORT} -numReduceTasks 8 -partitioner partition.awk"),
    "secondary-sort": Feature(f"{SORT} -groupBy 1 -sortBy 2nr", "scores"),
    "small-files": Feature(SORT, "small-files"),
    "500-reducers": Feature(f"{SORT} -numReduceTasks 500"),
    "hot-key": Feature(f"{SUM} -numReduceTasks 8", "hot-key"),
    "equal-keys": Feature(SORT, "equal-keys"),
    "sorted": Feature(SORT, "sorted"),
    "long-lines": Feature(SORT, "long-lines"),
    "api": Feature("", script=f'exec python -c "{API}"'),
    "flow": Feature("", script=f"{FLOW}; exec streaming flow f.toml -quiet"),
    "shims": Feature("", script=f"{SHIMS} {SORT} -input file://$PWD/in -output file://$PWD/out"),
    "pipes": Feature("", script=f"{PIPES} -input in -output out"),
    "counter-per-record": Feature("-mapper count_each.awk -reducer cat"),
}  # fmt: skip
