"""Builders of small chats in every format."""

import html
import io
import json
import sqlite3
import zipfile
from contextlib import closing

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


def cursor_line(role, text, *blocks):
    if role == "user":
        stamp = "<timestamp>Monday, Mar 2, 2026, 11:00 AM (UTC+2)</timestamp>"
        text = f"{stamp}\n<user_query>\n{text}\n</user_query>"
    return {"role": role, "message": {"content": [{"type": "text", "text": text}, *blocks]}}


def copilot_request(number, text, *parts, **more):
    request = {"requestId": f"r{number}", "timestamp": EPOCH * 1000, "message": {"text": text}}
    return request | {"response": list(parts)} | more


def copilot_session(*requests):
    return {"sessionId": "s1", "creationDate": EPOCH * 1000, "requests": list(requests)}


def copilot_log(said):
    changes = [
        {"kind": 2, "k": ["requests"], "v": [copilot_request(n, text)]}
        if role == "user"
        else {"kind": 2, "k": ["requests", n // 2, "response"], "v": [{"value": text}]}
        for n, (role, text) in enumerate(said)
    ]
    return jsonl({"kind": 0, "v": copilot_session()}, *changes)


def copilot_event(kind, **data):
    return {"type": kind, "timestamp": TIME, "data": data}


def copilot_cli(said):
    events = (
        copilot_event(f"{role}.message", content=text, messageId=f"m{n}")
        for n, (role, text) in enumerate(said)
    )
    return jsonl(copilot_event("session.start", sessionId="s1"), *events)


def cline_user(*blocks, now="2026-03-02T09:00:00Z", folder="/gone/orchard"):
    details = f"# Current Time\n{now}\n\n# Current Working Directory ({folder}) Files\na.py"
    blocks = [*blocks, f"<environment_details>\n{details}\n</environment_details>"]
    content = [{"type": "text", "text": one} if isinstance(one, str) else one for one in blocks]
    return {"role": "user", "content": content}


def cline_model(*blocks):
    content = [{"type": "text", "text": one} if isinstance(one, str) else one for one in blocks]
    return {"role": "assistant", "content": content}


def cline(said):
    feedback = (
        "[attempt_completion] Result:\nThe user has provided feedback.\n<feedback>\n{}\n</feedback>"
    )
    entries = [
        cline_user((feedback if n else "<task>\n{}\n</task>").format(text))
        if role == "user"
        else cline_model(
            f"<attempt_completion>\n<result>\n{text}\n</result>\n</attempt_completion>"
        )
        for n, (role, text) in enumerate(said)
    ]
    return json.dumps(entries)


def database(tables):
    """The bytes of a SQLite file. A table is its rows as dicts, and other values become JSON."""
    with closing(sqlite3.connect(":memory:")) as connection:
        for name, rows in tables.items():
            columns = list(dict.fromkeys(key for row in rows for key in row))
            connection.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            for row in rows:
                cells = [row.get(column) for column in columns]
                cells = [json.dumps(c) if isinstance(c, dict | list) else c for c in cells]
                connection.execute(
                    f"INSERT INTO {name} VALUES ({', '.join('?' * len(cells))})", cells
                )
        connection.commit()
        return connection.serialize()


def cursor_rows(bubbles, session="s1", **more):
    """The ids fall, so that only the headers give the order."""
    ids = [f"b{999 - n}" for n in range(len(bubbles))]
    chat = {
        "createdAt": EPOCH * 1000,
        "fullConversationHeadersOnly": [{"bubbleId": i} for i in ids],
    }
    rows = [
        {"key": f"bubbleId:{session}:{i}", "value": b} for i, b in zip(ids, bubbles, strict=True)
    ]
    return [{"key": f"composerData:{session}", "value": chat | more}, *reversed(rows)]


def cursor_tables(said):
    bubbles = [{"type": 1 if role == "user" else 2, "text": text} for role, text in said]
    return {
        "cursorDiskKV": cursor_rows(bubbles, workspaceIdentifier={"uri": {"path": "/gone/orchard"}})
    }


def opencode_session(entries, session="s1", start=0, **more):
    """`entries` has each message's data and parts."""
    tables = {"message": [], "part": []}
    for n, (info, parts) in enumerate(entries):
        row = {"session_id": session, "time_created": EPOCH * 1000 + start + n}
        tables["message"].append(row | {"id": f"{session}m{n}", "data": info})
        tables["part"] += (
            row | {"id": f"{session}m{n}p{k}", "message_id": f"{session}m{n}", "data": part}
            for k, part in enumerate(parts)
        )
    row = {"id": session, "directory": "/gone/orchard", "time_created": EPOCH * 1000 + start}
    return tables | {"session": [row | more]}


def opencode_tables(said):
    return opencode_session([({"role": r}, [{"type": "text", "text": t}]) for r, t in said])


TABLES = {"cursor": cursor_tables, "opencode": opencode_tables}

WRITERS = {
    "cursor": lambda said: jsonl(*(cursor_line(*turn) for turn in said)),
    "copilot-chat": copilot_log,
    "copilot-cli": copilot_cli,
    "cline": cline,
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
