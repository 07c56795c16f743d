"""The wings that `init` proposes for a folder."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from palacelog.errors import SettingsError
from palacelog.ledger.store import Ledger
from palacelog.results import Proposal
from palacelog.services.config import Config
from palacelog.services.projects import Projects
from palacelog.sources.files.people import Findings, is_person, scan
from palacelog.sources.files.repository import find_checkout
from palacelog.sources.files.survey import commit_authors, package_name
from palacelog.text.names import GENERAL, MAX_NAME_LENGTH, name_key
from palacelog.wing_config import EVERYDAY_NAMES, PERSON, PROJECT, known_keys

# Judged: people from each kind of evidence, few enough for a user to review.
_MAX_OF_A_KIND = 20


def propose(folder: Path, ledger: Ledger | None, config: Config) -> list[Proposal]:
    known = known_keys() | {GENERAL}
    findings = scan(folder)
    for problem in findings.problems:
        config.notify(problem)
    projects = Projects(ledger, config.settings.confidential_wings)
    wings, checkouts = _projects(folder, findings, projects)
    wings += _projects_of_chats(findings, projects, config)
    proposals = []
    for proposal in (*wings, *_people(findings, checkouts)):
        aliases = proposal.keywords if proposal.type == PERSON else []
        if known.isdisjoint(map(name_key, (proposal.wing, *aliases))):
            known.add(name_key(proposal.wing))
            proposals.append(proposal)
    return proposals


def _projects(
    top: Path, findings: Findings, projects: Projects
) -> tuple[list[Proposal], list[Path]]:
    """Return the projects, under the wings that mining gives them, and their git checkouts."""
    places = [projects.enter(top), *map(projects.place, findings.folders)]
    firsts = {(place.project.root, place.stated_wing): place for place in places}
    proposals = []
    checkouts: dict[Path, None] = {}
    for project, stated_wing, *_ in firsts.values():
        if project.is_loose:
            continue
        wing = stated_wing or project.location.wing
        is_checkout = find_checkout(project.root) is not None
        if is_checkout:
            checkouts[project.root] = None
        package = package_name(project.root) if wing == project.location.wing else None
        keywords = [package] if package and name_key(package) != name_key(wing) else []
        evidence = "project file" if stated_wing else "repository" if is_checkout else "manifest"
        proposals.append(Proposal(wing=wing, type=PROJECT, keywords=keywords, evidence=evidence))
    return proposals, list(checkouts)


def _projects_of_chats(
    findings: Findings, projects: Projects, config: Config
) -> Iterator[Proposal]:
    for cwd, remote in findings.chat_places:
        # A network path in a transcript is never visited.
        is_local = cwd and Path(cwd).is_absolute() and not cwd.startswith(("\\\\", "//"))
        if not (cwd and is_local and os.path.isdir(cwd)):  # noqa: PTH112 - pathlib's may raise.
            wing = projects.wing_of_absent(cwd, remote)
        else:
            try:
                project, stated_wing, *_ = projects.enter(Path(os.path.realpath(cwd)))
            except SettingsError as error:
                config.notify(str(error))
                continue
            if project.is_loose:
                continue
            wing = stated_wing or project.location.wing
        yield Proposal(wing=wing, type=PROJECT, evidence="coding session")


def _people(findings: Findings, checkouts: list[Path]) -> Iterator[Proposal]:
    authors = Counter(name for checkout in checkouts for name in commit_authors(checkout))
    sources = {
        "git author": [name for name, _ in authors.most_common()],
        "speaker": [name for name, _ in findings.speakers.most_common()],
        "named in text": findings.prose.people(),
    }
    people: dict[str, tuple[str, str]] = {}
    for evidence, names in sources.items():
        tidy = (" ".join(name.split()) for name in names)
        usable = (name for name in tidy if name.isprintable() and len(name) <= MAX_NAME_LENGTH)
        for name in list(filter(is_person, usable))[:_MAX_OF_A_KIND]:
            people.setdefault(name_key(name), (name, evidence))
    firsts = Counter(name_key(name.split()[0]) for name, _ in people.values() if " " in name)
    for key, (name, evidence) in people.items():
        first = name.split()[0]
        if first == name and firsts[key]:
            continue  # "Maya" is "Maya Chen".
        is_telling = firsts[name_key(first)] == 1 and first.isalpha() and len(first) > 2
        keywords = [first] if is_telling and first.lower() not in EVERYDAY_NAMES else []
        yield Proposal(wing=name, type=PERSON, keywords=keywords, evidence=evidence)
