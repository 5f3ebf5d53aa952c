"""What a file holds, counted in one pass."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from dparse_nlp.corpora.sentence import EMPTY, NO_HEAD, Sentence
from dparse_nlp.corpora.validation import require_tree

PRUNING_ORDERS = (1, 2, 3)
BATCH = 2_000


@dataclass
class Summary:
    format: str = "text"
    layout: str = "empty"
    sentences: int = 0
    words: int = 0
    longest_sentence: int = 0
    multiword_tokens: int = 0
    empty_nodes: int = 0
    words_without_head: int = 0
    sentences_with_several_roots: int = 0
    non_projective_arcs: int = 0
    non_projective_sentences: int = 0
    sentences_annotated_for_roles: int = 0
    predicates: int = 0
    arguments: int = 0
    # By order, in percent of the arguments in whole trees.
    pruning_coverage: dict[int, float] = field(default_factory=dict)
    upos: Counter[str] = field(default_factory=Counter)
    xpos: Counter[str] = field(default_factory=Counter)
    relations: Counter[str] = field(default_factory=Counter)
    roles: Counter[str] = field(default_factory=Counter)


def summarize(sentences: Iterable[Sentence]) -> Summary:
    """Count what is there, and refuse a faulty tree."""
    summary = Summary()
    covered = dict.fromkeys(PRUNING_ORDERS, 0.0)
    coverable = 0
    stream = iter(sentences)
    while batch := [_count(sentence, summary) for sentence in islice(stream, BATCH)]:
        trees = [sentence for sentence in batch if NO_HEAD not in sentence.heads]
        if not trees:
            continue
        # These may load the compiler, which raw text and refused files should not wait for.
        from dparse_nlp.parser.projectivity import non_projective_arcs
        from dparse_nlp.srl.pruning import coverage

        crossing = [len(non_projective_arcs(tree.heads)) for tree in trees]
        summary.non_projective_arcs += sum(crossing)
        summary.non_projective_sentences += sum(map(bool, crossing))
        labeled = [tree for tree in trees if tree.frames]
        if arguments := sum(len(frame.arguments) for tree in labeled for frame in tree.frames or ()):
            coverable += arguments
            for order in PRUNING_ORDERS:
                covered[order] += coverage(labeled, order) * arguments
    if coverable:
        summary.pruning_coverage = {order: round(100 * covered[order] / coverable, 2) for order in covered}
    for labels in (summary.upos, summary.xpos, summary.relations):
        del labels[EMPTY]
    return summary


def _count(sentence: Sentence, summary: Summary) -> Sentence:
    require_tree(sentence)
    if source := sentence.source:
        summary.format, summary.layout = source.layout.format, source.layout.title
        for _, line in source.other_lines:
            if line[0] != "#":
                is_range = "-" in line.split("\t")[source.layout.columns.index("ID")]
                summary.multiword_tokens += is_range
                summary.empty_nodes += not is_range
    summary.sentences += 1
    summary.words += len(sentence)
    summary.longest_sentence = max(summary.longest_sentence, len(sentence))
    summary.words_without_head += sentence.heads.count(NO_HEAD)
    summary.sentences_with_several_roots += sentence.heads.count(0) > 1
    summary.sentences_annotated_for_roles += sentence.frames is not None
    summary.upos.update(sentence.upos)
    summary.xpos.update(sentence.xpos)
    summary.relations.update(sentence.deprels)
    for frame in sentence.frames or ():
        summary.predicates += 1
        summary.arguments += len(frame.arguments)
        summary.roles.update(role for _, role in frame.arguments)
    return sentence
