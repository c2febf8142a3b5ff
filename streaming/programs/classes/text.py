"""What the classes that work on text make of other types."""

from streaming.records import writables
from streaming.records.arrays import Strings
from streaming.records.batch import BYTES, Column


def text_of(column: Column) -> Strings:
    """The text form, but raw bytes as they are: nobody means to search or count their hex."""
    return column.strings if column.writable == BYTES else writables.text_form(column)
