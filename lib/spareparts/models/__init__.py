"""The models: the fairseq plug-in, training, model folders and Hugging Face adapters."""
