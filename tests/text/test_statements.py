import pytest
from hypothesis import given
from hypothesis import strategies as st

from palacelog.text.cues import KINDS
from palacelog.text.names import HALLS
from palacelog.text.statements import Statement, find_statements, hall_of

SAID = {
    "decision": [
        "We decided to use Postgres because we need transactions.",
        "We switched from REST to GraphQL",
        "We've decided not to support Windows.",
        "We’re going with Clerk for sign-in.",
        "ok, let's use pnpm instead of npm",
        "**Decision:** invoices are immutable.",
        "Decidimos usar Postgres porque necesitamos transacciones.",
        "Hemos migrado de REST a GraphQL.",
        "Nous avons décidé d'utiliser Postgres.",
        "On est passés de REST à GraphQL.",
        "Zdecydowaliśmy się na Postgresa, bo ma transakcje.",
        "Przeszliśmy z REST na GraphQL.",
    ],
    "preference": [
        "I prefer tabs",
        "Always run the linter before committing",
        "Never push to main",
        "I don't like nested ternaries.",
        "I'd rather have small pull requests.",
        "If a migration drops a column, always ask Priya first.",
        "Prefiero los tabuladores.",
        "Nunca hagas push a main.",
        "No me gustan los ternarios anidados.",
        "Je préfère les tabulations.",
        "Je n'aime pas les ternaires.",
        "Ne jamais pousser sur main.",
        "Wolę tabulatory.",
        "Zawsze uruchamiaj linter przed commitem.",
        "Nie lubię długich funkcji.",
    ],
    "milestone": [
        "We shipped version 2 on Monday.",
        "Hemos desplegado la versión 2.",
        "Nous avons livré la version 2.",
        "Wdrożyliśmy wersję drugą.",
    ],
    "problem": [
        "The importer crashes on empty files.",
        "El importador no funciona con archivos vacíos.",
        "L'import ne fonctionne pas sous Windows.",
        "Import nie działa na Windowsie.",
    ],
    "discovery": [
        "It turns out the cache ignores headers.",
        "Resulta que la caché ignora las cabeceras.",
        "Il s'avère que le cache ignore les en-têtes.",
        "Okazało się, że cache pomija nagłówki.",
    ],
    "advice": [
        "I recommend pinning the compiler.",
        "Te recomiendo fijar la versión.",
        "Je te conseille de figer la version.",
        "Polecam przypiąć wersję.",
    ],
    "emotion": [
        "I'm really worried about the launch.",
        "Estoy muy orgullosa del equipo.",
        "Je suis très fière de l'équipe.",
        "Jestem bardzo dumna z zespołu.",
    ],
}


def only(text, personal=True):
    [statement] = find_statements(text, personal=personal)
    return statement


@pytest.mark.parametrize(("kind", "text"), [(k, t) for k, texts in SAID.items() for t in texts])
def test_an_ordinary_note_is_found_whole(kind, text):
    statement = only(text)
    assert (statement.kind, statement.start, statement.end) == (kind, 0, len(text))


@pytest.mark.parametrize("text", SAID["decision"] + SAID["preference"])
def test_an_ordinary_decision_or_preference_stands_alone(text):
    assert only(text).standalone


@pytest.mark.parametrize(
    "text",
    [
        "We haven't decided on a database.",
        "I don't think we decided on Redis.",
        "We never agreed to a rewrite.",
        "Should we use Postgres?",
        "have we decided on a name",
        "We decided on Redis?",
        "If we decided to use Redis, the bill would double.",
        "If it gets slow, we will switch to Redis.",
        "Maybe we should never cache.",
        'The template says "We decided to use X" at the top.',
        "The placeholder is 'I prefer tabs' for now.",
        "Open docs/we-decided.md and `never push to main`.",
        "Never mind the warning.",
        "I'd like to know more about Redis.",
        "I've never tried Redis.",
        "Run the tests.",
        "Let me check the logs.",
        "Todavía no hemos decidido nada.",
        "Si decidimos usar Redis, costará más.",
        "¿Decidimos usar Redis?",
        "Nous n'avons pas décidé de migrer.",
        "Est-ce que nous avons décidé de migrer ?",
        "Si nous avons choisi Redis, tant pis.",
        "Nie zdecydowaliśmy jeszcze o bazie.",
        "Czy wybraliśmy już bazę",
        "Jeśli wybraliśmy źle, wrócimy.",
    ],
)
def test_denials_questions_suppositions_quotations_and_chores_state_nothing(text):
    assert find_statements(text, personal=True) == []


def test_a_cue_does_not_fire_in_another_language():
    assert only("El servidor falla con la carga.").kind == "problem"
    assert find_statements("We heard a suite by Falla at the hall.", personal=True) == []


@pytest.mark.parametrize(
    "text",
    [
        "We decided to drop it.",
        "I prefer this one.",
        "Let's go with option B.",
        "We decided on the following:",
        "We decided to use Redis, can you set up the client?",
        "Don't touch this file.",
        "We decided to call `connect(url, retries=3)` at start-up.",
        "We decided to use Redis for " + "sessions and queues and " * 9 + "locks.",
        "Prefiero eso.",
        "Je préfère celui-ci.",
        "Wolę to.",
    ],
)
def test_what_needs_its_context_does_not_stand_alone(text):
    assert not only(text).standalone


def test_a_pronoun_may_follow_what_it_stands_for():
    assert only("We chose SQLite because it needs no server.").standalone


def test_a_reason_adds_weight_and_a_hedge_takes_some():
    texts = [
        "I prefer SQLite because backups are easy.",
        "I prefer SQLite.",
        "I guess I prefer Go.",
    ]
    reasoned, bare, hedged = (only(text).weight for text in texts)
    assert reasoned > bare > hedged


def test_an_assistant_has_no_preferences_and_its_rules_are_advice():
    assert find_statements("I prefer tabs. I'll use grep. I'm glad to help.", personal=False) == []
    assert only("Never push to main.", personal=False).kind == "advice"


def test_a_document_reports_a_decision_with_less_weight():
    text = "We decided to use Postgres."
    assert only(text, personal=False).kind == "decision"
    assert only(text, personal=False).weight < only(text).weight


def test_statements_are_verbatim_spans_in_order():
    wrapped = "After two long weeks of load tests on the staging cluster we\ndecided to keep Redis."
    text = f"# Notes\n\nHello. {wrapped}\n\n```\nI prefer code\n```\n- Never push to main\n"
    found = find_statements(text, personal=True)
    assert [text[each.start : each.end] for each in found] == [wrapped, "Never push to main"]


@pytest.mark.parametrize(
    "unit", ["we ", ". ", ".", "`", '"a', "“", "**a", "[a](", " ", "a\n", "'a"]
)
def test_a_long_repetition_states_nothing(unit):
    assert find_statements(unit * 30_000, personal=True) == []


@given(st.lists(st.sampled_from([*SAID["decision"], "\n", " ", "\ud800", "?"]) | st.text()))
def test_any_text_gives_well_formed_statements(parts):
    text = "".join(parts)
    for statement in find_statements(text, personal=True):
        assert 0 <= statement.start < statement.end <= len(text)
        assert statement.kind in KINDS
        assert 0 < statement.weight <= 1


def test_each_hall_can_be_chosen():
    halls = {kind: hall_of([only(texts[0])]) for kind, texts in SAID.items()}
    assert halls == {
        "decision": "hall_facts",
        "preference": "hall_preferences",
        "milestone": "hall_events",
        "problem": "hall_events",
        "discovery": "hall_discoveries",
        "advice": "hall_advice",
        "emotion": None,
    }
    assert set(halls.values()) == {*HALLS, None}


def test_nothing_or_a_faint_statement_gives_no_hall():
    assert hall_of([]) is None
    assert hall_of([Statement(0, 1, "advice", 0.2, False)]) is None


def test_one_firm_decision_outweighs_a_page_of_tips():
    tips = [Statement(0, 1, "advice", 0.5, True)] * 20
    assert hall_of([*tips, Statement(2, 3, "decision", 0.85, True)]) == "hall_facts"


@pytest.mark.parametrize(
    "text",
    [
        "It passes now.",
        "All 212 tests pass, and the linter and the type checker are clean.",
        "The build is failing.",
        "The import bug is fixed.",
        "Now pass the orchard's valve id to the pump scheduler component:",
        "I fixed the valve timer's rounding of minutes and I'm rerunning the nightly soak job.",
        "Let me confirm that the frost alert sender crashes on an empty forecast.",
        "The frost alert sender crashes on an empty forecast if the retry queue were dropped.",
        "The valve driver keeps stale readings since I removed the sensor cache layer.",
    ],
)
def test_an_assistants_words_of_the_moment_are_no_quote_and_choose_no_hall(text):
    (statement,) = find_statements(text, personal=False)

    assert not (statement.is_quotable or statement.standalone)
    assert hall_of([statement]) is None


@pytest.mark.parametrize(
    ("text", "personal"),
    [
        ("I replaced the valve timer's polling loop with a hardware interrupt.", False),
        ("The nightly build fails because the sensor firmware image exceeds 2 GB.", False),
        ("The frost alert sender crashes on an empty forecast.", False),
        ("let's switch to Postgres, can you draft the migration", True),
        ("I got a new job at the botanical garden today!", True),
        ("I passed my driving test in Lisbon.", True),
    ],
)
def test_a_statement_that_names_its_subject_is_worth_a_quote(text, personal):
    (statement,) = find_statements(text, personal=personal)

    assert statement.is_quotable
