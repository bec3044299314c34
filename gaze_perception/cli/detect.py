"""`gaze detect`."""

import json
import sys
from argparse import Namespace
from contextlib import ExitStack
from itertools import chain

from tqdm import tqdm

from gaze_perception.cli.options import check_output, settings_of
from gaze_perception.drawing.overlay import draw
from gaze_perception.drawing.render import rendering
from gaze_perception.errors import GazeError
from gaze_perception.pipeline import Pipeline
from gaze_perception.result import to_json
from gaze_perception.sources.head_boxes import read_head_boxes
from gaze_perception.sources.inputs import open_input


def run(options: Namespace) -> None:
    """Write each frame's line as soon as it is done, so that an interrupted run keeps them."""
    settings = settings_of(options)
    for output in (options.output, options.render):
        check_output(output, options.input, options.heads, options.params)
    if options.render and options.input.is_file():  # A folder gets a picture of the same name.
        check_output(options.render / options.input.name, options.input)
    heads = read_head_boxes(options.heads) if options.heads else None
    recording = open_input(options.input, settings)
    frames = iter(recording.frames)
    first = next(frames)  # A bad input fails here, before an earlier output is replaced.

    with ExitStack() as stack:
        render = options.render and stack.enter_context(rendering(options.render, recording))
        pipeline = Pipeline.load(settings)
        process = pipeline if recording.fps is None else pipeline.stream()
        output = sys.stdout
        if options.output:
            options.output.parent.mkdir(parents=True, exist_ok=True)
            output = stack.enter_context(options.output.open("w"))
        progress = tqdm(chain([first], frames), total=recording.count, unit="frame", disable=None)
        for source, frame in stack.enter_context(progress):
            try:
                result = (
                    process(frame) if heads is None else pipeline(frame, heads.pop(str(source), []))
                )
            except GazeError as error:
                raise GazeError(f"{source}: {error}") from error
            print(json.dumps({"source": source, **to_json(result)}), file=output, flush=True)
            if render:
                render(source, draw(frame, result))
    if heads:
        raise GazeError(
            f"{options.heads} has rows for {next(iter(heads))!r}, which is not in the input. "
            f"Write each source as the output does, such as {first[0]!r}."
        )
