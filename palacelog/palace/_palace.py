"""The public facade."""

from functools import cached_property
from typing import TYPE_CHECKING

from palacelog.palace._facade.agents import AgentMethods
from palacelog.palace._facade.backups import BackupMethods
from palacelog.palace._facade.browsing import BrowsingMethods
from palacelog.palace._facade.curating import CuratingMethods
from palacelog.palace._facade.filing import FilingMethods
from palacelog.palace._facade.importing import ImportMethods
from palacelog.palace._facade.layers import LayerMethods
from palacelog.palace._facade.observing import ObservingMethods
from palacelog.palace._facade.replicating import ReplicatingMethods
from palacelog.palace._facade.revisiting import RevisitingMethods
from palacelog.palace._facade.sending import SendingMethods
from palacelog.palace._facade.setting_up import SettingUpMethods

if TYPE_CHECKING:
    from palacelog.palace._graph.facade import KnowledgeGraph


class Palace(
    FilingMethods,
    ImportMethods,
    ReplicatingMethods,
    RevisitingMethods,
    BackupMethods,
    ObservingMethods,
    BrowsingMethods,
    LayerMethods,
    CuratingMethods,
    AgentMethods,
    SendingMethods,
    SettingUpMethods,
):
    """One folder of memories. Threads may share an instance, and processes may share the folder.

    `path` defaults to PALACELOG_PALACE, then to the `palace_path` setting. The folder is created
    by the first write. With `worker=True` the worker is started on demand, with False it is never
    used, and by default it is used if it runs. `notify` gets notices, which are otherwise logged.
    A confidential wing is readable only from `inside` its project, by default the current folder.
    """

    @cached_property
    def graph(self) -> "KnowledgeGraph":
        from palacelog.palace._graph.facade import KnowledgeGraph

        return KnowledgeGraph._of(self)
