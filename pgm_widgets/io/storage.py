"""Bytes on disk: gzip, a limit on size, and saving that never leaves half a file."""

import gzip
import os
import re
import secrets
import shutil
import zlib
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from pgm_widgets.core.errors import PGMError, SettingError, TooLarge, suggestion

PathLike = str | os.PathLike[str]
MAX_FILE_BYTES = 2**28
_GZIP_MAGIC = b"\x1f\x8b"
_BLOCK = 2**20
# A model's few names, among its English keywords, cannot tell one code page from another: given the
# choice, chardet reads "Fièvre" as Czech. Only GBK is seldom taken for what Western Windows writes.
_USUAL_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "gb18030"),
)
# XML may name any encoding, and chardet takes its word.
_DECLARES_ENCODING = re.compile(rb"<\?xml[^>]*encoding")


class FileError(PGMError, OSError):
    """A file cannot be opened, unpacked or written."""


class MissingFile(FileError, FileNotFoundError):
    """No file has this name."""


class NotText(FileError):
    """A file's bytes are text in no known encoding."""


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


def decoded(
    data: bytes, name: str, encoding: str | None = None, any_alphabet: bool = False
) -> tuple[str, str]:
    """The text of the file `name`, and its encoding: the one given, or else chardet's choice.

    >>> decoded("Größe,天气".encode(), "sizes.csv")
    ('Größe,天气', 'utf-8')
    """
    import chardet

    if not encoding:
        declares = bool(_DECLARES_ENCODING.match(data))
        encoding = chardet.detect(
            data,
            max_bytes=len(data) + 1,
            prefer_superset=False,
            compat_names=False,
            encoding_era=chardet.EncodingEra.MODERN_WEB
            if any_alphabet
            else chardet.EncodingEra.ALL,
            include_encodings=None if any_alphabet or declares else _USUAL_ENCODINGS,
        )["encoding"]
    if encoding is None:
        raise NotText(f"{name} does not seem to be a text file. If it is, pass its encoding=.")
    try:
        return data.decode(encoding).removeprefix("\ufeff"), encoding
    except (LookupError, TypeError):
        raise SettingError(f"There is no encoding {encoding!r}. Try 'utf-8' or 'cp1252'.") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise FileError(f"{name}, line {line}: not {encoding} text. Pass its encoding=.") from None


def write_text(path: Path, text: str) -> None:
    try:
        write_bytes(path, text.encode())
    except UnicodeEncodeError as error:
        raise FileError(f"Cannot write {path}: {text[error.start]!r} is no character.") from None


def write_bytes(path: Path, data: bytes) -> None:
    """Write a file beside `path` and rename it, so that a failure leaves the old one whole."""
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
