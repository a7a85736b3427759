"""The Train dialog's page of every setting, with the ablations of the paper's Tables IV and V."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QScrollArea, QWidget

from ibt_app.ui.training.fields import Fields
from ibt_app.ui.widgets.basics import column, combo, label
from ibt_core.runs.settings import ABLATIONS, SETTINGS, SWITCHES, Choices, Settings

_COLUMNS = (("Ablations", "Network", "Machine"), ("Optimiser", "Loss"), ("Data", "Augmentation"))


class AdvancedPage(QScrollArea):
    ablation_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.fields = Fields(self)
        self.ablation = combo("Ablation")
        self.ablation.addItems(list(ABLATIONS))
        self.ablation.setPlaceholderText("Your own combination")
        self.ablation.setToolTip("The rows of the paper's Tables IV and V")
        self.ablation.installEventFilter(self.fields)
        self.ablation.activated.connect(lambda: self.ablation_chosen.emit(self.ablation.currentText()))
        page = QWidget()
        row = QHBoxLayout(page)
        row.setContentsMargins(0, 6, 10, 6)
        row.setSpacing(24)
        for groups in _COLUMNS:
            layout = column(None, margin=0)
            row.addLayout(layout, 1)
            for group in groups:
                layout.addWidget(label(group, "heading"))
                if group == "Ablations":
                    layout.addWidget(self.ablation)
                layout.addLayout(
                    self.fields.form(name for name, each in SETTINGS.items() if each.group == group)
                )
            layout.addStretch()
        self.setWidget(page)

    def show_settings(self, settings: Settings, choices: Choices) -> None:
        self.fields.show(settings, choices)
        switched = {name: False for name in SWITCHES if not getattr(settings, name)}
        rows = list(ABLATIONS.values())
        row = next((each for each in ({"k": choices.get("k")} | switched, switched) if each in rows), None)
        self.ablation.setCurrentIndex(-1 if row is None else rows.index(row))
