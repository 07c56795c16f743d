from palacelog.ledger.events import MessageMined
from tests.ledger.samples import add, chat, message

DAY = 24 * 60


def turns(ledger, *said):
    """The conversation's texts, grouped by turn."""
    add(ledger, chat(*said))
    groups = {}
    for each in sorted(ledger.all_live(MessageMined), key=lambda each: each.position):
        groups.setdefault(each.turn, []).append(each.text)
    return list(groups.values())


def test_a_turn_is_a_question_and_all_of_its_answers(ledger):
    said = ["q1", "a1", message("assistant", "a2", 2), message("user", "q2", 3)]
    assert turns(ledger, *said) == [["q1", "a1", "a2"], ["q2"]]


def test_an_answer_that_is_mined_later_joins_its_question(ledger):
    add(ledger, chat("question"))
    assert turns(ledger, "question", message("assistant", "answer", DAY)) == [
        ["question", "answer"]
    ]


def test_a_message_without_text_is_no_event_and_does_not_split_a_turn(ledger):
    said = ["question", "", message("assistant", "answer", 2)]
    assert turns(ledger, *said) == [["question", "answer"]]


def test_talk_among_people_runs_on_until_a_long_pause(ledger):
    said = [
        message("user", "lunch?", 0, speaker="Kai"),
        message("user", "yes", 5, speaker="Maya"),
        message("user", "good morning", DAY, speaker="Kai"),
    ]
    assert turns(ledger, *said) == [["lunch?", "yes"], ["good morning"]]


def test_a_thread_stays_together_across_pauses_and_other_talk(ledger):
    said = [
        message("user", "deploy?", 0, speaker="Kai", thread="t"),
        message("user", "lunch?", 1, speaker="Maya"),
        message("user", "done", DAY, speaker="Maya", thread="t"),
    ]
    assert turns(ledger, *said) == [["deploy?", "done"], ["lunch?"]]


def test_an_endless_answer_is_split_and_loses_nothing(ledger):
    texts = [f"step {n}" for n in range(450)]
    groups = turns(ledger, *(message("assistant", text) for text in texts))
    assert len(groups) > 1
    assert [text for group in groups for text in group] == texts
