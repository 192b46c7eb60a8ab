"""`grade play`: episodes in the terminal, or as a GIF."""

import io
import itertools
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from rich.console import Console
from rich.live import Live
from rich.text import Text

from grader.formats import storage
from grader.formats.runs import TrainedAgent
from grader.lab.runner import TrainingPlan
from grader.worlds.arena import Frame

SECONDS_PER_STEP = 0.2
LONGEST_EPISODE = 20.0  # seconds; one of more steps is shown faster
PAUSE = 0.8  # seconds, after an episode
_MOST_FRAMES, _WIDEST = 150, 400  # of one episode in a GIF, and in pixels, so that it fits in memory
_CAPTION = 28  # pixels


def latest_run(plan: TrainingPlan, folder: Path) -> TrainedAgent | None:
    """The agent's latest or, if the plan has settings of its own, the latest with those."""
    name = plan.name.rpartition("-")[0]
    latest = max(folder.glob(f"{name}-*.npz"), key=lambda path: path.stat().st_mtime, default=None)
    return TrainedAgent.load(latest) if latest else None


def _caption(frame: Frame) -> str:
    return f"episode {frame.episode}   step {frame.step}   return {frame.total:+.1f}"


def _as_text(frame: Frame) -> Text:
    return Text.from_ansi(frame.text.strip("\n")) + Text("\n" + _caption(frame))


def _durations(frames: list[Frame]) -> list[float]:
    last_steps = {frame.episode: frame.step for frame in frames}
    pace = min(SECONDS_PER_STEP, LONGEST_EPISODE / max(Counter(frame.episode for frame in frames).values()))
    return [PAUSE if frame.step == last_steps[frame.episode] else pace for frame in frames]


def thinned(frames: Iterable[Frame]) -> list[Frame]:
    """For a GIF: large pictures are shrunk, and a long episode keeps evenly spaced frames."""
    kept = []
    for _, episode in itertools.groupby(map(_shrunk, frames), key=lambda frame: frame.episode):
        whole = list(episode)
        kept += [whole[index] for index in np.unique(np.linspace(0, len(whole) - 1, _MOST_FRAMES).round().astype(int))]
    return kept


def _shrunk(frame: Frame) -> Frame:
    if frame.picture is None or frame.picture.shape[1] <= _WIDEST:
        return frame
    factor = frame.picture.shape[1] // _WIDEST + 1
    return frame._replace(picture=np.asarray(Image.fromarray(frame.picture).reduce(factor)))


def animate(frames: list[Frame]) -> None:
    """In a terminal it moves. In a pipe or a log, each frame is printed once."""
    console = Console()
    if not console.is_terminal:
        for frame in frames:
            console.print(_as_text(frame), end="\n\n")
        return
    with Live(console=console, auto_refresh=False) as live:
        for frame, seconds in zip(frames, _durations(frames), strict=True):
            live.update(_as_text(frame), refresh=True)
            time.sleep(seconds)


def _as_image(frame: Frame, size: tuple[int, int]) -> Image.Image:
    image = Image.new("RGB", (size[0], size[1] + _CAPTION), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(14)
    if frame.picture is None:
        for row, line in enumerate(Text.from_ansi(frame.text).plain.splitlines()):
            for column, letter in enumerate(line):  # one by one, because the font's letters differ in width
                draw.text((9 + 10 * column, 6 + 18 * row), letter, fill="black", font=font, anchor="ma")
    else:
        image.paste(Image.fromarray(frame.picture))
    draw.text((4, size[1] + 6), _caption(frame), fill="black", font=font)
    return image


def _size(frame: Frame) -> tuple[int, int]:
    if frame.picture is not None:
        return frame.picture.shape[1], frame.picture.shape[0]
    lines = Text.from_ansi(frame.text).plain.splitlines()
    return 8 + 10 * max(map(len, lines), default=0), 8 + 18 * len(lines)


def save_gif(frames: list[Frame], path: Path) -> None:
    widths, heights = zip(*map(_size, frames), strict=True)
    size = max(*widths, 260), max(heights)
    images = (_as_image(frame, size) for frame in frames)
    durations = [round(1000 * seconds) for seconds in _durations(frames)]
    buffer = io.BytesIO()
    next(images).save(buffer, "GIF", save_all=True, append_images=images, duration=durations, loop=0)
    storage.write(path, buffer.getvalue())
