"""Reading ahead keeps order and errors, stays a bounded way ahead, and cleans up."""

from contextlib import closing

import pytest

from streaming.shuffle.ahead import read_ahead


def test_items_come_in_order_and_then_the_error():
    def items():
        yield from range(100)
        raise ValueError("damaged")

    ahead = read_ahead(items())
    assert [next(ahead) for _ in range(100)] == list(range(100))
    with pytest.raises(ValueError, match="damaged"):
        next(ahead)


def test_closing_stops_and_closes_the_source():
    events = []

    def endless():
        try:
            while True:
                events.append("pulled")
                yield 0
        finally:
            events.append("closed")

    source = endless()
    with closing(read_ahead(source)) as ahead:
        next(ahead)
    assert events[-1] == "closed"
    assert events.count("pulled") <= 3
