title: The DBN over words, against raw
seeds: [1, 2, 3]
tracks:
  web:
    train: web/source-train.conll09.gz
    dev: web/source-dev.conll09.gz
    unlabeled:
      - web/target-unlabeled.txt.gz
      - text/masc.txt.gz
      - text/news.txt.gz
      - text/novels.txt.gz
      - text/speeches.txt.gz
      - text/wikipedia.txt.gz
    tests:
      source: web/source-test.conll09.gz
      target: web/target-test.conll09.gz
  fiction:
    train: ewt/train.conllu.gz
    dev: ewt/dev.conllu.gz
    unlabeled:
      - fiction/brown-klmnp.txt.gz
      - text/masc.txt.gz
      - text/news.txt.gz
      - text/novels.txt.gz
      - text/speeches.txt.gz
      - text/wikipedia.txt.gz
    tests:
      source: ewt/test.conllu.gz
      target: fiction/test.conllu.gz
    settings: {no_srl: true}  # The fiction files have trees alone.
systems:
  raw:
  dbn: {adapter: dbn}
  # The control. Its network reads the treebank's words, and one sentence more.
  dbn without text: {adapter: dbn, unlabeled_sentences: 1, seeds: [1]}
