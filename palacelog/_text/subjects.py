"""Broad subjects, which gather the drawers that share no phrase of their own."""

from collections import Counter

from palacelog._text.terms import fold

# Singular words and pairs without accents, in English and then in other languages.
_CUES = {
    "auth": "auth authentication authorization oauth oauth2 oidc login logout jwt sso saml "
    "credential auth0 autenticacion contrasena authentification logowanie uwierzytelnianie",
    "ci-pipeline": "ci jenkins circleci buildkite github-action ci-pipeline flaky runner",
    "linting": "lint linter linting eslint ruff golangci gofmt prettier clippy flake8 mypy",
    "testing": "testing pytest jest vitest unittest e2e coverage mock fixture assertion unit-test "
    "integration-test test-suite prueba pruebas testy testow",
    "deployment": "deploy deployment deployed deploying rollback rollout staging production "
    "kubernetes k8s helm terraform despliegue deploiement wdrozenie wdrozenia",
    "containers": "docker dockerfile container podman compose contenedor conteneur kontener",
    "releases": "release changelog semver homebrew formula cask tarball goreleaser publish",
    "dependencies": "dependency upgrade bump lockfile pinned dependabot dependencias dependances",
    "database": "database db sql postgres postgresql mysql sqlite mongodb schema orm transaction "
    "datos donnees baza bazy danych",
    "api": "api endpoint graphql grpc openapi webhook pagination",
    "frontend": "frontend ui ux css html react vue svelte tailwind layout button responsive",
    "performance": "performance latency throughput slow cache caching profiling benchmark redis "
    "rendimiento wydajnosc",
    "security": "security vulnerability cve xss csrf encryption tls exploit seguridad securite",
    "documentation": "documentation docs readme faq docstring wording documentacion dokumentacja",
    "version-control": "rebase merge pr pull-request cherry stash amend worktree",
    "monitoring": "monitoring logging metric alert grafana prometheus sentry outage incident",
    "architecture": "architecture refactor refactoring rename microservice monolith arquitectura",
    "billing": "billing invoice payment stripe subscription pricing refund factura facture faktura",
    "planning": "roadmap sprint deadline milestone backlog priority meeting reunion spotkanie",
    "machine-learning": "llm embedding neural training gpt openai anthropic inference prompt",
    "travel": "travel trip flight hotel vacation itinerary airport viaje voyage podroz wakacje",
    "food": "recipe cooking baking dinner restaurant ingredient bread meal receta recette przepis",
    "health": "health doctor workout exercise sleep diet yoga therapy gym salud sante zdrowie",
    "finance": "budget tax saving investment mortgage salary loan impuestos impots podatek",
    "family": "family mom dad kids children parent sister brother wedding familia famille rodzina",
    "hobbies": "painting guitar music concert movie novel hiking garden camping photography",
}
_SUBJECT_OF = {cue: subject for subject, cues in _CUES.items() for cue in cues.split()}


def subject_of(counts: Counter[str], least: float) -> tuple[str, float] | None:
    """The subject with the most cues among a text's `word_counts`, and their count."""
    scores: dict[str, float] = {}
    for term, count in counts.items():
        if subject := _SUBJECT_OF.get(term if term.isascii() else fold(term)):
            scores[subject] = scores.get(subject, 0) + count
    best = min(scores, key=lambda subject: (-scores[subject], subject), default=None)
    return (best, scores[best]) if best and scores[best] >= least else None
