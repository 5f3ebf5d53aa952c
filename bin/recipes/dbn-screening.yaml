title: What helps the DBN, on web dev with the parser alone
settings:
  # The docs' tables were measured with this much pruning.
  tagger.prune: 0.08
  parser.prune: 0.08
  no_srl: true
  dbn:
    tasks: [parser]
    units1: 512
    groups: 16
    splitting: round-robin
    hidden: 0
    epochs: 6
    learning_rate: 0.001
    target_share: 0
    masking: 0
    tune: false
tracks:
  web:
    train: web/source-train.conll09.gz
    dev: web/source-dev.conll09.gz
    unlabeled: web/target-unlabeled.txt.gz
    tests:
      source-dev: web/source-dev.conll09.gz
      target-dev: web/target-dev.conll09.gz
systems:
  raw:
  plain: {adapter: dbn}
  hidden layer: {adapter: dbn, dbn.hidden: 128, dbn.learning_rate: 0.004}
  raw dropout: {adapter: dbn, dbn.raw_dropout: 0.2}
  supervised fine-tuning: {adapter: dbn, dbn.tune: true}
  target-only features: {adapter: dbn, dbn.target_share: 0.4}
  masking: {adapter: dbn, dbn.masking: 0.5}
  s2 groups: {adapter: dbn, dbn.splitting: s2}
  tagger: {adapter: dbn, dbn.tasks: [tagger]}
  target-only, supervised: {adapter: dbn, dbn.target_share: 0.4, dbn.tune: true}
