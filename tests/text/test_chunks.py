import os
import random
import subprocess
import sys
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palacelog.text.chunks import Piece, cut

WORDS = "apple pear plum crate van depot route ripe late order the a of delivers weighs".split()
NAMES = ["", "a.md", "a.rst", "a.org", "a.tex", "a.py", "NOTES"]


def texts(text, **options):
    return [text[piece.start : piece.end] for piece in cut(text, **options)]


def prose(size, seed=0):
    return " ".join(random.Random(seed).choices(WORDS, k=size))[: size - 1].strip() + "."


def handbook(size):
    return [f"This paragraph of the handbook is number {n}: {prose(size, n)}" for n in range(100)]


FRAGMENTS = st.sampled_from(
    [
        *["\n", "\n", "\n\n", " ", "    ", "\t", "\r\n", "\x0c", "\u2028", "\u3000", " " * 90],
        *["# ", "## Title", "* Title", "=====", "---", "```", "~~~", "\\section{A}", "note:"],
        *["#+begin_src", "#+end_src", "def f():", "class A:", "@wrap(", ")", "// why", "}"],
        *["word", "Two words. ", "é", "😀", "\ud800", "x" * 70, "果物", "。", "、", prose(150)],
    ]
)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(FRAGMENTS, min_size=8, max_size=80), st.sampled_from(NAMES), st.integers(1, 200))
def test_pieces_are_ordered_slices_that_hold_everything_but_whitespace(fragments, name, limit):
    text = "".join(fragments)
    done = 0
    for start, end, first_line, last_line in cut(text, name=name, limit=limit):
        piece = text[start:end]
        assert done <= start < end
        assert not text[done:start].strip()
        assert piece.split("\n")[0].strip()
        assert piece == piece.rstrip()
        assert first_line == text.count("\n", 0, start) + 1
        assert last_line == text.count("\n", 0, end) + 1
        assert len(piece) <= limit or max(map(len, piece.split())) >= limit // 2
        done = end
    assert not text[done:].strip()


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(FRAGMENTS.filter(str.isascii), min_size=20, max_size=80), st.sampled_from(NAMES))
def test_no_word_is_cut(fragments, name):
    text = " ".join(fragments)
    assert " ".join(texts(text, name=name, limit=80)).split() == text.split()


def test_a_blank_text_has_no_pieces():
    assert cut("") == cut(" \n\t\n") == []


def test_a_short_text_is_one_piece_that_keeps_its_indentation():
    assert cut("\n\n  buy pears\n\n# Later\nplums \n\n") == [Piece(2, 28, 3, 6)]


@pytest.mark.parametrize(
    ("name", "heading"),
    [
        ("", "## Part {}"),
        ("a.md", "Part {}\n------"),
        ("docs/a.RST", "Part {}\n~~~~~~"),
        ("a.rst", "======\nPart {}\n======"),
        ("a.org", "** Part {}"),
        ("a.tex", "\\subsection{{Part {}}}"),
    ],
)
def test_sections_are_cut_at_their_headings(name, heading):
    sections = [f"{heading.format(n)}\n\n{prose(450, n)}\n\n{prose(450, -n)}" for n in range(8)]
    assert texts("\n\n".join(sections), name=name) == sections


@pytest.mark.parametrize("size", [1195, 3000])
def test_headings_stay_with_a_paragraph_that_leaves_them_no_room(size):
    pieces = texts(f"{prose(600)}\n\n# Fruit\n\n## Pears\n\n{prose(size)}")
    assert pieces[1].startswith("# Fruit\n\n## Pears\n\n" + prose(size)[:100])


def test_a_fence_that_fits_stays_whole_and_with_its_introduction():
    fence = "Run this:\n\n```sh\n" + "\n\n".join(f"# step\n{prose(90, n)}" for n in range(9))
    fence += "\n```"
    assert fence in texts(f"{prose(700)}\n\n{fence}\n\n{prose(700)}")


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("indent", ["", "    "])
def test_definitions_keep_their_comments_and_decorators(gap, indent):
    def definition(n):
        lines = ["# Why.", "@retry(", "    times=3,", ")", f"def step_{n}():"]
        lines += [f"    a = {prose(400, n)!r}", "", f"    return {prose(400, -n)!r}"]
        return "\n".join(line and indent + line for line in lines)

    definitions = [definition(n) for n in range(6)]
    if indent:
        definitions[0] = f"class Steps:{gap}{definitions[0]}"
    assert texts(gap.join(definitions), name="steps.py") == definitions


def test_a_long_paragraph_is_cut_at_lines_and_a_long_line_at_sentences():
    lines = [f"{prose(60, n)} {prose(60, -n)[:-1]}" for n in range(40)]
    assert "\n".join(texts("\n".join(lines))) == "\n".join(lines)
    assert all(piece.endswith(".") for piece in texts(" ".join(lines))[:-1])


def test_text_without_spaces_is_cut_at_its_punctuation():
    pieces = texts("".join(f"第{n}箱りんごは、明日 API で届きます。" for n in range(300)))
    assert all(piece.endswith("。") and len(piece) <= 1200 for piece in pieces)
    assert max(map(len, texts("果物配達" * 500))) <= 1200


def test_a_long_address_stays_whole_but_an_endless_run_does_not():
    address = "https://example.org/" + "a1/" * 700
    assert any(address in piece for piece in texts(f"See {address} for more."))
    assert max(map(len, texts("x" * 20_000))) == 1200


@pytest.mark.parametrize("size", [60, 200, 320])
def test_pieces_are_neither_tiny_nor_over_the_limit(size):
    sizes = [len(piece) for piece in texts("\n\n".join(handbook(size)))]
    assert 240 <= min(sizes) <= max(sizes) <= 1200
    assert 650 <= mean(sizes) <= 950


@pytest.mark.parametrize("size", [60, 200, 450])
@pytest.mark.parametrize(
    ("edit", "mean_lost"),
    [
        (lambda paragraph: [paragraph + " Also quinces."], 1.1),
        (lambda paragraph: ["Quinces first. " + paragraph], 2.5),
        (lambda paragraph: [paragraph, prose(200)], 2),
        (lambda paragraph: [], 2),
    ],
    ids=["extended", "reworded", "inserted", "deleted"],
)
def test_an_edit_disturbs_only_the_pieces_around_it(size, edit, mean_lost):
    paragraphs = handbook(size)
    before = set(texts("\n\n".join(paragraphs)))
    lost = []
    for n in range(0, len(paragraphs), 3):
        edited = [*paragraphs[:n], *edit(paragraphs[n]), *paragraphs[n + 1 :]]
        lost.append(len(before - set(texts("\n\n".join(edited)))))
    assert mean(lost) <= mean_lost
    assert max(lost) <= 5


@pytest.mark.parametrize("unit", ["a\n", "a\n\n", "# a\n", "a ", "```\n", " ", "@a\n", "."])
@pytest.mark.parametrize("name", ["", "a.py"])
def test_a_monotonous_text_is_cut_too(unit, name):
    pieces = texts(f"a{unit * 10_000}a", name=name)
    assert 2 <= len(pieces) <= 120
    assert max(map(len, pieces)) <= 1200


def test_another_process_cuts_at_the_same_places():
    text = "\n\n".join(handbook(100))
    program = "from palacelog.text.chunks import cut; print(cut(open(0).read()))"
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    output = subprocess.check_output(
        [sys.executable, "-c", program], input=text, text=True, env=environment
    )
    assert output.strip() == str(cut(text))
