"""Every tool. A new one is a function in `_tools` and a line here; then run `make docs`."""

from palacelog.mcp._tool import Effect, Tool
from palacelog.mcp._tools import agents, browsing, changing, filing, finding, graph, layers

TOOLS = (
    Tool(layers.status, core=True, mempalace=True, short=True),
    Tool(finding.search, core=True, mempalace=finding.search_in_full),
    Tool(finding.timeline, core=True),
    Tool(finding.get_observations, core=True),
    Tool(layers.wake_up, core=True),
    Tool(layers.recall),
    Tool(layers.get_aaak_spec, mempalace=True, short=True),
    Tool(filing.check_duplicate, mempalace=True, short=True),
    Tool(filing.add_drawer, Effect.ADDS, core=True, mempalace=filing.add_drawer_to_room),
    Tool(filing.delete_drawer, Effect.RETIRES, mempalace=True),
    Tool(changing.update_drawer, Effect.RETIRES),
    Tool(changing.history),
    Tool(changing.undo, Effect.RETIRES),
    Tool(browsing.list_wings, mempalace=True),
    Tool(browsing.list_rooms, mempalace=True),
    Tool(browsing.get_taxonomy, mempalace=True),
    Tool(browsing.traverse, mempalace=True),
    Tool(browsing.find_tunnels, mempalace=True),
    Tool(browsing.graph_stats, mempalace=True),
    Tool(graph.kg_query, mempalace=True),
    Tool(graph.kg_add, Effect.ADDS, mempalace=True),
    Tool(graph.kg_invalidate, Effect.RETIRES, mempalace=True),
    Tool(graph.kg_supersede, Effect.RETIRES),
    Tool(graph.kg_timeline, mempalace=True),
    Tool(graph.kg_stats, mempalace=True),
    Tool(agents.diary_write, Effect.ADDS, mempalace=True),
    Tool(agents.diary_read, mempalace=True),
    Tool(agents.list_agents),
)
