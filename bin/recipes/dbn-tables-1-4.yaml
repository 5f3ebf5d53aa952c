title: The DBN paper's Tables 1 and 4, on open data
settings:
  # The docs' tables were measured with this much pruning.
  tagger.prune: 0.08
  parser.prune: 0.08
  dbn.over: decisions
tracks:
  web:
    train: web/source-train.conll09.gz
    dev: web/source-dev.conll09.gz
    unlabeled: web/target-unlabeled.txt.gz
    tests:
      source: web/source-test.conll09.gz
      target: web/target-test.conll09.gz
  fiction:
    train: ewt/train.conllu.gz
    dev: ewt/dev.conllu.gz
    unlabeled: fiction/brown-klmnp.txt.gz
    tests:
      source: ewt/test.conllu.gz
      target: [fiction/dev.conllu.gz, fiction/test.conllu.gz]
    settings: {no_srl: true}  # The fiction files have trees alone.
systems:
  Ori: {seeds: [1, 2, 3]}
  raw plus latent: {adapter: dbn, seeds: [1, 2, 3]}
  Lat: {adapter: dbn, dbn.latent_only: true}
  OnlyTgt: {teacher: Ori, teaching: {weight: 1, treebank: false}}
  All: {teacher: Ori, teaching: {weight: 1}}
  Daume07: {teacher: Ori, teaching: {weight: 1}, adapter: daume}
