# The whole pipeline on a generated toy language, in minutes and with no download.
synthetic: true

models:
  toy: &toy
    title: Toy language
    corpus: toy
    subwords: 300
    model: {layers: 2, width: 64, feed_forward: 128, heads: 4}
    recipe: &recipe
      {updates: 345, tokens_per_update: 512, learning_rate: 5e-3, warmup: 50, decay: linear}
    replicated: true
  toy-trial-linear: {<<: *toy, recipe: {<<: *recipe, updates: 115}}
  toy-trial-inverse-sqrt: {<<: *toy, recipe: {<<: *recipe, updates: 115, decay: inverse_sqrt}}

baselines:
  subjects: [toy]
  train_seeds: [1, 2]
  trials: [toy-trial-inverse-sqrt, toy-trial-linear]

speed:
  subject: toy
  repeats: 2
  timed_updates: 20
  sentences: 200
  sweep_sentences: 100
  t5: null
  t5_corpus: toy
  t5_sentences: 16
  bert: null
  bert_corpus: toy
  bert_sentences: 64
  commands: [help]
