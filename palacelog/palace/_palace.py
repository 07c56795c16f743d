"""The public facade."""

from palacelog.palace._facade.filing import FilingMethods
from palacelog.palace._facade.finding import FindingMethods


class Palace(FilingMethods, FindingMethods):
    """One folder of memories. Threads may share an instance, and processes may share the folder.

    `path` defaults to PALACELOG_PALACE, then to the `palace_path` setting. The folder is created
    by the first write. With `worker=True` the worker is started on demand, with False it is never
    used, and by default it is used if it runs. `notify` gets notices, which are otherwise logged.
    """
