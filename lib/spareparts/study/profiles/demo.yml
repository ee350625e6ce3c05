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

head_subjects:
  toy:
    title: Toy language
    model: toy
    test: &test {corpus: toy, split: test}
    calibration: &calibration {corpus: toy, split: train, size: 100}
    held_out: &held-out {corpus: toy, split: valid, size: 50}
    shifted: {corpus: toy-shifted, split: test}
    orders: [importance, repaired, ablation, random]
    random_draws: 1
    spare: 20
  toy-t5:
    title: Tiny T5
    model: &tuned
      {base: {family: t5, name: null}, corpus: toy, items: null, epochs: 1, batch: 32,
       learning_rate: 1e-2, seed: 1}
    test: *test
    calibration: *calibration
    orders: [importance]
    spare: 20
  toy-bert:
    title: Tiny BERT
    model: {<<: *tuned, base: {family: bert, name: null}, corpus: toy-labelled, learning_rate: 3e-3}
    test: {corpus: toy-labelled, split: valid}
    calibration: {corpus: toy-labelled, split: train, size: 100}
    orders: [importance]
    spare: 40
    timed: 64

baselines:
  subjects: [toy]
  train_seeds: [1, 2]
  trials: [toy-trial-1, toy-trial-2]

heads:
  subjects: [toy, toy-t5, toy-bert]
  train_seeds: [1]
  epoch_subjects: [toy]
  head_counts: [2, 4]
  batch_sizes: [16]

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
