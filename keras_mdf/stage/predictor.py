"""What every predictor offers. `dense` and `regions` each hold one route from photo to map."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, overload

from PIL import Image

from .images.finish import Background, Finish
from .images.outputs import as_image
from .images.photos import Photo, PhotoSource, read_photo
from .images.pictures import finished_pixels
from .support.arrays import Floats, Tensors
from .video.frames import predict_frames

type Graph = Callable[[Tensors], Tensors]
type Runner = Mapping[str, Graph]
"""The graphs that `Settings.graphs` names, wherever they run."""


class Predictor(ABC):
    """Turns photos into saliency maps. One predictor can serve many threads."""

    @abstractmethod
    def predict_photo(self, photo: Photo) -> Floats:
        """Return the map of one decoded photo."""

    @overload
    def predict(self, photo: PhotoSource) -> Floats: ...
    @overload
    def predict[One: PhotoSource](self, photo: list[One] | tuple[One, ...]) -> list[Floats]: ...
    def predict(self, photo: Any) -> Floats | list[Floats]:
        """Return the photo's map: float32 (H, W), from 0 for background to 1 for salient.

        Args:
            photo: A path, an open file, a file's bytes, a PIL image, or an array of shape
                (H, W), (H, W, 3) RGB or (H, W, 4) RGBA. A list or a tuple of these gives a
                list of maps.

        Example:
            >>> mask = keras_mdf.load().predict("photo.jpg") >= 0.5
        """
        if isinstance(photo, list | tuple):
            return [self.predict_photo(read_photo(one)) for one in photo]
        return self.predict_photo(read_photo(photo))

    def cutout(
        self,
        photo: PhotoSource,
        background: Background = None,
        crop: bool = False,
        *,
        margin: float | None = None,
        threshold: float | None = None,
        grow: int = 0,
    ) -> Image.Image:
        """Return the photo's subject, in sRGB: an RGBA image, or an RGB one on a background.

        Args:
            photo: One photo, as `predict` takes it.
            background: A colour ("white", "#f0f0f0" or a tuple), a picture, or "blur".
            crop: Whether to crop to the subject. If nothing is found, the size stays.
            margin: The room on each side of the subject, as a share of its longer side.
            threshold: Cut the map here, for a hard edge in place of the soft one.
            grow: Move the outline outward by this many pixels, or if negative, inward.

        Example:
            >>> predictor.cutout("photo.jpg", "white", margin=0.05).save("on-white.jpg")
        """
        finish = Finish("cutout", background, crop, margin, threshold=threshold, grow=grow)
        photo = read_photo(photo)
        # Pillow's `save` drops a colour profile from a JPEG or a WebP, so none may be needed.
        shown = photo.as_displayed().in_srgb()
        pixels = finished_pixels(shown, self.predict(photo), finish)
        return as_image(pixels, shown.profile, shown.metadata)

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
        return self.predict(photo), None

    def refine(self, coarse: Floats, photo: Photo) -> Floats:
        """Return the map at the photo's size, given one like `key_frame`'s."""
        return coarse
