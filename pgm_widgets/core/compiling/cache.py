"""Compiled kernels on disk."""

import pickle
import re
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from zlib import crc32

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime.nrt import rtsys
from numba.core.serialize import dumps

_HERE = Path(__file__).parent
_ARRAYS = _HERE.with_name("arrays.py")
_COMPILES = re.compile(rb"^from (numba|pgm_widgets.core.jit)\b", re.MULTILINE)
_PACKAGE_IMPORT = re.compile(rb"^from (pgm_widgets\S*) import ([\w, ]*)", re.MULTILINE)


class _Checksummed(CompileResultCacheImpl):
    """Damaged machine code can still unpickle, and would then crash or give wrong numbers."""

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        payload = dumps(super().reduce(compiled))
        return crc32(payload), payload

    def rebuild(self, target_context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, payload = stored
        if crc32(payload) != checksum:
            raise pickle.UnpicklingError("The checksum is wrong.")
        return super().rebuild(target_context, pickle.loads(payload))


class DiskCache(FunctionCache):
    """What numba's `cache=True` installs, except that a bad file or a full disk is a miss."""

    _impl_class = _Checksummed

    def holds(self, sig: Any, target_context: Any) -> bool:
        with suppress(Exception):
            return self._index_key(sig, target_context.codegen()) in self._cache_file._load_index()
        return False

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba's own would first ready the whole compiler, which takes a third of a second.
        rtsys.initialize(target_context)
        try:
            loaded = self._load_overload(sig, target_context)
            # Two processes that save at once can give two signatures the same file.
            if loaded is not None and loaded.signature.args != tuple(sig):
                raise pickle.UnpicklingError("The code is for other types.")
            return loaded
        except Exception:  # A damaged pickle can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


@cache
def fingerprint(path: Path) -> str:
    """A hash of a module's source, and of the compiled modules that it imports, and so on."""
    source = path.read_bytes()
    for imported in _imported_files(source):
        if _shapes_machine_code(imported):
            source += fingerprint(imported).encode()
    return sha256(source).hexdigest()[:8]


def _shapes_machine_code(path: Path) -> bool:
    return path == _ARRAYS or (path.parent != _HERE and bool(_COMPILES.search(path.read_bytes())))


def _imported_files(source: bytes) -> list[Path]:
    files = []
    for module, names in _PACKAGE_IMPORT.findall(source):
        place = Path(__file__).parents[3].joinpath(*module.decode().split("."))
        files += [place / name for name in names.decode().replace(",", " ").split()] + [place]
    return [file.with_suffix(".py") for file in files if file.with_suffix(".py").is_file()]
