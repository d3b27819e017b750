"""`bayes-color teach`."""

import contextlib
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from bayes_color.cli.console import messages, output, progress_bar
from bayes_color.cli.inputs import open_recordings
from bayes_color.cli.options import Backbone, Camera
from bayes_color.errors import InputError


def teach(
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="DATASET", help="A new or growing data set.")
    ],
    sources: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[INPUT...]", help="Photos, videos, bags or data sets."),
    ] = None,
    topic: Annotated[
        str, typer.Option(metavar="NAME", help="A live camera or, with a bag, its image topic.")
    ] = "",
    camera: Camera = None,
    backbone: Backbone = None,
    models: Annotated[
        Path | None, typer.Option(help="The folder that Save writes. [default: DATASET/models]")
    ] = None,
    node: Annotated[
        str, typer.Option(help="The node to send the models to, if several are running.")
    ] = "",
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="[default: 8765, or any that is free]")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Paint materials and box objects in a browser, see the result at once, and save the models.

    Each stroke is saved as it ends, in a data set that `train` and `acquire` read. Give only -o to
    go on with one. Ctrl-C stops it.
    """
    from bayes_color.io.models import recorded_camera
    from bayes_color.io.recordings import find_recordings
    from bayes_color.io.sources import BagTopic
    from bayes_color.teach import importing, server
    from bayes_color.teach.changes import Changes
    from bayes_color.teach.guard import is_loopback
    from bayes_color.teach.session import Session
    from bayes_color.teach.workspace import Workspace

    if not (sources or topic or out.exists()):
        raise InputError(f"{out} does not exist; give photos, videos, bags or --topic to start it")
    inputs = [path for path in sources or () if path.resolve() != out.resolve()]
    datasets = [path for path in inputs if importing.is_dataset(path)]
    found = find_recordings([path for path in inputs if path not in datasets])
    recordings = open_recordings(found, [topic] if topic else None) if found else []
    is_live = not any(isinstance(recording, BagTopic) for recording in found)
    model = recorded_camera(camera) if camera else None

    def ready(address: str) -> None:
        output.print(f"Open {address}")
        if not is_loopback(host):
            messages.print("Anyone who has that address can use the page, and it is not encrypted.")
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with server.listen(host, port) as listener:
        root = importing.editable_folder(out, model, progress_bar)
        if root != out:
            messages.print(f"The files in {out} stay as they are. Your labels go into {root}.")
        workspace = Workspace(root, model, Changes())
        with contextlib.closing(
            Session(workspace, models or out / "models", backbone, node)
        ) as session:
            for path in datasets:
                importing.import_dataset(path, workspace.dataset, model, progress_bar)
                workspace.reload()
            session.start(recordings, topic * is_live)
            server.serve(session, listener, host, ready)
