"""How an action or a control of Label mode reaches the work on the open scan."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ibt_app.ui.labelling.keeper import Keeper
from ibt_app.ui.labelling.panel import LabelPanel
from ibt_app.ui.studio import Studio
from ibt_core.errors import IbtError

if TYPE_CHECKING:
    from ibt_app.state.label_work import LabelWork

Command = Callable[["LabelWork"], object]


class Commands:
    """A group of related commands."""

    def __init__(self, studio: Studio, keeper: Keeper, panel: LabelPanel) -> None:
        self.studio, self.keeper, self.panel = studio, keeper, panel
        self.bind()

    def bind(self) -> None:
        raise NotImplementedError

    def action(self, action_id: str, command: Command) -> None:
        """From another mode, the action first switches to Label mode, so that no edit goes unseen."""

        def trigger() -> None:
            self.studio.actions["mode_label"].trigger()
            self.run(command)

        self.studio.actions.bind(action_id, trigger)

    def run(self, command: Command, only: "LabelWork | None" = None) -> None:
        """`only` is for answers that come late: they must not land on another scan."""
        work = self.keeper.work
        if work is None or only not in (None, work):
            return
        self.keeper.finish_gesture()
        try:
            command(work)
        except IbtError as error:
            work.refused.emit(str(error))
        work.changed.emit()

    def say(self, text: str) -> None:
        self.studio.banner.post("scan hint", text)
