"""Specialist agents, each with a wing and a diary."""

from palacelog._agent_files import load_agents
from palacelog._results.basic import Drawer, Saved
from palacelog._results.shape import Agent
from palacelog._text.names import checked_name, name_key
from palacelog.palace._facade.core import Core
from palacelog.palace._requests import checked_count


class AgentMethods(Core):
    def agents(self) -> list[Agent]:
        """Those that a file in the settings folder describes, and those that keep a diary."""
        described = list({name_key(one.name): one for one in self._described()}.values())
        found = self._engine.browsing.agents(described) if self._exists else described
        return sorted(found, key=lambda one: name_key(one.name))

    def write_diary(
        self, agent: str, entry: str, topic: str | None = None, wing: str | None = None
    ) -> Saved:
        """Add an entry, which is one drawer however long it is. Its topic is its room."""
        agent = checked_name(agent, "agent")
        wings = {name_key(one.name): one.wing for one in self._described()}
        wing = wing or wings.get(name_key(agent), agent)
        saved = self._recording.write_diary(agent, entry, wing, topic or "diary")
        self.worker._wake()
        return saved

    def read_diary(self, agent: str, last: int = 10) -> list[Drawer]:
        """An agent's last entries, the newest first."""
        agent, last = checked_name(agent, "agent"), checked_count(last, "number of entries")
        return self._engine.browsing.diary(agent, last) if self._exists else []

    def _described(self) -> list[Agent]:
        files, problems = load_agents()
        for problem in problems:
            self._setup.notify(problem)
        return [
            Agent(
                name=one.name,
                wing=one.wing or one.name,
                description=one.description or None,
                entries=0,
                last_entry=None,
            )
            for one in files
        ]
