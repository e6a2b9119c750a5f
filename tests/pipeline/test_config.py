from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bgseg import ParameterError
from bgseg.pipeline.config import resolve
from tests.helpers import ROOT


def load(text, encoding="utf-8", **options):
    Path("p.yaml").write_bytes(text.encode(encoding))
    return resolve(config="p.yaml", **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("mu", ["\u03bc", "\u00b5", "MU"])
def test_the_papers_spellings(encoding, mu):
    text = "Method: AFABS-Choquet\r\nαb: 5e-3\r\nθ: 45\r\n"
    text += f"{mu}: [.4, .3, .2, .1]\r\nregion size: 5x7\r\nT_B: 0.6\r\n"
    values = {"alpha_b": 0.005, "theta": 45, "mu": (0.4, 0.3, 0.2, 0.1), "region_size": [5, 7], "TB": 0.6}
    assert load(text, encoding) == resolve("afabs-choquet", values=values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alpha_bb: 0.1", "did you mean alpha_b"),
        ("TP: 0.7\nt_p: 0.8", "twice, on lines 1 and 2"),
        ("TP: 0,7", "TP must be a number from 0 to 1.*point"),
        ("TP: nan", "TP must be"),
        ("TP:", "TP must be"),
        ("TP: {a: 1}", "TP must be"),
        ("r: 2.5", "r must be a whole number from 1 to 16"),
        ("mu: [0,45, 0,25, 0,15, 0,25]", "mu must be.*point"),
        ("region_size: 8", "odd"),
        ("region_size: 3\nd: 3", "holds no pair"),
        ("cleanup: blur:3", "no step 'blur'"),
        ("cleanup: median", "size"),
        ("TP:0.7", "space after the colon"),
        ("r:\u00a04\nl: 3", "no-break spaces"),
        ("r: 4\n\tl: 3", "line 2"),
        ("roi: &a [*a]", "aliased"),
        ("r: " + "[" * 5000, "nested|valid"),
        ("#" * 1_000_001, "1 MB"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ParameterError, match=message):
        load(text, method="afabs-choquet")


def test_options_override_the_file():
    settings = load(
        "method: afabs-choquet\nr: 3\nl: 8\ncleanup: fill", method="afabs-sugeno", values={"R": "5"}
    )
    assert (settings.method, settings.params.r, settings.params.l, settings.params.TP) == (
        "afabs-sugeno",
        5,
        8,
        0.7,
    )
    assert load("") == load("# nothing\n---\n") == resolve()


def test_regions_and_steps_in_a_file_are_written_back(tmp_path):
    (tmp_path / "site").mkdir()
    cv2.imwrite("site/gate.png", np.full((4, 4), 255, np.uint8))
    text = (
        "roi: [1, 2, 3, 4]\nexclude:\n- gate.png\n- [[0, 0], [4, 0], [4, 4]]\ncleanup:\n- median: 5\n- fill\n"
    )
    Path("site/p.yaml").write_text(text)
    settings = resolve(config="site/p.yaml")
    expected = {"roi": ["1,2,3,4"], "exclude": [str(tmp_path / "site/gate.png"), "0,0 4,0 4,4"]}
    assert settings.changes() == expected | {"cleanup": "median:5,fill"}
    assert load(settings.to_yaml()).to_dict() == settings.to_dict()


@given(
    st.sampled_from(["r", "mu", "roi", "cleanup", "region_size", "theta", "method", "scale"]),
    st.text(max_size=12),
)
def test_any_value_is_taken_or_refused_in_words(key, value):
    try:
        assert resolve("afabs-choquet", values={key: value}).to_yaml()
    except ParameterError as error:
        assert str(error)


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.name)
def test_the_presets_load(path):
    assert f"method: {resolve(config=path).method}" in path.read_text()
