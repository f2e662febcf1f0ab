from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """grimp also sees the imports inside functions and under TYPE_CHECKING."""
    packages = "keras_mdf", "keras_mdf_cli", "keras_mdf_export", "keras_mdf_tfds"
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    TopologicalSorter(imports).prepare()  # its error names the circle
