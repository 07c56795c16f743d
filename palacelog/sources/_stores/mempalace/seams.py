"""Private text that MemPalace cut in two.

The ledger filters each drawer alone, and cannot tell that a chunk starts inside a private span or
in the middle of a key. So the chunks of one source are put together again and judged as a whole.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from palacelog.ledger._privacy.filter import private_spans
from palacelog.ledger._privacy.matching import Span
from palacelog.ledger._privacy.secrets import find_secrets
from palacelog.sources._stores.model import Memory

_OVERLAPS = range(400, 15, -1)


def without_cut_spans(chunks: Sequence[Memory]) -> Iterator[Memory]:
    """Take out of each chunk what it holds of a span that it does not hold whole."""
    if len(chunks) == 1:
        yield chunks[0]
        return
    whole, starts = _stitched(chunks)
    spans = [*private_spans(whole, True), *find_secrets(whole, lambda _: False)]
    if chunks[0].kind == "exchange":  # An unclosed tag hides the rest of its exchange.
        asked = [at for at, one in zip(starts, chunks, strict=True) if one.text.startswith("> ")]
        for first, last in pairwise([0, *asked, len(whole)]):
            found = private_spans(whole[first:last].rstrip(), False)
            spans += [(first + start, first + end, kind) for start, end, kind in found]
    spans = sorted(set(spans))
    for start, chunk in zip(starts, chunks, strict=True):
        end = start + len(chunk.text)
        cut = [
            (first - start, last - start, kind)
            for first, last, kind in spans
            if first < end and start < last and (first < start or end < last)
        ]
        yield _without(chunk, cut) if cut else chunk


def _stitched(chunks: Sequence[Memory]) -> tuple[str, list[int]]:
    """The text that the chunks were cut from, as near as can be told, and where each starts."""
    pieces, starts, length, previous = [], [], 0, ""
    for chunk in chunks:
        text = chunk.text
        shared = _overlap(previous, text) if chunk.kind == "file" else 0
        # A long exchange is cut at any character. Every other cut is at a line's end.
        runs_on = shared or (chunk.kind == "exchange" and not text.startswith("> "))
        pieces.append(text[shared:] if runs_on else f"\n{text}")
        length += len(pieces[-1])
        starts.append(length - len(text))
        previous = text
    return "".join(pieces), starts


def _overlap(before: str, after: str) -> int:
    sizes = (size for size in _OVERLAPS if size <= len(after) and before.endswith(after[:size]))
    return next(sizes, 0)


def _without(chunk: Memory, spans: Sequence[Span]) -> Memory:
    pieces, kinds, position = [], [], 0
    for start, end, kind in spans:
        if max(start, 0) >= position:
            mark = "" if kind == "private" else f"[REDACTED:{kind}]"
            pieces += [chunk.text[position : max(start, 0)], mark]
            kinds.append(kind)
        position = max(position, end)
    return replace(chunk, text="".join([*pieces, chunk.text[position:]]), removed=tuple(kinds))
