"""A working-size map brought to the photo's size, with the photo as guide."""

import cv2
import numpy as np

from ..images.photos import resize
from ..support.arrays import Floats, Pixels
from ..support.kernels import kernel

WINDOW = 3
STEEPENING = 1.5  # restores the edge contrast that averaging over the window loses
COLOUR_NOISE = 3.0  # colour differences below this many grey levels are not taken for edges
FLAT = 1 / 1024  # where the map varies by less, as it mostly does, the photo is not read
MIN_GUIDED_SCALE = 2  # for a smaller enlargement, plain resizing is as good


def upsample(small_map: Floats, small_photo: Pixels, photo: Pixels) -> Floats:
    """Return the map at the size of `photo`, of which `small_photo` is a resized copy.

    Within a small window the map is nearly an affine function of colour (He et al., guided
    filtering). That function is fitted at the working size and applied at full size. The result
    is held within the range of the map nearby, so that the photo's texture is not copied into it.
    """
    if photo.size < MIN_GUIDED_SCALE**2 * small_photo.size:
        return resize(small_map, (photo.shape[0], photo.shape[1])).clip(0, 1)
    near = np.ones((3, 3), np.uint8)
    low, high = cv2.erode(small_map, near), cv2.dilate(small_map, near)
    affine = STEEPENING * _fit(small_map, small_photo.astype(np.float32))
    affine[..., 3] -= (STEEPENING - 1) * (low + high) / 2
    result = np.empty(photo.shape[:2], np.float32)  # NumPy asks for huge pages; numba does not
    _apply(np.dstack([affine, low, high]), photo, result)
    return result


def _fit(values: Floats, colours: Floats) -> Floats:
    """Return (H, W, 4): a slope for each channel, then an offset."""

    def mean(array: Floats) -> Floats:
        flat = array.reshape(*values.shape, -1)
        return np.asarray(cv2.blur(flat, (WINDOW, WINDOW)), np.float32).reshape(array.shape)

    colour, value = mean(colours), mean(values)
    spread = mean(colours[..., None] * colours[..., None, :])
    spread += COLOUR_NOISE**2 * np.eye(3) - colour[..., None] * colour[..., None, :]
    shared = mean(colours * values[..., None]) - colour * value[..., None]
    slopes, varying = np.zeros_like(shared), np.abs(shared).max(axis=-1) > FLAT / 10
    slopes[varying] = np.linalg.solve(spread[varying], shared[varying][..., None])[..., 0]
    offsets = value - (slopes * colour).sum(axis=-1)
    return mean(np.dstack([slopes, offsets]).astype(np.float32))


@kernel(inline="always")
def _between(pixel: int, pixels: int, samples: int) -> tuple[int, int, np.float32]:
    position = min(max((pixel + 0.5) * samples / pixels - 0.5, 0.0), samples - 1.0)
    before = int(position)
    return before, min(before + 1, samples - 1), np.float32(position - before)


@kernel(fastmath=True)
def _apply(affine: Floats, photo: Pixels, result: Floats) -> None:
    height, width, _ = photo.shape
    # The pixels from starts[n] to starts[n + 1] lie between samples n and n + 1.
    starts, across = np.full(affine.shape[1] + 1, width), np.empty(width, np.float32)
    for x in range(width - 1, -1, -1):
        left, _, across[x] = _between(x, width, affine.shape[1])
        starts[: left + 1] = x
    for y in range(height):
        above, below, down = _between(y, height, affine.shape[0])
        row = affine[above] + down * (affine[below] - affine[above])
        for left in range(len(row)):
            a, b = row[left], row[min(left + 1, len(row) - 1)]
            flat = max(a[5] - a[4], b[5] - b[4]) < FLAT
            for x in range(starts[left], starts[left + 1]):
                share = across[x]
                value = low = a[4] + share * (b[4] - a[4])
                if not flat:
                    value = a[3] + share * (b[3] - a[3])
                    for channel in range(3):
                        slope = a[channel] + share * (b[channel] - a[channel])
                        value += slope * np.float32(photo[y, x, channel])
                    value = min(max(value, low), a[5] + share * (b[5] - a[5]))
                result[y, x] = min(max(value, np.float32(0)), np.float32(1))
