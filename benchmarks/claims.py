"""The papers' claims, and what the switches of lbp-som and fch are worth."""

from pathlib import Path
from typing import Any

from benchmarks.common import table
from benchmarks.scoring import Trial, mean, score
from bgseg.segmentation.subtractors.fusion import THRESHOLDS

SWEEPS: dict[str, tuple[Any, ...]] = {
    "init": ("identical",),
    "decision": ("best",),
    "theta": (0, 45, 90),
    "region_size": (5, 13, 17),
    "d": (1, 3, 5),
    "l": (2, 8, 12),
}


def afabs(data: Path) -> None:
    trials = {method: Trial(method) for method in ("afabs-choquet", "afabs-sugeno")}
    for key, values in SWEEPS.items():
        trials |= {f"afabs-choquet, {key} {value}": Trial("afabs-choquet", {key: value}) for value in values}
    for method in ("fusion-choquet", "fusion-sugeno"):
        trials |= {f"{method}, {name}": Trial(method, {"features": name}) for name in THRESHOLDS}
    rows = [
        (
            name,
            mean(result),
            mean(result, "fpr"),
            mean(result, "fnr"),
            sum(r["early_fp"] for r in result.values()),
        )
        for name, result in zip(trials, score(data, list(trials.values())), strict=True)
    ]
    table(("Setting", "F", "FPR", "FNR", "Early false positives"), rows)


def switches(data: Path) -> None:
    shown = ("busStation", "HighwayI", "LightSwitch")
    trials = {"defaults": Trial("lbp-som")}
    trials |= {
        f"{key}: {value}": Trial("lbp-som", {key: value})
        for key, value in (("shadows", "false"), ("light", "false"), ("colour", 0))
    }
    rows = [
        (name, mean(result), *(row["f_measure"] for key, row in result.items() if key.endswith(shown)))
        for name, result in zip(trials, score(data, list(trials.values())), strict=True)
    ]
    table(("lbp-som", "Mean F", *shown), rows)
    thresholds = ("auto", 0.74, 0.77, 0.79, 0.81, 0.84)
    results = score(data, [Trial("fch", {"threshold": threshold}) for threshold in thresholds])
    table(("fch threshold", *map(str, thresholds)), [("Mean F", *map(mean, results))])
