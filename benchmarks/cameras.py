"""Save frames as cameras do, for benchmarks/video.py."""

from fractions import Fraction

import av
import cv2
import numpy as np

from infra_gis.synth.dice import Dice
from infra_gis.synth.drives.journey import BODY, MOUNT, Swing

CLOCK = Fraction(1, 90000)

ZOOM = 1.1
"""Of a stabiliser's crop."""


def save(path, frames, seconds, *, codec="libx264", hdr=False, turns=0, tags=None):
    """With ``turns``, the frames are stored on their side. ``hdr`` is 10 bits, tagged as a phone's HLG."""
    with av.open(path, "w") as file:
        file.metadata.update(tags or {})
        options = {"crf": "15", "preset": "superfast", "threads": "1"}
        if codec == "libx265":
            options["x265-params"] = "pools=none:frame-threads=1:log-level=none"
        stream = file.add_stream(codec, 30, options)
        context = stream.codec_context
        context.height, context.width = np.rot90(frames[0], turns).shape[:2]
        context.pix_fmt, context.time_base = "yuv420p10le" if hdr else "yuv420p", CLOCK
        if hdr:
            context.color_primaries, context.color_trc, context.colorspace = 9, 18, 9
        stream.set_display_rotation(90 * turns)
        for rgb, second in zip(frames, seconds, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(rgb, -turns)), "rgb24")
            frame.pts, frame.time_base = round(second / CLOCK), CLOCK
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def uneven(frames, seconds, dropped):
    """That share of the frames is dropped, and the rest are stamped up to 15% of a frame late."""
    random = np.random.default_rng(0)
    kept = [0, *np.flatnonzero(random.random(len(frames) - 2) >= dropped) + 1, -1]
    return [frames[number] for number in kept], seconds[kept] + random.uniform(
        0, 0.15 * seconds[1], len(kept)
    )


def stopped(frames, seconds, count=45):
    """The vehicle stands half way for so many frames, with its engine shaking the camera."""
    half, random, (height, width) = len(frames) // 2, np.random.default_rng(0), frames[0].shape[:2]
    shifts = np.dstack([np.tile(np.eye(2), (count, 1, 1)), random.normal(0, 0.5, (count, 2))])
    still = [
        cv2.warpAffine(frames[half], one, (width, height), None, 2, cv2.BORDER_REFLECT) for one in shifts
    ]
    steps = np.insert(np.diff(seconds), half, [seconds[1]] * count)
    return [*frames[: half + 1], *still, *frames[half + 1 :]], np.append(0, steps.cumsum())


def stabilised(frames, seconds, strength=1.0):
    """Each frame is cropped, and then shifted, turned, sheared and bent by its own amounts.

    At a strength of 1, their standard deviations are 1% of the width, 0.3°, 0.3% and 0.1% of the width.
    """
    dice, (height, width) = Dice(0), frames[0].shape[:2]
    x, y = np.meshgrid(*((np.arange(side) - (side - 1) / 2) / width for side in (width, height)))
    none, one, bend = 0 * x, 1 + 0 * x, np.cos(2 * np.pi * y * width / height)
    fields = [(one, none), (none, one), (-y, x), (y, none), (none, y), (bend, none), (none, bend)]
    sizes = strength * np.array([0.01, 0.01, 0.005, 0.003, 0.003, 0.001, 0.001])
    amounts = np.transpose(
        [Swing.drawn(dice, (0.9 * size, BODY), (0.4 * size, MOUNT))(seconds) for size in sizes]
    )
    plain = np.float32([x / ZOOM * width + (width - 1) / 2, y / ZOOM * width + (height - 1) / 2])
    fields = np.float32(fields) * width
    maps = (plain + np.tensordot(np.float32(amount), fields, 1) for amount in amounts)
    warped = (cv2.remap(rgb, *to, 2, None, cv2.BORDER_REFLECT) for rgb, to in zip(frames, maps, strict=True))
    return list(warped), seconds
