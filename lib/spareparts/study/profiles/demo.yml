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
  toy-trial-1:
    <<: *toy
    title: Toy language, trial 1
    recipe: {<<: *recipe, updates: 115, decay: inverse_sqrt}
  toy-trial-2:
    <<: *toy
    title: Toy language, trial 2
    recipe: {<<: *recipe, updates: 115}

baselines:
  subjects: [toy]
  train_seeds: [1, 2]
  trials: [toy-trial-1, toy-trial-2]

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
