"""Times dparse, UDPipe 1 and spaCy on the same text, one thread each, and scores them on EWT test.

    python bin/benchmark_speed.py DATA raw.dparse pblm.dparse --udpipe ewt.udpipe --plot speed.svg

DATA holds fiction/brown-klmnp.txt.gz and ewt/test.conllu.gz. Every measurement is a process of its own. The
peers' processes run this file too, perhaps under a Python without dparse, which is why imports come late.
"""

import argparse
import filecmp
import gzip
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

DPARSE = (sys.executable, "-m", "dparse_nlp")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
BROWN_COPIES, LONG_WORDS = 4, 10_000_000
# The share of the text that a loaded system gets, so that each takes some seconds.
SHARES = {"raw": 1 / 4, "encoder": 1 / 300, "UDPipe": 1 / 40, "spaCy": 1 / 20}
USUAL_SHARE = 1 / 20
# The raw model and the peers count with their fastest run, since a shared machine's speed drifts.
TRIES = 3
STAGES = ("read", "adapter", "tags", "trees", "roles", "assemble", "write")
WARM_UP = "Otters juggle pebbles in the shallows ."


class Text(NamedTuple):
    lines: Path
    tokens: Path  # The same, with spaces between the words.
    words: int


class Process(NamedTuple):
    seconds: float
    megabytes: float  # Of its largest process.
    output: str


@dataclass
class Row:
    name: str
    words: int
    seconds: float
    megabytes: float
    start_up: float
    stages: dict[str, float] = field(default_factory=dict)
    # Given the gold file and its bare words, writes a parse; None where the scheme is not UD's.
    parse_gold: Callable[[Path, Path, Path], object] | None = None
    las: float | None = None

    @property
    def speed(self) -> float:
        return self.words / self.seconds


def run(*command: object) -> Process:
    started = time.perf_counter()
    words = list(map(str, command))
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=os.environ | ONE_THREAD) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(words)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Process(time.perf_counter() - started, usage.ru_maxrss * unit / 1e6, output)


def run_loaded(python: str, system: str, *arguments: object) -> Process:
    return run(python, __file__, "--loaded", system, *arguments)


class Stopwatch:
    """Seconds by stage. A stage that runs inside another counts only for itself."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started, counted = time.perf_counter(), sum(self.seconds.values())
        yield
        inner = sum(self.seconds.values()) - counted
        self.seconds[name] += time.perf_counter() - started - inner


def loaded_dparse(watch: Stopwatch, model_path: str, text: str, output: str, srl: str, beam: str) -> None:
    import gc

    from dparse_nlp.cli.parse import OBJECTS_PER_COLLECTION
    from dparse_nlp.corpora.layouts import CONLLU
    from dparse_nlp.corpora.reader import read
    from dparse_nlp.corpora.sentence import Sentence
    from dparse_nlp.corpora.writer import render_piece
    from dparse_nlp.pipeline.model import Options
    from dparse_nlp.pipeline.model_file import load

    gc.set_threshold(OBJECTS_PER_COLLECTION)
    model, options = load(model_path), Options(srl == "True", beam=int(beam))
    model.analyse([Sentence.from_forms(WARM_UP.split())], options)
    gc.freeze()
    for owner, method, name in (
        (model.adapter, "encode", "adapter"),
        (model.tagger, "look_up", "tags"),
        (model.tagger, "tag", "tags"),
        (model.parser, "parse", "trees"),
        (model.labeler, "label", "roles"),
    ):
        if owner:
            setattr(type(owner), method, watch.stage(name)(getattr(type(owner), method)))
    with open(output, "wb") as file, watch.stage("read"):
        for batch in model.batches(read(text, line_per_sentence=True)):
            with watch.stage("assemble"):
                parsed = model.analyse(batch, options).sentences
            with watch.stage("write"):
                file.write(render_piece(parsed, CONLLU, 1).text.encode())


def loaded_udpipe(watch: Stopwatch, model_path: str, tokens: str, output: str) -> None:
    from ufal.udpipe import Model, Pipeline  # type: ignore[import-untyped]

    model = Model.load(model_path) or sys.exit(f"{model_path}: this is not a UDPipe 1 model")
    pipeline = Pipeline(model, "horizontal", Pipeline.DEFAULT, Pipeline.DEFAULT, "conllu")
    pipeline.process(WARM_UP)
    text = Path(tokens).read_text("utf-8")
    with watch.stage("all"):
        parsed = pipeline.process(text)
    Path(output).write_text(parsed, "utf-8")


def loaded_spacy(watch: Stopwatch, text: str) -> None:
    import spacy  # type: ignore[import-not-found]

    nlp = spacy.load("en_core_web_sm", exclude=["ner"])
    nlp(WARM_UP)
    lines = Path(text).read_text("utf-8").splitlines()
    with watch.stage("all"):
        for _ in nlp.pipe(lines):
            pass


LOADED: dict[str, Callable[..., None]] = {
    "dparse": loaded_dparse,
    "UDPipe": loaded_udpipe,
    "spaCy": loaded_spacy,
}


class Benchmark:
    def __init__(self, data: Path, scratch: Path, words: int | None) -> None:
        from dparse_nlp.corpora.tokenizer import split_words

        self.data, self.scratch, self.output = data, scratch, scratch / "output.conllu"
        with gzip.open(data / "fiction/brown-klmnp.txt.gz", "rt", encoding="utf-8") as file:
            self.brown = [(line, " ".join(split_words(line)[0])) for line in file if line.strip()]
        self.words = words or BROWN_COPIES * sum(tokens.count(" ") + 1 for _, tokens in self.brown)
        self.sentence = self.text(1)

    def text(self, wanted: float) -> Text:
        """Brown from its start, over again if need be, to the first line end after that many words."""
        path, words = self.scratch / f"{wanted:.0f}.txt", 0
        spaced = path.with_suffix(".tokens")
        with path.open("w", encoding="utf-8") as lines, spaced.open("w", encoding="utf-8") as tokenized:
            for line, tokens in cycle(self.brown):
                lines.write(line)
                tokenized.write(f"{tokens}\n")
                words += tokens.count(" ") + 1
                if words >= wanted:
                    break
        return Text(path, spaced, words)

    def part(self, system: str, divisor: int = 1) -> Text:
        return self.text(self.words * SHARES.get(system, USUAL_SHARE) / divisor)

    def parse(self, model: Path, text: Text, *flags: object, output: Path | None = None) -> Process:
        command = (*DPARSE, "parse", "-m", model, text.lines, "--line-per-sentence")
        return run(*command, "-o", output or self.output, *flags)

    def dparse(self, model: Path, beam: int, long: bool) -> Iterator[Row]:
        adapter, has_roles = describe(model)
        print(f"{model.stem}: adapter {adapter}, {model.stat().st_size / 1e6:.1f} MB", flush=True)
        self.parse(model, self.sentence)  # Fills the caches of the disk and the compiler.
        variants = [(False, 1), *[(True, 1)] * has_roles, *[(False, beam)] * (beam > 1 and adapter == "raw")]
        for srl, width in variants:
            name = model.stem + " + SRL" * srl + f", beam {width}" * (width > 1)
            flags = ["--beam", str(width), *["--no-srl"] * (not srl)]
            tries = TRIES if adapter == "raw" else 1
            start_up = min(self.parse(model, self.sentence, *flags).seconds for _ in range(tries))
            part = self.part(adapter, width)
            process = run_loaded(sys.executable, "dparse", model, part.lines, self.output, srl, width)
            row = loaded_row(name, part, process, start_up)
            row.parse_gold = None if srl else partial(parse_gold, model, flags)
            yield row
            if adapter == "raw" and width == 1:
                yield from self.whole_processes(name, model, flags, start_up, long and srl == has_roles)

    def whole_processes(
        self, name: str, model: Path, flags: list[str], start_up: float, long: bool
    ) -> Iterator[Row]:
        text, copy = self.text(self.words), self.scratch / "jobs.conllu"
        half = partial(self.parse, model, self.text(self.words / 2), *flags)
        rounds = []
        with ThreadPoolExecutor(2) as threads:
            for _ in range(TRIES):
                # Two commands that share nothing show what the machine's second core is worth.
                apart = max(threads.map(lambda path: half(output=path), (self.output, copy)))
                one = self.parse(model, text, *flags)
                rounds.append((one, self.parse(model, text, *flags, "--jobs", 2, output=copy), apart))
        one, two, apart = map(min, zip(*rounds, strict=True))
        if not filecmp.cmp(self.output, copy, shallow=False):
            sys.exit(f"{name}: --jobs 2 wrote other bytes than one job")
        print(
            f"{name}: --jobs 2 is {one.seconds / two.seconds:.2f} times as fast, same bytes;",
            f"two separate commands on half the text each are {one.seconds / apart.seconds:.2f} times",
            flush=True,
        )
        yield Row(f"{name}, whole process", text.words, one.seconds, one.megabytes, start_up)
        yield Row(f"{name}, whole process, 2 jobs", text.words, two.seconds, two.megabytes, start_up)
        if long:
            text = self.text(LONG_WORDS)
            ten = self.parse(model, text, *flags, output=Path(os.devnull))
            print(f"{name}: peak memory {ten.megabytes / one.megabytes - 1:+.1%} at {text.words:,} words")
            yield Row(f"{name}, whole process, long", text.words, ten.seconds, ten.megabytes, start_up)

    def udpipe(self, model: Path | None) -> Iterator[Row]:
        if not model or not can_import(sys.executable, "ufal.udpipe"):
            print("UDPipe: skipped; it needs the package ufal.udpipe, and --udpipe MODEL")
            return
        parse, part = partial(run_loaded, sys.executable, "UDPipe", model), self.part("UDPipe")
        start_up = parse(self.sentence.tokens, self.output).seconds
        row = loaded_row("UDPipe", part, min(parse(part.tokens, self.output) for _ in range(TRIES)), start_up)
        row.parse_gold = lambda _, tokens, output: parse(tokens, output)
        yield row

    def spacy(self, python: str) -> Iterator[Row]:
        if not can_import(python, "en_core_web_sm"):
            print(f"spaCy: skipped; {python} has no en_core_web_sm (see --spacy-python)")
            return
        parse, part = partial(run_loaded, python, "spaCy"), self.part("spaCy")
        fastest = min(parse(part.lines) for _ in range(TRIES))
        yield loaded_row("spaCy", part, fastest, parse(self.sentence.lines).seconds)

    def score(self, rows: list[Row], words: int | None) -> None:
        """LAS from gold words. Nothing is timed here, so two systems run at once."""
        from dparse_nlp.corpora.reader import read
        from dparse_nlp.corpora.writer import write

        sentences = list(read(self.data / "ewt/test.conllu.gz"))
        while words and len(sentences) > 1 and sum(map(len, sentences)) > words:
            sentences.pop()
        gold, tokens = self.scratch / "gold.conllu", self.scratch / "gold.tokens"
        write(sentences, gold)
        tokens.write_text("".join(" ".join(sentence.forms) + "\n" for sentence in sentences), "utf-8")
        print(f"LAS: {sum(map(len, sentences)):,} words of EWT test, with subtypes and punctuation")

        def score_row(row: Row) -> None:
            if row.parse_gold:
                output = self.scratch / f"{id(row)}.conllu"
                row.parse_gold(gold, tokens, output)
                row.las = json.loads(run(*DPARSE, "score", gold, output, "--json").output)["las"]

        with ThreadPoolExecutor(2) as threads:
            list(threads.map(score_row, sorted(rows, key=lambda row: row.speed)))


def parse_gold(model: Path, flags: list[str], gold: Path, _tokens: Path, output: Path) -> Process:
    return run(*DPARSE, "parse", "-m", model, gold, "-o", output, *flags)


def describe(model: Path) -> tuple[str, bool]:
    """Its adapter, and whether it has SRL. Loading it here would count towards each child's peak memory."""
    with model.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    metadata = json.loads(header["__metadata__"]["dparse"])
    return metadata["config"]["adapter"], "srl" in metadata


def can_import(python: str, module: str) -> bool:
    try:
        return not subprocess.run([python, "-c", f"import {module}"], capture_output=True).returncode
    except OSError:
        return False


def loaded_row(name: str, text: Text, process: Process, start_up: float) -> Row:
    stages = json.loads(process.output)
    return Row(name, text.words, sum(stages.values()), process.megabytes, start_up, stages)


def print_table(lines: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print()
    for first, *rest in (lines[0], ["-" * widths[0], *("-" * (w - 1) + ":" for w in widths[1:])], *lines[1:]):
        print("|", " | ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]), "|")


def report(rows: list[Row], peers: list[Row]) -> None:
    print("\nRows that do not say 'whole process' are timed once the model is loaded.")
    lines = [["System", "Words", "Words/s", *(f"× {p.name}" for p in peers), "Peak MB", "Start-up s", "LAS"]]
    for row in rows + peers:
        ratios = [f"{row.speed / peer.speed:.2f}" for peer in peers]
        costs = [f"{row.megabytes:.0f}", f"{row.start_up:.2f}", "" if row.las is None else f"{row.las:.2f}"]
        lines.append([row.name, f"{row.words:,}", f"{row.speed:,.0f}", *ratios, *costs])
    print_table(lines)
    by_stage = [
        [row.name, *(f"{row.stages.get(stage, 0) / row.words * 1e6:.2f}" for stage in STAGES)]
        for row in rows
        if row.stages
    ]
    print_table([["Microseconds a word", *STAGES], *by_stage])


def plot(rows: list[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes: Any = figure.subplots()
    for row in rows:
        if row.las is not None:
            axes.plot(row.speed, row.las, "o", color="tab:gray" if row.name == "UDPipe" else "tab:blue")
            axes.annotate(row.name, (row.speed, row.las), (0, 7), textcoords="offset points", ha="center")
        elif row.name == "spaCy":
            axes.axvline(row.speed, color="tab:gray", linestyle=":", label="spaCy (its scheme gives no LAS)")
            axes.legend(frameon=False)
    axes.set(xscale="log", xlabel="Words a second: tags and trees, one core, model loaded")
    axes.set(ylabel="LAS on EWT test")
    axes.margins(0.15)
    figure.savefig(path, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--udpipe", type=Path, metavar="MODEL", help="a UDPipe 1 model trained on EWT")
    parser.add_argument("--spacy-python", default=sys.executable, help="a Python that has en_core_web_sm")
    parser.add_argument("--words", type=int, help="the whole text's length; by default, Brown four times")
    parser.add_argument("--beam", type=int, default=1, help="also measure the raw models with this beam")
    parser.add_argument("--long", action="store_true", help="check peak memory at ten million words")
    parser.add_argument("--plot", type=Path, help="draw accuracy against speed in this file")
    options = parser.parse_args()
    inputs = [
        options.data / "fiction/brown-klmnp.txt.gz",
        options.data / "ewt/test.conllu.gz",
        *options.models,
    ]
    for path in filter(None, [*inputs, options.udpipe]):
        if not path.is_file():
            parser.error(f"{path}: no such file")
    if options.plot and not can_import(sys.executable, "matplotlib"):
        parser.error("--plot needs matplotlib")

    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options.data, Path(scratch), options.words)
        rows = [
            row for model in options.models for row in benchmark.dparse(model, options.beam, options.long)
        ]
        peers = [*benchmark.udpipe(options.udpipe), *benchmark.spacy(options.spacy_python)]
        benchmark.score(rows + peers, options.words)
    report(rows, peers)
    if options.plot:
        plot(rows + peers, options.plot)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--loaded"]:
        stopwatch = Stopwatch()
        LOADED[sys.argv[2]](stopwatch, *sys.argv[3:])
        print(json.dumps(stopwatch.seconds))
    else:
        main()
