"""Video, on the 480p clips of DAVIS."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image

import keras_mdf
from keras_mdf.evaluation.metrics import iou
from keras_mdf.stage.support.arrays import Floats, Pixels

from .harness import Bench, Row, run, seconds, versus

PEER_FRAMES = {"u2net": 10, "isnet": 2}  # a peer takes as long on any frame, so few are timed


def video(bench: Bench) -> Iterator[Row]:
    """`predict_frames` against the peers' speed, and against the IoU and flicker of `predict`."""
    a_frame, *steadiness = tracking(bench)
    frames = [
        Image.fromarray(_pixels(path)) for path in _frames(bench)[: max(PEER_FRAMES.values())]
    ]
    peers = {
        peer: np.median([seconds(bench.peer(peer).predict_image, one) for one in frames[:count]])
        for peer, count in PEER_FRAMES.items()
        if peer in bench.peers
    }
    speed = versus("a frame, in predict_frames", a_frame, **peers)
    yield speed | {"frames_a_second": round(1 / a_frame, 1)}
    yield from steadiness


def tracking(bench: Bench) -> tuple[float, Row, Row]:
    """Return the seconds for a frame in `predict_frames`, its IoU, and its flicker."""
    predictor, clips = keras_mdf.load(bench.model), clips_of(bench)
    taken, scores = 0.0, {"frames": [], "each": []}
    for name, paths in clips.items():
        frames = [_pixels(path) for path in paths]
        each, maps = [predictor.predict(frame) for frame in frames], []  # this warms it, too
        taken += seconds(maps.extend, predictor.predict_frames(frames))
        masks = [bench.data / "DAVIS" / "masks" / name / f"{path.stem}.png" for path in paths]
        scores["frames"].append(_iou_and_flicker(maps, masks))
        scores["each"].append(_iou_and_flicker(each, masks))

    (mean, flicker), (each_mean, each_flicker) = (np.mean(rows, axis=0) for rows in scores.values())
    return (
        taken / sum(map(len, clips.values())),
        {"what": "mean IoU", "iou": round(mean, 4), "predict_iou": round(each_mean, 4)},
        {
            "what": "flicker",
            "flicker": round(flicker, 4),
            "predict_flicker": round(each_flicker, 4),
            "ratio": round(flicker / each_flicker, 2),
        },
    )


def video_command(bench: Bench) -> Iterator[Row]:
    """The whole `predict` process, from an MP4 to an MP4 on white. The peers' are extrapolated."""
    keras_mdf.load(bench.model)
    paths = _frames(bench)
    peers = {peer: _peer_seconds(bench, peer, paths) for peer in bench.peers}
    ours = run(_on_white(bench, _written(bench, paths)))
    yield versus(f"a clip of {len(paths)} frames", ours.seconds, **peers)


def _peer_seconds(bench: Bench, peer: str, paths: list[Path]) -> float:
    """Return a peer's time for the whole clip, from its times for one frame and for a few more."""
    command = [sys.executable, "-m", "benchmarks.peer_clip", peer, bench.peer_file(peer)]
    few = paths[: 1 + PEER_FRAMES[peer]]
    one, more = (
        run([*command, _written(bench, some), bench.work / "peer.mp4"]).seconds
        for some in (few[:1], few)
    )
    return one + (more - one) / (len(few) - 1) * (len(paths) - 1)


def video_memory(bench: Bench) -> Iterator[Row]:
    """Peak memory of `predict` on a short clip, and on one ten times as long."""
    keras_mdf.load(bench.model)
    paths, short = _frames(bench), bench.count or 300
    peaks = []
    for count in (short, 10 * short):
        usage = run(_on_white(bench, _written(bench, islice(cycle(paths), count))))
        peaks.append(usage.gigabytes)
        yield {"what": f"{count} frames", **usage._asdict()}
    yield {"what": "long against short", "ratio": round(peaks[1] / peaks[0], 3)}


def clips_of(bench: Bench) -> dict[str, list[Path]]:
    folders = sorted((bench.data / "DAVIS" / "images").iterdir())
    return {folder.name: sorted(folder.glob("*.jpg"))[: bench.count] for folder in folders}


def _frames(bench: Bench) -> list[Path]:
    return [*chain(*clips_of(bench).values())]


def _pixels(path: Path) -> Pixels:
    return np.asarray(Image.open(path).convert("RGB"))


def _iou_and_flicker(maps: list[Floats], masks: list[Path]) -> tuple[float, float]:
    """Flicker is the mean change in IoU from one frame to the next."""
    truths = (np.asarray(Image.open(path).convert("L")) > 0 for path in masks)
    ious = [iou(saliency >= 0.5, truth) for saliency, truth in zip(maps, truths, strict=True)]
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
