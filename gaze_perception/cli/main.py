"""Parses the command line, and turns errors into one line."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from gaze_perception.errors import GazeError

_INPUT = "a photo, a folder of photos, a video, an RGB-D folder or a bag"


def _parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    add = shared.add_argument_group("settings, as for the node").add_argument
    add("--params", type=Path, metavar="YAML", help="a parameter file; options win over it")
    add("--device", choices=("auto", "cpu", "cuda"))
    add("--runtime", choices=("auto", "torch", "openvino"))
    add("--model", metavar="FILE", help="weights from gaze train")
    add("--no-depth", dest="use_depth", action="store_const", const=False, help="use colour alone")
    for name in ("color", "depth", "camera-info"):
        add(f"--{name}-topic", metavar="TOPIC", help="in a bag, where several fit")

    parser = argparse.ArgumentParser(prog="gaze", description="Says what each person looks at.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, *, settings: bool = True) -> argparse.ArgumentParser:
        parents = [shared] if settings else []
        return commands.add_parser(name, help=summary, description=summary, parents=parents)

    add = command("demo", "play an input into the real node, and print what it says").add_argument
    add("input", type=Path, nargs="?", help=f"{_INPUT} (default: a sample)")
    add("--output", type=Path, default=Path("demo.jpg"), help="the annotated picture (%(default)s)")

    add = command("detect", "write a line of JSON for each frame of an input").add_argument
    add("input", type=Path, help=_INPUT)
    add("--output", type=Path, metavar="JSONL", help="default: standard output")
    add("--heads", type=Path, metavar="CSV", help="head boxes to use: source,x0,y0,x1,y1")
    add("--render", type=Path, metavar="PATH", help="an annotated picture, video or folder")

    add = command("evaluate", "measure accuracy on labelled photos").add_argument
    add("input", type=Path, help="the GazeFollow folder, or that of the photos in --truth")
    add("--truth", type=Path, metavar="FILE", help="GazeFollow's annotations, or a labels CSV")
    add("--json", type=Path, metavar="FILE", help="also write the figures here")

    add = command("benchmark", "measure speed beside the baseline").add_argument
    add("input", type=Path, nargs="?", help=f"{_INPUT} (default: a VGA sample)")
    add("--seconds", type=float, default=10, help="of camera time for each stream (%(default)s)")
    add("--json", type=Path, metavar="FILE", help="also write the figures here")

    add = command("train", "train weights by the shipped recipe", settings=False).add_argument
    add("--stanford40", type=Path, metavar="DIR", help="the Stanford 40 Actions photos")
    add("--tv-interactions", type=Path, metavar="DIR", help="the TV Human Interactions videos")
    add("--labels", type=Path, metavar="DIR", help="other labels than the shipped ones")
    add("--work", type=Path, default=Path("gaze_training"), help="for caches (%(default)s)")
    add("--output", type=Path, required=True, metavar="FILE", help="the weights to write")
    add("--params", type=Path, metavar="YAML", help="for the backbones and the cone's angle")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the `gaze` command, and return its exit code."""
    options = _parser().parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("gaze_perception").setLevel(logging.INFO)
    # We name bad files ourselves; the decoders' own remarks would bury that.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    try:
        import_module(f"gaze_perception.cli.{options.command}").run(options)
    except GazeError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # As after `gaze detect INPUT | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"error: {error}. Check the path, its permissions and free space.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
