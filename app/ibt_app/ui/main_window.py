"""Puts the window together."""

import logging
import threading
from importlib import import_module
from types import TracebackType

from PySide6.QtCore import QByteArray, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtOpenGLWidgets import QOpenGLWidget
from PySide6.QtWidgets import QDockWidget, QHBoxLayout, QMainWindow, QSizePolicy, QToolBar, QWidget

from ibt_app.scene.viewport import import_vtk, request_opengl
from ibt_app.ui.exporting import Exporter
from ibt_app.ui.file_menu import FileMenu, dropped_paths
from ibt_app.ui.help import bind_help, show_log
from ibt_app.ui.modes.compare import CompareMode
from ibt_app.ui.modes.inspect import InspectMode
from ibt_app.ui.modes.label import LabelMode
from ibt_app.ui.modes.parts import PartsMode
from ibt_app.ui.modes.switcher import ModeSwitcher
from ibt_app.ui.panels.model_bar import ModelBar
from ibt_app.ui.panels.scan_list import ScanListDock
from ibt_app.ui.panels.start import StartScreen
from ibt_app.ui.panels.training import TrainingDock
from ibt_app.ui.studio import Studio
from ibt_app.ui.theme import application_icon
from ibt_app.ui.viewing import Viewing
from ibt_app.ui.widgets.basics import column

_NEED_A_SCAN = ("read_as", "reload", "export", "export_picture", "predict", "frame", "isolate")
_Area = Qt.DockWidgetArea


class MainWindow(QMainWindow):
    loaded = Signal()
    """Start-up is over."""
    _imported = Signal()

    def __init__(self) -> None:
        request_opengl()
        super().__init__()
        self.setAcceptDrops(True)
        self.setWindowIcon(application_icon())
        studio = self.studio = Studio(self)
        # In this order they hear of a new scan: the viewport, then each mode, then the active one redraws.
        self.viewing = Viewing(studio)
        self.parts, self.compare = PartsMode(studio), CompareMode(studio)
        self.inspect, self.label = InspectMode(studio), LabelMode(studio)
        self.modes = ModeSwitcher(
            studio,
            {"parts": self.parts, "compare": self.compare, "inspect": self.inspect, "label": self.label},
        )
        self.exporter = Exporter(studio, self.modes, self.label.keeper)
        self.scans, self.training = ScanListDock(studio, self.compare.evaluator), TrainingDock(studio)
        self.start = StartScreen(studio.actions)
        self.files = FileMenu(studio, self.start)
        self.model_bar = ModelBar(studio, self.viewing)
        self.training.outcomes.review_listed.connect(self.scans.show_doubtful_first)
        bind_help(studio)
        studio.actions.bind("quit", self.close)

        self._lay_out_centre()
        self._lay_out_bars()
        self._lay_out_docks()
        studio.session.document_changed.connect(self._show_stage)
        studio.session.dataset_changed.connect(self._show_stage)
        studio.opener.previewed.connect(self._show_stage)
        self._show_stage()
        self._closed = False
        self._importer = threading.Thread(target=self._import_libraries, name="imports")
        self._imported.connect(self._start_drawing, Qt.ConnectionType.QueuedConnection)

    def launch(self) -> None:
        """Show the window at once, and ready the 3D view and the children behind it."""
        self.show()
        self.studio.opener.warm_up()
        self.studio.predictor.warm_up()
        self._importer.start()

    @property
    def settled(self) -> bool:
        """Nothing that the user waits for is on its way."""
        picture = self.studio.viewport.picture
        return picture is not None and picture.settled and not self.studio.status.busy

    def report_exception(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        """As `sys.excepthook`: a fault in one action must not cost the user their window."""
        logging.error("Unexpected exception", exc_info=(kind, error, trace))
        cause = error.__cause__ or error
        text = f"Something went wrong ({type(cause).__name__}: {str(cause)[:200]}). Your work is kept."
        self.studio.banner.post("exception", text, "error", {"Show Log": lambda: show_log(self.studio)})

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dropped_paths(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := dropped_paths(event.mimeData()):
            self.files.open_dropped(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        studio = self.studio
        if self._closed:
            return
        if not all(guard() for guard in studio.close_guards):
            event.ignore()
            return
        self._closed = True
        studio.settings.setValue("geometry", self.saveGeometry())
        studio.settings.setValue("layout", self.saveState())
        studio.settings.sync()
        studio.closing.emit()
        studio.stop_workers()
        studio.viewport.stop_drawing()
        if self._importer.is_alive():
            self._importer.join()

    def _import_libraries(self) -> None:
        try:
            import_vtk()
        finally:
            self._imported.emit()
        # On first use these would stall the first scan.
        for module in ("scipy.spatial", "ibt_app.state.label_work"):
            import_module(module)
        self.loaded.emit()

    def _start_drawing(self) -> None:
        if not self._closed:
            self.studio.viewport.start_drawing()
            for hidden in (self._side, self._view_bar, self.scans):
                hidden.grab()  # Styles and lays it out now, rather than when the first scan arrives.

    def _lay_out_centre(self) -> None:
        studio = self.studio
        studio.stage.addWidget(self.start)
        studio.stage.addWidget(studio.viewport)
        # A window that gets its first OpenGL widget after it is shown is closed and opened again.
        QOpenGLWidget(studio.viewport).hide()
        self._view_bar = QWidget()
        row = QHBoxLayout(self._view_bar)
        row.setContentsMargins(6, 0, 0, 0)
        row.addWidget(self.modes.tabs)
        row.addStretch()
        camera = QToolBar(iconSize=QSize(18, 18))
        camera.setStyleSheet("QToolBar { border: none; padding: 1px 6px }")
        camera.addActions(
            [studio.actions[name] for name in ("frame", "view_three_quarter", "parallel", "export_picture")]
        )
        row.addWidget(camera)
        centre = QWidget()
        column(centre, self._view_bar, studio.stage, margin=0).setSpacing(0)
        self.setCentralWidget(centre)

    def _lay_out_bars(self) -> None:
        actions = self.studio.actions
        bar = QToolBar("Toolbar", movable=False, iconSize=QSize(20, 20))
        bar.setObjectName("toolbar")
        bar.toggleViewAction().setVisible(False)
        bar.addActions([actions[name] for name in ("open", "open_folder", "save", "export")])
        bar.addSeparator()
        bar.addWidget(self.model_bar)
        bar.addSeparator()
        self.modes.show_tools_in(bar)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar.addWidget(gap)
        bar.addActions([actions["undo"], actions["redo"]])
        bar.addSeparator()
        bar.addAction(actions["train"])
        self.addToolBar(bar)
        self.setStatusBar(self.studio.status)
        self.studio.status.addPermanentWidget(self.model_bar.device)

    def _lay_out_docks(self) -> None:
        self._side = QDockWidget(features=QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        self._side.setObjectName("panel")
        self._side.setTitleBarWidget(QWidget())
        self._side.setWidget(self.modes.panels)
        self.modes.panels.setMinimumWidth(320)
        self.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        self.addDockWidget(_Area.RightDockWidgetArea, self._side)
        for area, dock in (
            (_Area.LeftDockWidgetArea, self.scans),
            (_Area.BottomDockWidgetArea, self.training),
        ):
            self.addDockWidget(area, dock)
            dock.toggleViewAction().setToolTip(f"Show or hide the {dock.windowTitle()} panel")
            self.studio.actions.menus["View"].addAction(dock.toggleViewAction())
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.resize(1280, 720)
        self.resizeDocks([self.scans, self._side], [250, 320], Qt.Orientation.Horizontal)
        for key, restore in (("geometry", self.restoreGeometry), ("layout", self.restoreState)):
            if isinstance(stored := self.studio.settings.value(key), QByteArray):
                restore(stored)
        # Their sizes are remembered, but each opens only when it has something to show.
        self.scans.hide()
        self.training.hide()

    def _show_stage(self) -> None:
        studio, session = self.studio, self.studio.session
        anything_open = studio.viewport.display is not None or session.dataset is not None
        studio.stage.setCurrentWidget(studio.viewport if anything_open else self.start)
        studio.banner.raise_()
        self._view_bar.setVisible(anything_open)
        self._side.setVisible(anything_open)
        studio.actions.enable(session.document is not None, *_NEED_A_SCAN)
        studio.actions.enable(anything_open, "close")
