# The bytes of each download for which a source states them. They serve plans, and check nothing.

# From the lists in `url_checksums` of TensorFlow Datasets: wmt14_translate, wmt15_translate,
# multi_nli and glue.
https://statmt.org/wmt10/training-giga-fren.tar: 2_595_102_720
https://statmt.org/wmt13/training-parallel-commoncrawl.tgz: 918_311_367
https://statmt.org/wmt13/training-parallel-europarl-v7.tgz: 657_632_379
https://statmt.org/wmt13/training-parallel-un.tgz: 2_365_634_246
https://statmt.org/wmt14/training-parallel-nc-v9.tgz: 80_418_416
https://cims.nyu.edu/~sbowman/multinli/multinli_1.0.zip: 226_850_426
https://dl.fbaipublicfiles.com/glue/data/SST-2.zip: 7_439_277
https://dl.fbaipublicfiles.com/senteval/senteval_data/msr_paraphrase_train.txt: 1_047_044

# As Hugging Face states the size of `model.safetensors`, at the pinned revision.
HuggingFaceTB/SmolLM2-135M-Instruct from Hugging Face: 269_060_552
distilbert/distilbert-base-uncased-finetuned-sst-2-english from Hugging Face: 267_832_558
distilbert/distilgpt2 from Hugging Face: 352_824_413
google-bert/bert-base-uncased from Hugging Face: 440_449_768
google-t5/t5-small from Hugging Face: 242_043_056
FacebookAI/roberta-large-mnli from Hugging Face: 1_425_698_116
google-t5/t5-base from Hugging Face: 891_646_390
