"""`gaze evaluate`."""

from argparse import Namespace

from gaze_perception.cli.options import check_output, settings_of, write_figures
from gaze_perception.evaluation.accuracy import score_people
from gaze_perception.evaluation.metrics import interval
from gaze_perception.evaluation.truth import GAZEFOLLOW_FILE, load_examples
from gaze_perception.pipeline import Pipeline


def run(options: Namespace) -> None:
    """Print each figure with its 95% interval."""
    settings = settings_of(options)
    check_output(options.json, options.truth or options.input / GAZEFOLLOW_FILE, options.params)
    examples = load_examples(options.input, options.truth)
    pipeline = Pipeline.load(settings)
    scores = score_people(pipeline, examples)

    people = len(scores["auc"])
    print(f"{people} people in {len(examples)} pictures; {pipeline.runtime.description}")
    for name, values in scores.items():
        low, high = interval(values)
        print(f"{name:<18} {values.mean():7.3f}   95%: {low:.3f} to {high:.3f}")
    write_figures(options.json, {"people": people} | {k: v.mean() for k, v in scores.items()})
