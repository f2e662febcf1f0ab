"""What every predictor offers. `dense` and `regions` each hold one route from photo to map."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple, overload

import numpy as np
from PIL import Image

from .images.box_prompt import map_box
from .images.boxes import Boxes, checked_boxes
from .images.confidence import confidence_of
from .images.finish import Background, Finish
from .images.outputs import as_image
from .images.photos import Photo, PhotoSource, read_photo, resize
from .images.pictures import finished_pixels
from .images.subject import Box
from .settings import MAX_DETAIL, Settings
from .support.arrays import Floats, Tensors
from .video.frames import predict_frames

type Graph = Callable[[Tensors], Tensors]
type Runner = Mapping[str, Graph]
"""The graphs that `Settings.graphs` names, wherever they run."""


class Prediction(NamedTuple):
    saliency: Floats
    """The map: float32 (H, W), from 0 for background to 1 for salient."""
    confidence: float
    """From 0 to 1: an estimate of the map's IoU with the true mask."""


class Predictor(ABC):
    """Turns photos into saliency maps. One predictor can serve many threads."""

    @abstractmethod
    def predict_photo(self, photo: Photo) -> Prediction:
        """Map one decoded photo."""

    def predict_box(self, photo: Photo, box: Box) -> Prediction:
        """Map the one object that `box` fits."""
        crop, coarse = self.map_box(photo, box)
        saliency = np.zeros(photo.size, np.float32)
        saliency[crop.slices] = self.refine(coarse, photo.part(*crop.slices))
        return Prediction(saliency, confidence_of(coarse))

    def map_box(self, photo: Photo, box: Box) -> tuple[Box, Floats]:
        """Return a crop around the box, and the coarse map of that crop."""
        return map_box(photo, box, self.coarse_map)

    def assess(self, photo: PhotoSource, box: Boxes = None) -> Prediction:
        """Return what `predict` does for one photo, and the confidence in it.

        Example:
            >>> saliency, confidence = keras_mdf.load().assess("photo.jpg")
        """
        photo = read_photo(photo)
        if box is None:
            return self.predict_photo(photo)
        maps, confidences = zip(
            *(self.predict_box(photo, one) for one in checked_boxes(box, photo.size)), strict=True
        )
        return Prediction(reduce(np.maximum, maps), min(confidences))

    @overload
    def predict(self, photo: PhotoSource, box: Boxes = None) -> Floats: ...
    @overload
    def predict[One: PhotoSource](
        self, photo: list[One] | tuple[One, ...], box: Boxes = None
    ) -> list[Floats]: ...
    def predict(self, photo: Any, box: Boxes = None) -> Floats | list[Floats]:
        """Return the photo's map: float32 (H, W), from 0 for background to 1 for salient.

        Args:
            photo: A path, an open file, a file's bytes, a PIL image, or an array of shape
                (H, W), (H, W, 3) RGB or (H, W, 4) RGBA. A list or a tuple of these gives a
                list of maps.
            box: (x1, y1, x2, y2) in pixels of the upright photo, as Pillow's `crop` takes it. The
                map then shows the one object that it fits. Several boxes give their union.

        Example:
            >>> mask = keras_mdf.load().predict("photo.jpg") >= 0.5
        """
        if isinstance(photo, list | tuple):
            return [self.assess(one, box).saliency for one in photo]
        return self.assess(photo, box).saliency

    def cutout(
        self,
        photo: PhotoSource,
        background: Background = None,
        crop: bool = False,
        *,
        box: Boxes = None,
        margin: float | None = None,
        threshold: float | None = None,
        grow: int = 0,
        size: tuple[int, int] | None = None,
        shadow: bool = False,
    ) -> Image.Image:
        """Return the photo's subject, in sRGB: an RGBA image, or an RGB one on a background.

        Args:
            photo: One photo, as `predict` takes it.
            background: A colour ("white", "#f0f0f0" or a tuple), a picture, or "blur".
            crop: Whether to crop to the subject. If nothing is found, the size stays.
            box: The subject to cut out, as `predict` takes it.
            margin: The room on each side of the subject, as a share of its longer side.
            threshold: Cut the map here, for a hard edge in place of the soft one.
            grow: Move the outline outward by this many pixels, or if negative, inward.
            size: The (width, height) of a canvas, on which the subject is centred and scaled to
                fit. A side that the photo's edge cuts stays on the canvas's edge.
            shadow: Whether to add a soft contact shadow under the subject.

        Example:
            >>> predictor.cutout("photo.jpg", "white", margin=0.05).save("on-white.jpg")
            >>> predictor.cutout("photo.jpg", size=(800, 600), shadow=True).save("listing.png")
        """
        finish = Finish("cutout", background, crop, margin, None, threshold, grow, size, shadow)
        finish.refuse_clip_behind("the photo")
        photo = read_photo(photo)
        # Pillow's `save` drops a colour profile from a JPEG or a WebP, so none may be needed.
        shown = photo.as_displayed().in_srgb()
        pixels = finished_pixels(shown, self.predict(photo, box), self.finishing(finish))
        return as_image(pixels, shown.profile, shown.metadata)

    @property
    def gives_matte(self) -> bool:
        """Whether its maps are alpha. Other maps are made solid before they cut a subject out."""
        return False

    def finishing(self, finish: Finish) -> Finish:
        """Return `finish` as it suits this predictor's maps."""
        return replace(finish, matte=self.gives_matte)

    def predict_frames(self, frames: Iterable[PhotoSource]) -> Iterator[Floats]:
        """Yield a float32 (H, W) map for each frame, faster and steadier than `predict` on each.

        Args:
            frames: Consecutive frames, each as `predict` takes a photo. They may never end.

        Example:
            >>> for saliency in predictor.predict_frames(camera):
            ...     print(saliency.mean())
        """
        return predict_frames(frames, self.key_frame, self.refine)

    def key_frame(self, photo: Photo, expected: Floats | None) -> tuple[Floats, Floats | None]:
        """Return the map that tracking warps to nearby frames, and any weights of its pixels.

        `expected` is the map that earlier frames predict for this one.
        """
        return self.coarse_map(photo), None

    def coarse_map(self, photo: Photo, max_detail: int = MAX_DETAIL) -> Floats:
        """Return the map before `refine`. A standalone graph has only its finished one."""
        return self.predict_photo(photo).saliency

    def refine(self, coarse: Floats, photo: Photo) -> Floats:
        """Return the map at the photo's size."""
        saliency = resize(coarse, photo.size)
        return (
            saliency if photo.alpha is None else np.minimum(saliency, photo.alpha / np.float32(255))
        )


class ModelPredictor(Predictor):
    """A predictor that runs a model's graphs."""

    settings: Settings

    @property
    def gives_matte(self) -> bool:
        return self.settings.matting
