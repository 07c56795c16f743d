"""Builders of small chats in every format."""

import html
import io
import json
import zipfile

from palacelog.sources.chats.model import Conversation

TIME = "2026-03-02T09:00:00Z"
EPOCH = 1772442000


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            plain = isinstance(content, str | bytes)
            # A ZipInfo has a fixed date. The bytes are in test ids, on which workers must agree.
            archive.writestr(
                zipfile.ZipInfo(name), content if plain else json.dumps(content), method
            )
    return buffer.getvalue()


def turns(conversation):
    assert isinstance(conversation, Conversation), conversation
    return [(message.role, message.text) for message in conversation.messages if message.text]


def texts(conversation):
    return [text for _, text in turns(conversation)]


def calls(conversation):
    return [call for message in conversation.messages for call in message.tools]


def claude_line(kind, uuid, content, **more):
    line = {"type": kind, "uuid": uuid, "sessionId": "s1", "timestamp": TIME, "cwd": "/orchard"}
    return line | {"message": {"role": kind, "content": content}} | more


def codex_line(kind, time=TIME, **payload):
    return {"timestamp": time, "type": kind, "payload": payload}


def codex_said(role, text, time=TIME):
    kind = "user_message" if role == "user" else "agent_message"
    return codex_line("event_msg", time, type=kind, message=text)


def gemini_header(**more):
    return {"sessionId": "s1", "projectHash": "f00d", "startTime": TIME} | more


def chatgpt_node(parent, role, text, **more):
    content = {"content_type": "text", "parts": [text]}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content} | more}


def chatgpt_chat(said, session="s1"):
    mapping = {"n0": {"parent": None, "message": None}}
    for number, (role, text) in enumerate(said, 1):
        mapping[f"n{number}"] = chatgpt_node(f"n{number - 1}", role, text)
    return {
        "id": session,
        "create_time": EPOCH,
        "current_node": f"n{len(said)}",
        "mapping": mapping,
    }


def claude_code(said):
    lines = [claude_line(role, f"m{n}", text) for n, (role, text) in enumerate(said)]
    return jsonl({"type": "queue-operation", "sessionId": "s1", "content": "queued"}, *lines)


def codex(said):
    return jsonl(codex_line("session_meta", id="s1"), *(codex_said(*turn) for turn in said))


def gemini_cli(said):
    kinds = {"user": "user", "assistant": "gemini"}
    lines = [{"id": f"m{n}", "type": kinds[r], "content": t} for n, (r, t) in enumerate(said)]
    return jsonl(gemini_header(), *lines)


def antigravity_step(index, kind, content="", **more):
    source = "USER_EXPLICIT" if kind == "USER_INPUT" else "MODEL"
    step = {"step_index": index, "source": source, "type": kind, "created_at": TIME}
    return step | {"content": content} | more


def antigravity(said):
    return jsonl(
        *(
            antigravity_step(n, "USER_INPUT", f"<USER_REQUEST>\n{text}\n</USER_REQUEST>")
            if role == "user"
            else antigravity_step(n, "PLANNER_RESPONSE", text)
            for n, (role, text) in enumerate(said)
        )
    )


def claude_ai(said):
    senders = {"user": "human", "assistant": "assistant"}
    entries = [{"uuid": f"m{n}", "sender": senders[r], "text": t} for n, (r, t) in enumerate(said)]
    return json.dumps([{"uuid": "s1", "created_at": TIME, "chat_messages": entries}], indent=1)


def slack_day(said):
    day = [
        {"type": "message", "ts": f"{EPOCH}.00010{n}", "text": text}
        | ({"user": "U1"} if role == "user" else {"bot_id": "B1"})
        for n, (role, text) in enumerate(said)
    ]
    return json.dumps(day, indent=1)


def aider_prompt(text):
    return "\n" + "".join(f"#### {line}  \n" for line in text.split("\n"))


def aider_reply(text, *reports):
    lines = ["Tokens: 2.1k sent, 80 received.", *reports]
    return f"\n{text}\n\n" + "".join(f"> {line}  \n" for line in lines)


def aider(said, started="2026-03-02 09:00:00"):
    header = f"\n# aider chat started at {started}\n\n> Aider v0.86.2  \n"
    return header + "".join((aider_prompt if r == "user" else aider_reply)(t) for r, t in said)


def qwen_line(kind, uuid, *parts, **more):
    line = {"uuid": uuid, "sessionId": "s1", "timestamp": TIME, "type": kind, "cwd": "/orchard"}
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    return line | ({"message": {"parts": parts}} if parts else {}) | more


def pi_header(**more):
    return {
        "type": "session",
        "version": 3,
        "id": "s1",
        "timestamp": TIME,
        "cwd": "/orchard",
    } | more


def pi_line(number, role, content, **more):
    message = {"role": role, "content": content} | more
    return {"type": "message", "id": f"{number:08x}", "timestamp": TIME, "message": message}


def pi(said):
    return jsonl(pi_header(), *(pi_line(n, *turn) for n, turn in enumerate(said)))


def takeout_activity(title, time=TIME, *answers, **more):
    activity = {"header": "Gemini Apps", "title": title, "time": time}
    return activity | {"safeHtmlItem": [{"html": answer} for answer in answers]} | more


def gemini_takeout(said):
    activities = []
    for number, (role, text) in enumerate(said):
        if role == "user":
            activities.append(takeout_activity(f"Prompted {text}", f"2026-03-02T09:0{number}:00Z"))
        else:
            activities[-1]["safeHtmlItem"].append({"html": f"<p>{html.escape(text)}</p>"})
    return json.dumps(activities[::-1], indent=1)


WRITERS = {
    "aider": aider,
    "qwen-code": lambda said: jsonl(*(qwen_line(r, f"m{n}", t) for n, (r, t) in enumerate(said))),
    "pi": pi,
    "gemini-takeout": gemini_takeout,
    "claude-code": claude_code,
    "codex": codex,
    "gemini-cli": gemini_cli,
    "antigravity": antigravity,
    "claude-ai": claude_ai,
    "chatgpt": lambda said: json.dumps([chatgpt_chat(said)]),
    "slack": slack_day,
    "messages": lambda said: json.dumps([{"role": r, "content": t} for r, t in said]),
    "plain": lambda said: jsonl(*({"role": r, "text": t, "time": TIME} for r, t in said)),
    "transcript": lambda said: "".join(f"{r.title()}: {t}\n\n" for r, t in said),
}
JSON_FORMATS = [name for name in WRITERS if name not in ("transcript", "aider")]
