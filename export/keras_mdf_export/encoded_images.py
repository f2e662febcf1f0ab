"""Image files decoded inside a TensorFlow graph, upright, as people see them."""

import tensorflow as tf

HEADER_BYTES = 2**18  # room for an EXIF segment behind a few others
APP1, START_OF_SCAN, ORIENTATION_TAG = 0xE1, 0xDA, 0x0112
EXIF = int.from_bytes(b"Exif")
INTEL_ORDER = ord("I")


def decode_upright(encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return uint8 (H, W, 3) pixels on white, and their opacity: (H, W) or (1, 1), 0 to 1."""

    def opaque(pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.ensure_shape(pixels, (None, None, 3)), tf.ones((1, 1))

    def jpeg() -> tuple[tf.Tensor, tf.Tensor]:
        pixels = tf.io.decode_jpeg(encoded, 3, dct_method="INTEGER_ACCURATE")
        return opaque(_turn(pixels, jpeg_orientation(encoded)))

    def png() -> tuple[tf.Tensor, tf.Tensor]:
        rgba = tf.cast(tf.io.decode_png(encoded, 4), tf.float32)
        alpha = rgba[..., 3:] / 255
        return tf.cast(tf.round(rgba[..., :3] * alpha + 255 * (1 - alpha)), tf.uint8), alpha[..., 0]

    def other() -> tuple[tf.Tensor, tf.Tensor]:
        return opaque(tf.io.decode_image(encoded, 3, expand_animations=False))

    is_png = tf.equal(tf.strings.substr(encoded, 0, 4), b"\x89PNG")
    return tf.cond(tf.io.is_jpeg(encoded), jpeg, lambda: tf.cond(is_png, png, other))


def with_opacity(cutout: tf.Tensor, opacity: tf.Tensor) -> tf.Tensor:
    """Give the RGBA cut-out of `decode_upright`'s pixels its file's opacity, and undo the white."""
    rgba, opacity = tf.cast(cutout, tf.float32), opacity[..., None]
    alpha = tf.round(rgba[..., 3:] * opacity)
    colours = tf.math.divide_no_nan(rgba[..., :3] - 255 * (1 - opacity), opacity)
    colours = tf.round(tf.clip_by_value(colours, 0, 255)) * tf.sign(alpha)
    return tf.cast(tf.concat([colours, alpha], -1), tf.uint8)


def jpeg_orientation(encoded: tf.Tensor) -> tf.Tensor:
    """Return the EXIF orientation, 1 to 8; 1 where there is none, or it is malformed."""
    header = tf.cast(
        tf.io.decode_raw(tf.strings.substr(encoded, 0, HEADER_BYTES), tf.uint8), tf.int64
    )
    size = tf.size(header, tf.int64)

    def number(start: tf.Tensor, length: int, intel: tf.Tensor | bool = False) -> tf.Tensor:
        steps = tf.range(length, dtype=tf.int64)
        digits = tf.gather(header, tf.clip_by_value(start[..., None] + steps, 0, size - 1))
        return tf.reduce_sum(digits * 256 ** tf.where(intel, steps, length - 1 - steps), axis=-1)

    def is_exif(segment: tf.Tensor) -> tf.Tensor:
        return tf.equal(number(segment + 1, 1), APP1) & tf.equal(number(segment + 4, 4), EXIF)

    def goes_on(segment: tf.Tensor) -> tf.Tensor:
        return (
            (segment < size)
            & tf.not_equal(number(segment + 1, 1), START_OF_SCAN)
            & ~is_exif(segment)
        )

    (segment,) = tf.while_loop(
        goes_on, lambda at: [at + 2 + number(at + 2, 2)], [tf.constant(2, tf.int64)]
    )
    tiff = segment + 10
    intel = tf.equal(number(tiff, 1), INTEL_ORDER)
    directory = tiff + number(tiff + 4, 4, intel)
    entries = directory + 2 + 12 * tf.range(number(directory, 2, intel))
    values = number(entries + 8, 2, intel)
    found = is_exif(segment) & tf.equal(number(entries, 2, intel), ORIENTATION_TAG) & (values <= 8)
    return tf.maximum(tf.reduce_max(tf.where(found, values, tf.ones_like(values))), 1)


def _turn(pixels: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    def among(*codes: int) -> tf.Tensor:
        return tf.reduce_any(tf.equal(orientation, tf.constant(codes, tf.int64)))

    swapped = tf.cond(among(5, 6, 7, 8), lambda: tf.transpose(pixels, (1, 0, 2)), lambda: pixels)
    return tf.reverse(swapped, tf.where([among(3, 4, 7, 8), among(2, 3, 6, 7)])[:, 0])
