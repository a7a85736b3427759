import json

import numpy as np
import pytest

from ibt_core.io.saved_labels import count_labels


def test_every_sample_file_opens_and_is_drawn(app, shared):
    app.studio.predictor.worker.stop()
    folder = shared / "formats"
    for expected in json.loads((folder / "expected.json").read_text()):
        name = expected["path"]
        if "sidecar_of" in expected:
            continue
        document = app.open(folder / name, predicted=False)
        if not expected["points"]:
            assert (
                "no_points.las" in app.studio.banner.errors[0] and "no points" in app.studio.banner.errors[0]
            )
            continue
        cloud = document.cloud
        assert document.source.path.name == (folder / name).name, app.studio.banner.errors
        assert app.studio.status.points.text().startswith(f"{expected['points']:,} "), name
        assert np.nanmin(cloud.xyz, axis=0) == pytest.approx(expected["min"], rel=1e-6, abs=1e-5), name
        assert np.nanmax(cloud.xyz, axis=0) == pytest.approx(expected["max"], rel=1e-6, abs=1e-5), name
        assert set(expected["fields"]) <= set(cloud.fields), name
        for counts in expected.get("label_counts", {}).values():
            assert count_labels(cloud.labels) == {int(label): count for label, count in counts.items()}, name
        assert (app.viewport.picture.layer.drawn.faces is not None) == (cloud.faces is not None), name
        app.qtbot.wait(1)
        pixels = app.pixels()
        rows, columns = np.nonzero((pixels != pixels[0, 0]).any(axis=2))
        assert len(rows), name
        if expected["points"] > 1000:
            assert min(np.ptp(rows), np.ptp(columns)) > 60, f"{name} has collapsed"
