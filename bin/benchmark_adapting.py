"""Measures what `dparse adapt` and `dparse pick` do for a model, with default settings.

    python bin/benchmark_adapting.py DATA RESULTS.jsonl MODEL [PART]...

DATA has the folders `english`, `domains`, `masc` and `biomed`. Each run is added to RESULTS.jsonl, and is
skipped if it is there, so the same command resumes. The parts, by default all:

    corrections  the first N sentences of each domain's shuffled train file
    taught       the same, with the file's other sentences as raw text. It also scores the teacher.
    rounds       five rounds of 20, of which each gets only the new file
    pick         50 picked sentences against the first 50
    verdict      the verdict beside the change on the test file, also for corrections that are wrong
    roles        100 sentences of masc/dev, scored on the rest
    text         the biomedical text alone, scored by agreement with the teacher

bin/plot_learning_curve.py draws the first two.
"""

import argparse
import json
import random
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from statistics import mean

from threadpoolctl import threadpool_limits

from dparse_nlp.adapters.protocol import Run
from dparse_nlp.adapters.state_cache import FrozenAdapter
from dparse_nlp.corpora.io.writer import write
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.corpora.validation import read_gold
from dparse_nlp.errors import DparseWarning
from dparse_nlp.pipeline.model import Model
from dparse_nlp.pipeline.model_file import load
from dparse_nlp.scoring import Scores, score
from dparse_nlp.training.active_learning import pick
from dparse_nlp.training.adapting import adapt, default_teacher
from dparse_nlp.training.data import Data
from dparse_nlp.training.domain_learner import DomainLearner, Learned
from dparse_nlp.training.rehearsal import GeneralText

PARTS = ("corrections", "taught", "rounds", "pick", "verdict", "roles", "text")
DOMAINS = ("atis", "tweebank", "childes")
SIZES = (20, 100, 500)
ROUNDS = 5
ROUND_SIZE = 20
PICKED = 50
CORRECTED_ROLES = 100

Figures = dict[str, float | str]


def scores(model: Model, gold: Sequence[Sentence]) -> Scores:
    return score(gold, model.pipe(gold))


def words_of(sentences: Sequence[Sentence]) -> list[Sentence]:
    return [Sentence.from_forms(sentence.forms) for sentence in sentences]


def shuffled(sentences: list[Sentence], seed: int) -> list[Sentence]:
    random.Random(seed).shuffle(sentences)
    return sentences


def with_random_relations(sentence: Sentence, seed: int) -> Sentence:
    return replace(sentence, deprels=random.Random(seed).sample(sentence.deprels, len(sentence)))


class Benchmark:
    """The parts of the benchmark, each a method."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.data: Path = arguments.data
        self.seeds = range(arguments.seeds)
        model = load(arguments.model)
        self.model = replace(model, adapter=FrozenAdapter(model.adapter))
        self.english = read_gold(self.data / "english" / "dev.conllup.gz")
        self.general = GeneralText.for_model(self.model, [], Run()).rehearsed
        self.runs = read_runs(arguments.results)

    @cached_property
    def teacher(self) -> Model | None:
        return default_teacher(self.model)

    def measure(self, work: Callable[[], Figures], **case: object) -> None:
        """Adds the figures of one run to the results, unless they are there."""
        case = {"model": self.arguments.model, "split": self.arguments.split, **case}
        if any(run["case"] == case for run in self.runs):
            return
        started = time.process_time()
        run = {"case": case, "figures": work() | {"CPU seconds": time.process_time() - started}}
        self.runs.append(run)
        with self.arguments.results.open("a", encoding="utf-8") as file:
            print(json.dumps(run), file=file)

    def train_file(self, domain: str, seed: int) -> list[Sentence]:
        return shuffled(read_gold(self.data / "domains" / domain / "train.conllu.gz"), seed)

    def las(self, model: Model, domain: str) -> float:
        gold = read_gold(self.data / "domains" / domain / f"{self.arguments.split}.conllu.gz")
        return scores(model, gold).las_without_subtypes

    def figures(self, model: Model, domain: str) -> Figures:
        general = scores(model, self.english)
        return {
            "LAS": self.las(model, domain),
            "general LAS": general.las_without_subtypes,
            "general XPOS": general.xpos_accuracy,
            "general FEATS": general.feats_accuracy,
            "general span F1": general.span_f1,
        }

    def learned(self, gold: Sequence[Sentence], text: Sequence[Sentence] = ()) -> Learned:
        """Trains as `adapt` does, without the further runs that its verdict takes."""
        run = Run(seed=self.model.config.core.seed)
        teacher = self.teacher if text else None
        with threadpool_limits(1, "blas"):
            return DomainLearner(self.model, teacher, gold, self.general, run).learn(text, run)

    def corrections(self) -> None:
        def work(domain: str, size: int, seed: int) -> Figures:
            return self.figures(self.learned(self.train_file(domain, seed)[:size]).model, domain)

        cases = [
            *product(self.arguments.domains, [0], [0]),
            *product(self.arguments.domains, self.arguments.sizes, self.seeds),
        ]
        for domain, size, seed in cases:
            self.measure(
                partial(work, domain, size, seed), part="corrections", domain=domain, size=size, seed=seed
            )

    def taught(self) -> None:
        def work(domain: str, size: int, seed: int) -> Figures:
            sentences = self.train_file(domain, seed)
            model, teacher = self.learned(sentences[:size], words_of(sentences[size:]))
            teachers = {f"teacher's {title}": value for title, value in self.figures(teacher, domain).items()}
            return self.figures(model, domain) | teachers

        cases = product(self.seeds, self.arguments.domains, self.arguments.sizes)
        for seed, domain, size in cases if self.teacher else ():
            self.measure(
                partial(work, domain, size, seed), part="taught", domain=domain, size=size, seed=seed
            )

    def rounds(self) -> None:
        def work(domain: str, seed: int) -> Figures:
            sentences = self.train_file(domain, seed)
            model = self.model
            with tempfile.TemporaryDirectory() as folder:
                for first in range(0, ROUNDS * ROUND_SIZE, ROUND_SIZE):
                    path = Path(folder, f"{first}.conllu")
                    write(sentences[first : first + ROUND_SIZE], path)
                    # A dev file spares the cross-validation, and changes no weight.
                    model = adapt(
                        model, replace(Data.for_adapting(model, [path]), dev=sentences[-1:]), Run()
                    ).model
            return self.figures(model, domain)

        for seed, domain in product(self.seeds, self.arguments.domains):
            self.measure(partial(work, domain, seed), part="rounds", domain=domain, seed=seed)

    def pick(self) -> None:
        def work(domain: str, seed: int) -> Figures:
            sentences = self.train_file(domain, seed)
            # Each seed picks from another half, or all would choose the same.
            pool = sentences[: len(sentences) // 2]
            by_words = {tuple(sentence.forms): sentence for sentence in pool}
            picked = [by_words[tuple(own.forms)] for own in pick(self.model, words_of(pool), PICKED)]
            figures: Figures = {}
            for title, gold in (("picked", picked), ("random", pool[:PICKED])):
                figures[f"{title} LAS"] = self.las(self.learned(gold).model, domain)
                figures[f"{title} words"] = sum(map(len, gold))
            return figures

        for seed, domain in product(self.seeds, self.arguments.domains):
            self.measure(partial(work, domain, seed), part="pick", domain=domain, seed=seed)

    def verdict(self) -> None:
        def work(domain: str, size: int, is_wrong: bool) -> Figures:
            gold = self.train_file(domain, 0)[:size]
            dev = self.train_file(domain, 0)[size : 2 * size] if is_wrong else []
            if is_wrong:
                gold = [with_random_relations(sentence, seed) for seed, sentence in enumerate(gold)]
            model, verdict = adapt(self.model, Data(gold, dev), Run())
            change = self.las(model, domain) - self.las(self.model, domain)
            return {"change in LAS": change, "verdict": verdict.conclusion}

        for domain, (size, wrong) in product(self.arguments.domains, [(20, False), (100, False), (50, True)]):
            self.measure(
                partial(work, domain, size, wrong), part="verdict", domain=domain, size=size, wrong=wrong
            )

    def roles(self) -> None:
        def work(seed: int) -> Figures:
            sentences = shuffled(read_gold(self.data / "masc" / "dev.conllup.gz", need_trees=False), seed)
            rest = sentences[CORRECTED_ROLES:]
            model = self.learned(sentences[:CORRECTED_ROLES]).model
            return {
                "span F1 before": scores(self.model, rest).span_f1,
                "span F1": scores(model, rest).span_f1,
                "general LAS": scores(model, self.english).las_without_subtypes,
            }

        for seed in self.seeds:
            self.measure(partial(work, seed), part="roles", seed=seed)

    def text(self) -> None:
        def work() -> Figures:
            text = Data.for_adapting(self.model, unlabeled=[self.data / "biomed" / "unlabeled.txt.gz"])
            dev = read_gold(self.data / "biomed" / "dev.conllu.gz", need_trees=False)
            teachers = list(self.teacher.pipe(words_of(dev)))
            figures: Figures = {}
            for title, model in (("before", self.model), ("after", adapt(self.model, text, Run()).model)):
                figures[f"agreement {title}"] = scores(model, teachers).las
                figures[f"XPOS {title}"] = scores(model, dev).xpos_accuracy
                figures[f"general LAS {title}"] = scores(model, self.english).las_without_subtypes
            return figures

        if self.teacher:
            self.measure(work, part="text")


def read_runs(path: Path) -> list[dict]:
    return list(map(json.loads, path.read_text("utf-8").splitlines())) if path.exists() else []


def means(runs: Sequence[dict]) -> list[tuple[dict, Figures]]:
    """Returns each case without its seed, and the means of its figures."""
    by_case = defaultdict(list)
    for run in runs:
        case = tuple((key, value) for key, value in run["case"].items() if key != "seed")
        by_case[case].append(run["figures"])
    cases = []
    for case, own in by_case.items():
        figures = {
            title: value if isinstance(value, str) else round(mean(other[title] for other in own), 2)
            for title, value in own[0].items()
        }
        cases.append((dict(case), figures | {"runs": len(own)}))
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("model")
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--domains", nargs="+", choices=DOMAINS, default=DOMAINS)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", choices=("dev", "test"), default="test", help="tune on dev alone")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts).difference(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    warnings.simplefilter("ignore", DparseWarning)  # The domains have conventions of their own.
    benchmark = Benchmark(arguments)
    for part in arguments.parts or PARTS:
        getattr(benchmark, part)()
    for case, figures in means(benchmark.runs):
        print(*case.values(), end=": ")
        print(", ".join(f"{title} {value}" for title, value in figures.items()))


if __name__ == "__main__":
    main()
