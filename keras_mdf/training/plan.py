"""From a preset and the parts that were asked for, to what will be trained. It loads no Keras."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ..network.backbones.catalogue import BACKBONES, check_parts, declaration
from ..presets import PRESETS, Preset, Schedule
from ..stage.errors import MDFError
from ..stage.settings import FEATURE_METHODS, Settings
from ..stage.support.files import PathLike
from ..store.model_folder import SHIPPED, locate, read_model_manifest

FIXED_BY_WEIGHTS = ("backbone", "layer", "tune", "pixels", "features", "views", "loss")
FOR_REGIONS = ("coherence", "fusion", "loss", "refiner_epochs", "regions_per_photo")
FOR_WHOLE_PHOTOS = ("adapt_epochs", "composites", "max_object_share")
FOR_OUTLINES = ("outline_epochs", "settle", "matting")
ON_GRID = (
    "a model that scores a grid; for one that scores regions, "
    "add --segmentation hierarchy, --no-adapt or --preset paper"
)


@dataclass(frozen=True)
class Plan:
    settings: Settings
    schedule: Schedule
    init: Path | None = None
    """The model folder to fine-tune."""
    weights: Any = None
    """The backbone's file, or a Keras model; by default, the published file."""
    detail_given: bool = True
    """If not, the working size may rise to suit thin masks."""


def choose(
    preset: str | None = None, init: PathLike | None = None, weights: Any = None, **options: Any
) -> Plan:
    """Lay `options`, fields of the settings and schedule, over the preset or `init`."""
    given = {name: value for name, value in options.items() if value is not None}
    known = {field.name for part in (Settings, Schedule) for field in fields(part)}
    if unknown := sorted(given.keys() - known):
        raise MDFError(f"fit has no option {unknown[0]}")
    if preset is not None and preset not in PRESETS:
        raise MDFError(f"preset must be one of {', '.join(PRESETS)}, not {preset!r}")
    if given.get("features", "pooled") not in FEATURE_METHODS:
        Settings(features=given["features"])  # says what the choices are
    asked = set(given)

    start = None
    if init is not None:
        start = _shipped_of(preset) if init == "shipped" else locate(init)
        base = _fine_tuning(start, preset, weights, given)
    else:
        base = PRESETS[preset or "fast"]
        if weights is not None:
            given.setdefault("backbone", _backbone_of(weights, base.settings.backbone))
    base = _make_room(base, given, fine_tuning=start is not None)
    settings, schedule = _overlaid(base.settings, given), _overlaid(base.schedule, given)
    if start and base.settings.adapt:  # updates that no longer train are still its weights
        settings = replace(settings, adapt=True)
    check_parts(settings)
    _refuse_idle(asked, settings, schedule)
    _refuse_untrained(settings, schedule, base.settings if start else None)
    return Plan(settings, schedule, start, weights, "detail" in asked)


def _shipped_of(preset: str | None) -> Path:
    if (name := preset or "fast") not in SHIPPED:
        raise MDFError(f"no {name} model is shipped, only {' and '.join(SHIPPED)}")
    return SHIPPED[name]


def _fine_tuning(start: Path, preset: str | None, weights: Any, given: dict[str, Any]) -> Preset:
    """Return the model's settings, with the schedule of a preset that has its kind of features."""
    settings = read_model_manifest(start).settings
    alike = [name for name in PRESETS if PRESETS[name].settings.features == settings.features]
    like = preset if preset in alike else alike[0]
    fixed = {name: getattr(settings, name) for name in (*FIXED_BY_WEIGHTS, "refiner_widths")}
    if not settings.outline or given.get("matting", settings.matting) != settings.matting:
        fast = PRESETS["fast"].settings  # a new outline pass is of the presets' kind
        given.setdefault("matting", fast.matting)
        given.setdefault("settle", fast.settle)
    wanted = given | {"preset": preset or like, "weights": weights}
    for name, value in (fixed | {"preset": like, "weights": None}).items():
        if wanted.get(name, value) != value:
            raise MDFError(f"{start}: its {name} cannot change in fine-tuning")
    if "learning_rate" in given:
        given.setdefault("fine_tuning_pace", 1.0)
    return Preset(settings, replace(PRESETS[like].schedule, adapt=settings.adapt))


def _backbone_of(weights: Any, usual: str) -> str:
    """Return the backbone that a file of this kind holds: the preset's own, if it could be."""
    suffix = Path(weights).suffix if isinstance(weights, str | os.PathLike) else ".keras"
    names = [name for name, backbone in BACKBONES.items() if backbone.suffix == suffix]
    return names[0] if names and usual not in names else usual


def _make_room(base: Preset, given: dict[str, Any], fine_tuning: bool) -> Preset:
    """Drop the preset's parts that the other choices leave no room for, unless asked for."""
    wanted = vars(base.settings) | given
    backbone, method = declaration(wanted["backbone"]), FEATURE_METHODS[wanted["features"]]
    if method.one_pass or not backbone.dense_layers or wanted["layer"] == "pool5":
        given.setdefault("tune", False)
    if not method.one_pass:
        given.setdefault("refiner", False)
        if base.settings.method.one_pass:
            base = replace(base, schedule=PRESETS["paper"].schedule)
    if not given.get("refiner", base.settings.refiner):
        if (
            base.settings.on_grid
            and backbone.transformer
            and not {"adapt", "segmentation"} & {*given}
        ):
            raise MDFError(
                "a model that scores a grid needs pooled features and the refiner; "
                "for one that scores regions, add --no-adapt or --preset paper"
            )
        given.setdefault("outline", False)
        given.setdefault("adapt", False)
    if not backbone.transformer:
        given.setdefault("adapt", False)
    frozen = not given.get("adapt", base.schedule.adapt)
    if frozen and not fine_tuning:
        given.setdefault("outline", False)
        given.setdefault("refiner_widths", Settings.refiner_widths)
    if frozen:
        given.setdefault("segmentation", base.settings.region_method)
    if given.get("segmentation", base.settings.segmentation) != "grid":
        given.setdefault("second_look", "never")
    elif "epochs" in given:
        given.setdefault("adapt_epochs", given["epochs"])  # the head trains in that phase alone
    return base


def _refuse_idle(asked: set[str], settings: Settings, schedule: Schedule) -> None:
    """Refuse an option that only a phase which will not run reads."""
    whole = settings.on_grid or schedule.adapt
    idle = {
        ON_GRID: FOR_REGIONS if settings.on_grid else (),
        "a model that scores regions": () if settings.on_grid else ("second_look", "box_input"),
        "a model that does not adapt": () if whole else FOR_WHOLE_PHOTOS,
        "a model without the outline pass": () if settings.outline else FOR_OUTLINES,
        "training on regions alone": () if whole or settings.outline else ("batch_size",),
    }
    for reason, names in idle.items():
        for name in sorted(asked.intersection(names)):
            raise MDFError(f"{name.replace('_', ' ')} has no effect on {reason}")


def _refuse_untrained(settings: Settings, schedule: Schedule, start: Settings | None) -> None:
    if not schedule.adapt_epochs and not (start and start.on_grid):
        raise MDFError("0 adapt epochs need a starting model that scores a grid")
    if not schedule.outline_epochs and settings.outline and not settings.has_outline_of(start):
        raise MDFError("0 outline epochs need a starting model with an outline pass of that kind")
    learns = schedule.adapt and schedule.adapt_epochs
    if settings.box_input and not (learns or (start and start.box_input)):
        raise MDFError("a new box input needs adapt epochs")


def _overlaid[Part: (Settings, Schedule)](part: Part, given: Mapping[str, Any]) -> Part:
    names = {field.name for field in fields(part)}
    return replace(part, **{name: value for name, value in given.items() if name in names})
