"""Counts in messages."""


def counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith(("ry", "ty", "py")) else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
