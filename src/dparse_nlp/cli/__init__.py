"""The `dparse` command. Each subcommand is a module here with a `command` in it."""

import importlib
import pkgutil
import warnings

import click

from dparse_nlp.errors import DparseError, DparseWarning


class Commands(click.Group):
    """Imports a subcommand only when it is named, so that `score` never pays for numba."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(m.name for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        with warnings.catch_warnings():
            warnings.simplefilter("always", DparseWarning)
            warnings.showwarning = lambda message, *_, **__: click.echo(f"warning: {message}", err=True)
            try:
                return super().invoke(ctx)
            except DparseError as error:
                click.echo(error, err=True)
                ctx.exit(1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dparse-nlp", prog_name="dparse")
def main() -> None:
    """Dependency trees and predicate-argument structures, adapted to your domain."""
