"""Saving a pipeline between two recordings, and resuming it in another process."""

from pathlib import Path
from typing import Any

from bgseg.pipeline import state_file
from bgseg.pipeline.runner import PipelineRunner
from bgseg.segmentation.segmenter import saved_values


def list_checkpoint_files(path: Path) -> list[Path]:
    """Return the paths of the main model, of the model for events at their own scale, and of the state."""
    return [path, Path(f"{path}2"), path.with_suffix(".state")]


def save_checkpoint(runner: PipelineRunner, path: Path, context: dict[str, Any]) -> None:
    """Write the models, the stages' state and the caller's `context` to `list_checkpoint_files(path)`."""
    assert runner.pipeline
    *model_paths, state_path = list_checkpoint_files(path)
    segmenters = runner.pipeline.segmenters
    savable = (segmenter for segmenter in segmenters if segmenter.method and not segmenter.method.is_opencv)
    for segmenter, model_path in zip(savable, model_paths, strict=False):
        segmenter.save(model_path)
    references = _list_references(runner) | {s.settings.shaping.scale: s for s in segmenters}
    state_file.write_state(state_path, (runner.pipeline, runner.timeline, context), references)


def load_models(runner: PipelineRunner, path: Path) -> None:
    """Restore only the background models of a checkpoint."""
    for model_path in filter(Path.exists, list_checkpoint_files(path)[:-1]):
        runner.segmenters.get_segmenter(saved_values(model_path)["scale"]).restore(model_path)


def load_checkpoint(runner: PipelineRunner, path: Path) -> dict[str, Any] | None:
    """Restore a checkpoint and return its context, or None if it holds no usable state of the stages."""
    load_models(runner, path)
    references = _list_references(runner)

    def resolve_reference(key: str | float) -> object:
        return references[key] if isinstance(key, str) else runner.segmenters.get_segmenter(key)

    state = state_file.read_state(list_checkpoint_files(path)[-1], resolve_reference)
    if state is None:
        return None
    runner.pipeline, runner.timeline, context = state
    return dict(context)


def _list_references(runner: PipelineRunner) -> dict[str | float, object]:
    """Return the objects, besides the segmenters, that stages refer to but that their state omits."""
    return {"report": runner.report_notice, "shaping": runner.config.shaping, "chosen": runner.config.chosen}
