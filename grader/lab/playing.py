"""`grade play`: episodes as frames, for the terminal and for a GIF."""

import io
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from rich.console import Console
from rich.live import Live
from rich.text import Text

from grader.formats import storage
from grader.worlds import WORLDS
from grader.worlds.drawing import as_image, as_text
from grader.worlds.evaluation import Policy, play

SECONDS_PER_STEP = 0.2


class Frame(NamedTuple):
    text: Text
    image: Image.Image
    is_last: bool = False


def frames(world_name: str, policy: Policy, episodes: int, seed: int) -> Iterator[Frame]:
    world = WORLDS[world_name](1, seed)

    def frame(episode: int, total: float) -> Frame:
        caption = f"episode {episode}   step {world.steps[0]}   return {total:+.1f}"
        return Frame(as_text(world) + Text(caption), as_image(world, caption))

    for episode in range(1, episodes + 1):
        shown = [frame(episode, 0), *(frame(episode, returns[0]) for returns in play(world, policy))]
        yield from [*shown[:-1], shown[-1]._replace(is_last=True)]
        world.reset(np.array([0]))


def animate(shown: list[Frame]) -> None:
    """In a terminal it moves. In a pipe or a log, each frame is printed once."""
    console = Console()
    if not console.is_terminal:
        for frame in shown:
            console.print(frame.text, end="\n\n")
        return
    with Live(console=console, auto_refresh=False) as live:
        for frame in shown:
            live.update(frame.text, refresh=True)
            time.sleep(SECONDS_PER_STEP * (4 if frame.is_last else 1))


def save_gif(shown: list[Frame], path: Path) -> None:
    first, *rest = (frame.image for frame in shown)
    durations = [round(1000 * SECONDS_PER_STEP * (4 if frame.is_last else 1)) for frame in shown]
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    storage.write(path, buffer.getvalue())
