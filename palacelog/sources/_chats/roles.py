"""What people and programs call the two sides of a chat, in lower case."""

from palacelog.sources._chats.model import Role

_PEOPLE = ("user", "human", "you", "me", "person", "customer", "prompt")
_MODELS = (
    *("assistant", "ai", "bot", "chatbot", "model", "llm", "agent", "response"),
    *("claude", "chatgpt", "gpt", "gemini", "bard", "copilot", "github copilot", "cursor", "codex"),
)

ROLES: dict[str, Role] = {**dict.fromkeys(_PEOPLE, "user"), **dict.fromkeys(_MODELS, "assistant")}
NOT_TURNS = ("system", "developer", "tool", "function")
