from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streaming.job.errors import ProgramError
from streaming.programs.pipes import down, up
from streaming.programs.pipes.door import handshake
from streaming.programs.pipes.results import Records, Tally
from streaming.records.arrays import as_bytes, from_list
from streaming.records.batch import LONG, TEXT, Column, FileLines, Pairs
from tests.pipes.recorded import INPUT, RECORDED

REQUEST, RESPONSE = handshake(RECORDED["password"].encode(), RECORDED["challenge"].encode())
each_task = pytest.mark.parametrize("task", RECORDED["tasks"], ids=lambda task: task["name"])


def cut(batch, step):
    return [batch.slice(at, min(at + step, len(batch))) for at in range(0, len(batch), step)]


def raw(fields):
    return [field.encode("latin-1") if isinstance(field, str) else field for field in fields]


def received(stream, step, types=(TEXT, TEXT)):
    """The records, the counters, and whether DONE came."""
    records, tally, rows, done = Records(types, 300), Tally(), [], False
    chunks = (as_bytes(stream[at : at + step]) for at in range(0, len(stream), step))
    for messages in up.read_messages(chunks):
        tally.add(messages)
        batch, done = records.among(messages), messages.done
        columns = [batch.keys.strings.to_pylist(), batch.values.strings.to_pylist()]
        chosen = [] if batch.partitions is None else [batch.partitions.tolist()]
        rows += map(list, zip(*chosen, *columns, strict=True))
    return rows, tally.totals, done


@each_task
@pytest.mark.parametrize("step", [1, 2, 100])
def test_we_send_what_the_real_binaries_were_sent(task, step):
    _, _, (_, conf), (order, *arguments), *rest = task["down_messages"]
    sent = REQUEST + down.opening(dict(zip(conf[::2], conf[1::2], strict=True)))
    if order == "RUN_MAP":
        _, reducers, piped = arguments
        sent += down.run_map("in/a.txt", 0, len(INPUT), reducers, bool(piped))
        if piped:
            sent += b"".join(down.map_input(cut(FileLines(as_bytes(INPUT), 0), step)))
    else:
        keys, values = [], []
        for name, text in rest[:-1]:
            if name == "REDUCE_KEY":
                key = text
            else:
                keys.append(key)
                values.append(text)
        pairs = Pairs(Column(TEXT, from_list(raw(keys))), Column(TEXT, from_list(raw(values))))
        sent += down.run_reduce(True) + b"".join(down.reduce_input(cut(pairs, step)))
    assert sent.hex() == task["down_hex"]


@each_task
@pytest.mark.parametrize("step", [1, 7, 1000])
def test_we_understand_what_the_real_binaries_said(task, step):
    stream = bytes.fromhex(task["up_hex"])
    assert stream.startswith(RESPONSE)
    rows, names, counters = [], {}, Counter()
    for name, *fields in task["up_messages"]:
        if name.endswith("OUTPUT"):
            rows.append(raw(fields))
        elif name == "REGISTER_COUNTER":
            names[fields[0]] = tuple(fields[1:])
        elif name == "INCREMENT_COUNTER":
            counters[names[fields[0]]] += fields[1]
    assert received(stream.removeprefix(RESPONSE), step) == (rows, counters, True)


strings = st.binary(max_size=4) | st.sampled_from([127, 128, 255, 256, 65535, 65536]).map(bytes)


@given(st.lists(st.tuples(st.integers(0, 299), strings, strings), max_size=5), st.integers(3, 999))
def test_records_survive_any_cut(rows, step):
    said = [down.message(up.PARTITIONED_OUTPUT, *row) for row in rows]
    stream = down.message(up.STATUS, b"s" * 200).join([*said, down.message(up.DONE)])
    assert received(stream + b"ignored", step) == ([list(row) for row in rows], {}, True)


def test_ids_of_one_name_add_up():
    said = [down.message(up.REGISTER_COUNTER, number, b"g", b"n") for number in (0, 200)]
    said += [down.message(up.INCREMENT_COUNTER, *pair) for pair in ((0, 2**60 + 1), (200, -300))]
    assert received(b"".join(said), 100) == ([], {("g", "n"): 2**60 - 299}, False)


@pytest.mark.parametrize(
    ("stream", "complaint"),
    [
        (RESPONSE, "unknown code 57"),
        (down.message(up.OUTPUT, -1), "string of -1 bytes"),
        (down.message(up.OUTPUT, 2**40), "the limit is"),
        (down.message(up.PARTITIONED_OUTPUT, -1, bytes(8), b""), "partition -1"),
        (down.message(up.OUTPUT, b"not a long", b""), "broken records"),
        (
            down.message(up.OUTPUT, bytes(8), b"")
            + down.message(up.PARTITIONED_OUTPUT, 0, b"", b""),
            "some records and not",
        ),
    ],
)
def test_a_broken_stream_is_refused(stream, complaint):
    with pytest.raises(ProgramError, match=complaint):
        received(stream, 100, (LONG, TEXT))
