import secrets
from importlib.util import find_spec

import click

from bgseg.cli.messages import log, say
from bgseg.cli.options import Options, command_line, method_option, open_input, segmenting_options
from bgseg.cli.unused import Strict
from bgseg.core import errors


@click.command("tune", cls=Strict)
@click.argument("name", metavar="INPUT")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free port.")
@method_option
@segmenting_options
def command(name: str, port: int, method: str | None, options: Options) -> int:
    """Serve a local page on which to try settings, and to draw regions, lines and zones.

    \b
    Example:
      bgseg tune input.avi --port 8000
    """
    if not find_spec("flask"):
        raise errors.BgsegError(
            'tune needs the extra bgseg[tune]; in the bgseg checkout, run: pip install ".[tune]"'
        )
    from bgseg.tune import server
    from bgseg.tune.frames import Frames
    from bgseg.tune.preview import Preview

    first = options.recipe(method)
    preview = Preview(Frames(open_input(name, first)), options.threads)
    access_token = secrets.token_urlsafe(32)
    app = server.make_app(
        preview, first, lambda verb, recipe: command_line([verb, name], recipe), access_token
    )
    listener = server.listen(app, port)
    say(f"http://{server.HOST}:{listener.port}/?token={access_token}")
    log.info("open that address in a browser; Ctrl-C stops the page")
    listener.serve_forever()
    return errors.INTERRUPTED
