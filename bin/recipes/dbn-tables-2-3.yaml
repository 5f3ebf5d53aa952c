title: The DBN paper's Tables 2 and 3, for a small parser network
settings:
  # The docs' tables were measured with this much pruning.
  tagger.prune: 0.08
  parser.prune: 0.08
  no_srl: true
  dbn:
    tasks: [parser]
    latent_only: true
    hidden: 0
    learning_rate: 0.01
    epochs: 3
    splitting: s2
    units1: 512
    groups: 16
    target_share: 0.2
    masking: 0
    tune: false
    layer1: {max_samples: 50000}
    layer2: {max_samples: 50000}
    fine_tuning: {max_samples: 150000}
tracks:
  web:
    train: web/source-train.conll09.gz
    dev: web/source-dev.conll09.gz
    unlabeled: web/target-unlabeled.txt.gz
    tests:
      source: web/source-test.conll09.gz
      target: web/target-test.conll09.gz
systems:
  Ori:
  s1: {adapter: dbn, dbn.splitting: s1, vary: {dbn.groups: [8, 16, 24, 32]}}
  s2: {adapter: dbn, vary: {dbn.groups: [8, 16, 24, 32]}}
