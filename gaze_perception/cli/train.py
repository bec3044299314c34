"""`gaze train`."""

from argparse import Namespace

from gaze_perception.cli.options import check_output, settings_of
from gaze_perception.errors import GazeError
from gaze_perception.training.recipe import LABELS, Recipe, load_photos, train


def run(options: Namespace) -> None:
    """Train, resuming whatever the work folder holds."""
    given = {"stanford40": options.stanford40, "tv_interactions": options.tv_interactions}
    folders = {name: folder for name, folder in given.items() if folder}
    if not folders:
        raise GazeError("There is nothing to train on. Give --stanford40 and --tv-interactions.")
    check_output(options.output, *folders.values(), options.labels, options.params)
    datasets = load_photos(folders, options.labels or LABELS)
    train(datasets, settings_of(options), Recipe(), options.work).save(options.output)
    print(f"Wrote {options.output}. Use it with --model, or with model:= for the node.")
