"""Bytes on disk: gzip, a limit on size, and saving that never leaves half a file."""

import gzip
import os
import secrets
import shutil
import zlib
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from pgm_widgets.core.errors import PGMError, TooLarge, suggestion

PathLike = str | os.PathLike[str]
MAX_FILE_BYTES = 2**28
_GZIP_MAGIC = b"\x1f\x8b"
_BLOCK = 2**20


class FileError(PGMError, OSError):
    """A file cannot be opened, unpacked or written."""


class MissingFile(FileError, FileNotFoundError):
    """No file has this name."""


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise FileError(f"Expected the name of a file, not {repr(path)[:80]}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib refuses names like ~a.bif)


def read_bytes(path: Path) -> bytes:
    try:
        _check_size(size := path.stat().st_size, str(path))
        with path.open("rb") as file:
            # A pipe or a device has no size, and may have no end.
            return file.read(size or MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        beside = (other.name for other in path.parent.glob("*.*"))
        raise MissingFile(f"There is no file {path}.{suggestion(path.name, beside)}") from None
    except OSError as error:
        raise FileError(f"Cannot read {str(path)[:200]}: {error.strerror}.") from None


def unpacked(data: bytes, name: str) -> bytes:
    """`data`, or its content if it is gzipped."""
    _check_size(len(data), name)
    if not data.startswith(_GZIP_MAGIC):
        return data
    blocks: list[bytes] = []
    try:
        with gzip.open(BytesIO(data)) as file:
            while block := file.read(_BLOCK):
                _check_size(len(blocks) * _BLOCK + len(block), name)
                blocks.append(block)
    except EOFError:
        raise FileError(f"{name} is cut short: its gzip stream has no end.") from None
    except (OSError, zlib.error) as error:
        raise FileError(f"{name} is a damaged gzip file: {error}.") from None
    return b"".join(blocks)


def decoded(data: bytes, *, is_xml: bool = False) -> str:
    from bs4 import UnicodeDammit

    # An XML file declares its encoding. Other files are mostly written on Windows.
    encodings = ["utf-8"] if is_xml else ["utf-8", "windows-1252"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""


def write_text(path: Path, text: str) -> None:
    """Write a file beside `path` and rename it, so that a failure leaves the old one whole."""
    try:
        data = text.encode()
    except UnicodeEncodeError as error:
        raise FileError(f"Cannot write {path}: {text[error.start]!r} is no character.") from None
    if path.suffix.lower() == ".gz":
        data = gzip.compress(data, 6, mtime=0)
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(0, "it is read-only")
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge(f"{name} is past the limit of {MAX_FILE_BYTES >> 20} MiB, unpacked.", size)
