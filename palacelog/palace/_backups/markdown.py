"""The live drawers as Markdown for people: a folder for each wing, and a file for each room."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from palacelog._errors import PalaceError, UsageError
from palacelog._layout import Layout, private_file, private_folder
from palacelog._results.backups import Exported
from palacelog._results.basic import Drawer
from palacelog._text.counting import counted
from palacelog._text.names import make_id, name_key
from palacelog.palace._backups.files import scratch_in

_MOST_NAME_BYTES = 80
_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")
_MARKUP = re.compile(r"[\\`*_\[\]<>#|&~]")


def export_markdown(layout: Layout, drawers: Sequence[Drawer], target: Path) -> Exported:
    if target.is_relative_to(layout.root):
        raise UsageError(f"{target} is inside the palace; choose a place outside it")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise PalaceError(f"{target} is not an empty folder; name an empty or new one")
    wings: dict[str, dict[str, list[Drawer]]] = defaultdict(lambda: defaultdict(list))
    for drawer in drawers:
        wings[drawer.wing][drawer.room].append(drawer)
    with scratch_in(private_folder(target)) as scratch:
        index = ["# Palace"]
        for wing, folder in _file_names(wings).items():
            index.append(f"\n## {_plain(wing)}\n")
            for room, stem in _file_names(wings[wing]).items():
                held, name = wings[wing][room], f"{folder}/{stem}.md"
                _write(scratch / name, [f"# {_plain(wing)} / {_plain(room)}", *map(_section, held)])
                index.append(f"- [{_plain(room)}]({quote(name)}): {counted(len(held), 'drawer')}")
        for folder_written in list(scratch.iterdir()):
            folder_written.rename(target / folder_written.name)
        _write(target / "index.md", index)  # Last, so that only a whole export has one.
    return Exported(path=str(target), format="markdown", count=len(drawers))


def _file_names(names: Iterable[str]) -> dict[str, str]:
    """Names that every file system takes, and that differ even where case is ignored."""
    files: dict[str, str] = {}
    for name in sorted(names):
        key = name_key(name)
        safe = re.sub(r"[^\w-]+", "-", key).strip("-")
        safe = safe.encode()[:_MOST_NAME_BYTES].decode(errors="ignore")
        is_plain = safe == key and safe not in files.values() and not _DEVICE.fullmatch(safe)
        # No name's key has an underscore, so these cannot meet a plain one.
        files[name] = safe if is_plain and safe else f"{safe}_{make_id(name)[:10]}"
    return files


def _section(drawer: Drawer) -> str:
    source = drawer.source and drawer.source + (f":{drawer.line}" if drawer.line else "")
    details = [drawer.time, drawer.kind, drawer.hall, source, drawer.id]
    # A fence keeps the words as they are, and a viewer from loading what they link to.
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", drawer.text)), default=0))
    return (
        f"\n## {_plain(drawer.title or drawer.short_id)}\n\n"
        f"{' · '.join(_plain(one) for one in details if one)}\n\n"
        f"{fence}text\n{drawer.text}\n{fence}"
    )


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _write(path: Path, lines: Sequence[str]) -> None:
    private_file(path).write_bytes(("\n".join(lines) + "\n").encode(errors="replace"))
