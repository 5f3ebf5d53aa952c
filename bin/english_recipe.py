"""The settings from which bin/build_english_models.py builds the ready models."""

# The file of examples leaves out those that overlap the test files, as the frame files' own do not.
FRAMES = ("propbank-frames-3.1.tar.xz", "frame-examples.conllup.gz")
VECTORS = "intfloat/e5-small-v2"

SMALL_ENCODER = {"name": "intfloat/e5-small-v2", "hidden": 256, "dropout": 0.1}
# The top layers add little to syntax, and the bottom ones need not learn. That saves a third of the time.
TEACHER = {
    "name": "FacebookAI/roberta-base",
    "depth": 10,
    "tuned_layers": 8,
    "hidden": 256,
    "dropout": 0.1,
    "epochs": 4,
    "tuning_rate": 1.2e-4,
    "learning_rate": 1.5e-3,
}
# `large` reads its text once, so it needs no dropout until it learns the treebank alone.
LARGE_ON_TEXT = SMALL_ENCODER | {
    "epochs": 1,
    "batch_words": 1000,
    "tune_pieces": True,
    "tuning_rate": 4e-4,
    "layer_decay": 0.95,
    "learning_rate": 1e-3,
    "layer_dropout": 0.0,
    "dropout": 0.0,
}
LARGE = SMALL_ENCODER | {"epochs": 2, "tuning_rate": 1e-4, "learning_rate": 4e-4}
# The teacher is slow, so it reads only a sample of the text. It has learned this treebank, so its labels can
# be mixed with the treebank's.
COMPACT = {
    "blocks": 8,
    "pieces_from": VECTORS,
    "text_words": 4_000_000,
    "passes": 10,
    "batch_words": 2000,
    "labelled_words": 0,
    "rehearsed_words": 2_000_000,
    "epochs": 3,
    "tuning_rate": 1.5e-3,
    "dropout": 0.05,
}
# An example marks one predicate however long it is, so the teacher's time goes to the short ones.
LONGEST_EXAMPLE = 24
# `large` and `sparse` learn from so many words of the text, which they hold in memory.
LARGE_WORDS = 2_000_000
SPARSE_WORDS = 3_000_000

# A classifier that has learned a teacher's labels is too sure of the common senses. Its scores are scaled by
# these, so that the word vectors can outweigh it.
SENSE_FACTORS = {"en": 0.55, "en-large": 0.45, "en-fast": 1.0}
# Of `en`'s sparse weights, only these gain from the teacher's labels.
TAUGHT_ROLES = ("verb_roles", "other_roles", "spans")
ROLE_SENTENCES = 90_000
ROLE_LEARNING = {"min_count": 3, "feature_dropout": 0.15, "margin": 3}
# By task. The others have two.
SPARSE_EPOCHS = {"parser": 5, "tagger": 3}
SPARSE_LEARNING = {"min_count": 12, "feature_dropout": 0.15, "prune": 0.03}
# The sparse weights are pruned until the files have these sizes, so that the wheel stays under 100 MB.
# It compresses them by a fifth.
MEGABYTES = {"en": 30, "en-large": 57, "en-fast": 33}

# `sparse` sees the treebank so many times an epoch.
TREEBANK_REPEATS = 2
# Each other way of typing is applied to these shares of the treebank and of the labelled text.
RETYPED_TREEBANK = 0.25
RETYPED_TEXT = 0.01

READOUT_RIDGE = 0.05
