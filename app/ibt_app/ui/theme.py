"""The light and dark themes, and the one icon set."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template

import qtawesome
from PySide6.QtGui import QAction, QColor, QFont, QFontDatabase, QIcon, QPalette
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget

from ibt_resources import ROOT


@dataclass(frozen=True)
class Theme:
    window: str
    base: str
    raised: str
    canvas: str
    line: str
    hover: str
    selected: str
    text: str
    muted: str
    faint: str
    accent: str
    warning: str
    error: str
    button: str = "#2b6fd6"
    button_hover: str = "#3a7fe8"


THEMES = {
    "dark": Theme(
        window="#21252c", base="#1a1d23", raised="#2b3039", canvas="#14161a", line="#363c47", hover="#343a45",
        selected="#2c4468", text="#e4e7ec", muted="#9da5b2", faint="#626a77", accent="#68a8ff",
        warning="#f0b54a", error="#f2776b",
    ),
    "light": Theme(
        window="#f3f4f6", base="#ffffff", raised="#ffffff", canvas="#fcfcfd", line="#d6d9df", hover="#e7e9ee",
        selected="#d3e3fb", text="#1c2026", muted="#59616e", faint="#a3a9b4", accent="#1f62c9",
        warning="#9a6200", error="#c5372b",
    ),
}  # fmt: skip


def theme() -> Theme:
    """The one in use. A widget that keeps its colours should read them again on `QEvent.PaletteChange`."""
    return THEMES["light" if QApplication.palette().window().color().lightness() > 128 else "dark"]


def apply_theme(name: str) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    _install_style_and_font()
    colours = THEMES[name]
    if application.styleSheet() and theme() is colours:
        return
    application.setPalette(_palette(colours))
    sheet = Template((ROOT / "styles" / "window.qss").read_text(encoding="utf-8"))
    application.setStyleSheet(sheet.substitute(asdict(colours), icons=(ROOT / "icons").as_posix()))
    for window in application.topLevelWidgets():
        owners: list[QAction | QAbstractButton] = [
            *window.findChildren(QAction),
            *window.findChildren(QAbstractButton),
        ]
        for owner in owners:
            if glyph := owner.property("glyph"):
                owner.setIcon(icon(glyph))


def icon(glyph: str, colour: str | None = None) -> QIcon:
    """One of the Material Design Icons, by its name."""
    return qtawesome.icon(f"mdi6.{glyph}", color=colour or theme().text, color_disabled=theme().faint)


def set_icon(owner: QAction | QAbstractButton, glyph: str) -> None:
    """An icon that follows the theme."""
    owner.setProperty("glyph", glyph)
    owner.setIcon(icon(glyph))


def set_role(widget: QWidget, role: str) -> None:
    """Choose among the looks of the style sheet."""
    widget.setProperty("role", role)
    widget.style().polish(widget)


def application_icon() -> QIcon:
    return QIcon(str(ROOT / "icons" / "ibt-studio.svg"))


@cache
def _install_style_and_font() -> None:
    QApplication.setStyle("Fusion")
    for path in (ROOT / "fonts").glob("*.otf"):
        QFontDatabase.addApplicationFont(str(path))
    font = QFont("Inter")
    font.setPixelSize(13)
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    QApplication.setFont(font)


def _palette(colours: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.raised), QColor(colours.window))
    for roles, colour in (
        ((role.Base,), colours.base),
        ((role.AlternateBase,), colours.window),
        ((role.Dark,), colours.canvas),  # The 3D view reads its background from here.
        ((role.Mid,), colours.line),
        ((role.WindowText, role.Text, role.ButtonText, role.HighlightedText, role.ToolTipText), colours.text),
        ((role.PlaceholderText,), colours.muted),
        ((role.Highlight,), colours.selected),
        ((role.Accent, role.Link), colours.accent),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.faint))
    return palette
