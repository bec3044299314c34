import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from recordings import write_photo

from gaze_perception import GazeError, Pipeline, Settings
from gaze_perception.model.weights import SHIPPED, read_weights
from gaze_perception.sources.sample import sample_photos
from gaze_perception.training import augment
from gaze_perception.training.cache import cached
from gaze_perception.training.directions import point_loss
from gaze_perception.training.fitting import fit
from gaze_perception.training.layouts import draw_depths
from gaze_perception.training.recipe import LABELS, Recipe, load_photos, train

HEADER = "image,split,head_x0,head_y0,head_x1,head_y1,target,gaze_x,gaze_y,depth\n"


def test_the_recipe_makes_weights_that_run_and_resumes_to_the_same(tmp_path, frame):
    barred = (LABELS / "never_train_on.txt").read_text().split()[0]
    rows = [f"{barred},train,0.1,0.1,0.2,0.2,unknown,,,"]
    for split in ("train", "val"):
        write_photo(tmp_path / "photos" / f"{split}.png", np.hstack(sample_photos()))
        rows.append(f"{split}.png,{split},0.66,0.12,0.77,0.38,scene,0.8,0.3,level")
    write_photo(tmp_path / "photos" / barred, frame.color)
    (tmp_path / "stanford40.csv").write_text(HEADER + "\n".join(rows))
    datasets = load_photos({"stanford40": tmp_path / "photos"}, tmp_path)
    assert [photo.name for photo in datasets["stanford40"]] == ["train.png", "val.png"]

    recipe, work = Recipe(2, 2, 1, 2, 1), tmp_path / "work"
    for name in ("first", "again"):
        train(datasets, Settings(), recipe, work).save(tmp_path / name)
    first, again = read_weights(tmp_path / "first"), read_weights(tmp_path / "again")
    assert first.keys() == read_weights(SHIPPED).keys()
    assert all(np.array_equal(first[key], again[key]) for key in first)
    pipeline = Pipeline.load(model=tmp_path / "first", runtime="torch")
    assert pipeline(frame, [(215, 20, 365, 185)]).gazes[0].heatmap.sum() == pytest.approx(
        1, abs=1e-3
    )
    with pytest.raises(GazeError, match="other training"):
        train(datasets, Settings(), Recipe(), work)


def test_a_killed_cache_resumes_without_repeating_what_it_saved(tmp_path):
    calls = []

    def compute(item):
        calls.append(item)
        if len(calls) == 250:
            raise KeyboardInterrupt
        return {"x": np.array([item, -item])}

    with pytest.raises(KeyboardInterrupt):
        cached(tmp_path, 600, 300, compute)
    assert cached(tmp_path, 600, 300, compute)["x"][::2].tolist() == list(range(300))
    assert calls[250:] == list(range(200, 300))


def test_a_killed_fit_ends_where_an_unbroken_one_does(tmp_path):
    def run(name, steps_before_kill=math.inf):
        model, steps = torch.nn.Linear(1, 1, bias=False), []
        torch.nn.init.zeros_(model.weight)

        def loss(batch, random):
            steps.append(batch)
            if len(steps) > steps_before_kill:
                raise KeyboardInterrupt
            return (model.weight - 3 - 0.1 * random.normal()).square().sum()

        groups = [{"params": model.parameters(), "lr": 0.2}]
        fit(
            model,
            groups,
            np.arange(50),
            loss,
            dict,
            epochs=4,
            batch_size=1,
            checkpoint=tmp_path / name,
        )
        return model.weight.item(), len(steps)

    weight, _ = run("whole")
    with pytest.raises(KeyboardInterrupt):
        run("killed", 120)
    assert run("killed") == (weight, 100)
    assert weight == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize(("label", "low", "high"), [(0, -80, -25), (1, -5, 5), (2, 25, 80)])
def test_a_depth_label_teaches_the_directions_z(label, low, high):
    degrees = torch.arange(-89.0, 90)
    directions = torch.stack([degrees.deg2rad().cos(), 0 * degrees, degrees.deg2rad().sin()], 1)
    count = len(degrees)
    azimuths, labels = torch.tensor([[1.0, 0]] * count), torch.full((count,), label)
    losses = point_loss(directions, torch.full((count,), 20.0), azimuths, labels)
    assert low <= degrees[losses.argmin()] <= high


@pytest.mark.parametrize(("label", "low", "high"), [(0, 1.4, 1.85), (1, 1.85, 2.15), (2, 2.2, 3.2)])
def test_drawn_depths_agree_with_the_label(label, low, high):
    boxes = np.array([[0.445, 0.445, 0.555, 0.555], [0.4, 0.4, 0.6, 1], [0.7, 0.45, 0.8, 0.55]])
    inputs = np.array([[True, False]]), np.array([2]), np.array([label]), np.array([1, 1, 0.5, 0.5])
    random = np.random.default_rng(0)
    head, body, gazed = np.array([draw_depths(boxes, *inputs, random) for _ in range(200)]).T
    assert np.median(head) == np.median(body) == pytest.approx(2)
    assert low < np.median(gazed[gazed > 0]) < high


@given(st.integers(0, 1000), st.booleans())
def test_labels_move_with_the_picture(seed, mirror):
    color = np.zeros((200, 300, 3), np.uint8)
    color[40:100, 60:120] = 255
    head = np.array([0.2, 0.2, 0.4, 0.5])
    window = augment.random_window(head, np.random.default_rng(seed), strong=True)
    window = augment.mirrored(window) if mirror else window
    rows, columns = np.nonzero(augment.show_window(color, window, 224)[..., 0] > 200)
    found = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / 224
    assert found == pytest.approx(augment.boxes_in_window(head[None], window)[0][0], abs=0.012)
