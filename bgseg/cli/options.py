"""The options that every command that segments takes."""

import functools
import logging
import os
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bgseg.cli.unused import name_unused
from bgseg.core import paths
from bgseg.core.errors import ParameterError
from bgseg.core.frame_range import InputConfig
from bgseg.core.params import Boolean, ConfigSection, plain_key
from bgseg.core.stream_url import StreamUrl
from bgseg.segmentation import subtractors

if TYPE_CHECKING:
    from bgseg.media.source import Source
    from bgseg.pipeline.config import PipelineConfig
    from bgseg.pipeline.results import RequestedOutputs
    from bgseg.pipeline.runner import PipelineRunner
    from bgseg.sinks.path_validation import OutputPathValidator

Command = Callable[..., Any]


class _LocalPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return paths.local(value)


PATH = _LocalPath()


class _Parameter(click.Option):
    """An option that sets the recipe's key of the same name."""


def parameter_options(kind: type[ConfigSection], *keys: str) -> Command:
    """Options for some of a class's parameters, or for all, from their definitions."""

    def decorate(command: Command) -> Command:
        for parameter in reversed(kind.list_parameters()):
            if parameter.key in keys or not keys:
                takes, text = parameter.kind, parameter.help
                if isinstance(takes, Boolean):
                    form: dict[str, Any] = {"is_flag": True, "default": None}
                else:
                    form = {"metavar": takes.metavar, "multiple": takes.is_list}
                    text += f": {takes.allowed}" * (takes.metavar in ("WHEN", "SIZE"))
                    text += f". Default: {parameter.default}" * (parameter.default not in (None, ()))
                    text += ". Repeatable" * takes.is_list
                flag, text = f"--{parameter.key.replace('_', '-')}", f"{text[0].upper()}{text[1:]}."
                command = click.option(flag, cls=_Parameter, help=text, **form)(command)
        return command

    return decorate


overwrite_option = click.option("--overwrite", is_flag=True, help="Replace existing outputs.")
method_option = click.option(
    "-m", "--method", metavar="NAME", help=f"See `bgseg methods`. Default: {subtractors.DEFAULT}."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
# The definitions of these need OpenCV, which `--help` must not wait for.
_SHAPING = {
    "cleanup": ("STEPS", "Such as median:5,open:3,close:7,fill,min-area:40, or none."),
    "roi": ("REGION", 'Look only in a mask image, X,Y,W,H or "x,y x,y x,y", in pixels or %. Repeatable.'),
    "exclude": ("REGION", "Never look here. Repeatable."),
    "scale": ("F", "Process at a reduced size, such as 0.5."),
    "empty-scene": ("IMAGE", "Start from a picture of the scene with nothing in it."),
}
_TRACKING = ("chosen", "following", "survey")
_UNUSED = {  # parts of a recipe, by the command that is written
    "run": (*_TRACKING, "tracks", "events"),
    "batch": (*_TRACKING, "tracks", "events"),
    "events": _TRACKING,
    "track": ("events",),
}
_OPTIONS = [
    click.option("-c", "--config", type=PATH, metavar="FILE", help="YAML parameter file."),
    click.option(
        "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Set one parameter. Repeatable."
    ),
    *(
        click.option(f"--{key}", cls=_Parameter, multiple=metavar == "REGION", metavar=metavar, help=text)
        for key, (metavar, text) in _SHAPING.items()
    ),
    parameter_options(InputConfig, "start", "end", "fps", "levels", "retry", "trust_certificate"),
    click.option("--threads", type=click.IntRange(1, 256), metavar="N", help="Default: by the cores."),
    overwrite_option,
    click.option("-q", "--quiet", is_flag=True, help="Show only warnings and errors."),
]


@dataclass(frozen=True)
class Options:
    config: Path | None
    values: dict[str, Any]  # what overrides the parameter file
    threads: int | None
    overwrite: bool
    quiet: bool

    def recipe(self, method: str | None) -> PipelineConfig:
        from bgseg.pipeline.config import resolve

        return resolve(method, self.config, self.values)

    def create_runner(self, recipe: PipelineConfig, wanted: RequestedOutputs) -> PipelineRunner:
        from bgseg.pipeline.runner import PipelineRunner

        runner = PipelineRunner(recipe, wanted, self.threads)
        runner.segmenters.main.take_over_opencv_threads()
        return runner

    def reservations(self, recipe: PipelineConfig, *inputs: Path | int | None) -> OutputPathValidator:
        return create_reservations([self.config, *recipe.files, *inputs], self.overwrite)


def create_reservations(inputs: Iterable[Path | int | None], overwrite: bool) -> OutputPathValidator:
    """Return Reservations whose outputs stay locked until the current command returns or raises."""
    from bgseg.sinks.locks import OutputLocks
    from bgseg.sinks.path_validation import OutputPathValidator

    return OutputPathValidator(inputs, overwrite, click.get_current_context().with_resource(OutputLocks()))


def open_input(name: str, recipe: PipelineConfig) -> Source:
    from bgseg.media import open_source

    if not StreamUrl.is_one(name):
        name_unused(["retry", "trust_certificate"], "on an input that is no stream")
    return open_source(name, recipe.reading)


def command_line(words: list[str], recipe: PipelineConfig) -> str:
    """A command for the shell that gives this recipe."""
    from bgseg.pipeline.config import as_text

    unused = {key for part in _UNUSED[words[0]] for key in getattr(recipe, part).to_dict()}
    words = [f"./{word}" if word[:1] == "-" and os.path.exists(word) else word for word in words]
    words = [*map(StreamUrl.shown, words), "-m", recipe.method]
    for key, value in recipe.changes().items():
        if key in unused:
            continue
        if key in ("roi", "exclude", "line", "zone"):
            words += [f"--{key}={region}" for region in value]
        elif key in ("empty_scene", "trust_certificate", "units"):
            words.append(f"--{key.replace('_', '-')}={value}")
        elif key in (*_SHAPING, "start", "end", "fps", "levels"):
            words += [f"--{key}", as_text(value)]
        else:
            words += ["--set", f"{key}={as_text(value)}"]
    return shlex.join(["bgseg", *words])


def segmenting_options(command: Command) -> Command:
    """Add the options to a command. It gets them, and any from `parameter_options`, as `options`."""

    @functools.wraps(command)
    def gathered(assignments: tuple[str, ...], **given: Any) -> Any:
        keys = (p.name or "" for p in click.get_current_context().command.params if isinstance(p, _Parameter))
        values = {key: value for key in keys if (value := given.pop(key)) not in (None, ())}
        for assignment in assignments:
            key, equals, value = assignment.partition("=")
            if not equals:
                raise ParameterError(f"--set takes KEY=VALUE, such as TP=0.8, not {assignment!r}")
            if plain_key(key) in map(plain_key, values):
                raise ParameterError(f"{key.strip()} is set twice; keep one")
            values[key.strip()] = value
        options = Options(given.pop("config"), values, *map(given.pop, ("threads", "overwrite", "quiet")))
        if options.quiet:
            logging.getLogger("bgseg").setLevel(logging.WARNING)
        return command(options=options, **given)

    wrapped: Command = gathered
    for option in reversed(_OPTIONS):
        wrapped = option(wrapped)
    return wrapped
