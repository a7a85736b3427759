"""Pre-labelling fills the gaps in a folder and never touches anybody's work."""

import numpy as np

from ibt_core import load_model, open_dataset, read_cloud
from ibt_core.io.saved_labels import SavedLabels, fingerprint, peek_labels, save_labels, saved_labels_path
from ibt_core.labeling.part_list import PartList, write_part_list
from ibt_core.parts import Origin, Part
from ibt_core.runs.prelabel import prelabel
from ibt_core.runs.survey import survey_dataset
from ibt_core.synthetic import write_shapes


def test_only_untouched_and_predicted_scans_are_written(tmp_path):
    folder = write_shapes(tmp_path, ["mug"], {"": 6}, points=120, labelled=False) / "mug"
    fresh, predicted, erased, done, moved, labelled = sorted(folder.glob("*.txt"))
    body = Part(7, "body", "#123456")
    write_part_list(folder, PartList((body,)))
    for path, label, origin in (
        (predicted, 7, Origin.PREDICTED),
        (erased, -1, Origin.HAND),
        (done, -1, Origin.NONE),
        (moved, 7, Origin.HAND),
    ):
        digest = fingerprint(read_cloud(path).xyz + (path == moved))
        saved = SavedLabels(np.full(120, label), np.full(120, origin), (body,), digest, done=path == done)
        save_labels(saved_labels_path(path), saved)
    np.savetxt(labelled, np.c_[read_cloud(labelled).xyz, np.arange(120) % 2], fmt="%f %f %f %d")
    (folder / "torn.ply").write_bytes(b"ply\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}

    model = load_model()
    outcome = prelabel(model, open_dataset(folder))
    assert ({scan.path for scan in outcome.written}, outcome.kept) == ({fresh, predicted}, 4)
    sure = [peek_labels(saved_labels_path(scan.path)).confidence for scan in outcome.written]
    assert 0.5 < sure[0] < sure[1] < 1
    assert ["torn.ply" in problem for problem in outcome.problems] == [True]
    changed = {path for path in folder.iterdir() if before.get(path) != path.read_bytes()}
    assert changed == {saved_labels_path(fresh), saved_labels_path(predicted)}
    cloud = read_cloud(fresh)
    names, expected = {part.id: part.name for part in cloud.parts}, model.predict(cloud.xyz)
    assert [names[label] for label in cloud.labels] == [expected.part_names[n] for n in expected.labels]
    by_part = [expected.confidence[expected.labels == part].mean() for part in np.unique(expected.labels)]
    assert np.isclose(peek_labels(saved_labels_path(fresh)).confidence, np.mean(by_part))
    assert body in cloud.parts and cloud.truth() is None


def test_a_classifiers_answer_is_no_class_to_train_on(tmp_path):
    folder = write_shapes(tmp_path, ["chair"], {"": 2}, points=120, labelled=False) / "chair"
    assert len(prelabel(load_model("modelnet40-aligned"), open_dataset(folder)).written) == 2
    assert read_cloud(folder / "chair-00.txt").category is not None
    assert not any(finding.teaches("classes") for finding in survey_dataset(open_dataset(folder)).findings)
