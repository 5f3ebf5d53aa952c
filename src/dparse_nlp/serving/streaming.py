"""Files and pipes through a model a batch at a time, in order and in bounded memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple

from dparse_nlp.corpora.draft import Draft
from dparse_nlp.corpora.files import StrPath
from dparse_nlp.corpora.passages import Passage, closed_up
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.errors import DparseError
from dparse_nlp.segmenting.splitter import Splitter
from dparse_nlp.serving import instructions as notices
from dparse_nlp.serving.feeds import BackgroundFeed, Feed
from dparse_nlp.serving.inputs import InputFile, ReadingRules, read_input, total_bytes
from dparse_nlp.serving.instructions import Instructions
from dparse_nlp.serving.outputs import CSV, Table, write_tables
from dparse_nlp.serving.stored import StoredModel
from dparse_nlp.serving.texts import batches, batches_of_split

if TYPE_CHECKING:
    # Only --to csv pays for importing the Python API's views.
    from dparse_nlp.serving.role_output import RoleRows

ITEMS_AHEAD = 256


class Job(NamedTuple):
    """What to do with each input. It is small enough to send to any process."""

    stored: StoredModel
    instructions: Instructions = Instructions()
    reading: ReadingRules = ReadingRules()
    to: str | None = None


class Part(NamedTuple):
    """A batch as it was read, with what decides how it is spelled in its output."""

    items: list[Draft | Passage]
    is_first: bool
    # The output's first sentence, or None if that is raw text.
    opening: Draft | None

    def place(self) -> str:
        first = self.items[0]
        return first.place if isinstance(first, Passage) else first.finish().place


class Outcome(NamedTuple):
    """A batch that has been parsed and rendered."""

    rendered: "Table | RoleRows"
    words: int
    copied_layers: list[str]
    has_marked_predicates: bool


class Findings(NamedTuple):
    """What the user should hear about a whole run. It is said once, at the end."""

    words: int = 0
    copied_layers: tuple[str, ...] = ()
    has_marked_predicates: bool = False

    def plus(self, other: "Findings | Outcome") -> "Findings":
        return Findings(
            self.words + other.words,
            tuple(dict.fromkeys([*self.copied_layers, *other.copied_layers])),
            self.has_marked_predicates or other.has_marked_predicates,
        )

    def report(self, job: Job) -> None:
        if self.copied_layers:
            notices.warn_of_copied(self.copied_layers)
        needs_marks = notices.needs_marked_predicates(job.stored.shared(), job.instructions.options)
        if needs_marks and self.words and not self.has_marked_predicates:
            notices.warn_of_unmarked_predicates()


def check_job(job: Job) -> None:
    """Load the model, and say at once what it cannot do."""
    model = job.stored.shared()
    options = job.instructions.options
    notices.check_options(model, options)
    if notices.asks_for_roles(options) or (options.srl and job.to in (CSV, "up")):
        notices.warn_if_without_roles(model)


def read_parts(
    job: Job, files: Sequence[InputFile], on_bytes: Callable[[int], None] | None = None
) -> Iterator[Part]:
    model = job.stored.shared()
    splitter = Splitter(model)
    items = chain.from_iterable(
        read_input(file, job.reading, splitter, job.instructions.line_per_sentence, on_bytes)
        for file in files
    )
    source = BackgroundFeed(items, ITEMS_AHEAD) if total_bytes(files) is None else Feed(items)
    is_first = True
    opening = None
    for burst in _bursts(source):
        for batch in batches(model, closed_up(burst)):
            if is_first and isinstance(batch[0], Draft):
                opening = batch[0]
            yield Part(batch, is_first, opening)
            is_first = False
    if source.error:
        raise source.error


def _bursts(source: Feed[Draft | Passage]) -> Iterator[Iterator[Draft | Passage]]:
    while True:
        burst = source.burst()
        if not (first := list(islice(burst, 1))):
            return
        yield chain(first, burst)


def parse_part(job: Job, part: Part) -> Iterator[Outcome]:
    """All of a part's work but for reading and writing it. Any process can do this."""
    model = job.stored.shared()
    splitter = Splitter(model, job.instructions.kept)
    try:
        sentences = splitter.split(part.items)
    except DparseError:
        # A table's rows are checked only now. The sentences before the faulty one still come out.
        finished = Feed(sentence for item in part.items for sentence in splitter.split([item]))
        yield from _parse_sentences(job, part, list(finished.burst()))
        raise
    yield from _parse_sentences(job, part, sentences)


def _parse_sentences(job: Job, part: Part, sentences: list[Sentence]) -> Iterator[Outcome]:
    for batch in batches_of_split(job.stored.shared(), sentences):
        yield from _parse_up_to_fault(job, part, batch)
        part = part._replace(is_first=False)


def _parse_up_to_fault(job: Job, part: Part, batch: list[Sentence]) -> Iterator[Outcome]:
    try:
        outcome = _parse_batch(job, part, batch)
    except DparseError:
        if len(batch) == 1:
            raise
        half = len(batch) // 2
        yield from _parse_up_to_fault(job, part, batch[:half])
        yield from _parse_up_to_fault(job, part._replace(is_first=False), batch[half:])
    else:
        yield outcome


def _parse_batch(job: Job, part: Part, batch: list[Sentence]) -> Outcome:
    analysis = job.stored.shared().analyse(batch, job.instructions.options)
    is_marked = any(sentence.frames for sentence in batch)
    rendered = _rendered(job, part, analysis.sentences)
    return Outcome(rendered, sum(map(len, batch)), analysis.copied(), is_marked)


def _rendered(job: Job, part: Part, parsed: list[Sentence]) -> "Table | RoleRows":
    if job.to == CSV:
        from dparse_nlp.serving.role_output import RoleRows

        return RoleRows.of(parsed)
    opening = part.opening.finish() if part.opening else Sentence.from_forms([])
    return Table.of(parsed, opening, job.to, is_first=part.is_first)


def parse_parts(job: Job, parts: Iterable[Part]) -> Iterator[Outcome]:
    for part in parts:
        yield from parse_part(job, part)


def write_outcomes(
    job: Job, outcomes: Iterable[Outcome], path: StrPath, on_words: Callable[[int], None] = lambda _: None
) -> Findings:
    """`on_words` hears how many words have been written so far."""
    findings = Findings()

    def rendered() -> Iterator[Any]:
        nonlocal findings
        for outcome in outcomes:
            yield outcome.rendered
            findings = findings.plus(outcome)
            on_words(findings.words)

    if job.to == CSV:
        from dparse_nlp.serving.role_output import write_roles

        write_roles(rendered(), path)
    else:
        write_tables(rendered(), path)
    return findings
