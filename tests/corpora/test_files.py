import errno
import gzip
import os
import stat

import pytest

from dparse_nlp.corpora.files import atomic_path, require_writable, write_text
from dparse_nlp.errors import DparseError


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), DparseError)],
)
def test_a_fault_leaves_the_earlier_file_and_nothing_else(tmp_path, fault, raised):
    def pieces():
        yield "half"
        raise fault

    (tmp_path / "out").write_text("earlier")
    with pytest.raises(raised):
        write_text(pieces(), tmp_path / "out")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "earlier"}


def test_the_file_appears_only_at_the_end(tmp_path):
    with atomic_path(tmp_path / "model") as temporary:
        temporary.write_text("new")
        assert not (tmp_path / "model").exists()
    assert os.listdir(tmp_path) == ["model"]


def test_a_link_and_a_mode_survive(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_text(["new"], tmp_path / "link")
    assert (tmp_path / "real").read_text() == "new"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600


def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_text(["through"], tmp_path / "pipe")
    assert os.read(reader, 20) == b"through"
    os.close(reader)


def test_the_suffix_chooses_compression_and_the_bytes_repeat(tmp_path):
    for name in ("a.gz", "b.gz"):
        write_text(["é"], tmp_path / name)
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()) == "é".encode()
    assert (tmp_path / "a.gz").read_bytes() == (tmp_path / "b.gz").read_bytes()


@pytest.mark.parametrize("name", ["absent/out", "."])
def test_an_unwritable_path_is_found_early(tmp_path, name):
    with pytest.raises(DparseError, match="cannot write"):
        require_writable(tmp_path / name)


def test_checking_a_path_leaves_no_trace(tmp_path):
    require_writable(tmp_path / "out")
    assert not os.listdir(tmp_path)
