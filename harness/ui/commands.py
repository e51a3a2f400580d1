"""`harness ui`."""

from typing import Annotated

from harness.frontend.flags import CONFIG, Outcome, command, new_app, option
from harness.planning.spec import RunSpec

app = new_app()


@command(app, *CONFIG, "goldens")
def ui(
    spec: RunSpec,
    port: Annotated[
        int | None, option("The port on 127.0.0.1; 8700 by default, or any that is free.", min=0, max=65535)
    ] = None,
    no_browser: Annotated[bool, option("Only print the address.", "--no-browser")] = False,
) -> Outcome:
    """Read, compare, label and review in the browser."""
    from harness.ui.server import serve

    serve(spec, port, opens_browser=not no_browser)
    return Outcome({}, lambda: None)
