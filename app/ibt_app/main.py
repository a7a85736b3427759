"""The `ibt-studio` command. Children import this module too, so Qt is imported only inside `main`."""

import argparse
import os
import shutil
import sys
from pathlib import Path

_NO_DISPLAY = """\
ibt-studio: there is no display to open a window on.
To work without one, use the command line:  {ibt} predict FILE -o OUT
For a picture of the window:  xvfb-run -a {studio} FILE --screenshot out.png
"""


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="ibt-studio", description="See and label the parts of 3D point clouds."
    )
    parser.add_argument(
        "path", nargs="?", type=Path, metavar="FILE|FOLDER", help="a scan or a data set to open"
    )
    parser.add_argument("--model", metavar="M", help="a bundled model's name, a model file or a run folder")
    parser.add_argument(
        "--screenshot", type=Path, metavar="PNG", help="wait for the prediction, save the window, and exit"
    )
    arguments = parser.parse_args()

    if sys.platform == "linux":
        if not os.environ.get("DISPLAY") and not os.environ.get("WAYLAND_DISPLAY"):
            folder = Path() if shutil.which("ibt") else Path(sys.executable).parent
            sys.stderr.write(_NO_DISPLAY.format(ibt=folder / "ibt", studio=folder / "ibt-studio"))
            return 1
        # VTK is steadier under XWayland than on Wayland itself, and the offscreen platform draws no 3D.
        if os.environ.get("DISPLAY") and os.environ.get("QT_QPA_PLATFORM", "offscreen") == "offscreen":
            os.environ["QT_QPA_PLATFORM"] = "xcb"
    # The window's own matrices are small, and idle BLAS threads spin on the cores that the children need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from ibt_app.ui.application import run

    return run(arguments.path, arguments.model, arguments.screenshot)


if __name__ == "__main__":
    sys.exit(main())
