"""Cut a text into verbatim pieces at the places where a reader would.

The text is first outlined into blocks that are never cut: paragraphs, code fences and
definitions, or their lines, sentences and words when they are over the limit. The seam before each
block has a rank. Seams are then opened from the highest rank down, wherever a piece is still too
long, and seams of one rank in the order of a hash of the words that follow them. Nothing depends on
how far a seam is from the top of the file, so an edit cannot shift the cuts below it.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

# Ranks. The gaps leave room for subtracting a depth or an indentation.
_HEADING, _PARAGRAPH, _INTRODUCED, _INNER_PARAGRAPH, _LINE = 500, 400, 300, 299, 200
_SENTENCE, _WORD, _CLAUSE, _CHARACTER = 4, 3, 2, 1
_MAX_INDENT = 40
_MAX_RUN = 4  # A run without spaces stays whole up to this many times the limit.
# The shortest piece that a cut may leave, as a share of the limit: first the preferred one, and
# then the one accepted. A larger share gives fuller pieces, but lets an edit disturb more of its
# neighbours.
_MIN_SHARES = (0.35, 0.2)
_SCRIPTS = {"makefile", "dockerfile", "justfile", "gemfile", "rakefile", "jenkinsfile"}

_DEFINITION = re.compile(
    r"(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|final|abstract"
    r"|async|unsafe|override|local|data)\s+){0,5}"
    r"(?:def|class|func|fn|fun|function|interface|struct|enum|trait|impl|module|type)[ <]"
)
_COMMENT = ("#", "//", "/*", "*", "--", ";")
_CLOSER = (")", "]", "}")

_CJK = "\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_CJK_LETTER = "[\u3041-\u3096\u30a1-\u30fa\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
# Where a block that is over the limit comes apart, coarsest first. The group is what is left out.
_GAPS = (
    (_INNER_PARAGRAPH, re.compile(r"(?<=\S)([^\S\n]*+\n(?:[^\S\n]*+\n)++)")),
    (_LINE, re.compile(r"(?<=\S)([^\S\n]*+\n)")),
    (_SENTENCE, re.compile(r"[.!?…।؟][\"'”’»)\]]{0,3}+(\s++)")),
    (_SENTENCE, re.compile(r"[。！？][”’」』）]{0,3}+(\s*+)(?![。！？])")),
    (_WORD, re.compile(r"(?<=\S)(\s++)")),
    (_CLAUSE, re.compile(r"[，、；：]()")),
    (_CHARACTER, re.compile(f"(?<=[{_CJK}])()(?={_CJK_LETTER})")),
)
_INDENT = re.compile(r"\s*")


class Piece(NamedTuple):
    """`text[start:end]`, and the lines it lies on, counted from 1 and inclusive."""

    start: int
    end: int
    first_line: int
    last_line: int


class _Block(NamedTuple):
    start: int
    end: int
    rank: int  # Of the seam before the block.
    body: int  # What precedes this offset is a heading or a comment, and stays with the rest.


class _Markup(NamedTuple):
    heading: re.Pattern[str] | None = None  # The length of its first group is the depth.
    underlines: str = ""  # The characters that underline a heading, outermost first.
    fence: re.Pattern[str] | None = None


_MARKDOWN = _Markup(re.compile(r"(#{1,6})\s"), "=-", re.compile(r"`{3,}(?=[^`]*$)|~{3,}"))
_PLAIN = _MARKDOWN._replace(underlines="=-~", fence=re.compile(r"`{3,}(?=[^`]*$)"))
_MARKUPS = {
    **dict.fromkeys(["md", "markdown", "mdx", "mdc", "qmd", "rmd"], _MARKDOWN),
    **dict.fromkeys(["txt", "text"], _PLAIN),
    **dict.fromkeys(["rst", "rest"], _Markup(underlines="#*=-~^\"+'`")),
    **dict.fromkeys(["adoc", "asciidoc"], _Markup(re.compile(r"(={1,6})\s"))),
    "org": _Markup(re.compile(r"(\*{1,9})\s"), fence=re.compile(r"(?i)#\+begin_\w+")),
    "tex": _Markup(
        re.compile(r"\\(?=part\b|chapter\b|(?:sub)*section\b)((?:sub)*s?)"),
        fence=re.compile(r"\\begin\{(?:verbatim|lstlisting|minted|equation|align|tabular)\*?\}"),
    ),
}


def cut(text: str, *, name: str = "", limit: int = 1200) -> list[Piece]:
    """Return pieces of at most `limit` characters that hold all of `text` but its whitespace.

    `name` is a file name that hints at the syntax; without one the text is read as Markdown.
    Only a long run without spaces, such as a URL, makes a piece longer than the limit.
    """
    if limit < 1:
        raise ValueError("the limit must be positive")
    markup = _markup_of(name, text)
    outline = _outline_prose(text, markup, limit) if markup else _outline_code(text)
    blocks = [part for block in outline for part in _divide(text, block, limit)]
    if not blocks:
        return []
    pieces = []
    line, counted = 1, 0
    for first, after in pairwise(_choose_cuts(text, blocks, limit)):
        start, end = blocks[first].start, blocks[after - 1].end
        first_line = line + text.count("\n", counted, start)
        line, counted = first_line + text.count("\n", start, end), end
        pieces.append(Piece(start, end, first_line, line))
    return pieces


def _markup_of(name: str, text: str) -> _Markup | None:
    """Return how the text marks its headings, or None for source code and data."""
    base = re.split(r"[/\\]", name)[-1].lower()
    if not base:
        return _MARKDOWN
    if "." in base:
        return _MARKUPS.get(base.rpartition(".")[2])
    return None if base in _SCRIPTS or text.startswith("#!") else _PLAIN


def _lines(text: str) -> Iterator[tuple[int, int, int, str, bool]]:
    """Yield each line's start, end, indentation and words, and whether a blank line precedes it."""
    start, after_blank = 0, True
    for line in text.split("\n"):
        if words := line.strip():
            indent = line.index(words[0])
            yield start, start + indent + len(words), indent, words, after_blank
        after_blank = not words
        start += len(line) + 1


def _outline_prose(text: str, markup: _Markup, limit: int) -> Iterator[_Block]:
    held: _Block | None = None  # Headings that wait for their text.
    for block in _prose_blocks(text, markup):
        is_heading = block.body == block.end
        if held and block.start - held.start <= limit // 2:
            block = _Block(held.start, block.end, held.rank, block.body)
        elif held:
            yield held._replace(body=held.start)
        held = block if is_heading else None
        if not is_heading:
            yield block
    if held:
        yield held._replace(body=held.start)


def _prose_blocks(text: str, markup: _Markup) -> Iterator[_Block]:
    """Yield paragraphs, fences and headings. A heading is a block with an empty body."""
    start = end = rank = count = 0  # Of the open block, which has `count` lines.
    closer = previous = opening = ""
    for line_start, line_end, indent, words, after_blank in _lines(text):
        if closer:
            end = line_end
            if words.lower().startswith(closer) and not words[len(closer) :].strip("`~"):
                yield _Block(start, end, rank, start)
                closer, count = "", 0
            continue
        title_above = not after_blank and (count == 1 or (count == 2 and opening == words))
        if title_above and len(words) >= 3 and (depth := _underline_depth(words, markup)):
            yield _Block(start, line_end, _HEADING - depth, line_end)
            count = 0
            continue
        heading = markup.heading and not indent and markup.heading.match(words)
        fence = markup.fence and markup.fence.match(words)
        if count and (after_blank or heading or fence):
            yield _Block(start, end, rank, start)
            count = 0
        if heading:
            yield _Block(line_start, line_end, _HEADING - len(heading[1]), line_end)
        else:
            if not count:
                start, opening = line_start, words
                rank = _INTRODUCED if previous.endswith(":") else _PARAGRAPH - min(indent, 1)
            end, count = line_end, count + 1
            closer = fence[0].lower().replace("begin", "end") if fence else ""
        previous = "" if fence else words
    if count:
        yield _Block(start, end, rank, start)


def _underline_depth(words: str, markup: _Markup) -> int:
    return 0 if words.strip(words[0]) else markup.underlines.find(words[0]) + 1


def _outline_code(text: str) -> Iterator[_Block]:
    """Yield runs of lines, each begun by a blank line or by a definition with its preamble."""
    start = end = rank = body = 0
    preamble: tuple[int, int] | None = None  # Where it starts, and where the line before it ends.
    decorator_indent: int | None = None
    for line_start, line_end, indent, words, after_blank in _lines(text):
        level = _PARAGRAPH - 2 * min(indent, _MAX_INDENT)
        if after_blank:
            if end:
                yield _Block(start, end, rank, body)
            start = body = line_start
            rank = _INTRODUCED if words.startswith(_CLOSER) else level
            preamble = decorator_indent = None
        if decorator_indent is not None and (indent > decorator_indent or words[0] in _CLOSER):
            pass  # The arguments of a decorator.
        elif words[0] == "@" or words.startswith(_COMMENT):
            preamble = preamble or (line_start, end)
            decorator_indent = indent if words[0] == "@" else None
        else:
            if _DEFINITION.match(words):
                top, end_above = preamble or (line_start, end)
                if top > start:
                    yield _Block(start, end_above, rank, body)
                start, rank, body = top, level + 1, line_start
            preamble = decorator_indent = None
        end = line_end
    if end:
        yield _Block(start, end, rank, body)


def _divide(text: str, block: _Block, limit: int, stage: int = 0) -> Iterable[_Block]:
    """Return the block, or its largest parts that fit the limit."""
    start, end, rank, body = block
    if end - start <= limit:
        return (block,)
    first_word = _skip_space(text, body)
    if first_word - start > limit // 2:  # So long a preamble or indentation would crowd out text.
        body = first_word = _skip_space(text, start)
        if first_word - start > limit // 2:
            start = first_word
    if stage == len(_GAPS):
        if end - first_word <= _MAX_RUN * limit:
            return (_Block(start, end, rank, body),)
        edges = [start, *range(first_word + limit, end, limit), end]
        return [_Block(a, b, rank if a == start else 0, a) for a, b in pairwise(edges)]
    gap_rank, gaps = _GAPS[stage]
    parts: list[_Block] = []
    for gap in gaps.finditer(text, first_word, end):
        if first_word < gap.start(1) < end:
            parts += _divide(text, _Block(start, gap.start(1), rank, body), limit, stage + 1)
            start = body = gap.end(1)
            rank = gap_rank
            if gap_rank >= _LINE:
                rank -= _seam_penalty(text, gap.start(1), start)
    parts += _divide(text, _Block(start, end, rank, body), limit, stage + 1)
    return parts


def _skip_space(text: str, start: int) -> int:
    indent = _INDENT.match(text, start)
    return indent.end() if indent else start


def _seam_penalty(text: str, end_above: int, line_start: int) -> int:
    """Tell how poor a line is to start a piece with: nested, or in the middle of something."""
    first_word = _skip_space(text, line_start)
    if text[first_word] in _CLOSER:
        return 2 * _MAX_INDENT + 2
    unfinished = 0 if text[end_above - 1] in ".!?。;}" else 1
    return 2 * min(first_word - line_start, _MAX_INDENT) + unfinished


def _choose_cuts(text: str, blocks: list[_Block], limit: int) -> list[int]:
    """Return the indexes of the blocks that start a piece, and then the number of blocks."""
    cuts = [0, len(blocks)]
    starts, ends = [block.start for block in blocks], [block.end for block in blocks]

    def open_seams(seams: list[int], shortest: int) -> list[int]:
        """Cut where a piece is too long. Return the seams that would leave too short a one."""
        refused = []
        for seam in seams:
            place = bisect(cuts, seam)
            start, end = starts[cuts[place - 1]], ends[cuts[place] - 1]
            if end - start <= limit:
                continue
            if min(ends[seam - 1] - start, end - starts[seam]) >= shortest:
                cuts.insert(place, seam)
            else:
                refused.append(seam)
        return refused

    by_rank = defaultdict(list)
    for seam in range(1, len(blocks)):
        by_rank[blocks[seam].rank].append(seam)
    last_resort = []
    for rank in sorted(by_rank, reverse=True):
        seams = open_seams(by_rank[rank], len(text))  # Only those still needed are hashed.
        seams.sort(key=lambda seam: _tie_breaker(text, blocks[seam]))
        for share in _MIN_SHARES:
            seams = open_seams(seams, int(limit * share))
        last_resort += seams
    open_seams(last_resort, 0)
    return cuts


def _tie_breaker(text: str, block: _Block) -> list[int]:
    """Order seams of one rank by a hash of the block's first words, then of ever more of them.

    An edit further into a block therefore leaves its place alone.
    """
    data = text[block.start : max(block.end, block.start + 32)].lstrip().encode(errors="replace")
    sizes = (16, 32, 64, 128, None) if len(data) > 32 else (16, None)
    # A CRC is linear, so numbered paragraphs would draw a pattern without the multiplication.
    return [crc32(data[:size]) * 0x9E3779B1 & 0xFFFFFFFF for size in sizes]
