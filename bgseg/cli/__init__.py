"""The command line. Commands import the heavy libraries only when they run."""

import gc
import os
import signal
import sys
from typing import NoReturn

import click

from bgseg import __version__
from bgseg.cli import batch, compare, evaluate, events, methods, run, track, tune
from bgseg.cli.messages import configure_stdout, flush_quietly, log, show_messages
from bgseg.core import errors
from bgseg.core.threads import stop_signals


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="bgseg")
def cli() -> None:
    """Find the moving objects in video.

    \b
    Example:
      bgseg run input.avi --overlay seen.mp4
    """


for module in (run, methods, evaluate, batch, track, events, compare, tune):
    cli.add_command(module.command)


def _literal(arguments: list[str]) -> list[str]:
    """A file whose name starts with a dash is still a file, unless it spells an option."""
    options = {"-", "--", "-h", "--help"}
    options.update(name for command in cli.commands.values() for p in command.params for name in p.opts)
    return [
        f"./{a}" if a.startswith("-") and a not in options and os.path.exists(a) else a for a in arguments
    ]


def main() -> NoReturn:
    errors.speak_of_options()
    configure_stdout()
    show_messages(sys.argv[1:])
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would spin at start-up, for no work
    gc.set_threshold(100_000)  # importing numba makes many objects, and no garbage
    for number in stop_signals():
        signal.signal(number, signal.default_int_handler)
    try:
        status = cli.main(_literal(sys.argv[1:]), "bgseg", standalone_mode=False, windows_expand_args=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = errors.WRONG_USAGE
    except click.UsageError as error:
        log.error(
            "%s See `%s --help`.", error.format_message(), error.ctx.command_path if error.ctx else "bgseg"
        )
        status = errors.WRONG_USAGE
    except click.Abort, KeyboardInterrupt:
        status = errors.INTERRUPTED
    except (errors.BgsegError, OSError, MemoryError) as error:
        log.error("%s", errors.describe(error))
        status = getattr(error, "exit_status", errors.FAILED)
    flush_quietly()
    gc.freeze()  # the final collection would spend 0.1 s on numba's objects
    sys.exit(status or 0)
