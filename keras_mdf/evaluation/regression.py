"""Whether a fine-tuned model must give way to the one that it started from."""

from .metrics import Scores

DECIDING = ("max_f", "iou")


def is_regression(new: Scores, start: Scores) -> bool:
    """Whether `new` scores lower on the same photos, or they cannot show that it does not.

    A model that marks nothing is perfect on an empty mask, and one that marks everything on a
    full mask. So it must also hold its own on the other photos, and find an object there.
    """
    # At the last threshold every pixel is marked, so the precision is the mask's salient share.
    telling = [number for number, score in enumerate(new.maps) if 0 < score.precision[-1] < 1]
    if not new.per_photo("iou")[telling].any():
        return True
    for numbers in (range(len(new.maps)), telling):
        ours, theirs = (Scores([one.maps[n] for n in numbers]).summary() for one in (new, start))
        if any(ours[name] < theirs[name] for name in DECIDING):
            return True
    return False
