"""Python takes what people have."""

import doctest
import inspect
import os

import numpy as np
import pytest

import bgseg
from tests.helpers import ROOT, moving_square, walks, write_folder

PUBLIC = [getattr(bgseg, name) for name in ("create", "load", "read", "track", "events", "evaluate", "Frame")]
PUBLIC += [
    bgseg.Tracks,
    bgseg.Tracks.close,
    bgseg.Segmenter,
    bgseg.Segmenter.prime,
    bgseg.Segmenter.apply,
    bgseg.Segmenter.confidence,
    bgseg.Segmenter.background,
    bgseg.Segmenter.save,
]
TRUTH = np.array(moving_square(12)[1])
MASKS = np.roll(TRUTH, 3, axis=2)


@pytest.mark.parametrize("function", PUBLIC, ids=lambda function: function.__name__)
def test_a_docstring_has_an_example_that_runs(function):
    os.symlink(ROOT / "examples", "examples")
    names = {"bgseg": bgseg, "numpy": np}
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(function), names, function.__name__, None, 0)
    result = doctest.DocTestRunner().run(test)
    assert result.attempted and not result.failed


def one_buffer(images):
    buffer = np.empty_like(images[0])
    for image in images:
        buffer[:] = image
        yield buffer


@pytest.mark.parametrize("form", [list, np.array, one_buffer], ids=lambda form: form.__name__)
def test_plain_arrays_are_frames(form):
    frames = list(walks(2, seconds=6))
    images = [frame.image for frame in frames]
    assert [event[:2] for event in bgseg.events(form(images), fps=10)] == [(21, 41)]
    assert {box.id for box in bgseg.track(form([image[..., 1] for image in images]), fps=10)} == {1}


def test_start_and_end_hold_for_every_kind_of_source():
    frames = list(walks(1, 6, seconds=9))
    folder = write_folder("f", [frame.image for frame in frames])
    for source in (frames, [frame.image for frame in frames], folder, bgseg.read(folder, fps=10)):
        assert [event[:2] for event in bgseg.events(source, start="4s", end=75, fps=10)] == [(61, 75)]
        assert max(box.frame for box in bgseg.track(source, end=20, fps=10)) == 20


@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        lambda a: a > 0,
        lambda a: a // 255,
        lambda a: a / 255,
        lambda a: a.astype(int),
        lambda a: dict(enumerate(a, 1)),
    ],
)
def test_arrays_score_as_their_files_do(form):
    expected = bgseg.evaluate(write_folder("masks", MASKS), write_folder("truth", TRUTH))
    assert bgseg.evaluate(form(MASKS), form(TRUTH)) == expected
    assert bgseg.evaluate(form(MASKS), "truth") == bgseg.evaluate("masks", form(TRUTH)) == expected


def test_one_pair_and_sparse_labels():
    expected = bgseg.evaluate(MASKS[5], TRUTH[5])
    assert expected["f_measure"] == pytest.approx(11 / 14)
    assert bgseg.evaluate(MASKS, {6: TRUTH[5]}) == bgseg.evaluate(MASKS, [None] * 5 + [TRUTH[5]]) == expected


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bgseg.evaluate(MASKS, TRUTH[:5]), "fewer pictures"),
        (lambda: bgseg.evaluate(MASKS[:5], TRUTH), "`first_frame`"),
        (lambda: bgseg.evaluate(write_folder("m", MASKS), TRUTH, first_frame=2), "`first_frame`"),
        (lambda: bgseg.evaluate(["a"], TRUTH), "must be arrays"),
        (lambda: bgseg.track(np.zeros((9, 9, 3), np.uint8)), "one picture"),
        (lambda: bgseg.track(7), "not int"),
        (lambda: list(bgseg.events([np.zeros((9, 9))])), "uint8"),
        (lambda: bgseg.events([], min_area=9, max_area=3), "min_area"),
        (lambda: bgseg.create(TP=0.5), "`method`"),
        (lambda: bgseg.create(gap=1), "bgseg.events"),
    ],
)
def test_an_error_speaks_python(call, cause):
    with pytest.raises(bgseg.BgsegError, match=cause) as failure:
        call()
    assert "--" not in str(failure.value)
