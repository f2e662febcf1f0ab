"""Whether a fine-tuned model is worse than the one that it started from."""

from .metrics import Scores

METRICS = ("max_f", "iou")


def is_regression(new: Scores, start: Scores) -> bool:
    """Whether `new` scores lower on the same photos, or the photos cannot tell the two apart.

    An empty map is perfect on an empty mask, and a full map on a full one. So `new` must also
    score no lower on the photos that have both object and background, and find an object there.
    """
    # At the last threshold every pixel is positive, so the precision is the mask's salient share.
    mixed = [number for number, score in enumerate(new.maps) if 0 < score.precision[-1] < 1]
    if not new.per_photo("iou")[mixed].any():
        return True
    for numbers in (range(len(new.maps)), mixed):
        ours, theirs = (Scores([one.maps[n] for n in numbers]).summary() for one in (new, start))
        if any(ours[name] < theirs[name] for name in METRICS):
            return True
    return False
