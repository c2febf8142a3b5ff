"""Awkward keys, every comparator and partitioner, and limits so small that anything spills."""

from hypothesis import strategies as st

from streaming.job.settings import ByCutPoints, ByHash, ByKeyFields, KeyField, KeyFields, Wire
from streaming.records.batch import TEXT
from streaming.shuffle.blocks import Shape
from streaming.shuffle.runs import Tuning

ATOMS = [
    *(bytes([byte]) for byte in b"\x00\x01\x02\x08\t\t\tab:.-0017\x7f\x80\xff"),
    b"::",
    "é".encode(),
    "😀".encode(),
    b"http://example.com/a/long/shared/prefix/of/more/than/32/bytes/",
]
texts = st.lists(st.sampled_from(ATOMS), max_size=7).map(b"".join)
any_bytes = texts | st.binary(max_size=12)
line_texts = any_bytes.map(lambda data: data.replace(b"\n", b"n").replace(b"\r", b"r"))
separators = st.sampled_from([b"\t", b"\t", b":", b"::", "é".encode()])


@st.composite
def with_repeats(draw, items):
    """Lists that range from all alike to all different."""
    pool = draw(st.lists(items, min_size=1, max_size=30))
    return draw(st.lists(st.sampled_from(pool), min_size=draw(st.integers(0, 40)), max_size=80))


@st.composite
def lines(draw):
    keys = draw(with_repeats(line_texts))
    if draw(st.booleans()):
        return keys
    return [b"%s\t%d" % (key, -number) for number, key in enumerate(keys)]


small = st.integers(0, 3)
key_fields = st.builds(
    KeyFields,
    st.lists(
        st.builds(
            KeyField,
            st.integers(1, 3),
            st.sampled_from([1, 1, 2, 4]),
            small,
            small,
            st.booleans(),
            st.booleans(),
        ),
        min_size=1,
        max_size=3,
    ).map(tuple),
    separators,
)


@st.composite
def shapes(draw):
    count = draw(st.integers(1, 7))
    points = st.sets(any_bytes, min_size=count - 1, max_size=count - 1)
    partitioner = draw(
        st.just(ByHash())
        | st.builds(ByKeyFields, st.none() | key_fields)
        | points.map(lambda keys: ByCutPoints("", TEXT, tuple(sorted(keys))))
    )
    wire = draw(st.none() | separators.map(lambda separator: Wire(separator=separator)))
    return Shape(count, partitioner, draw(st.none() | key_fields), wire)


sizes = st.sampled_from([1, 60, 200, 1000, 100_000])
tunings = st.builds(
    Tuning, sizes, sizes, sizes, st.integers(2, 5), st.integers(0, 2), st.none(), sizes
)
budgets = st.sampled_from([0, 5000, 1 << 30])
