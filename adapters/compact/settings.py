"""The settings of the `compact` adapter."""

from typing import Annotated

import msgspec

from dparse_nlp.adapters.protocol import AdapterSettings
from dparse_nlp.settings import Amount, Count, Dropout, Rate, Share, Size

HEAD_WIDTH = 32

Width = Annotated[int, msgspec.Meta(ge=HEAD_WIDTH, le=4096, multiple_of=HEAD_WIDTH)]
Blocks = Annotated[int, msgspec.Meta(ge=1, le=100)]


class CompactSettings(AdapterSettings, frozen=True):
    """The encoder's sizes, and how it is distilled. docs/compact.md explains them."""

    # 0 takes the teacher's, whose classifiers the student starts with.
    hidden: Size = 0
    dropout: Dropout = 0.1
    learning_rate: Rate = 5e-4
    warm_up: Share = 0.06
    weight_decay: Amount = 0.01
    epochs: Size = 2
    batch_words: Count = 1000
    dense_loss: Amount = 1.0
    dense_only: bool = True

    width: Width = 192
    inner_width: Width = 384
    blocks: Blocks = 6
    # The last of every so many blocks attends.
    attention_every: Blocks = 2
    # At most so many of the teacher's pieces get a row of their own.
    pieces: Count = 60_000
    # A pretrained encoder whose tokenizer and embeddings the student takes in place of the teacher's.
    pieces_from: str = ""

    # Of a longer text, the states are learned on a random sample of about so many words. 0 takes all.
    text_words: Size = 0
    # How often the student reads the text to learn the teacher's states.
    passes: Count = 6
    # The peak learning rates in those passes: of the linear maps, of the table's rows, and of the rest.
    matrix_rate: Rate = 0.03
    table_rate: Rate = 0.03
    vector_rate: Rate = 0.003
    # It then learns the teacher's labels of about so many words, once. 0 leaves that out.
    labelled_words: Size = 4_000_000
    # The labels of about so many further words are mixed into the treebank's epochs, and seen once.
    rehearsed_words: Size = 0
    # The encoder's peak learning rate when it learns labels: the teacher's, or a treebank's.
    tuning_rate: Rate = 3e-4
    # Whether the table learns then too.
    tune_table: bool = False
