"""Cut-outs alone: images whose transparency is the mask."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ...stage.errors import MDFError
from ...stage.images.decoding import opened
from ...stage.images.photos import Photo, read_photo, resize
from ...stage.support.arrays import Pixels
from ...stage.support.files import sha256
from ...stage.support.fingerprints import fingerprint
from ..conventions import FULL, NEARLY_ALL
from ..masks import SALIENT_ABOVE, Mask
from ..pairs import Pair
from ..scenes import generated_background
from ..survey import MIN_MASKS, random_sample
from .labels import Folder, Labels

BACKGROUND_SIDE = 512
MIN_PATCH_RADIUS = 8  # pixels from its centre to its edge


@dataclass(frozen=True)
class Cutout(Pair):
    """Its transparent pixels would reveal the mask, so it is put on a generated background."""

    other: Path
    """Another cut-out of the same split, whose texture the background may use."""

    def read_photo(self) -> Photo:
        cutout, alpha = _read(self.photo)
        generator = np.random.default_rng(int(fingerprint(self.name), 16))
        shrink = min(1.0, BACKGROUND_SIDE / max(cutout.size))
        height, width = (max(2, round(side * shrink)) for side in cutout.size)
        background = generated_background(generator, height, width)
        if self.other != self.photo and generator.random() < 0.5:
            with suppress(MDFError):  # a damaged file is reported when it is read itself
                background = _textured(background, self.other)
        picture = Image.fromarray(resize(background, cutout.size))
        picture.paste(Image.fromarray(cutout.to_srgb(cutout.pixels)), mask=Image.fromarray(alpha))
        return Photo(np.asarray(picture))

    def read_mask(self) -> Mask:
        return Mask(_read(self.photo)[1])

    def content(self) -> str:
        return fingerprint(self.name, sha256(self.photo), sha256(self.other))


def read(folder: Folder) -> Labels | None:
    if folder.masks or folder.broken_documents:
        return None
    cutouts = [photo for photo in folder.photos if _may_be_transparent(photo)]
    if 2 * len(cutouts) <= len(folder.photos):
        return None
    coverage = []
    for photo in random_sample(cutouts, MIN_MASKS):
        with suppress(MDFError):
            coverage.append(np.mean(_read(photo)[1] > SALIENT_ABOVE))
    if not coverage:  # ordinary photos that were saved with an alpha channel
        return None
    blank = [not 0 < share <= FULL for share in coverage]
    if np.mean(blank) >= NEARLY_ALL and not folder.blank_allowed:
        raise MDFError(f"{folder.path}: nearly every cut-out is empty, or fills its picture")
    if folder.salient is not None:
        raise MDFError(f"{folder.path}: cut-outs have no values or classes to name as salient")

    names = folder.names(cutouts)
    pairs: list[Pair] = [Cutout(names[photo], photo, photo, photo) for photo in cutouts]
    lone = {photo: f"{photo} has no transparency" for photo in folder.photos if photo not in names}
    return Labels("cut-outs", "what is opaque is salient", pairs, lone)


def lend_textures(pairs: list[Pair]) -> list[Pair]:
    """Let each cut-out of a split take its background's texture from the next one."""
    return [
        replace(pair, other=after.photo) if isinstance(pair, Cutout) else pair
        for pair, after in zip(pairs, pairs[1:] + pairs[:1], strict=True)
    ]


def _may_be_transparent(path: Path) -> bool:
    with suppress(MDFError), opened(path) as image:
        return image.has_transparency_data
    return False


def _read(path: Path) -> tuple[Photo, Pixels]:
    photo = read_photo(path)
    if photo.alpha is None:
        raise MDFError(f"{path} has no transparency")
    return photo, photo.alpha


def _textured(background: Pixels, path: Path) -> Pixels:
    """Cover a background with mirrored copies of the largest square inside a cut-out."""
    cutout, alpha = _read(path)
    solid = np.pad(alpha == 255, 1).view(np.uint8)
    _, reach, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(solid, cv2.DIST_C, 3)[1:-1, 1:-1])
    if (half := int(reach) - 1) < MIN_PATCH_RADIUS:
        return background
    height, width = background.shape[:2]
    side = max(height, width) // 2 + 1
    patch = resize(cutout.pixels[y - half : y + half, x - half : x + half], (side, side))
    return np.ascontiguousarray(
        np.pad(patch, ((0, side), (0, side), (0, 0)), "symmetric")[:height, :width]
    )
