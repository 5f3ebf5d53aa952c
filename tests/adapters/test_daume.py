import numpy as np

from dparse_nlp.adapters import AdapterSettings, Samples
from dparse_nlp.adapters.daume import DaumeAdapter
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.features.index import FEATURE_MASK
from dparse_nlp.features.words import Batch


def test_domains_share_the_general_copy_alone_and_parsing_takes_the_targets():
    batch = Batch.join([Batch.of([Sentence.from_forms(["a"])], domain) for domain in (0, 1)])
    samples = Samples(np.array([[7, -1, FEATURE_MASK]] * 2), np.array([[0], [1]]), batch)
    transform = DaumeAdapter(AdapterSettings()).transform
    source, target = (set(row) - {-1} for row in transform("parser", samples, training=True).sparse.tolist())
    assert (len(source), len(target), source & target) == (4, 4, {7, FEATURE_MASK})
    assert all(0 <= feature <= FEATURE_MASK for feature in source | target)
    assert [set(row) - {-1} for row in transform("parser", samples).sparse.tolist()] == [target, target]
