"""The `ibt train` command that starts a given run."""

import os
import shlex
from pathlib import Path

from ibt_core.runs.settings import SETTINGS, Choices


def train_arguments(data: Path | str, run: Path | str, choices: Choices) -> list[str]:
    """The words after `ibt`."""
    words = ["train", _not_a_flag(data), "-o", _not_a_flag(run)]
    for name, setting in SETTINGS.items():
        if name not in choices:
            continue
        value = choices[name]
        if setting.kind is bool:
            words.append(setting.flag if value else "--no-" + setting.flag[2:])
            continue
        text = repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
        words += [f"{setting.flag}={text}"] if text.startswith("-") else [setting.flag, text]
    return words


def train_command(data: Path | str, run: Path | str, choices: Choices) -> str:
    """Quoted for a POSIX shell, or on Windows for PowerShell, so that no name in it can run as code."""
    words = ["ibt", *train_arguments(data, run, choices)]
    return " ".join(map(_for_powershell, words)) if os.name == "nt" else shlex.join(words)


def _not_a_flag(path: Path | str) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)


def _for_powershell(word: str) -> str:
    if word.replace("-", "").isalnum():
        return word
    # PowerShell also takes curly quotes for quotes.
    return "'" + "".join(letter * 2 if letter in "'‘’‚‛" else letter for letter in word) + "'"
