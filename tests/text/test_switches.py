import pytest

from palacelog.text.switches import switches


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("We switched from REST to GraphQL.", "REST", "GraphQL"),
        (
            "User: we've finally migrated from MySQL to Postgres 16 last week",
            "MySQL",
            "Postgres 16",
        ),
        ("In March we switched from polling to webhooks because of cost.", "polling", "webhooks"),
        (
            "We moved from Travis CI to GitHub Actions, and it is faster.",
            "Travis CI",
            "GitHub Actions",
        ),
        ("- **We switched from `npm` to `pnpm`** (faster).", "npm", "pnpm"),
        ("We migrated the billing API from Node.js to Go.", "Node.js", "Go"),
        ("We switched to Clerk from Auth0.", "Auth0", "Clerk"),
        ("We switched from using C++ to C#!", "C++", "C#"),
        ("Is it done? Yes. We switched from Jest\nto Vitest.", "Jest", "Vitest"),
        ("We had outages, so we switched from Heroku to Fly.io.", "Heroku", "Fly.io"),
        ("Hemos migrado de MySQL a Postgres por el coste.", "MySQL", "Postgres"),
        ("Ayer pasamos de REST a GraphQL.", "REST", "GraphQL"),
        ("Nous sommes passés de Jenkins à GitLab en mars.", "Jenkins", "GitLab"),
        ("On a migré d'Oracle vers Postgres.", "Oracle", "Postgres"),
        ("Przeszliśmy z Postgresa na MySQL w marcu.", "Postgres", "MySQL"),
        ("Zmigrowaliśmy z Heroku do AWS.", "Heroku", "AWS"),
    ],
)
def test_a_plain_switch_is_found(text, old, new):
    assert switches(text) == [(old, new)]


@pytest.mark.parametrize(
    "text",
    [
        "Have we switched from REST to GraphQL",
        "We switched from REST to GraphQL?",
        "Remind me why we switched from REST to GraphQL.",
        "If we switched from REST to GraphQL, it would be slower.",
        "It would be better if we migrated from MySQL to Postgres.",
        "We will switch from REST to GraphQL.",
        "We never switched from REST to GraphQL.",
        "We haven't migrated from MySQL to Postgres.",
        "It is not true that we switched from REST to GraphQL.",
        "Once we have migrated from MySQL to Postgres, drop the shim.",
        "We switched from REST to GraphQL and then rolled it back.",
        "We switched from REST to GraphQL and back.",
        "They switched from REST to GraphQL.",
        'Save the note "we switched from REST to GraphQL" there.',
        "Try 'we switched from REST to GraphQL' there.",
        "```\n# We switched from REST to GraphQL.\n```",
        "> We switched from REST to GraphQL.",
        "We moved from London to Berlin.",
        "We moved the parser from utils.py to core.py.",
        "We switched the default from strict to lenient.",
        "We switched from 30 to 60 seconds.",
        "We switched from this to that.",
        "We switched from X to Y.",
        "We switched from one to the other.",
        "We switched from cron to a much smarter event driven design.",
        "Mañana migramos de MySQL a Postgres.",
        "No migramos de MySQL a Postgres.",
        "¿Por qué cambiamos de REST a GraphQL",
        "Si on est passé de REST à GraphQL, tant mieux.",
        "Nous ne sommes pas passés de REST à GraphQL.",
        "Nie przeszliśmy z Heroku na AWS.",
        "Czy przeszliśmy z Heroku na AWS",
    ],
)
def test_anything_less_firm_is_not(text):
    assert switches(text) == []
