"""What identifies an error from one run to the next, and a command from one spelling to the next.

A tool hook loads this module, so its patterns are left uncompiled. Raise the version of the lessons
projector after any change.
"""

import re

# Judged on two coding histories: with fewer words of its own, a line is "Found 1 error".
_MIN_WORDS = 2
_MAX_LINE = 300
_CUT = "[...]"
_COMPLAINS = (
    r"error|exception|fatal|panic|fail|cannot|can't|could not|couldn't|unable to|not found|denied"
    r"|refused|no such|undefined|unrecognized|unknown|invalid|illegal|missing|ignored|not permitted"
    r"|unexpected|rejected|timed out|not a |is not |does not |requires "
)
# What a host or a runner says around an error, and what only quotes the source or the command.
_FRAMING = (
    r"(?:command|chunk id|wall time|exit code|process|traceback|warning|hint|usage|ok|pass)\b"
    r"|[$>+|(\[<]|\d+ *[|│]|file \"|at |raise |=== "
)
_COMMON = frozenset(
    """
    error errors exception fatal panic fail fails failed failure failures found exit exited code
    status with script command test tests task build the and for was were some while running
    checks check emitted non zero returned process npm err make hook commit pre applying
    fixes unhandled between
    """.split()
)


def signature(output: str) -> str | None:
    """The first line that says what went wrong, without what differs between runs.

    None if no line says more than that something failed.
    """
    lines = output.splitlines()
    for number, line in enumerate(lines):
        if _CUT in lines[max(number - 1, 0) : number + 2]:  # It may be half of a line.
            continue
        line = re.sub(r"\x1b\[[0-9;]*m", "", line[:_MAX_LINE]).strip().lower()
        if re.search(_COMPLAINS, line) and not re.match(_FRAMING, line):
            line = re.sub(r"[^\s'\"`(=]*[/\\]", "", line)  # Folders.
            line = re.sub(r"\b(?:0x)?[0-9a-f]{7,}\b|(?<![a-z\d])\d[\d.:,]*(?:m?s\b)?", " ", line)
            words = re.findall(r"\w+", line)
            if len({word for word in words if len(word) > 2} - _COMMON) >= _MIN_WORDS:
                return " ".join(words)
    return None


def steps_of(command: str) -> list[tuple[str, ...]]:
    """The words of each program that a command line runs, without where its output goes."""
    line = re.sub(r"\d?>\s*(?:&\d|/dev/null)", " ", command.partition("\n")[0])
    steps = (tuple(step.partition("|")[0].split()) for step in re.split(r"&&|\|\||;", line))
    return [step for step in steps if step and step[0] not in ("cd", "echo")]


def command_key(command: str) -> str:
    """Equal for two runs of one command."""
    return " && ".join(" ".join(step) for step in steps_of(command))
