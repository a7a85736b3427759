"""Where a run's events go: its log, its metrics, TensorBoard's files, and whoever listens."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto import event_pb2, summary_pb2

from ibt_core.runs.events import Event, Listener, Note, Preview, Record
from ibt_core.runs.folder import Run, RunConfig


@contextmanager
def recording(run: Run, config: RunConfig, step: int, listen: Listener) -> Iterator[Listener]:
    """A listener that also writes to the run's folder, from which all that came after `step` is dropped."""
    run.drop_records_after(step)
    run.events_folder.mkdir(exist_ok=True)
    # Not SummaryWriter: its thread dies on a full disk, and then every later write waits for ever.
    board = EventsWriter(str(run.events_folder / "events"), f".{time.time_ns()}")
    split = "val" if config.validation else "train"
    tags = {
        "loss": "train/loss",
        "learning_rate": "train/learning_rate",
        "score": f"{split}/{config.score_name}",
        "class_score": f"{split}/class_{config.score_name}",
    }

    def record(event: Event) -> None:
        listen(event)
        match event:
            case Note():
                with run.log_file.open("a", encoding="utf-8", errors="replace") as log:
                    log.write(event.line + "\n")
            case Preview():
                run.write_preview(event)
            case Record():
                run.add_record(event)
                values = [
                    summary_pb2.Summary.Value(tag=tag, simple_value=value)
                    for name, tag in tags.items()
                    if (value := getattr(event, name)) is not None
                ]
                summary = summary_pb2.Summary(value=values)
                board.write_event(event_pb2.Event(wall_time=time.time(), step=event.step, summary=summary))
                board.flush()

    try:
        # This tells TensorBoard to forget the steps that are about to be taken again.
        restart = event_pb2.SessionLog(status=event_pb2.SessionLog.START)
        board.write_event(event_pb2.Event(wall_time=time.time(), step=step + bool(step), session_log=restart))
        yield record
    finally:
        with suppress(OSError):
            board.close()
