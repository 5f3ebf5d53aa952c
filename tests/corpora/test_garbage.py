import gc

import pytest

from dparse_nlp.corpora.garbage import collection_paused


@pytest.mark.parametrize("was_collecting", [True, False])
def test_the_collector_is_left_as_it_was_found_even_after_a_fault(was_collecting):
    @collection_paused()
    def fail():
        raise ValueError(gc.isenabled())

    (gc.enable if was_collecting else gc.disable)()
    try:
        with pytest.raises(ValueError, match="False"):
            fail()
        assert gc.isenabled() == was_collecting
    finally:
        gc.enable()
