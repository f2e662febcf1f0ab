import pytest

from keras_mdf import PRESETS, MDFError, Settings
from keras_mdf.training.plan import choose
from tests.makers import ROOT

FORMAT_1 = ROOT / "tests/stored/model-1"
FORMAT_3 = ROOT / "tests/stored/model-3"


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_alone_is_itself(name):
    plan = choose(name)
    assert (plan.settings, plan.schedule) == (PRESETS[name].settings, PRESETS[name].schedule)


def test_without_adapting_fast_is_the_quick_training_on_regions():
    plan = choose(adapt=False)
    assert (plan.settings, plan.schedule.adapt) == (Settings(), False)
    assert choose(weights="mine.keras").settings == Settings(backbone="custom")


def test_only_a_flag_that_says_so_brings_regions():
    plan = choose(segmentation="hierarchy", refiner_epochs=3)
    assert (plan.settings.segmentation, plan.schedule.adapt) == ("hierarchy", True)


@pytest.mark.parametrize("start", [{}, {"preset": "accurate"}, {"init": "shipped"}])
@pytest.mark.parametrize(
    "option", [{"coherence": "off"}, {"fusion": "least-squares"}, {"refiner_epochs": 3}]
)
def test_an_option_of_the_region_phases_is_refused_on_a_grid(start, option):
    with pytest.raises(MDFError, match=r"no effect.*--segmentation hierarchy.*--preset paper"):
        choose(**start, **option)


def test_a_frozen_model_stays_frozen_in_fine_tuning():
    plan = choose(init=FORMAT_1)
    assert not (plan.settings.adapt or plan.schedule.adapt or plan.settings.outline)


def test_an_older_model_keeps_its_outline_pass_unless_matting_is_asked_for():
    kept, added = (choose(init=FORMAT_3, matting=one).settings for one in (None, True))
    assert (kept.matting, kept.box_input) == (False, False)
    assert added.matting


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pixels": "unit"}, "its own convention for pixels"),
        ({"refiner": False}, "add --no-adapt or --preset paper"),
        ({"features": "crops"}, "add --no-adapt or --preset paper"),
        ({"layer": "fc6"}, "has no layer fc6"),
        ({"preset": "paper", "adapt": True}, "need the edge refiner"),
        ({"weights": "mine.keras", "adapt": True}, "can neither adapt"),
        ({"segmentation": "grid", "coherence": "literal"}, "coherence has no effect"),
        ({"adapt": False, "composites": 0.5}, "composites has no effect"),
        ({"outline": False, "outline_epochs": 2}, "outline epochs has no effect"),
        ({"adapt": False, "second_look": "always"}, "second look has no effect"),
        ({"adapt_epochs": 0}, "need a starting model that scores a grid"),
        ({"outline_epochs": 0}, "need a starting model with an outline pass"),
        ({"init": FORMAT_3, "matting": True, "outline_epochs": 0}, "outline pass of that kind"),
        ({"init": FORMAT_3, "box_input": True, "adapt_epochs": 0}, "box input needs adapt epochs"),
        ({"backbone": "resnet"}, "must be one of dinov2, dinov2-base"),
        ({"epoch": 3}, "no option epoch"),
        ({"batch_size": 1}, "at least 2"),
        ({"preset": "paper", "init": "shipped"}, "no paper model is shipped"),
    ],
)
def test_what_would_be_ignored_is_refused(options, cause):
    with pytest.raises(MDFError, match=cause):
        choose(**options)
