"""Which signals of a session have been dealt with, where a host gives them again and again."""

from palacelog._layout import Layout, private_file


class DealtWith:
    def __init__(self, layout: Layout, conversation: str) -> None:
        self._path = layout.state / "heard" / conversation
        self._marks: set[str] | None = None

    def has(self, mark: str) -> bool:
        if self._marks is None:
            text = self._path.read_text("ascii", errors="replace") if self._path.exists() else ""
            self._marks = set(text.splitlines())
        return mark in self._marks

    def add(self, mark: str) -> None:
        with private_file(self._path).open("a", encoding="ascii") as file:
            file.write(f"{mark}\n")
