"""The actions of training."""

from ibt_app.ui.actions.row import Row

# fmt: off
ROWS = (
    Row("train", "Model|train", "Train…", "Train a model on a folder of labelled scans", "Ctrl+T", "school-outline"),
    Row("pause_run", "Model/Training Run", "Pause", "Hold the job; its time does not run meanwhile", "", "pause"),
    Row("resume_run", "Model/Training Run", "Resume", "Carry on from the same step", "", "play"),
    Row("stop_run", "Model/Training Run", "Stop", "Save the job and end it; it can be resumed later", "", "stop"),
    Row("use_run", "Model/Training Run", "Use This Model", "Predict with the run's best checkpoint", "", "check"),
    Row("prelabel", "Model/Training Run", "Pre-label the Rest", "Save the run's predictions for the folder's unlabelled scans", "", "auto-fix"),
    Row("run_folder", "Model/Training Run", "Show Folder", "Open the run's folder", "", "folder-outline"),
    Row("run_command", "Model/Training Run", "Copy Command", "Copy the ibt train command of the run", "", "content-copy"),
    Row("forget_run", "Model/Training Run", "Remove from List", "Take the run off the list; its folder stays", "", "playlist-remove"),
)
# fmt: on
