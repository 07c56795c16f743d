"""Files and folders that are known by their names not to be worth remembering."""

import fnmatch
import os
import re
from pathlib import Path

from palacelog.sources._files.project_file import PROJECT_FILE_NAMES


def _matchers(globs_by_reason: dict[str, str]) -> dict[str, re.Pattern[str]]:
    return {
        reason: re.compile("|".join(map(fnmatch.translate, globs.split())), re.IGNORECASE)
        for reason, globs in globs_by_reason.items()
    }


SECRETS = "may hold secrets"
_VERSION_CONTROL = {".git", ".hg", ".svn", ".bzr", ".jj", "_darcs"}
_FOLDERS = _matchers(
    {
        "dependencies": "node_modules bower_components site-packages __pypackages__ .yarn"
        " .pnpm-store .terraform .eggs",
        "virtual environment": ".venv .tox .nox .direnv",
        "cache": "__pycache__ .cache .*_cache .*-cache .hypothesis .ipynb_checkpoints .gradle"
        " .turbo .dart_tool .godot",
        "generated": "*.egg-info .next .nuxt .svelte-kit",
        SECRETS: ".ssh .gnupg .aws .kube",
    }
)
_FILES = _matchers(
    {
        "lock file": "*.lock *.lockb *.lockfile *.lock.json *.lock.hcl package-lock.json"
        " pnpm-lock.yaml npm-shrinkwrap.json go.sum go.work.sum package.resolved pylock.toml"
        " pylock.*.toml conda-lock.yml",
        "generated": "*.min.js *.min.mjs *.min.css *.bundle.js *.chunk.js *.js.map *.mjs.map"
        " *.cjs.map *.css.map *.ts.map *.tsbuildinfo .pnp.cjs *_pb2.py *_pb2_grpc.py *.pb.go",
        SECRETS: ".env .env.* .env-* .env_* *.env .envrc .dev.vars *.pem *.key *.p8 *.p12 *.pfx"
        " *.ppk *.jks *.keystore *.kdbx id_rsa* id_dsa* id_ecdsa* id_ed25519* .netrc _netrc .npmrc"
        " .pypirc .pgpass .htpasswd .git-credentials credentials.json .credentials.json"
        " client_secret*.json secrets.json secrets.toml secrets.yaml secrets.yml *.tfvars"
        " *.tfstate *.tfstate.backup",
        "project settings": " ".join(PROJECT_FILE_NAMES),
    }
)
_TEMPLATE = re.compile(r"(?i)(?:^|[._-])(?:example|sample|template|dist)(?:\.env)?$")
# A folder that holds one of these is what the value says, whatever its name.
_MARKERS = {
    "pyvenv.cfg": "virtual environment",
    "conda-meta": "virtual environment",
    "CACHEDIR.TAG": "cache",
}


def reason_to_pass_anywhere(path: Path, *, is_folder: bool) -> str | None:
    """Return why no kind of mining looks at a path, or None."""
    if path.name in _VERSION_CONTROL:  # In a worktree or a submodule, .git is a file.
        return "version control"
    return "a palace" if is_folder and os.path.lexists(path / "ledger.db") else None


def reason_to_pass_in_project(path: Path, *, is_folder: bool) -> str | None:
    """Return why a path is no part of a project's own writing, or None."""
    for reason, names in (_FOLDERS if is_folder else _FILES).items():
        if names.match(path.name) and not (reason == SECRETS and _TEMPLATE.search(path.name)):
            return reason
    if is_folder:
        for marker, reason in _MARKERS.items():
            if os.path.lexists(path / marker):
                return reason
    return None
