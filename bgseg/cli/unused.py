"""No option is dropped in silence."""

from collections.abc import Collection

import click

from bgseg.cli.messages import log


class Strict(click.Command):
    """Refuses an option that is given twice, of which click would keep the last in silence."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if takes_one and given.count(option) > 1:
                raise click.UsageError(f"{option.opts[-1]} is given twice, but takes one value.", ctx)
        return super().parse_args(ctx, args)


def name_unused(names: Collection[str], reason: str) -> None:
    """Warn of those options that the user has given, since they change nothing."""
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source is click.core.ParameterSource.COMMANDLINE:
            log.warning("%s has no effect %s", option.opts[-1], reason)
