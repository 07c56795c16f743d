"""What was said in a Claude Code turn.

Hooks and the transcript reader share this, so their turns match. It compiles no pattern when it
loads, since every hook call loads it.
"""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from palacelog.sources.chats.model import as_record, as_records, as_text
from palacelog.text.authorship import Origin
from palacelog.text.host_text import HOSTS, leading_wrappers, own_words, without_spans

_HOST = "claude-code"
_REMINDER = "system-reminder"

# Notices that set an idle assistant to work. The host's other texts lie inside a turn, or get no
# reply.
_WAKES = r"\s*(?:\[SYSTEM NOTIF|<(?:task-notification|teammate-message|channel|tick|<autonomous)\b)"
_PLAN = "Implement the following plan:\n"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "
_AFTER_A_PLAN = (
    r"\n\nIf (?:you need specific details from before exiting plan mode"
    r"|this plan can be broken down into multiple independent tasks)"
)
_CONTINUED = "This session is being continued from a previous conversation"
_AFTER_A_SUMMARY = (
    r"\n(?:If you need specific details from before compaction"
    r"|(?:Please c|C)ontinue the conversation from where )"
)
_REFUSAL = (
    r"(?s)(?:The user doesn't want to proceed with this tool use"
    r"|Permission for this tool use was denied)\."
    r"(?:[^\n]*?[Tt]he user said:(?P<reason>.*?)(?:\n\nNote: The user's next message|\Z))?"
)
_ANSWERED = ("User has answered your questions:", "Your questions have been answered:")
_AFTER_AN_ANSWER = r'(?:, "|\. You can now| user notes: | selected preview:|\.?\s*\Z)'


class Said(NamedTuple):
    text: str
    origin: Origin | None = None
    is_prompt: bool = False

    @property
    def role(self) -> Literal["user", "assistant"]:
        return "assistant" if self.origin in ("question", "recap", "compaction") else "user"


def said_in_prompt(text: str, *, is_typed: bool = True) -> list[Said]:
    """Take apart a text in the user's role. `is_typed` is False when the host says it sent it."""
    words = own_words(_HOST, text)
    # A plan that is approved with a fresh context counts as refused in the session that made it,
    # and begins the next one.
    if words.startswith(_PLAN):
        plan, _, feedback = words.partition(_PLAN_FEEDBACK)
        plan = re.split(_AFTER_A_PLAN, plan)[0].rstrip()
        return _spoken(Said(plan, "approved", is_prompt=True), Said(feedback.strip(), "answer"))
    if text.startswith(_CONTINUED):
        return said_in_compaction(text)
    if is_typed and words.strip():
        return [Said(words)]
    bare = without_spans(text, _REMINDER)
    if not is_typed or re.match(_WAKES, bare):
        return [Said(bare, "notice")]
    return _spoken(Said(bare_command(text)))


def bare_command(text: str) -> str:
    """The slash command that a transcript wraps in tags, if it has no arguments."""
    wrappers, rest = leading_wrappers(without_spans(text, _REMINDER), HOSTS[_HOST].wrappers)
    return "" if rest or wrappers.get("command-args") else wrappers.get("command-name", "")


def said_in_compaction(text: str) -> list[Said]:
    """The summary, without the host's instructions around it."""
    if text.startswith(_CONTINUED):
        text = text.partition("\n")[2] or text.partition(". ")[2]
    return _spoken(Said(re.split(_AFTER_A_SUMMARY, text)[0].strip(), "compaction"))


def said_in_recap(text: str) -> list[Said]:
    return _spoken(Said(text.removesuffix("(disable recaps in /config)").strip(), "recap"))


def said_in_tool(
    name: str, given: Mapping[str, Any], result: object, output: str, *, failed: bool
) -> list[Said]:
    """What the person answered, approved or objected in a tool call.

    `result` is the tool's own record of its result, and `output` the text that the model got. A
    hook is told only one of them, and a transcript may lack the first.
    """
    if failed:
        refusal = re.match(_REFUSAL, without_spans(output, _REMINDER))
        return _spoken(Said(_text(refusal["reason"]), "answer")) if refusal else []
    fields = {**given, **as_record(result)}
    if name == "AskUserQuestion":
        return _questions_and_answers(fields, output)
    is_approved = not output or output.startswith("User has approved")
    is_for_an_agent = fields.get("isAgent") or fields.get("awaitingLeaderApproval")
    if name == "ExitPlanMode" and is_approved and not is_for_an_agent:
        quoted = re.search(r"(?s)\n## Approved Plan[^\n]*\n(.*)", without_spans(output, _REMINDER))
        plan = as_record(result).get("plan") or (quoted[1] if quoted else given.get("plan"))
        return _spoken(Said(_text(plan), "approved"))
    return []


def tool_outcome(output: str, *, failed: bool) -> str:
    """A tool's output, without what the host added for the model."""
    if failed and re.match(_REFUSAL, output):
        return "refused by the user"
    return without_spans(output, _REMINDER)


def _questions_and_answers(fields: Mapping[str, Any], output: str) -> list[Said]:
    """Each answered question, with the meaning of the options chosen, and then its answer."""
    asked = {_text(item.get("question")): item for item in as_records(fields.get("questions"))}
    answers = as_record(fields.get("answers")) or _answers_in(output, list(asked))
    said = []
    for question, value in answers.items():
        answer = ", ".join(map(_text, value)) if isinstance(value, list) else _text(value)
        notes = _text(as_record(as_record(fields.get("annotations")).get(question)).get("notes"))
        meanings = [
            f"- {label}: {description}"
            for option in as_records(asked.get(question.strip(), {}).get("options"))
            if f", {(label := _text(option.get('label')))}, " in f", {answer}, "
            and (description := _text(option.get("description")))
        ]
        if reply := "\n".join(filter(None, dict.fromkeys([answer, notes]))):
            said += [Said("\n".join([question, *meanings]), "question"), Said(reply, "answer")]
    return _spoken(*said)


def _answers_in(output: str, questions: list[str]) -> dict[str, Any]:
    if not output.startswith(_ANSWERED):
        return {}
    patterns = {text: rf'(?s)"{re.escape(text)}"="(.*?)"{_AFTER_AN_ANSWER}' for text in questions}
    return {text: found[1] for text in questions if (found := re.search(patterns[text], output))}


def _spoken(*said: Said) -> list[Said]:
    return [item for item in said if item.text.strip()]


def _text(value: object) -> str:
    return as_text(value).strip()
