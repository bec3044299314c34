"""`gaze detect`."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TextIO

from tqdm import tqdm

from gaze_perception.cli.options import check_output, settings_of
from gaze_perception.drawing.overlay import draw
from gaze_perception.drawing.render import rendering
from gaze_perception.errors import GazeError
from gaze_perception.pipeline import Pipeline
from gaze_perception.result import to_json
from gaze_perception.sources.head_boxes import read_head_boxes
from gaze_perception.sources.inputs import open_input


def _opened(path: Path) -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w")


def _write(file: TextIO, source: str | int, records: Iterable[object]) -> None:
    for record in records:
        print(json.dumps({"source": source, **to_json(record)}), file=file, flush=True)


def run(options: Namespace) -> None:
    """Write each frame's line as soon as it is done, so that an interrupted run keeps them."""
    settings = settings_of(options)
    regions = Path(settings.regions_file).expanduser() if settings.regions_file else None
    for output in (options.output, options.events, options.render):
        check_output(output, options.input, options.heads, options.params, regions)
    if options.events and options.output and options.events.resolve() == options.output.resolve():
        raise GazeError(
            f"--events and --output both name {options.output}. Give each its own file."
        )
    if options.render and options.input.is_file():  # A folder gets a picture of the same name.
        check_output(options.render / options.input.name, options.input)
    heads = read_head_boxes(options.heads) if options.heads else None
    recording = open_input(options.input, settings)
    if options.events and (recording.fps is None or heads is not None):
        raise GazeError(
            "Events need people followed through time. Name a video, an RGB-D folder or a bag, "
            "and leave out --heads."
        )
    frames = iter(recording.frames)
    first = next(frames)  # A bad input fails here, before an earlier output is replaced.

    with ExitStack() as stack:
        render = options.render and stack.enter_context(rendering(options.render, recording))
        pipeline = Pipeline.load(settings)
        stream = pipeline.stream()
        process = pipeline if recording.fps is None else stream
        output = stack.enter_context(_opened(options.output)) if options.output else sys.stdout
        events = stack.enter_context(_opened(options.events or Path(os.devnull)))
        source = first[0]
        # Also after an error or Ctrl-C, every start gets its end.
        stack.callback(lambda: _write(events, source, stream.finish()))
        progress = tqdm(chain([first], frames), total=recording.count, unit="frame", disable=None)
        for source, frame in stack.enter_context(progress):
            try:
                result = (
                    process(frame) if heads is None else pipeline(frame, heads.pop(str(source), []))
                )
            except GazeError as error:
                raise GazeError(f"{source}: {error}") from error
            _write(events, source, result.events)
            _write(output, source, [result])
            if render:
                render(source, draw(frame, result))
    if heads:
        raise GazeError(
            f"{options.heads} has rows for {next(iter(heads))!r}, which is not in the input. "
            f"Write each source as the output does, such as {first[0]!r}."
        )
