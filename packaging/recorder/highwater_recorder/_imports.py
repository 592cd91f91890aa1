# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Acts on a module once the script has imported it."""

from __future__ import annotations

import sys
from typing import Any, Callable

from ._harmless import harmless


class _ImportWatcher:
    def __init__(self, name: str, action: Callable[[Any], object]) -> None:
        self._name, self._action, self._searching = name, action, False

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name != self._name or self._searching:
            return None
        import importlib.util

        self._searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec is None or not hasattr(spec.loader, "exec_module"):
            return spec
        execute = spec.loader.exec_module

        def execute_and_act(module: Any) -> None:
            execute(module)
            if module.__name__ == self._name:
                # This watcher stays in sys.meta_path, through which another thread may be walking.
                self._name = ""
                with harmless:
                    vars(spec.loader).pop("exec_module", None)  # another watcher may have taken it out
                    self._action(module)

        with harmless:
            spec.loader.exec_module = execute_and_act
        return spec


def after_import(name: str, action: Callable[[Any], object]) -> None:
    if name in sys.modules:
        with harmless:
            action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _ImportWatcher(name, action))
