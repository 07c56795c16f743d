"""Finding a project whose memories lie in two wings, by what the ledger says of their places.

It only ever suggests a merge. A wrong suggestion costs more than a missing one, so a similar name
is never evidence by itself.
"""

import os
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from palacelog.ledger.events import ConversationMined, ProjectLocated, WingRenamed
from palacelog.ledger.renamings import Renamings
from palacelog.ledger.store import Ledger
from palacelog.sources.files.repository import checkout_at, first_commit, project_name
from palacelog.sources.git.run import ask_git
from palacelog.text.names import GENERAL, name_key
from palacelog.text.paths import is_any_home, is_on_this_disk, is_within, resolved

_Link = tuple[str, str, str]
"""The keys of two wings, and why they seem to be one project."""


class Split(NamedTuple):
    wing: str
    into: str
    evidence: str

    @property
    def message(self) -> str:
        return f"The wings {self.wing!r} and {self.into!r} seem to be one project: {self.evidence}"

    @property
    def fix(self) -> str:
        names = [self.wing, self.into]
        end_of_options = ["--"] if any(name.startswith("-") for name in names) else []
        return f"If so, run `{shlex.join(['palacelog', 'merge-wings', *end_of_options, *names])}`."


def find_splits(
    ledger: Ledger,
    sizes: Mapping[str, int],
    confidential: Sequence[str],
    among: Collection[str] | None = None,
) -> list[Split]:
    """The merges that would join each split project, or those that have a wing `among` some.

    `sizes` counts each wing's drawers. The smaller wings go into the largest, and all of the merges
    can be run in any order. A confidential wing is never a part of one.
    """
    current = Renamings(ledger.all_live(WingRenamed)).current
    left_out = {GENERAL, *map(current, confidential)}
    names = {name_key(name): name for name in sizes if current(name) not in left_out}
    asked = names.keys() if among is None else names.keys() & set(map(current, among))
    if len(names) < 2 or not asked:
        return []
    locations = [
        (wing, location)
        for location in ledger.all_live(ProjectLocated)
        if (wing := current(location.wing)) in names and not is_any_home(location.path)
    ]
    branches: dict[tuple[str, str], set[str]] = defaultdict(set)
    for chat in ledger.all_live(ConversationMined):
        if chat.cwd and (wing := current(chat.wing)) in names and not is_any_home(chat.cwd):
            branches[wing, resolved(chat.cwd)].update(filter(None, [chat.branch]))
    places = {*branches, *((wing, resolved(location.path)) for wing, location in locations)}
    roots = [location.path for _, location in locations]
    links = [
        *_same_repository(locations if asked & {wing for wing, _ in locations} else ()),
        *_same_folder(places, roots),
        *_removed_worktrees(branches, places),
    ]
    splits: list[Split] = []
    left = sorted(names, key=lambda key: (-sizes[names[key]], key))
    while left:
        into, found = left[0], _reached_from(left[0], links)
        left = [key for key in left[1:] if key not in found]
        if asked & {into, *found}:
            splits += (Split(names[key], names[into], why) for key, why in found.items())
    return splits


def _reached_from(first: str, links: Sequence[_Link]) -> dict[str, str]:
    """The other wings that links lead to, each with the evidence of the link that did."""
    reached, found = [first], {}
    for wing in reached:
        for *pair, evidence in links:
            for other in pair if wing in pair else ():
                if other not in reached:
                    reached.append(other)
                    found[other] = evidence
    return found


def _same_repository(locations: Sequence[tuple[str, ProjectLocated]]) -> Iterator[_Link]:
    seen: dict[str, tuple[str, str]] = {}
    for wing, location in locations:
        commit = location.first_commit
        if not commit and (
            checkout := _is_here(location.path) and checkout_at(Path(location.path))
        ):
            commit = first_commit(checkout)
        marks = (
            location.remote and f"have the remote {location.remote}",
            commit and f"begin with the commit {commit[:12]}",
        )
        for mark in filter(None, marks):
            other, path = seen.setdefault(mark, (wing, location.path))
            if other != wing:
                yield other, wing, f"{path} and {location.path} both {mark}"


def _same_folder(places: Collection[tuple[str, str]], roots: Sequence[str]) -> Iterator[_Link]:
    """One folder in two wings, or two folders side by side whose names differ in punctuation.

    Three things look alike and are left out: a wing in which the user collects several projects,
    a folder such as `/workspace` that has held one project after another, and a part of a
    repository that was given a wing of its own.
    """
    projects: dict[str, set[str]] = defaultdict(set)
    for wing, folder in places:
        projects[wing].add(_letters(project_name(folder)))
    by_folder: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for wing, folder in sorted(places):
        is_collection = len(projects[wing]) > 1 and _letters(wing) not in projects[wing]
        is_part = any(is_within(folder, root) and folder != resolved(root) for root in roots)
        if not (is_collection or is_part):
            above, name = posixpath.split(folder)
            by_folder[above, _letters(name)].setdefault(wing, folder)
    for (_, name), folders in by_folder.items():
        is_reused = len({_letters(wing) for wing in folders} - {name}) > 1
        for (one, here), (other, there) in () if is_reused else combinations(folders.items(), 2):
            if here == there:
                yield one, other, f"both hold work from {here}"
            elif not (_is_here(here) and _is_here(there)):
                yield one, other, f"{here} and {there} look like one folder that was renamed"


def _removed_worktrees(
    branches: Mapping[tuple[str, str], set[str]], places: Collection[tuple[str, str]]
) -> Iterator[_Link]:
    """A folder that is gone, gave a wing its name, and was a worktree of another wing's project.

    Git may still list it. Otherwise it has to be named after its branch, and its path after the
    project, as `../orchard-login` and `../orchard.worktrees/login` are for the branch `fix/login`.
    """
    gone = {
        (wing, folder): names
        for (wing, folder), names in branches.items()
        if name_key(project_name(folder)) == wing and not _is_here(folder)
    }
    for wing, top in sorted(places) if gone else ():
        listed = _listed_worktrees(top)
        above, name = posixpath.split(top)
        for (other, folder), names in gone.items():
            if other == wing:
                continue
            if folder in listed:
                yield wing, other, f"git lists {folder} as a worktree of {top}"
            elif folder.startswith(f"{above}/") and name_key(name) == wing:
                rest = _letters(folder.removeprefix(above).replace("worktrees", ""))
                for branch in sorted(names):
                    spellings = (branch, posixpath.basename(branch))
                    if rest in (_letters(name + spelling) for spelling in spellings):
                        yield wing, other, f"{folder} looks like a worktree of {top} for {branch}"


def _listed_worktrees(folder: str) -> set[str]:
    checkout = checkout_at(Path(folder)) if _is_here(folder) else None
    if not (checkout and (checkout.shared / "worktrees").is_dir()):
        return set()
    listing = ask_git(checkout.top, "worktree", "list", "--porcelain")
    return set(map(resolved, re.findall("^worktree (.+)", listing, re.MULTILINE)))


def _is_here(folder: str) -> bool:
    return is_on_this_disk(resolved(folder)) and os.path.isdir(folder)  # noqa: PTH112 - pathlib's may raise.


def _letters(name: str) -> str:
    return re.sub(r"[-_./ ]", "", name.casefold())
