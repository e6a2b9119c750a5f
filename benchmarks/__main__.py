"""Print the tables of the docs: python -m benchmarks DATA [SECTION...]

docs/benchmarks.md says what DATA must hold.
"""

from importlib import import_module
from pathlib import Path

import click

SECTIONS = {
    "accuracy": "accuracy.methods",
    "hard": "accuracy.hard",
    "speed": "speed.methods",
    "moving": "speed.moving",
    "commands": "commands.targets",
    "events": "commands.events",
    "variants": "accuracy.variants",
    "stages": "accuracy.stages",
    "claims": "claims.afabs",
    "switches": "claims.switches",
    "tracking": "tracking.report",
    "animals": "animals.report",
    "single": "single.accuracy",
    "single-speed": "single.speed",
    "floors": "floors.report",
    "endurance": "speed.endurance",
}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
def main(data: Path, sections: tuple[str, ...]) -> None:
    for section in sections or ("accuracy", "speed"):
        module, function = SECTIONS[section].split(".")
        print(f"## {section}\n", flush=True)
        getattr(import_module(f"benchmarks.{module}"), function)(data)


if __name__ == "__main__":
    main()
