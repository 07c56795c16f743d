"""Taking an assistant's Markdown apart: its lines, their sentences, and the words that count."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from palacelog.text.headlines import readable
from palacelog.text.sentences import sentences_between
from palacelog.text.terms import stop_words_of

READ_OF_A_REPLY = 3600
"""No rule reads more characters than this."""
_BULLET = re.compile(r"(?:[-*+•]|\d{1,2}[.)])\s+(?:\[[ xX]\]\s+)?")
_HEADING = re.compile(r"#{1,6}\s+(.+)|\*\*([^*]{1,120}(?<![.!:]))\*\*$")
_BOLD_LABEL = re.compile(r"\*\*((?:[^* ]+ ){0,3}[^* ]+)(?:\.\*\*|\*\*\.) +(?=\S)")
_NOT_PROSE = re.compile(r"[|>{}<$]|[-=*_─]{3}|::|\"[\w-]+\":")
_WORD = re.compile(r"[^\W\d_][\w'’./-]*\w|\d[\w.]{2,}")
UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{2}")
# Words that any report of any work has, and so name no subject.
EMPTY_WORDS = frozenset(
    """
    a about above actual actually add added addressed after again against all already also an and
    another answer any anything applied are as at back based be been before below best better big
    both bottom breakdown brief build builds but by can can't case change changed changes check
    checked checks clean cleanly clear code compiles complete completed confirmed correct correctly
    could couple current currently details did didn't different do does doesn't doing don't done
    each eight else enough errors even everything exactly existing expected failures few file files
    final finding findings fine first five fix fixed fixes following for found four from full fully
    get go good got great green had has have here here's honest how i i'd i'm i've idea if
    implementation implemented important in including instead into is isn't issue issues it it's
    items its just key know last left like line lint linter linting little look looks made main
    make makes many me more most mostly much my need needed needs new next no not note nothing now
    of ok okay on one ones only option options or other our out over overall overview part pass
    passed passes passing picture place point points pretty problem problems question quick ran
    read ready real really reason recap remaining result results review reviewed right run same
    second see sense set seven several short should simple since six small so some something state
    status step steps still successfully suite summary sure take test tests than that that's the
    their them then there there's these they thing things think this those three through to too
    two typecheck up update updated updates us verified version very want was way ways we well
    were what what's when where which while why will with work worked working works worth would
    yes yet you you're your zero
    """.split()
)
VERDICT = re.compile(
    r"(?i)(?:(?:yes|yeah|yep|no|nope|ok(?:ay)?|sure|right|correct|exactly|agreed|perfect|great|"
    r"excellent|good|nice|thanks|sorry|confirmed|indeed|ah|hmm+|so|well|actually|honestly|"
    r"(?:all |both )?(?:done|fixed|clean|green|set|good)|(?:found|got) it|not (?:quite|really|yet)|"
    r"(?:good|great|nice|fair) (?:catch|call|point|question|news|idea|instinct)|my (?:bad|mistake)|"
    r"(?:you['’]re|you are|you were|that['’]s) (?:absolutely )?(?:right|correct)|in short|overall)"
    r"(?:[,.!:;]\s+|\s*[—–]\s*|\s-\s)(?:(?:and|but) )?)+"
)


class Line(NamedTuple):
    text: str
    kind: str
    """heading, item or paragraph."""
    indent: int = 0


def substance(text: str) -> list[str]:
    """The different words of a text that could name a subject."""
    words = [*_WORD.findall(text.lower().replace("’", "'")), *UNSPACED.findall(text)]
    common = stop_words_of({*words})
    return [
        word
        for word in dict.fromkeys(words)
        if not (word in EMPTY_WORDS or word in common or word.isdecimal())
    ]


def lines_of(text: str) -> list[Line]:
    """The headings, items and paragraphs outside code and tables."""
    lines: list[Line] = []
    is_code = goes_on = False
    for raw in text[:READ_OF_A_REPLY].split("\n"):
        line = raw.strip()
        indent = len(raw) - len(raw.lstrip())
        follows, goes_on = goes_on, False
        if line.startswith(("```", "~~~")):
            is_code = not is_code
            lines.append(Line("", "paragraph"))  # No list is introduced across it.
        elif is_code or not line:
            continue
        elif _NOT_PROSE.match(line):
            lines += [Line("", "paragraph")] if line[0] in "|>" else []
        elif heading := _HEADING.match(line):
            title = heading[1] or heading[2]
            lines.append(
                Line(_BULLET.sub("", title, count=1) if title[0].isdigit() else title, "heading")
            )
        elif bullet := _BULLET.match(line):
            lines.append(Line(line[bullet.end() :], "item", indent))
            goes_on = True
        elif follows and line[0].islower() and lines[-1].text[-1:] not in ".:":
            lines[-1] = lines[-1]._replace(text=f"{lines[-1].text} {line}")
            goes_on = True
        else:
            lines.append(Line(re.sub(r"^(\*\*)?\d{1,2}\. ", r"\1", line), "paragraph", indent))
            goes_on = True
    if len(text) >= READ_OF_A_REPLY and len(lines) > 1:
        lines.pop()
    return lines


def sentences_of(line: str) -> Iterator[str]:
    """As they are read. A short label in bold stays with the sentence after it."""
    if (label := _BOLD_LABEL.match(line)) and not VERDICT.match(f"{label[1]}. "):
        line = f"{label[1]}: {line[label.end() :]}"
    for start, end in sentences_between(line, 0, len(line)):
        if sentence := readable(line[start:end]):
            yield sentence
