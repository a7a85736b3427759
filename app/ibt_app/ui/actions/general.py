"""The actions that every mode has."""

from ibt_app.ui.actions.row import Row

# fmt: off
ROWS = (
    Row("open", "File|open", "Open Scan…", "Open a point cloud or a mesh", "Ctrl+O", "file-outline"),
    Row("open_folder", "File|open", "Open Folder…", "Browse a data set or a folder of scans", "Ctrl+Shift+O", "folder-open-outline"),
    Row("clear_recent", "File/Open Recent", "Clear This List", "Forget the recent files"),
    Row("read_as", "File|scan", "Columns and Labels…", "Choose the label field, and which columns are x, y and z", "Ctrl+I", "table-cog"),
    Row("reload", "File|scan", "Reload", "Read the scan from disk again", "F5", "refresh"),
    Row("close", "File|scan", "Close", "Close the scan and its folder", "Ctrl+W"),
    Row("export", "File|export", "Export Labels…", "Write the scan with its labels as PLY, LAS, text and more", "Ctrl+E", "export-variant"),
    Row("export_scans", "File|export", "Export Listed Scans…", "Write every scan in the list, with its saved labels, into a new folder", "", "folder-upload-outline"),
    Row("export_picture", "File|export", "Export Picture…", "Save the view as a PNG", "Ctrl+Shift+E", "image-outline"),
    Row("quit", "File|quit", "Quit", "Close IBT Studio", "Ctrl+Q"),

    Row("cancel", "Edit|cancel", "Cancel", "Drop the gesture in progress, or stop reading or predicting", "Esc"),

    Row("mode_parts", "View|modes", "Parts", "See the predicted parts", "Ctrl+1", "shape-outline", True, "mode"),
    Row("mode_compare", "View|modes", "Compare", "Compare the prediction with the ground truth", "Ctrl+2", "compare-horizontal", True, "mode"),
    Row("mode_inspect", "View|modes", "Inspect", "Look into the attention weights and the W gates", "Ctrl+3", "magnify-scan", True, "mode"),
    Row("mode_label", "View|modes", "Label", "Make and mend labels", "Ctrl+4", "brush-variant", True, "mode"),
    Row("frame", "View|camera", "Frame", "Fill the view with what is shown", "F", "fit-to-screen-outline"),
    Row("parallel", "View|camera", "Parallel Projection", "Draw without perspective, so that a floor seen from the side is a line", "Alt+P", "grid", True),
    Row("isolate", "View|camera", "Isolate Part", "Show only the part under the cursor or chosen in the list; again to show all", "H", "eye-outline"),
    Row("view_three_quarter", "View/Standard Views", "Three-Quarter", "Look from the front, the side and above", "Alt+0", "cube-outline"),
    Row("view_front", "View/Standard Views", "Front", "Look from the front", "Alt+1"),
    Row("view_back", "View/Standard Views", "Back", "Look from behind", "Alt+2"),
    Row("view_left", "View/Standard Views", "Left", "Look from the left", "Alt+3"),
    Row("view_right", "View/Standard Views", "Right", "Look from the right", "Alt+4"),
    Row("view_top", "View/Standard Views", "Top", "Look from above", "Alt+5"),
    Row("view_bottom", "View/Standard Views", "Bottom", "Look from below", "Alt+6"),
    Row("larger_points", "View|points", "Larger Points", "Draw the points larger", "Ctrl+=; Ctrl++", "circle-medium"),
    Row("smaller_points", "View|points", "Smaller Points", "Draw the points smaller", "Ctrl+-", "circle-small"),
    Row("light_theme", "View|window", "Light Theme", "Switch between the dark and light themes", "Ctrl+Shift+L", "", True),

    Row("predict", "Model|predict", "Predict Again", "Run the model on the open scan", "Ctrl+R", "play-outline"),
    Row("open_model", "Model|model", "Open Model…", "Use a model file of your own", "Ctrl+M", "cube-scan"),
    Row("model_card", "Model|model", "About This Model", "What the model knows, and how it was trained", "", "information-outline"),

    Row("shortcuts", "Help", "Keys and Mouse", "List every shortcut", "F1", "keyboard-outline"),
    Row("show_log", "Help", "Show Log", "Show the log, to attach to a bug report", "", "text-box-outline"),
    Row("about", "Help", "About IBT Studio", "The version and credits"),
)
# fmt: on
