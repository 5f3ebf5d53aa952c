# For a holder of CoNLL-2009 English. The data folder has its four files under their own
# names, and brown-klmnp.txt: sections K, L, M, N and P of the Brown corpus, a sentence a line.
# It needs a GPU. To fill one, change the preset to paper-gpu.
title: The DBN paper's tables and figure, with its own data and settings
settings:
  keep_tags: true  # PLEMMA and PPOS
  parser: {templates: zhao-kit, oracle: static}
  srl: {predicate_templates: che, sense_templates: che, role_templates: che, pruning_order: 1}
  dbn: {preset: paper}
tracks:
  conll2009:
    train: CoNLL2009-ST-English-train.txt
    dev: CoNLL2009-ST-English-development.txt
    unlabeled: brown-klmnp.txt
    tests:
      wsj-dev: CoNLL2009-ST-English-development.txt
      wsj: CoNLL2009-ST-evaluation-English.txt
      brown: CoNLL2009-ST-evaluation-English-ood.txt
systems:
  # Tables 1 and 4
  Ori:
  Lat: {adapter: dbn}
  raw plus latent: {adapter: dbn, dbn.latent_only: false}
  OnlyTgt: {teacher: Ori, teaching: {weight: 1, treebank: false}}
  All: {teacher: Ori, teaching: {weight: 1}}
  Daume07: {teacher: Ori, teaching: {weight: 1}, adapter: daume}
  # Tables 2 and 3
  s1: {adapter: dbn, dbn.splitting: s1, vary: {dbn.groups: [100, 200, 300, 400]}}
  s2: {adapter: dbn, vary: {dbn.groups: [100, 200, 300, 400]}}
  # Figure 6
  text: {adapter: dbn, vary: {unlabeled_sentences: [1, 3000, 6000, 9000, 12000, 15000, 18000]}}
