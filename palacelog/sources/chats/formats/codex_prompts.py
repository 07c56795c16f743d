"""What a person said to Codex. Its hooks and its reader share this, so their turns match."""

from collections.abc import Iterator

from palacelog.sources.chats.json_lines import parse_json
from palacelog.sources.chats.model import Message, Record, as_list, as_record, as_records, as_text
from palacelog.text.host_text import is_notice, leading_wrappers, own_words

HOST = "codex"
QUESTION_TOOL = "request_user_input"
SCRIPT_TOOL = "exec"
"""Code mode's one tool. Each call that its script makes is reported by itself."""

_LATE_ANSWERS = "send_user_message_question_reply"
# What Codex submits in the person's name when they approve a plan: alone, or before the plan.
_APPROVAL = "Implement the plan."
_BEFORE_A_PLAN = ("PLEASE IMPLEMENT THIS PLAN:", "A previous agent produced the plan below")


def prompt_messages(prompt: str) -> list[Message]:
    """A submitted prompt as one message that opens a turn, and any that lie inside that turn."""
    if is_notice(HOST, prompt):
        return [Message(role="user", text=prompt, origin="notice", is_numbered=True)]
    text = own_words(HOST, prompt)
    if replies := _late_replies(text):
        questions = "\n".join(filter(None, (as_text(reply.get("question")) for reply in replies)))
        answers = "\n".join(as_text(reply["answer"]) for reply in replies)
        return [
            Message(role="user", text=answers, origin="answer", is_prompt=True),
            Message(role="assistant", text=questions, origin="question"),
        ]
    if text.strip() == _APPROVAL or text.lstrip().startswith(_BEFORE_A_PLAN):
        return [Message(role="user", text=text, origin="approved", is_prompt=True)]
    return [Message(role="user", text=text)]


def answer_messages(arguments: Record, result: object) -> Iterator[Message]:
    """Each question of the question tool that was answered, followed by its answer."""
    answers = as_record(as_record(_parsed(result)).get("answers"))
    for question in as_records(arguments.get("questions")):
        given = as_list(as_record(answers.get(as_text(question.get("id")))).get("answers"))
        text = "\n".join(as_text(answer).removeprefix("user_note: ") for answer in given)
        # An answer that Codex hid as it was typed is a password or the like.
        if text.strip() and not (question.get("isSecret") or question.get("is_secret")):
            asked = as_text(question.get("question"))
            yield Message(role="assistant", text=asked, origin="question")
            yield Message(role="user", text=text, origin="answer")


def _late_replies(text: str) -> list[Record]:
    """A question that did not hold up the turn is answered by a prompt that holds JSON."""
    wrappers, rest = leading_wrappers(text, [_LATE_ANSWERS])
    parsed = None if rest else _parsed(wrappers.get(_LATE_ANSWERS))
    replies = as_records(parsed if isinstance(parsed, list) else [parsed])
    return [reply for reply in replies if as_text(reply.get("answer")).strip()]


def _parsed(value: object) -> object:
    return parse_json(value.encode(errors="replace")) if isinstance(value, str) else value
