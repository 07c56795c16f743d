"""What Chroma needs of this Python, which can be asked without loading it."""

import sqlite3

_MIN_SQLITE = (3, 35)  # Chroma refuses to be imported with an older one.

NEWER_SQLITE = "Install palacelog on a Python with a newer SQLite, such as one from uv or conda."


def sqlite_problem() -> str | None:
    if sqlite3.sqlite_version_info >= _MIN_SQLITE:
        return None
    found, needed = (".".join(map(str, v)) for v in (sqlite3.sqlite_version_info, _MIN_SQLITE))
    return f"this Python has SQLite {found}, and Chroma needs {needed} or later"
