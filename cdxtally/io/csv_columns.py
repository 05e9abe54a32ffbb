"""Columns as CSV cells, spelt as `outputs.csv_row` spells a text."""

from cdxtally.io.outputs import FORMULA_STARTS, defuse
from cdxtally.native.columns import Column, decoded, either, replace, take
from cdxtally.native.texts import choose, contains, escape, has_any, join, starts_with

_RISKY_STARTS = [start.encode() for start in (*FORMULA_STARTS, " ")]


def csv_cells(texts: Column, separator: bytes = b",", quote_all: bool = False) -> Column:
    if 1 in (risky := starts_with(texts, _RISKY_STARTS)):
        defused = map(defuse, decoded(take(texts, risky)))
        texts = replace(texts, risky, [text.encode(errors="surrogateescape") for text in defused])
    if quote_all:
        return _quoted(texts)
    if len(separator) == 1:
        needy = has_any(texts, b'"\n\r' + separator)
    else:
        needy = either(has_any(texts, b'"\n\r'), contains(texts, [separator]))
    return choose(needy, _quoted(texts), texts) if 1 in needy else texts


def _quoted(texts: Column) -> Column:
    return join([b'"', escape(texts, {ord('"'): b'""'}), b'"'])
