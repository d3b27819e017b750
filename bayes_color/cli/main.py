"""The entry point. Commands import their stages when they run, so that --help is quick."""

import logging
import signal
import sys
import warnings

import typer

from bayes_color.cli.acquire import acquire
from bayes_color.cli.calibrate import calibrate
from bayes_color.cli.console import messages
from bayes_color.cli.evaluate import evaluate
from bayes_color.cli.extract import extract
from bayes_color.cli.fuse import fuse
from bayes_color.cli.inspect import inspect
from bayes_color.cli.nav2 import nav2
from bayes_color.cli.probe import probe
from bayes_color.cli.recognize import recognize
from bayes_color.cli.simulate import simulate
from bayes_color.cli.teach import teach
from bayes_color.cli.train import train
from bayes_color.errors import InputError

app = typer.Typer(
    help="Recognise materials, light and known objects by colour, whatever the light.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS = (
    teach,
    extract,
    train,
    acquire,
    recognize,
    evaluate,
    nav2,
    inspect,
    calibrate,
    fuse,
    simulate,
    probe,
)
for command in COMMANDS:
    app.command()(command)


def main() -> None:
    """Run a command, and turn bad input into one line and exit status 1."""
    # A class name must not crash a terminal that cannot show it.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.basicConfig(format="%(message)s")
    logging.getLogger("bayes_color").setLevel(logging.INFO)
    # Our own limit on pixels is lower than Pillow's, and has its own message.
    warnings.filterwarnings("ignore", ".*decompression bomb")
    # Unwinding stops the workers, and closes what is being written.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="bayes-color")
    except (InputError, OSError) as error:
        messages.print(f"Error: {error}", style="red")
        sys.exit(1)
