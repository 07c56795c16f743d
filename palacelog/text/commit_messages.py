"""The message of a commit or a pull request, from the tool call or the reply that wrote it.

Capture hooks import this module, so it compiles no pattern when it loads.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_PULL_REQUEST = r"\b[pm]r\s+(?:create|edit|update)\b"
_MAY_WRITE = rf"\bcommit\b|{_PULL_REQUEST}"
_HEREDOC = (
    r"(?ms)(?<!<)<<-?[ \t]*\\?(['\"]?)(?P<end>[A-Za-z_][\w-]*)\1(?P<rest>[^\n]*)\n"
    r"(?P<body>.*?)(?:^[ \t]*(?P=end)(?=[ \t\r]*$|\))|\Z)"
    r"|@(?P<quote>['\"])\r?\n(?P<string>.*?)(?:^(?P=quote)@|\Z)"  # PowerShell's.
)
_HELD = r"\0(\d+)\0"
_QUOTED = r"\$'(?:[^'\\]|\\.)*+'|'[^']*+'|\"(?:[^\"\\]|\\.)*+\"|\\."
_TOKEN = rf"(?s)(?P<word>(?:{_QUOTED}|[^\s;&|()<>'\"\\])++)|[;&|()\n]"
_PRINTED_HASH = r"(?m)^\[[^\[\]\n]+ ([0-9a-f]{7,64})\] "
_PULL_REQUEST_TOOL = r"(?:create|update|edit)_?(?:pull_?request|merge_?request|pr)$"
_COMMITS = r"\bgit(?:\.exe)?(?:\s+-[cC]\s+\S+|\s+--\S+)*\s+commit(?![\w-])"
_FENCED = r"(?ms)^[ \t]*(```+|~~~+)[^\n]*\n(.*?)^[ \t]*\1"
_SET_APART = r"(?m)`([^`\n]+)`|\*\*([^*`\n]+)\*\*|[\"“]([^\"”`\n]+)[\"”]|^>[ \t]*([^`*\n]+)$"
_COMMIT_TOOL = r"(?:(?:git|create)_?commit|push_files|create_or_update_file)$"


def message_of(name: str, arguments: Mapping[str, Any], command: str) -> str:
    """Every message that a call gives to a commit or a pull request, with blank lines between."""
    if command:
        parts = list(_in_command(command)) if re.search(_MAY_WRITE, command) else []
    elif re.search(_PULL_REQUEST_TOOL, name.lower()):
        parts = [arguments.get(key, "") for key in ("title", "body", "description")]
    elif re.search(_COMMIT_TOOL, name.lower()):
        parts = [arguments.get(key, "") for key in ("message", "commit_message")]
    else:
        parts = []
    text = "\n\n".join(part.strip() for part in parts if isinstance(part, str) and part.strip())
    # The privacy filter would not see a tag that stands outside the message.
    return text if command.lower().count("<private") <= text.lower().count("<private") else ""


def printed_hashes(output: str) -> tuple[str, ...]:
    """Those of the lines such as `[main 1a2b3c4] Subject`."""
    return tuple(dict.fromkeys(re.findall(_PRINTED_HASH, output)))


def makes_commit(name: str, command: str) -> bool:
    """Whether a call commits, with or without a message."""
    return bool(re.search(_COMMITS, command) if command else re.search(_COMMIT_TOOL, name.lower()))


def makes_pull_request(name: str, command: str) -> bool:
    found = re.search(_PULL_REQUEST, command) or re.search(_PULL_REQUEST_TOOL, name.lower())
    return bool(found)


def proposed_subjects(reply: str) -> Iterator[str]:
    """What a reply that speaks of committing sets apart, and a person might take as a subject."""
    if "commit" not in reply.lower():
        return
    for _, block in re.findall(_FENCED, reply):
        yield from first_lines(message_of("", {}, block) or block)
    for spans in re.findall(_SET_APART, re.sub(_FENCED, "", reply)):
        span = "".join(spans)
        yield from first_lines(message_of("", {}, span) or span)


def first_lines(text: str) -> list[str]:
    """That of each paragraph. Where messages were joined, their subjects are among these."""
    paragraphs = (paragraph.strip() for paragraph in re.split(r"\n\s*\n", text))
    return [paragraph.partition("\n")[0] for paragraph in paragraphs if paragraph]


def _in_command(command: str) -> Iterator[str]:
    """A heredoc's body may hold any quote, so a number stands for it while words are split."""
    bodies: list[str] = []

    def held(found: re.Match[str]) -> str:
        bodies.append(found["body"] or found["string"] or "")
        return f"{' ' if found['end'] else ''}\0{len(bodies) - 1}\0{found['rest'] or ''}"

    line = re.sub(_HEREDOC, held, command.replace("\0", ""))
    line = re.sub(r"\$\(\s*cat\s*(\0\d+\0)\s*\)", r"\1", line)
    programs: list[list[str]] = [[]]
    for token in re.finditer(_TOKEN, line):
        if not token["word"]:
            programs += [[]] if programs[-1] else []
        elif word := re.sub(f"(?s){_QUOTED}", _unquoted, token["word"]):
            programs[-1].append(word)
    for at in range(len(programs)):
        for text in _given_to(programs[at], programs[:at]):
            yield re.sub(_HELD, lambda number: bodies[int(number[1])], text)


def _given_to(words: Sequence[str], earlier: Sequence[Sequence[str]]) -> Iterator[str]:
    names = [word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe") for word in words]
    if "git" in names and "commit" in words[names.index("git") :]:
        yield from _values(words, r"--message|-[aqsnve]*m")
        files = _values(words, r"--file|-[aqsnve]*F")
    elif {"gh", "glab"} & {*names} and re.search(_PULL_REQUEST, " ".join(words)):
        yield from _values(words, r"--title|-t")
        yield from _values(words, r"--body|-b" if "gh" in names else r"--description|-d")
        files = _values(words, r"--body-file|-F")
    else:
        return
    for file in files:
        is_piped = file in ("-", "/dev/stdin")
        writers = [words, *earlier[-1:]] if is_piped else [e for e in earlier[::-1] if file in e]
        yield next(filter(None, (_written_by(writer, file) for writer in writers)), "")


def _written_by(words: Sequence[str], file: str) -> str:
    if heredoc := next((word for word in words if re.fullmatch(_HELD, word)), None):
        return heredoc
    if words[0] not in ("echo", "printf"):
        return ""
    said = (
        word for word in words[1:] if word != file and not re.fullmatch(r"-\w|%s(?:\\n)*", word)
    )
    return "\n".join(said).replace("\\n", "\n")


def _values(words: Sequence[str], option: str) -> Iterator[str]:
    """An option's values, as in `-m text`, `-mtext` and `--message=text`."""
    rest = iter(words)
    for word in rest:
        if re.fullmatch(option, word):
            yield next(rest, "")
        elif (found := re.match(option, word)) and (word[1] != "-" or word[found.end()] == "="):
            yield word[found.end() :].removeprefix("=")


def _unquoted(found: re.Match[str]) -> str:
    piece = found[0]
    if piece[0] == "\\":
        return piece[1].strip("\n")
    if piece[0] == "'":
        return piece[1:-1]
    if piece[0] == '"':
        return re.sub(r"\\(?:([\"\\$`])|\n)", r"\1", piece[1:-1])
    return re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), piece[2:-1])
