"""The `ibt` command's entry point."""

import sys
from collections.abc import Sequence

from cyclopts import App, Parameter

from ibt_core.cli.console import err
from ibt_core.errors import IbtError

app = App(
    name="ibt",
    help="Predict, evaluate, inspect and train the parts of 3D point clouds.",
    default_parameter=Parameter(negative=()),
    result_action="return_int_as_exit_code_else_zero",
)
# A subcommand is imported only when it runs, so `ibt info` does not wait for torch.
for _name in ("info", "convert", "predict", "evaluate", "inspect", "train", "bench"):
    app.command(f"ibt_core.cli.{_name}:{_name}", name=_name)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return int(app(arguments))
    except IbtError as error:
        err.print(f"ibt: {error}", style="red")
        return 1


if __name__ == "__main__":
    sys.exit(main())
