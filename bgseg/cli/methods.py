import click

from bgseg.cli.messages import say
from bgseg.core.tables import text_table
from bgseg.segmentation import subtractors


@click.command("methods")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the methods, or print one's defaults as a parameter file.

    \b
    Example:
      bgseg methods afabs-choquet > mine.yaml
    """
    if name is None:
        mark = {subtractors.DEFAULT: " (default)"}
        rows = [
            (method, summary + mark.get(method, "")) for method, (_, summary) in subtractors.METHODS.items()
        ]
        say(text_table(("method", "what it does"), rows))
    else:
        from bgseg.pipeline.config import resolve

        say(resolve(name).to_yaml().rstrip())
