"""Several models and folders of maps, scored on the same photos of several data sets."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.stats import ttest_rel

from ..stage.errors import MDFError
from ..stage.predictor import Predictor
from ..stage.support.arguments import suggestion
from ..stage.support.arrays import Floats
from ..stage.support.files import PathLike, folded
from ..store.lineage import plain_name
from ..store.output_folders import OutputFolder
from .comparison_tables import TABLE_FILES, Row, best_of, write_tables
from .evaluate import ScoringSet
from .matting import MATTING_ERRORS
from .metrics import TITLES, Scores
from .report import CURVE_TYPES, write_curves

USUAL_METRICS = ("max_f", "mae", "s_measure", "iou", "outline_f")
USUAL_ON_MATTES = ("iou", "sad", "mse", "gradient_error", "connectivity_error", "edge_error")

type Loader = Callable[[int], Predictor]
"""Returns a predictor that gives each photo this many threads."""


def compare(
    sets: Mapping[str, ScoringSet],
    models: Mapping[str, Loader],
    maps: Mapping[str, Path],
    metrics: Sequence[str] | None,
    out: Path | None,
    overwrite: bool,
) -> list[Row]:
    """Return a row for each set and model, and write the tables and figures into `out`."""
    folders = {name: _folder_for_each_set(folder, sets) for name, folder in maps.items()}
    stored = {
        data: {name: chosen.stored_maps(folders[name][data]) for name in maps}
        for data, chosen in sets.items()
    }
    columns = _columns(sets, metrics)
    figures = _figure_names(list(sets))
    inputs = [path for chosen in sets.values() for path in chosen.inputs]
    if output := out and OutputFolder(out, "compare", overwrite, inputs):
        output.check([*TABLE_FILES, *chain(*figures.values())])

    results: dict[str, dict[str, Scores]] = {}
    for data, chosen in sets.items():
        # All are loaded first, so that a bad one is refused before any is scored.
        predictors = {name: load(chosen.threads) for name, load in models.items()}
        scored = {
            name: chosen.score(method, f"Scoring {name} on {data}")
            for name, method in (predictors | stored[data]).items()
        }
        results[data] = {name: chosen.kept(scores) for name, scores in scored.items()}

    rows = [row for data in sets for row in _rows(data, results[data], sets[data], columns[data])]
    if output:
        with output.writing() as draft:
            write_tables(draft, rows)
            for data, named in results.items():
                write_curves([draft / name for name in figures[data]], named, data)
    return rows


def short_names(paths: Sequence[PathLike]) -> list[str]:
    """Return each path's last part, or the whole where two would be alike."""
    last = [Path(path).absolute().name for path in paths]
    uses = Counter(last)
    return [
        name if uses[name] == 1 else str(Path(path)) for name, path in zip(last, paths, strict=True)
    ]


def require_distinct(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise MDFError(f"{name}: is given {count} times, but each needs a name of its own")


def metric_keys(names: str | Sequence[str]) -> list[str]:
    """Read keys or headings, given as a list or with commas between."""
    listed = names.split(",") if isinstance(names, str) else names
    known = {plain_name(name): key for key, title in TITLES.items() for name in (key, title)}
    keys = []
    for name in filter(None, (str(name).strip() for name in listed)):
        if plain_name(name) not in known:
            hint = suggestion(name.lower(), list(TITLES)) or f"; there are {', '.join(TITLES)}"
            raise MDFError(f"{name}: no such metric{hint}")
        keys.append(known[plain_name(name)])
    if not keys:
        raise MDFError("metrics must name at least one, such as max_f,mae")
    return list(dict.fromkeys(keys))


def paired_p(first: Floats, second: Floats) -> float:
    """Return the two-sided p of a paired t-test of two models' scores on the same photos."""
    differences = first - second
    if len(differences) < 2 or not differences.any():
        return 1.0
    if np.allclose(differences, differences[0], rtol=1e-9, atol=0):  # no variance, so no t
        return 2 * 0.5 ** len(differences)  # a sign test instead
    return float(ttest_rel(first, second).pvalue)


def _columns(
    sets: Mapping[str, ScoringSet], metrics: Sequence[str] | None
) -> dict[str, Sequence[str]]:
    """Return each set's metrics. Only a set of mattes has the matting errors."""
    columns: dict[str, Sequence[str]] = {}
    for data, chosen in sets.items():
        wanted = metrics or (USUAL_ON_MATTES if chosen.has_mattes else USUAL_METRICS)
        columns[data] = [key for key in wanted if chosen.has_mattes or key not in MATTING_ERRORS]
    shown = set(chain(*columns.values()))
    for data, own in columns.items():
        if lacking := [key for key in metrics or () if not own or key not in shown]:
            raise MDFError(f"{data}: its masks are not alpha mattes, which {lacking[0]} needs")
    return columns


def _rows(
    data: str, named: Mapping[str, Scores], chosen: ScoringSet, columns: Sequence[str]
) -> list[Row]:
    rows = [
        {"data": data, "model": name} | named[name].summary() | record
        for name, record in zip(named, chosen.records(*named), strict=True)
    ]
    for key in columns:
        values = [scores.per_photo(key) for scores in named.values()]
        best = best_of(key)(values, key=np.mean)
        for row, own in zip(rows, values, strict=True):
            row[f"{key}_p"] = float(f"{paired_p(own, best):.3g}")
    return rows


def _folder_for_each_set(folder: Path, sets: Mapping[str, ScoringSet]) -> dict[str, Path]:
    """Return the subfolder named after each set. One folder serves all if no name is shared."""
    folders = {}
    for data in sets:
        named = [path for path in folder.glob("*") if plain_name(path.name) == plain_name(data)]
        folders[data] = named[0] if named else folder
    holders: dict[str, str] = {}
    for data in (data for data in sets if folders[data] == folder):
        for pair in sets[data].pairs:
            if (other := holders.setdefault(folded(pair.name), data)) != data:
                raise MDFError(
                    f"{folder}: needs a subfolder named after each data set, "
                    f"as {other} and {data} both have a photo named {pair.name}"
                )
    return folders


def _figure_names(names: Sequence[str]) -> dict[str, list[str]]:
    stems = [re.sub(r"[^\w-]+", "_", name) for name in names]
    if len(set(map(folded, stems))) < len(stems):
        stems = [f"{number}-{stem}" for number, stem in enumerate(stems, start=1)]
    return {
        name: [f"curves-{stem}{suffix}" for suffix in CURVE_TYPES]
        for name, stem in zip(names, stems, strict=True)
    }
