"""How long labelling takes on a large scan, drawing aside. Each edit includes its history and its journal.

python -m tests.benchmarks.label_speed [--points 5000000]
"""

import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cyclopts
import numpy as np

from ibt_app.state.camera import Camera
from ibt_app.state.display import prepare_display
from ibt_app.state.document import Document
from ibt_app.state.label_options import LabelOptions
from ibt_app.state.label_work import LabelWork
from ibt_core import Cloud, load_model
from ibt_core.io.saved_labels import fingerprint
from ibt_core.synthetic import make_shape

SIZE = (960, 570)
REPEATS = 5


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def measure(points: int, folder: Path) -> None:
    rng = np.random.default_rng(0)
    # In no order, which is the worst case for the cache.
    cloud = Cloud(make_shape("chair", 2, points).xyz[rng.permutation(points)], path=folder / "chair.ply")
    prediction, display, camera = load_model().predict(cloud.xyz), prepare_display(cloud), Camera()
    camera.pose = np.eye(3)[[2, 0, 1]]
    camera.fit(display.outline, SIZE)
    background, works = ThreadPoolExecutor(1), []
    times: dict[str, list[float]] = {}

    def note(name: str, work: Callable[[], object]) -> None:
        times.setdefault(name, []).append(timed(work))

    note(
        "opening for labelling",
        lambda: works.append(
            LabelWork(Document(None, cloud, display, fingerprint(cloud.xyz)), LabelOptions(), background)
        ),
    )
    (work,) = works
    note("taking the prediction", lambda: work.follow(prediction, trusted=True))
    note("readying clicks (background)", lambda: background.submit(int).result())

    def screen():
        return work.screen(camera.matrix(SIZE), SIZE).result()

    def lasso(radius: float, through: bool) -> None:
        turns = np.linspace(0, 2 * np.pi, 200)
        outline = np.column_stack([np.cos(turns), np.sin(turns)]) * radius + np.array(SIZE) / 2
        work.paint(screen().polygon(outline.tolist(), through=through), "lasso")

    for _ in range(REPEATS):
        point = rng.integers(points, size=1)
        work.chosen = int(work.editor.state.labels[point[0]] + 1) % 3
        note("spreading click", lambda point=point: work.spread(point))
    for repeat in range(REPEATS):
        camera.orbit(15, 0)
        work.chosen = repeat % 4
        note("a new camera position (background)", screen)
        note(
            "brush dab",
            lambda: work.paint(screen().brush([(480, 300), (490, 305)], 22, through=False), "brush"),
        )
        for name, radius, through in (("half", 150, False), ("half", 150, True), ("all", 900, True)):
            name = f"lasso around {name}, {'right through' if through else 'visible only'}"
            note(name, lambda radius=radius, through=through: lasso(radius, through))
            note(f"undo of {name}", work.editor.undo)
    note("readying Grow (background)", lambda: work.growth().result())
    note("saving", work.session.save)
    work.close()
    background.shutdown()
    print(f"{points:,} points: median and worst, in ms")
    for name, values in times.items():
        print(f"  {name:48}{np.median(values):6.0f}{max(values):6.0f}")


def main(*, points: tuple[int, ...] = (100_000, 5_000_000)) -> None:
    for count in points:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["IBT_HOME"] = folder
            measure(count, Path(folder))


if __name__ == "__main__":
    cyclopts.App(default_command=main)()
