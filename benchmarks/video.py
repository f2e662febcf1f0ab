"""Video, on the 480p clips of DAVIS."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image

import keras_mdf
from keras_mdf.evaluation.metrics import score_map
from keras_mdf.stage.support.arrays import Floats, Pixels, to_bytes

from .harness import Bench, Row, required, run, seconds, versus

PEER_FRAMES = 8  # of each clip; U2-Net takes as long on any


def video(bench: Bench) -> Iterator[Row]:
    """`predict_frames` against U2-Net's speed, and against the IoU and flicker of `predict`."""
    predictor, clips = keras_mdf.load(bench.model), _clips(bench)
    ours, peer, scores = [], [], {"frames": [], "each": []}
    for name, paths in clips.items():
        frames = [_pixels(path) for path in paths]
        images = [Image.fromarray(frame) for frame in frames[:PEER_FRAMES]]
        bench.u2net.predict_image(images[0])
        peer += [seconds(bench.u2net.predict_image, image) for image in images]
        each, maps = [predictor.predict(frame) for frame in frames], []  # this warms it, too
        ours.append(seconds(maps.extend, predictor.predict_frames(frames)))
        masks = [bench.data / "DAVIS" / "masks" / name / f"{path.stem}.png" for path in paths]
        scores["frames"].append(_iou_and_flicker(maps, masks))
        scores["each"].append(_iou_and_flicker(each, masks))

    a_frame = sum(ours) / sum(map(len, clips.values()))
    speed = versus("a frame, in predict_frames", a_frame, float(np.median(peer)))
    yield speed | {"frames_a_second": round(1 / a_frame, 1)}
    (iou, flicker), (each_iou, each_flicker) = (np.mean(rows, axis=0) for rows in scores.values())
    yield {"what": "mean IoU", "iou": round(iou, 4), "predict_iou": round(each_iou, 4)}
    yield {
        "what": "flicker",
        "flicker": round(flicker, 4),
        "predict_flicker": round(each_flicker, 4),
        "ratio": round(flicker / each_flicker, 2),
    }


def video_command(bench: Bench) -> Iterator[Row]:
    """The whole `predict` process, from an MP4 to an MP4 on white."""
    keras_mdf.load(bench.model)
    paths = [*chain(*_clips(bench).values())]
    clip, weights = _written(bench, paths), required(bench.u2net_file, "--u2net")
    ours = run(_on_white(bench, clip))
    peer = run([sys.executable, "-m", "benchmarks.u2net_clip", weights, clip, clip.with_stem("u2")])
    yield versus(f"a clip of {len(paths)} frames", ours.seconds, peer.seconds)


def video_memory(bench: Bench) -> Iterator[Row]:
    """Peak memory of `predict` on a short clip, and on one ten times as long."""
    keras_mdf.load(bench.model)
    paths, short = [*chain(*_clips(bench).values())], bench.count or 300
    peaks = []
    for count in (short, 10 * short):
        usage = run(_on_white(bench, _written(bench, islice(cycle(paths), count))))
        peaks.append(usage.gigabytes)
        yield {"what": f"{count} frames", **usage._asdict()}
    yield {"what": "long against short", "ratio": round(peaks[1] / peaks[0], 3)}


def _clips(bench: Bench) -> dict[str, list[Path]]:
    folders = sorted((bench.data / "DAVIS" / "images").iterdir())
    return {folder.name: sorted(folder.glob("*.jpg"))[: bench.count] for folder in folders}


def _pixels(path: Path) -> Pixels:
    return np.asarray(Image.open(path).convert("RGB"))


def _iou_and_flicker(maps: list[Floats], masks: list[Path]) -> tuple[float, float]:
    """Flicker is the mean change in IoU from one frame to the next."""
    truths = ((np.asarray(Image.open(path).convert("L")) > 0) * np.uint8(255) for path in masks)
    ious = [
        score_map(to_bytes(saliency), truth, thorough=False).values["iou"]
        for saliency, truth in zip(maps, truths, strict=True)
    ]
    return np.mean(ious), np.abs(np.diff(ious)).mean()


def _on_white(bench: Bench, clip: Path) -> list[object]:
    return bench.with_model("predict", clip, "--out", bench.scratch("out"), "--background", "white")


def _written(bench: Bench, paths: Iterable[Path]) -> Path:
    import av

    (folder := bench.scratch("clip")).mkdir()
    with av.open(folder / "clip.mp4", "w") as file:
        options = {"crf": "18", "preset": "veryfast"}
        stream = file.add_stream("libx264", 24, options, width=854, height=480)
        for path in paths:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(_pixels(path), "rgb24")))
        file.mux(stream.encode(None))
    return folder / "clip.mp4"
