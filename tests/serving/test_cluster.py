import gzip
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from click.testing import CliRunner

from dparse_nlp.cli import main
from dparse_nlp.errors import DparseError
from dparse_nlp.serving import cluster
from dparse_nlp.serving.cluster import parse_on_cluster, plan
from dparse_nlp.serving.streaming import Job

GIVE_UP_SECONDS = 120
TEXT = "Otters juggle pebbles.\n"
TABLE = "1\tHi\t_\t_\t_\t_\t0\troot\t_\t_\n\n"

# A real worker that notes each load of the model, and that hangs halfway through a file if it is told to.
WORKER = """
import asyncio, os, pathlib, sys, time
import distributed
from dparse_nlp.serving import cluster, streaming

address, notes = sys.argv[1], pathlib.Path(sys.argv[2])
load, parse_parts = streaming.load, cluster.parse_parts

def noted_load(path):
    with open(notes / "loads", "a") as file:
        print(os.getpid(), file=file)
    return load(path)

def hanging(*arguments):
    for piece in parse_parts(*arguments):
        yield piece
        try:
            (notes / "hang").rename(notes / f"{os.getpid()}.hangs")
        except FileNotFoundError:
            continue
        time.sleep(600)

async def serve():
    async with distributed.Worker(address, nthreads=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
                                  local_directory=str(notes), death_timeout=60) as worker:
        await worker.finished()

streaming.load, cluster.parse_parts = noted_load, hanging
asyncio.run(serve())
"""


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    return tmp_path_factory.mktemp("workers")


@pytest.fixture(scope="module")
def running(notes):
    """The scheduler's address, and its two workers by process ID."""
    distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2] / "src")}
    with ExitStack() as stack:
        scheduler = distributed.LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        )
        address = stack.enter_context(scheduler).scheduler_address
        workers = {}
        for _ in range(2):
            command = [sys.executable, "-c", WORKER, address, notes]
            worker = stack.enter_context(subprocess.Popen(command, env=environment, cwd=notes))
            stack.callback(worker.kill)
            workers[worker.pid] = worker
        scheduler.wait_for_workers(2, GIVE_UP_SECONDS)
        yield address, workers


@pytest.fixture
def parse(model_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(
        main, ["parse", "-m", os.path.relpath(model_path), *map(str, words)]
    )


@pytest.fixture
def silent_address():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{ours.getsockname()[1]}"


def test_a_killed_worker_costs_nothing(running, notes, parse, model_path):
    address, workers = running
    names = [f"{number}.txt" for number in range(6)]
    for number, name in enumerate(names):
        Path(name).write_text(f"File {number} begins.\n" + TEXT * 200)
    (notes / "hang").touch()
    with ThreadPoolExecutor(1) as thread:
        job = Job(os.path.relpath(model_path))
        run = thread.submit(parse_on_cluster, address, job, names, Path("out"), print)
        while not (hung := list(notes.glob("*.hangs"))) and not run.done():
            time.sleep(0.05)
        unfinished = list(Path("out").glob(".dparse-*"))
        workers[int(hung[0].stem)].kill()
        run.result()
    assert unfinished
    written = {path.name: path.read_bytes() for path in Path("out").iterdir()}
    assert written == {name.replace("txt", "conllu"): parse(name).stdout_bytes for name in names}
    loads = (notes / "loads").read_text().split()
    assert sorted(map(int, loads)) == sorted(workers)


def test_a_bad_file_stops_no_other_and_a_rerun_does_only_that(running, parse):
    Path("good.conllu.gz").write_bytes(gzip.compress(f"# note\n{TABLE}".encode()))
    Path("bad.conllu").write_text(TABLE + TABLE.replace("\t0\t", "\tx\t"))
    command = ["--cluster", running[0], "bad.conllu", "good.conllu.gz", "-o", "out", "--to", "conllx"]
    failed = parse(*command)
    assert (failed.exit_code, os.listdir("out")) == (1, ["good.conllx.gz"])
    for message in ("bad.conllu:3: HEAD is 'x'", "CoNLL-X cannot hold", "1 of 2 files failed"):
        assert message in failed.stderr
    good = Path("out/good.conllx.gz")
    assert gzip.decompress(good.read_bytes()) == parse("good.conllu.gz", "--to", "conllx").stdout_bytes

    good.write_text("left alone")
    Path("bad.conllu").write_text(TABLE)
    rerun = parse(*command)
    assert (rerun.exit_code, good.read_text()) == (0, "left alone")
    assert "skipping 1 of 2" in rerun.stderr
    assert "\tHi\t" in Path("out/bad.conllx").read_text()


@pytest.mark.parametrize(
    ("name", "content", "to", "expected"),
    [
        ("a.txt", TEXT, None, "a.conllu"),
        ("a.txt.gz", TEXT, "jsonl", "a.jsonl.gz"),
        ("part.1", TEXT, None, "part.1.conllu"),
        ("table.txt", TABLE, None, "table.txt"),
    ],
)
def test_an_output_is_named_for_its_input_and_format(tmp_path, name, content, to, expected):
    (tmp_path / name).write_text(content)
    [task] = plan(Job("", to=to), [str(tmp_path / name)] * 2, tmp_path / "out")
    assert task.target == tmp_path / "out" / expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.conllu b/a.conllu -o out", "would both be out/a.conllu"),
        ("a.conllu -o .", "would replace an input"),
        ("absent -o out", "absent: this is not a file"),
        ("- -o out", "this is not a file"),
        ("a.conllu", "needs input files and -o FOLDER"),
        ("a.conllu -o out --jobs 2", "--jobs does not go with --cluster"),
    ],
)
def test_mistakes_are_refused_before_any_work(parse, silent_address, words, message):
    Path("b").mkdir()
    for name in ("a.conllu", "b/a.conllu"):
        Path(name).write_text(TABLE)
    result = parse("--cluster", silent_address, *words.split())
    assert result.exit_code
    assert message in result.stderr
    assert sorted(os.listdir()) == ["a.conllu", "b"]


def test_a_missing_scheduler_or_dask_is_named(model_path, tmp_path, silent_address, monkeypatch):
    pytest.importorskip("distributed", reason="needs the extra `cluster`")
    (tmp_path / "a.txt").write_text(TEXT)
    arguments = silent_address, Job(str(model_path)), [str(tmp_path / "a.txt")], tmp_path / "out", print
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with pytest.raises(DparseError, match="no Dask scheduler answers"):
        parse_on_cluster(*arguments)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(DparseError, match="--cluster needs Dask"):
        parse_on_cluster(*arguments)
