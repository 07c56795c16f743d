from graphlib import TopologicalSorter

import grimp

from palacelog.palace import lazy


def import_graph():
    """It counts imports inside functions and under TYPE_CHECKING too."""
    return grimp.build_graph("palacelog", cache_dir=None)


def test_no_modules_import_each_other_in_a_cycle():
    graph = import_graph()
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_the_lazy_table_loads_the_modules_that_mypy_and_import_linter_see():
    declared = import_graph().find_modules_directly_imported_by(lazy.__name__)
    assert {getattr(lazy, name).__name__ for name in lazy.MODULES} == declared
