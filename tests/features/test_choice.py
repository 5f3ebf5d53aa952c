import numpy as np
from scipy.special import softmax

from dparse_nlp.features.choice import choose


def test_choose_equals_a_softmax_over_the_legal_classes():
    rng = np.random.default_rng(0)
    padded, legal = rng.normal(0, 8, (200, 32)).astype(np.float32), rng.random((200, 7)) < 0.5
    legal[:, 3] |= ~legal.any(1)
    expected = softmax(np.where(legal, padded[:, :7], -np.inf), 1)
    best, probability = choose(padded, legal)
    assert np.array_equal(best, expected.argmax(1))
    assert np.allclose(probability, expected.max(1), atol=1e-5)


def test_the_choice_is_legal_whatever_the_scores():
    scores = np.array([[0, np.nan, np.nan], [0, -np.inf, -np.inf], [0, np.inf, np.inf]], np.float32)
    best, probability = choose(scores, np.array([[False, True, True]] * 3))
    assert best.tolist() == [1, 1, 1]
    assert np.isfinite(probability).all()
