# One model for each pair, as in the paper. pblm-by-source.yaml is cheaper.
# Half of the target's reviews are the test. The other half, without its labels, is unlabeled text.
title: The PBLM paper's Table 1, with 2,000 reviews a domain
task: sentiment
folds: [1, 2, 3, 4, 5]
settings: {test_share: 0.5, hold_out_tests: true, pblm: {patience: 1}}
systems:
  CNN: {system: cnn}
  LSTM: {system: lstm}
  NoSt: {system: logistic}
  SCL-MI: {system: scl-mi}
  MSDA: {system: msda}
  MSDA-DAN: {system: msda-dan}
  AE-SCL-SR: {system: ae-scl-sr}
  PBLM-CNN: {system: pblm-cnn}
  PBLM-LSTM: {system: pblm-lstm}
  PBLM-NoSt: {system: pblm-nost}
  PBLM-CNN, states alone: {system: pblm-cnn, own_embeddings: false}
  PBLM-CNN, the paper's form:
    system: pblm-cnn
    own_embeddings: false
    standardize: true
    dropout: 0
    epochs: 30
    pblm: {target: pivot, horizon: 1, both_directions: false, units: 128, dropout: 0, word_dropout: 0,
           pretraining_epochs: 50}
tracks:
  books-dvd:
    train: sentiment/books.tsv.gz
    unlabeled: sentiment/dvd.tsv.gz
    other_unlabeled: [sentiment/electronics.tsv.gz, sentiment/kitchen.tsv.gz, sentiment/airline.tsv.gz]
    tests: {target: sentiment/dvd.tsv.gz}
  books-electronics:
    train: sentiment/books.tsv.gz
    unlabeled: sentiment/electronics.tsv.gz
    other_unlabeled: [sentiment/dvd.tsv.gz, sentiment/kitchen.tsv.gz, sentiment/airline.tsv.gz]
    tests: {target: sentiment/electronics.tsv.gz}
  books-kitchen:
    train: sentiment/books.tsv.gz
    unlabeled: sentiment/kitchen.tsv.gz
    other_unlabeled: [sentiment/dvd.tsv.gz, sentiment/electronics.tsv.gz, sentiment/airline.tsv.gz]
    tests: {target: sentiment/kitchen.tsv.gz}
  books-airline:
    train: sentiment/books.tsv.gz
    unlabeled: sentiment/airline.tsv.gz
    other_unlabeled: [sentiment/dvd.tsv.gz, sentiment/electronics.tsv.gz, sentiment/kitchen.tsv.gz]
    tests: {target: sentiment/airline.tsv.gz}
  dvd-books:
    train: sentiment/dvd.tsv.gz
    unlabeled: sentiment/books.tsv.gz
    other_unlabeled: [sentiment/electronics.tsv.gz, sentiment/kitchen.tsv.gz, sentiment/airline.tsv.gz]
    tests: {target: sentiment/books.tsv.gz}
  dvd-electronics:
    train: sentiment/dvd.tsv.gz
    unlabeled: sentiment/electronics.tsv.gz
    other_unlabeled: [sentiment/books.tsv.gz, sentiment/kitchen.tsv.gz, sentiment/airline.tsv.gz]
    tests: {target: sentiment/electronics.tsv.gz}
  dvd-kitchen:
    train: sentiment/dvd.tsv.gz
    unlabeled: sentiment/kitchen.tsv.gz
    other_unlabeled: [sentiment/books.tsv.gz, sentiment/electronics.tsv.gz, sentiment/airline.tsv.gz]
    tests: {target: sentiment/kitchen.tsv.gz}
  dvd-airline:
    train: sentiment/dvd.tsv.gz
    unlabeled: sentiment/airline.tsv.gz
    other_unlabeled: [sentiment/books.tsv.gz, sentiment/electronics.tsv.gz, sentiment/kitchen.tsv.gz]
    tests: {target: sentiment/airline.tsv.gz}
  electronics-books:
    train: sentiment/electronics.tsv.gz
    unlabeled: sentiment/books.tsv.gz
    other_unlabeled: [sentiment/dvd.tsv.gz, sentiment/kitchen.tsv.gz, sentiment/airline.tsv.gz]
    tests: {target: sentiment/books.tsv.gz}
  electronics-dvd:
    train: sentiment/electronics.tsv.gz
    unlabeled: sentiment/dvd.tsv.gz
    other_unlabeled: [sentiment/books.tsv.gz, sentiment/kitchen.tsv.gz, sentiment/airline.tsv.gz]
    tests: {target: sentiment/dvd.tsv.gz}
  electronics-kitchen:
    train: sentiment/electronics.tsv.gz
    unlabeled: sentiment/kitchen.tsv.gz
    other_unlabeled: [sentiment/books.tsv.gz, sentiment/dvd.tsv.gz, sentiment/airline.tsv.gz]
    tests: {target: sentiment/kitchen.tsv.gz}
  electronics-airline:
    train: sentiment/electronics.tsv.gz
    unlabeled: sentiment/airline.tsv.gz
    other_unlabeled: [sentiment/books.tsv.gz, sentiment/dvd.tsv.gz, sentiment/kitchen.tsv.gz]
    tests: {target: sentiment/airline.tsv.gz}
  kitchen-books:
    train: sentiment/kitchen.tsv.gz
    unlabeled: sentiment/books.tsv.gz
    other_unlabeled: [sentiment/dvd.tsv.gz, sentiment/electronics.tsv.gz, sentiment/airline.tsv.gz]
    tests: {target: sentiment/books.tsv.gz}
  kitchen-dvd:  # This pair chose the defaults.
    train: sentiment/kitchen.tsv.gz
    unlabeled: sentiment/dvd.tsv.gz
    other_unlabeled: [sentiment/books.tsv.gz, sentiment/electronics.tsv.gz, sentiment/airline.tsv.gz]
    tests: {target: sentiment/dvd.tsv.gz}
  kitchen-electronics:
    train: sentiment/kitchen.tsv.gz
    unlabeled: sentiment/electronics.tsv.gz
    other_unlabeled: [sentiment/books.tsv.gz, sentiment/dvd.tsv.gz, sentiment/airline.tsv.gz]
    tests: {target: sentiment/electronics.tsv.gz}
  kitchen-airline:
    train: sentiment/kitchen.tsv.gz
    unlabeled: sentiment/airline.tsv.gz
    other_unlabeled: [sentiment/books.tsv.gz, sentiment/dvd.tsv.gz, sentiment/electronics.tsv.gz]
    tests: {target: sentiment/airline.tsv.gz}
  airline-books:
    train: sentiment/airline.tsv.gz
    unlabeled: sentiment/books.tsv.gz
    other_unlabeled: [sentiment/dvd.tsv.gz, sentiment/electronics.tsv.gz, sentiment/kitchen.tsv.gz]
    tests: {target: sentiment/books.tsv.gz}
  airline-dvd:
    train: sentiment/airline.tsv.gz
    unlabeled: sentiment/dvd.tsv.gz
    other_unlabeled: [sentiment/books.tsv.gz, sentiment/electronics.tsv.gz, sentiment/kitchen.tsv.gz]
    tests: {target: sentiment/dvd.tsv.gz}
  airline-electronics:
    train: sentiment/airline.tsv.gz
    unlabeled: sentiment/electronics.tsv.gz
    other_unlabeled: [sentiment/books.tsv.gz, sentiment/dvd.tsv.gz, sentiment/kitchen.tsv.gz]
    tests: {target: sentiment/electronics.tsv.gz}
  airline-kitchen:
    train: sentiment/airline.tsv.gz
    unlabeled: sentiment/kitchen.tsv.gz
    other_unlabeled: [sentiment/books.tsv.gz, sentiment/dvd.tsv.gz, sentiment/electronics.tsv.gz]
    tests: {target: sentiment/kitchen.tsv.gz}
