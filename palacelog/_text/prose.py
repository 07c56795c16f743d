"""Telling a document from source code, and finding the prose inside the code."""

import re

_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".rst", ".org", ".adoc")
_COMMENT = re.compile(
    r'"""([^"]{1,400})"""|((?:^[ \t]*(?:#|//[/!]?|/?\*\*?) [^\n]*\n?){1,20})', re.MULTILINE
)
_MARK = re.compile(r"^[ \t]*(?:#|//[/!]?|/?\*\*?)? ?|\*/", re.MULTILINE)


def is_prose(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES)


def comments(code: str) -> list[str]:
    return [_MARK.sub("", found[1] or found[2]).strip() for found in _COMMENT.finditer(code)]
