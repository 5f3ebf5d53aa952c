"""Text in and out of files and standard streams, with the system's errors put in the user's terms."""

import io
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from xopen import xopen

from dparse_nlp.corpora.limits import MAX_LINE_CHARACTERS
from dparse_nlp.errors import DparseError

StrPath = str | os.PathLike[str]

_LINES_PER_REPORT = 256


def is_standard_stream(path: StrPath) -> bool:
    return os.fspath(path) == "-"


def input_name(path: StrPath) -> str:
    return "<stdin>" if is_standard_stream(path) else os.fspath(path)


def read_lines(
    path: StrPath, encoding: str = "utf-8", on_bytes: Callable[[int], None] | None = None
) -> Generator[str, None, None]:
    """Lines with their ends. One longer than MAX_LINE_CHARACTERS comes in pieces of one character more.

    Now and then `on_bytes` hears how much more of a regular file has been read.
    """
    name, number, reported = input_name(path), 1, 0
    try:
        with ExitStack() as stack:
            if is_standard_stream(path):
                file = sys.stdin.buffer
            else:
                # Through a descriptor xopen sees no name, and so goes by the content alone.
                descriptor = stack.enter_context(open(path, "rb", buffering=0)).fileno()
                file = stack.enter_context(open(descriptor, "rb", closefd=False))
            # Strict decoding would fail a whole buffer, and with it the good lines above a bad byte.
            text = io.TextIOWrapper(xopen(file, "rb", threads=0), encoding, "surrogateescape", newline="")
            stack.callback(text.detach)  # Or the wrapper would close stdin.
            for line in iter(partial(text.readline, MAX_LINE_CHARACTERS + 1), ""):
                if not line.isascii():
                    line.encode()
                yield line
                number += line[-1] in "\r\n"
                if on_bytes and number % _LINES_PER_REPORT == 0 and file.seekable():
                    on_bytes(file.tell() - reported)
                    reported = file.tell()
            if on_bytes and file.seekable():
                on_bytes(file.tell() - reported)
    except UnicodeError:
        raise DparseError(
            f"{name}: line {number} is not {encoding} text; name its encoding with --encoding, "
            "such as cp1252 or utf-16"
        ) from None
    except LookupError:
        raise DparseError(f"{name}: unknown --encoding {encoding!r}; try utf-8, cp1252 or utf-16") from None
    except EOFError:
        raise DparseError(f"{name}: the compressed (gzip) data ends early; fetch the file again") from None
    except Exception as error:  # Each decompressor that xopen may choose has an error class of its own.
        if isinstance(error, OSError) and error.errno:
            raise DparseError(f"{name}: cannot read it: {error.strerror}; check the path") from None
        raise DparseError(f"{name}: cannot decompress it ({error}); fetch the file again") from None


def write_text(pieces: Iterable[str], path: StrPath) -> None:
    """Write UTF-8: to stdout piece by piece, or to a whole file, compressed if its suffix says so."""
    if is_standard_stream(path):
        with _write_errors("<stdout>"):
            sys.stdout.flush()
            for piece in pieces:
                sys.stdout.buffer.write(piece.encode())
                sys.stdout.buffer.flush()
        return
    with atomic_path(path) as temporary, xopen(temporary, "wb", threads=0) as file:
        for piece in pieces:
            file.write(piece.encode())


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DparseError(f"{folder}: cannot make it: {error.strerror}; choose another path") from None


def require_writable(path: StrPath) -> None:
    """Refuse now a path that could not be written at the end of a long job."""
    if not is_standard_stream(path):
        with _write_errors(path):
            if not _is_device(path):
                _create_beside(path).unlink()


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """A temporary path with the same suffix, which replaces `path` if the block succeeds."""
    with _write_errors(path):
        if _is_device(path):
            yield Path(path)
            return
        target = os.path.realpath(path)
        temporary = _create_beside(path)
        try:
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            if os.path.exists(target):
                shutil.copymode(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def remove_leftovers(folder: Path, paths: Iterable[Path]) -> None:
    """Delete the temporary files that killed writers of these paths left in the folder."""
    prefixes = set(map(_temporary_prefix, paths))
    for temporary in folder.glob(".dparse-*"):
        if "-".join(temporary.name.split("-")[:2]) in prefixes:
            temporary.unlink(missing_ok=True)


def _temporary_prefix(target: Path) -> str:
    return f".dparse-{zlib.crc32(os.fsencode(target.name)):08x}"


def _is_device(path: StrPath) -> bool:
    """A pipe or the like of /dev/null, which must be written to and never replaced."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _create_beside(path: StrPath) -> Path:
    target = Path(os.path.realpath(path))
    if target.exists():
        target.open("rb+").close()  # Renaming alone would replace a read-only file.
    temporary = target.with_name(f"{_temporary_prefix(target)}-{os.urandom(6).hex()}{Path(path).suffix}")
    temporary.touch(exist_ok=False)
    return temporary


@contextmanager
def _write_errors(path: StrPath) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has seen enough, and click ends quietly on it.
    except OSError as error:
        raise DparseError(
            f"{os.fspath(path)}: cannot write it: {error.strerror or error}; mend that or choose another path"
        ) from None
