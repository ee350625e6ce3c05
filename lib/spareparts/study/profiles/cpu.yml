# The published book: real corpora, and models small enough to train on one core.

models:
  multi30k: &multi30k
    title: Multi30k
    corpus: multi30k-de-en
    subwords: 4000
    model: {layers: 3, width: 128, feed_forward: 512, heads: 8}
    # Eight epochs.
    recipe: &recipe
      {updates: 4272, tokens_per_update: 1024, learning_rate: 6e-3, warmup: 400, decay: linear}
    replicated: true
    release: multi30k-de-en-baseline

  iwslt:
    <<: *multi30k
    title: IWSLT14 sample
    corpus: iwslt14-de-en-60k
    # Six epochs.
    recipe: {<<: *recipe, updates: 11448}
    replicated: false
    release: iwslt14-de-en-60k-baseline

  wmt-check:
    <<: *multi30k
    title: WMT14 pipeline check
    corpus: wmt14-en-de-20k
    recipe: {<<: *recipe, updates: 1500, checkpoint_every: 250, average: 2}
    beam: 4
    length_penalty: 0.6
    replicated: false
    release: null

  # Three epochs each, from which the recipe above was chosen.
  trial-1: &trial
    <<: *multi30k
    release: null
    title: Multi30k, trial 1
    recipe: {updates: 816, tokens_per_update: 2048, learning_rate: 3e-3, warmup: 400, decay: inverse_sqrt}
  trial-2:
    <<: *trial
    title: Multi30k, trial 2
    recipe: {updates: 816, tokens_per_update: 2048, learning_rate: 3e-3, warmup: 200, decay: linear}
  trial-3:
    <<: *trial
    title: Multi30k, trial 3
    recipe: {updates: 1602, tokens_per_update: 1024, learning_rate: 3e-3, warmup: 400, decay: linear}
  trial-4:
    <<: *trial
    title: Multi30k, trial 4
    recipe: {updates: 3189, tokens_per_update: 512, learning_rate: 2e-3, warmup: 800, decay: linear}
  trial-5:
    <<: *trial
    title: Multi30k, trial 5
    recipe: {updates: 1602, tokens_per_update: 1024, learning_rate: 6e-3, warmup: 400, decay: linear}

baselines:
  subjects: [multi30k, iwslt, wmt-check]
  train_seeds: [1, 2, 3]
  trials: [trial-1, trial-2, trial-3, trial-4, trial-5]
  corpus: null
  languages: null
  subwords: null
  layers: null
  width: null
  attention_heads: null
  updates: null
  tokens_per_update: null
  learning_rate: null
  dropout: null
  beam: null

speed:
  subject: multi30k
  threads: 1
  repeats: 3
  timed_updates: 50
  sentences: 1000
  sweep_sentences: 500
  peer_heads: 4
  t5: google-t5/t5-small
  t5_corpus: newstest-en-fr
  t5_sentences: 48
  bert: google-bert/bert-base-uncased
  bert_corpus: mnli-sample
  bert_sentences: 32
  commands: [help, book]
