# The papers' models, for the table that sets ours beside them. A key is a regular expression, and
# the first that is found in one of our models' name or test split gives that model's counterpart.
coordinated: "He et al.: 29.01 BLEU on WMT14 en-de, where Transformer-big has 28.4"
iwslt14-de-en: >-
  Michel et al.: 34.9 BLEU; 6+6 layers of width 512; all of IWSLT14; 50,000 updates of 4,000 tokens
iwslt15-en-vi: "In none of the papers. Nguyen and Salazar: 32.8 BLEU; a well-tuned Transformer"
ptb: >-
  Chen et al.: LSTMs of two layers. TensorFlow's tutorial reports a perplexity of 115.91 at this size.
gpt2: "Chen et al.: an LSTM with 793,471 words on One Billion Word; perplexity 31.04"
t5|en-fr.* newstest: "Michel et al.: 36.05 tokenised BLEU; Transformer-big; WMT14 en-fr"
mnli: "Michel et al.: BERT-base; 3 epochs of all of MNLI"
sst2: "Michel et al.: BERT, not distilled"
