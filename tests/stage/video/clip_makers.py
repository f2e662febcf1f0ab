"""Tiny clips, and a predictor that needs no network."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from keras_mdf.stage.images.finish import Finish
from keras_mdf.stage.images.photos import read_photo
from keras_mdf.stage.predictor import Prediction, Predictor
from keras_mdf.stage.video.clips import write_clip
from keras_mdf.stage.video.names import clip_suffix
from keras_mdf.stage.video.reading import read_clip
from keras_mdf.stage.video.writing import Picture, write_video

RED, BACKGROUND = (220, 30, 40), (40, 120, 160)
TICK = Fraction(1, 600)


def scene(step, size=(64, 96)):
    """A red square of side 24 that moves right, two pixels a step."""
    pixels = np.full((*size, 3), BACKGROUND, np.uint8)
    pixels[8:32, 8 + 2 * step : 32 + 2 * step] = RED
    return pixels


def scenes(count=6, size=(64, 96)):
    return [scene(step, size) for step in range(count)]


def texture(seed, size):
    noise = np.random.default_rng(seed).integers(0, 256, (size[0] // 6, size[1] // 6, 3), np.uint8)
    return cv2.resize(noise, size[::-1], interpolation=cv2.INTER_CUBIC)


class FindsRed(Predictor):
    def predict_photo(self, photo):
        pixels = read_photo(photo).pixels.astype(np.float32)
        return Prediction((pixels[..., 0] > pixels[..., 2] + 30).astype(np.float32), 1.0)


def write(
    path,
    frames,
    codec="libx264",
    layout="yuv420p",
    *,
    ticks=None,
    sound=None,
    colour=None,
    prepare=lambda stream: None,
    options=None,
    **container_options,
):
    """`ticks` are the frames' times, `sound` is (codec, rate, layout), and `prepare` adds tags."""
    ticks, colour = ticks or [24 * number for number in range(len(frames))], colour or {}
    with av.open(str(path), "w", container_options=container_options) as file:
        height, width, channels = frames[0].shape
        options = options or ({"crf": "8", "preset": "veryfast"} if codec == "libx264" else {})
        stream = file.add_stream(codec, 25, options, width=width, height=height, pix_fmt=layout)
        if ticks[-1] != 24 * (len(ticks) - 1):
            stream.cctx.time_base = TICK
        for name, value in colour.items():
            setattr(stream.cctx, name, value)
        prepare(stream)
        track = sound and file.add_stream(sound[0], sound[1], layout=sound[2])
        for pixels, tick in zip(frames, ticks, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24" if channels == 3 else "rgba")
            frame = frame.reformat(
                format=layout,
                dst_colorspace=colour.get("colorspace"),
                dst_color_range=colour.get("color_range"),
            )
            frame.pts, frame.time_base = tick, TICK
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
        if track:
            seconds = np.arange(int((ticks[-1] + 24) * TICK * sound[1])) / sound[1]
            beep = np.sin(2 * np.pi * 440 * seconds) * (seconds >= 0.1) / 2
            samples = av.AudioFrame.from_ndarray(beep[None].astype(np.float32), "flt", "mono")
            samples.sample_rate, samples.pts = sound[1], 0
            samples.time_base = Fraction(1, sound[1])
            file.mux(track.encode(samples) + track.encode(None))
    return Path(path)


def join(path, *parts):
    """Write each (frames, keywords of `write`) as a recording, and put them end to end."""
    path.write_bytes(b"".join(write(path, frames, **how).read_bytes() for frames, how in parts))
    return path


def photos(path):
    return [frame.photo for frame in read_clip(path).frames()]


def copy(path, file_type, change=lambda pixels: pixels):
    clip, output = read_clip(path), path.with_name(f"copy.{file_type}")
    frames = (Picture(change(photo.pixels), *time) for photo, *time in clip.frames())
    write_video(output, file_type, frames, clip)
    return output


def finished(clip, **options):
    finish = Finish(**options)
    output = clip.with_name(f"out{clip_suffix(finish.type, finish.transparent)}")
    assert write_clip(FindsRed().predict_frames, clip, output, finish)
    return output


def played(path):
    """Return the frames that PyAV alone decodes."""
    with av.open(str(path)) as file:
        return list(file.decode(video=0))


def pictures(path):
    return [frame.to_ndarray(format="rgb24").astype(int) for frame in played(path)]


def heard(path):
    """Return when the beep starts and ends, in seconds from the first picture, and its pitch."""
    with av.open(str(path)) as file:
        convert = av.AudioResampler("flt", "mono", 48_000)
        frames = list(file.decode(audio=0))
        start = frames[0].time - played(path)[0].time
        wave = np.hstack([part.to_ndarray()[0] for f in frames for part in convert.resample(f)])
    loud = np.flatnonzero(np.abs(wave) > np.abs(wave).max() / 2) / 48_000
    pitch = np.abs(np.fft.rfft(wave, 48_000)).argmax()
    return start + loud[0], start + loud[-1], pitch
