# One model for each source serves its four targets, where pblm-sentiment.yaml trains one for each pair.
# Half of each target's reviews are the test. The other half, without its labels, is unlabeled text.
# A transductive system also reads the test's text.
title: The PBLM paper's Table 1, with one model for each source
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
  PBLM-CNN, the paper's form:
    system: pblm-cnn
    own_embeddings: false
    standardize: true
    dropout: 0
    epochs: 30
    pblm: {target: pivot, horizon: 1, both_directions: false, units: 128, dropout: 0, word_dropout: 0,
           pretraining_epochs: 50}
  PBLM-LSTM, the paper's form:
    system: pblm-lstm
    learning_rate: 0.002
    lstm: {word_dropout: 0}
    own_embeddings: false
    standardize: true
    dropout: 0
    epochs: 30
    pblm: {target: pivot, horizon: 1, both_directions: false, units: 128, dropout: 0, word_dropout: 0,
           pretraining_epochs: 50}
  PBLM-NoSt, the paper's form:
    system: pblm-nost
    own_embeddings: false
    standardize: true
    dropout: 0
    epochs: 30
    pblm: {target: pivot, horizon: 1, both_directions: false, units: 128, dropout: 0, word_dropout: 0,
           pretraining_epochs: 50}
  SCL-MI, transductive: {system: scl-mi, hold_out_tests: false}
  MSDA, transductive: {system: msda, hold_out_tests: false}
  MSDA-DAN, transductive: {system: msda-dan, hold_out_tests: false}
  AE-SCL-SR, transductive: {system: ae-scl-sr, hold_out_tests: false}
  PBLM-CNN, transductive: {system: pblm-cnn, hold_out_tests: false}
  PBLM-LSTM, transductive: {system: pblm-lstm, hold_out_tests: false}
  PBLM-NoSt, transductive: {system: pblm-nost, hold_out_tests: false}
  PBLM-CNN, the paper's form, transductive:
    system: pblm-cnn
    hold_out_tests: false
    own_embeddings: false
    standardize: true
    dropout: 0
    epochs: 30
    pblm: {target: pivot, horizon: 1, both_directions: false, units: 128, dropout: 0, word_dropout: 0,
           pretraining_epochs: 50}
  PBLM-LSTM, the paper's form, transductive:
    system: pblm-lstm
    hold_out_tests: false
    learning_rate: 0.002
    lstm: {word_dropout: 0}
    own_embeddings: false
    standardize: true
    dropout: 0
    epochs: 30
    pblm: {target: pivot, horizon: 1, both_directions: false, units: 128, dropout: 0, word_dropout: 0,
           pretraining_epochs: 50}
  PBLM-NoSt, the paper's form, transductive:
    system: pblm-nost
    hold_out_tests: false
    own_embeddings: false
    standardize: true
    dropout: 0
    epochs: 30
    pblm: {target: pivot, horizon: 1, both_directions: false, units: 128, dropout: 0, word_dropout: 0,
           pretraining_epochs: 50}
tracks:
  books:
    train: sentiment/books.tsv.gz
    unlabeled:
      - sentiment/dvd.tsv.gz
      - sentiment/electronics.tsv.gz
      - sentiment/kitchen.tsv.gz
      - sentiment/airline.tsv.gz
    tests:
      dvd: sentiment/dvd.tsv.gz
      electronics: sentiment/electronics.tsv.gz
      kitchen: sentiment/kitchen.tsv.gz
      airline: sentiment/airline.tsv.gz
  dvd:
    train: sentiment/dvd.tsv.gz
    unlabeled:
      - sentiment/books.tsv.gz
      - sentiment/electronics.tsv.gz
      - sentiment/kitchen.tsv.gz
      - sentiment/airline.tsv.gz
    tests:
      books: sentiment/books.tsv.gz
      electronics: sentiment/electronics.tsv.gz
      kitchen: sentiment/kitchen.tsv.gz
      airline: sentiment/airline.tsv.gz
  electronics:
    train: sentiment/electronics.tsv.gz
    unlabeled:
      - sentiment/books.tsv.gz
      - sentiment/dvd.tsv.gz
      - sentiment/kitchen.tsv.gz
      - sentiment/airline.tsv.gz
    tests:
      books: sentiment/books.tsv.gz
      dvd: sentiment/dvd.tsv.gz
      kitchen: sentiment/kitchen.tsv.gz
      airline: sentiment/airline.tsv.gz
  kitchen:
    train: sentiment/kitchen.tsv.gz
    unlabeled:
      - sentiment/books.tsv.gz
      - sentiment/dvd.tsv.gz
      - sentiment/electronics.tsv.gz
      - sentiment/airline.tsv.gz
    tests:
      books: sentiment/books.tsv.gz
      dvd (chose the defaults): sentiment/dvd.tsv.gz
      electronics: sentiment/electronics.tsv.gz
      airline: sentiment/airline.tsv.gz
  airline:
    train: sentiment/airline.tsv.gz
    unlabeled:
      - sentiment/books.tsv.gz
      - sentiment/dvd.tsv.gz
      - sentiment/electronics.tsv.gz
      - sentiment/kitchen.tsv.gz
    tests:
      books: sentiment/books.tsv.gz
      dvd: sentiment/dvd.tsv.gz
      electronics: sentiment/electronics.tsv.gz
      kitchen: sentiment/kitchen.tsv.gz
