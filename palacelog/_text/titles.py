"""Short labels for longer texts."""

import re

from palacelog._text.statements.sentences import plain, sentences

_PREAMBLE = re.compile(
    r"(?i)(?:(?:ok(?:ay)?|so|oh|well|hmm+|great|thanks|now|and|also|yes|sure|please|maybe|first|"
    r"(?:can|could|would) (?:you|we)|let['’]?s|help me(?: to)?|i(?:['’]d| would) like (?:you )?to|"
    r"i want you to|we need to)\b[\s,.!:]*)+"
)
_NUMBERING = re.compile(r"^\(?\d{1,2}[.)] ", re.MULTILINE)


def clipped(text: str, length: int) -> str:
    """One line of at most `length` characters, cut between words where it has any."""
    line = " ".join(text[: length * 8].split())
    if len(line) <= length:
        return line
    head = line[: length - 3]
    return (head.rpartition(" ")[0] if " " in head[length // 2 :] else head).rstrip(",;:") + "..."


def asked_for(prompt: str, length: int) -> str:
    """The first sentences of a prompt that are a person's and not pasted, less their preamble."""
    said = ""
    lines = _NUMBERING.sub("", prompt[:2000]).splitlines()
    prompt = "\n".join(line if _is_typed(line) else "" for line in lines)
    for start, end in sentences(prompt):
        sentence = plain(prompt[start:end])
        preamble = None if said else _PREAMBLE.match(sentence)
        said = f"{said} {sentence[preamble.end() if preamble else 0 :]}".strip()
        if len(said.split()) >= 6:
            break
    return clipped(said, length)


def _is_typed(line: str) -> bool:
    """Pasted output begins with a bracket, a symbol or a time, or is mostly not letters."""
    line = line.strip()
    opens_well = line[:1].isalpha() or line.startswith(("/", "`", '"', "¿", "¡", "@", "- "))
    return opens_well and sum(one.isalnum() or one in " ,.?!'" for one in line) > 0.85 * len(line)
