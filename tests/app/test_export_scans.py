"""File > Export Listed Scans."""

from ibt_app.ui.dialogs.export_scans import ExportScansDialog
from ibt_core import read_cloud, write_cloud
from ibt_core.synthetic import make_shape


def test_only_the_listed_scans_are_written_with_the_edits_of_the_open_one(app, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    for name in ("mug-1", "mug-2", "table"):
        write_cloud(folder / f"{name}.ply", make_shape(name.split("-")[0], 0, 300))
    assert not app.studio.actions["export_scans"].isEnabled()
    app.open(folder)
    app.window.scans.search.setText("mug")
    app.do("mode_label")
    app.window.label.keeper.work.editor.rename_part(0, "ear")

    app.do("export_scans")
    dialog = app.window.findChild(ExportScansDialog)
    assert dialog.export.text() == "Save and Export" and "2 scans" in dialog.advice.text()
    dialog.path.setText(str(folder / "out"))
    assert not dialog.export.isEnabled() and "inside the open folder" in dialog.advice.text()
    dialog.path.setText("out")
    dialog.format.setCurrentIndex(dialog.format.findData(".laz"))
    dialog.export.click()
    app.wait(lambda: "export" in app.studio.banner.messages)
    written = sorted((tmp_path / "out").iterdir())
    assert [path.name for path in written] == ["mug-1.laz", "mug-2.laz"]
    assert [read_cloud(path).parts[0].name for path in written] == ["ear", "ear"]
