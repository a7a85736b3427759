"""A field for each training setting, made from the table of settings."""

from collections.abc import Iterable
from typing import Any

from PySide6.QtCore import QEvent, QLocale, QObject, Qt, Signal
from PySide6.QtGui import QFont, QValidator
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QLineEdit, QWidget

from ibt_app.ui.widgets.basics import combo, label, tooltip
from ibt_core.runs.settings import SETTINGS, Setting, Settings


class NumberBox(QDoubleSpinBox):
    """Shows 0.0003 and 250 alike without padding, and takes 3e-4, or a decimal comma."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(decimals=0 if setting.kind is int else 8)
        self.setSpecialValueText(setting.zero)
        self.setLocale(QLocale.c())
        self.setFixedHeight(28)  # As high as the boxes beside it.
        self.setRange(setting.low, setting.high)
        self.setSingleStep(1 if setting.kind is int else 0.05)
        if setting.name == "learning_rate":
            self.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)

    def textFromValue(self, value: float) -> str:
        return f"{value:.10g}"

    def valueFromText(self, text: str) -> float:
        try:
            return float(text.replace(",", "."))
        except ValueError:
            return self.minimum()

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        try:
            fits = self.minimum() <= float(text.replace(",", ".")) <= self.maximum()
        except ValueError:
            fits = bool(text) and text == self.specialValueText()
        return QValidator.State.Acceptable if fits else QValidator.State.Intermediate, text, position


class Fields(QObject):
    edited = Signal(str, object)
    """By the user: a setting's name and its value."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.widgets: dict[str, QWidget] = {}
        self._captions: dict[str, QWidget] = {}

    def form(self, names: Iterable[str]) -> QFormLayout:
        form = QFormLayout(fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.setVerticalSpacing(5)
        for name in names:
            setting = SETTINGS[name]
            widget = self._captions[name] = self.widgets[name] = self._make(setting)
            if setting.kind is bool:
                form.addRow(widget)
            else:
                self._captions[name] = label(setting.label)
                self._captions[name].setMinimumWidth(128)
                form.addRow(self._captions[name], widget)
            for each in (widget, self._captions[name]):
                each.setToolTip(tooltip(f"{setting.help}\n{setting.flag}"))
        return form

    def show(self, settings: Settings, chosen: Iterable[str] = ()) -> None:
        """Those in `chosen` stand out. A field that the user is typing in is left alone."""
        for name, widget in self.widgets.items():
            value = getattr(settings, name)
            widget.blockSignals(True)
            if isinstance(widget, QCheckBox):
                widget.setChecked(value)
            elif isinstance(widget, QComboBox):
                widget.setCurrentText(value)
            elif isinstance(widget, NumberBox) and not (widget.hasFocus() and name in chosen):
                widget.setValue(value)
            elif isinstance(widget, QLineEdit) and not (widget.hasFocus() and name in chosen):
                widget.setText(value)
            widget.blockSignals(False)
            font = self._captions[name].font()
            font.setWeight(QFont.Weight.DemiBold if name in chosen else QFont.Weight.Normal)
            self._captions[name].setFont(font)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Scrolling the page must not change the field that passes under the cursor."""
        passing = (
            event.type() == QEvent.Type.Wheel and isinstance(watched, QWidget) and not watched.hasFocus()
        )
        if passing:
            event.ignore()
        return passing

    def _make(self, setting: Setting) -> QWidget:
        def emit(value: Any) -> None:
            self.edited.emit(setting.name, value if setting.options else setting.kind(value))

        widget: QWidget
        if setting.kind is bool:
            widget = QCheckBox(setting.label)
            widget.toggled.connect(emit)
        elif setting.options:
            widget = combo(setting.label, 6)
            widget.addItems(setting.options)
            widget.currentTextChanged.connect(emit)
        elif setting.kind is str:
            widget = QLineEdit(placeholderText="all" if setting.name == "category" else "")
            widget.textEdited.connect(emit)
        else:
            widget = NumberBox(setting)
            widget.valueChanged.connect(emit)
        widget.setAccessibleName(setting.label)
        widget.setMinimumWidth(90)
        widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        widget.installEventFilter(self)
        return widget
