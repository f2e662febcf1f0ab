"""An album's sketches, made once, and the maps that the later steps draw from them."""

from collections.abc import Iterator

import numpy as np

from ..stage.dense.outline import SMALLEST_STEP
from ..stage.dense.second_look import look_closer
from ..stage.images.photos import resize
from ..stage.images.subject import Box
from ..stage.settings import Settings
from ..stage.support.arrays import Floats, Pixels
from .dense.dataset import Album
from .sketcher import Sketcher
from .validation import Mapped, Trial


class Sketchbook:
    def __init__(self, sketcher: Sketcher, album: Album) -> None:
        self._sketcher, self._album, self._detail = sketcher, album, sketcher.model.settings.detail
        self._sketches: dict[int, np.ndarray] = {}
        self._close_ups: dict[tuple[int, Box], np.ndarray] = {}
        for frame, numbers in album.in_order(sketcher.batch_size, self._detail):
            photos = [resize(album.shots[number].read().photo, frame) for number in numbers]
            self._sketches |= zip(numbers, sketcher.sketch(photos).astype(np.float16), strict=True)

    def __iter__(self) -> Iterator[Mapped]:
        for number, sketch in self._sketches.items():
            yield number, self._album.shots[number].read(), sketch.astype(np.float32)

    def trial(self, settings: Settings, enlarging: bool = False) -> Trial:
        """With `enlarging`, a photo too small to need redrawing has a sketch of half its size."""

        def drawn() -> Iterator[Mapped]:
            for number, shot, sketch in self:
                if enlarging and np.divide(shot.size, sketch.shape).max() < SMALLEST_STEP:
                    sketch = resize(sketch, ((shot.size[0] + 1) // 2, (shot.size[1] + 1) // 2))
                yield number, shot, self._finished(number, sketch, shot.photo, settings)

        return Trial.of(drawn())

    def _finished(self, number: int, sketch: Floats, photo: Pixels, settings: Settings) -> Floats:
        def sketch_part(box: Box, detail: int) -> Floats:
            if (number, box) not in self._close_ups:
                part = photo[box.slices]  # in the album's own frames, as each shape is compiled
                frame = self._album.frame(len(part) > part.shape[1], self._detail)
                (close_up,) = self._sketcher.sketch([resize(part, frame)])
                self._close_ups[number, box] = close_up.astype(np.float16)
            return self._close_ups[number, box].astype(np.float32)

        draw = self._sketcher.draw
        if close := look_closer(sketch, (photo.shape[0], photo.shape[1]), settings, sketch_part):
            return close.in_photo(draw(close.sketch, photo[close.box.slices], settings))
        return draw(sketch, photo, settings)
