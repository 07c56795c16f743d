"""What a person said to Gemini CLI, and what its tools gave.

Its hooks and the transcript reader share this, so their turns match.
"""

import re
from collections.abc import Iterator

from palacelog.sources.chats.json_lines import parse_json
from palacelog.sources.chats.model import Message, Record, as_record, as_records, as_text
from palacelog.text.host_text import own_words, without_spans

HOST = "gemini-cli"
AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"
"""What the CLI writes in the model's name when it has compressed a conversation."""

_STEERING = "User steering update:\n"
_UNTRUSTED = r"(?s)<untrusted_context(?: [^<>]*+)?>\n?(.*?)\n?(?:</untrusted_context>|\Z)"
_SHELL_STATUS = r"(Exit Code|Signal|Background PIDs|Process Group PGID): (.*)"
_CANCELLED = ("Command was cancelled by user", "Command was automatically cancelled")
_FEEDBACK = r"(?s)Plan rejected\. User feedback: (.*)\n\nThe plan is stored at: "


def prompt_message(prompt: str) -> Message | None:
    """None for the CLI's own. Those come in the middle of a turn, and so begin none."""
    text = own_words(HOST, prompt)
    if not text.strip():
        return None
    return Message(
        role="user", text=text, origin="queued" if prompt.startswith(_STEERING) else None
    )


def tool_result(name: str, result: str) -> tuple[str, bool]:
    """A tool's output without its wrappers, and whether it tells of a command that failed."""
    output = without_spans(result, "hook_context")
    if "<untrusted_context" in output:
        output = re.sub(_UNTRUSTED, r"\1", output)
    if name != "run_shell_command":
        return output, False
    status: dict[str, str] = {}
    lines = output.rstrip().split("\n")
    while lines and (line := re.fullmatch(_SHELL_STATUS, lines[-1])) and line[1] not in status:
        if "Exit Code" in status:  # It is the first of them, so the rest is the command's own.
            break
        status[line[1]] = line[2]
        lines.pop()
    ends = [
        f"{label}: {status[label]}"
        for label in ("Exit Code", "Signal")
        if status.get(label, "0") not in ("0", "(none)")
    ]
    output = "\n".join(lines).removeprefix("Output: ").removeprefix("(empty)").strip()
    return output or "\n".join(ends), bool(ends) or output.startswith(_CANCELLED)


def answer_messages(name: str, arguments: Record, output: str) -> Iterator[Message]:
    """What a person answered inside a tool: to its questions, or in refusing a plan."""
    if name == "ask_user":
        answers = as_record(as_record(parse_json(output.encode(errors="replace"))).get("answers"))
        for index, question in enumerate(as_records(arguments.get("questions"))):
            if (answer := as_text(answers.get(str(index)))).strip():
                asked = as_text(question.get("question"))
                yield Message(role="assistant", text=asked, origin="question")
                yield Message(role="user", text=answer, origin="answer")
    elif name == "exit_plan_mode" and (feedback := re.match(_FEEDBACK, output)):
        yield Message(role="user", text=feedback[1], origin="answer")
