"""What became of a repository's branches, and of the filed commits that none has any more."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from palacelog.ledger.events import BranchSeen, ToolUsed
from palacelog.sources.git.commits import Commit
from palacelog.sources.git.merges import Trunk
from palacelog.sources.git.refs import Refs

# Judged: more than anyone works on at a time. It holds for branches that exist, and again for those
# that are gone, since each costs a few runs of git.
MAX_BRANCHES = 200

_COMMITTED = re.compile(r"^\[(\S+) (?:\(root-commit\) )?([0-9a-f]{7,64})\] (.+)", re.MULTILINE)


class Fate(NamedTuple):
    name: str
    successor: str | None = None


class State(NamedTuple):
    name: str | None
    """None where git does not tell."""
    tip: str | None = None


def commits_by_branch(calls: Iterable[ToolUsed]) -> dict[str, list[tuple[str, str]]]:
    """The hash and subject of each commit that git reported in these calls, in their order."""
    found = defaultdict(list)
    for call in calls:
        for branch, hash, subject in _COMMITTED.findall(call.output):
            found[branch].append((hash, subject))
    return found


class Branches:
    def __init__(self, refs: Refs, trunk: Trunk) -> None:
        self._refs = refs
        self._trunk = trunk
        names = (name for name in refs.local if name not in (refs.default, *refs.left_out))
        self._ahead = {
            name: trunk.lacks(refs.local[name])
            for name in islice(names, MAX_BRANCHES)
            if refs.trunk
        }

    def owners(self) -> dict[str, str]:
        """The branch of each commit that the default one lacks. Of stacked ones, the lowest."""
        longest_first = sorted(self._ahead.items(), key=lambda item: (-len(item[1]), item[0]))
        return {hash: name for name, hashes in longest_first for hash in hashes}

    def states(
        self,
        held: Mapping[str, BranchSeen],
        in_sessions: Mapping[str, Sequence[tuple[str, str]]],
        fates: Mapping[str, Collection[str]],
    ) -> Iterator[tuple[str, State]]:
        """Of each branch that this repository knows anything of.

        `held` is what earlier mines saw, in any clone. `in_sessions` has the commits that sessions
        made on each branch, and `fates` the fates of those that were filed from it.
        """
        refs = self._refs
        if not refs.default:
            return
        yield refs.default, State("default")
        for name, ahead in self._ahead.items():
            tip, before = refs.local[name], held.get(name)
            if before and (before.state, before.tip) == ("merged", tip):
                yield name, State("merged", tip)
            elif ahead:
                yield name, State(self._state_of(ahead), tip)
            elif self._has_arrived(tip, before) or refs.was_committed_on(name):
                yield name, State("merged", tip)
            else:
                yield name, State(None)
        left = refs.left_behind()
        unsettled = (name for name, before in held.items() if before.state != "merged")
        names = dict.fromkeys([*unsettled, *in_sessions, *left, *self._trunk.merged_names])
        gone = [name for name in names if name not in refs.local and name != refs.default]
        for name in gone[:MAX_BRANCHES]:
            known = (held.get(name), left.get(name), in_sessions.get(name, ()), fates.get(name, ()))
            if state := self._state_of_gone(name, *known):
                yield name, state

    def _state_of(self, ahead: Sequence[str]) -> str | None:
        is_merged = self._trunk.arrival(self._trunk.commits(ahead)).is_merged
        return None if is_merged is None else "merged" if is_merged else "unmerged"

    def _has_arrived(self, tip: str, before: BranchSeen | None) -> bool:
        """Whether a tip that the default branch has is of a branch that did any work."""
        earlier = self._refs.present([before.tip]) if before and before.tip else {}
        return bool(earlier and not self._trunk.lacks(*earlier)) or self._trunk.took_in(tip)

    def _state_of_gone(
        self,
        name: str,
        before: BranchSeen | None,
        left: tuple[str, bool] | None,
        made: Sequence[tuple[str, str]],
        fates: Collection[str],
    ) -> State | None:
        """None if this clone knows nothing of it: it may be alive in another."""
        refs, trunk = self._refs, self._trunk
        if before and before.state == "merged" and not (left or made):
            return None
        seen = before.tip if before else None
        worked = [seen, left and left[1] and left[0], made and made[-1][0]]
        tips = refs.present(
            [tip for tip in (refs.remote.get(name), *worked) if isinstance(tip, str)]
        )
        if not tips:
            subjects = [subject for _, subject in made]
            if (
                name in trunk.merged_names
                or "squashed" in fates
                or (made and trunk.has_subjects(subjects))
            ):
                return State("merged", seen)
            return State("abandoned", seen) if "dropped" in fates else None
        tip = max(trunk.commits(list(tips.values())), key=lambda commit: commit.committed).hash
        if before and (before.state, before.tip) == ("merged", tip):
            return None
        if not (ahead := trunk.lacks(tip)):
            return State("merged", tip) if any(worked) or trunk.took_in(tip) else None
        state = self._state_of(ahead)
        if state != "merged" and name not in refs.remote and name in trunk.merged_names:
            state = "merged"  # It was rewritten elsewhere before its merge.
        elif state == "unmerged" and refs.unreached([tip], by_remotes=True):
            state = None if refs.shallow else "abandoned"
        return State(state, tip)


def fates(
    refs: Refs,
    trunk: Trunk,
    lost: Mapping[str, Commit],
    of_branches: Collection[str],
    kept: Iterable[Commit],
    new: Iterable[Commit],
) -> dict[str, Fate]:
    """What became of the filed commits that no local ref reaches.

    `of_branches` are those that were never on the default branch, `kept` the filed commits that are
    still reached, and `new` those that are being filed. The surest evidence is tried first:

    1. A rebase and an amend keep the author's date. With the same subject, it is the same commit.
    2. A branch's commits may have reached the default branch as one.
    3. An amend or a rewording may have changed the subject or the date. Only a commit that appears
       as the old one goes can be its successor then, since a script makes many in one second.
    4. Anything else was dropped, unless a remote still has it or the history is cut off.
    """
    found: dict[str, Fate] = {}
    by_date, by_parents = defaultdict(list), defaultdict(list)
    for commit in new:
        by_date[commit.authored].append(commit)
        by_parents[commit.parents].append(commit)
    copies = {(commit.authored, commit.subject): commit for commit in kept} if lost else {}
    for hash, old in lost.items():
        same = [commit for commit in by_date[old.authored] if commit.subject == old.subject]
        if (copy := copies.get((old.authored, old.subject))) and copy.committed > old.committed:
            same.append(copy)
        if same:
            closest = max(same, key=lambda commit: commit.paths == old.paths)
            found[hash] = Fate("rewritten", closest.hash)

    present = refs.present(lost)
    of_a_branch = {hash: lost[hash] for hash in lost if hash in of_branches and hash not in found}
    for work in islice(_lines_of_work(of_a_branch), MAX_BRANCHES if refs.trunk else 0):
        if squash := trunk.arrival(work, is_present=work[0].hash in present).squash:
            found = (
                dict.fromkeys((commit.hash for commit in work), Fate("squashed", squash)) | found
            )

    taken = {fate.successor for fate in found.values()}
    for hash, old in lost.items():
        candidates = (*by_date[old.authored], *by_parents[old.parents])
        amended = (c.hash for c in candidates if c.hash not in taken and _is_amended(old, c))
        if hash not in found and (successor := next(amended, None)):
            found[hash] = Fate("rewritten", successor)
            taken.add(successor)

    rest = lost.keys() - found.keys()
    dropped = (rest - present.keys()) | refs.unreached(rest & present.keys(), by_remotes=True)
    return found | dict.fromkeys(() if refs.shallow else dropped, Fate("dropped"))


def _is_amended(old: Commit, new: Commit) -> bool:
    is_in_its_place = new.parents == old.parents
    if new.authored != old.authored:
        return is_in_its_place and new.subject == old.subject
    shares_paths = not old.paths or not set(old.paths).isdisjoint(new.paths)
    return new.author == old.author and (
        new.paths == old.paths or (is_in_its_place and shares_paths)
    )


def _lines_of_work(commits: Mapping[str, Commit]) -> Iterator[list[Commit]]:
    """Each commit that none of the others follows, with those that lead up to it. Latest first."""
    parents = {parent for commit in commits.values() for parent in commit.parents}
    tips = [commit for hash, commit in commits.items() if hash not in parents]
    for tip in sorted(tips, key=lambda commit: commit.committed, reverse=True):
        work = [tip]
        while work[-1].parents and work[-1].parents[0] in commits:
            work.append(commits[work[-1].parents[0]])
        yield work
