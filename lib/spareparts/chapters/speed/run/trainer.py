"""The real `fairseq-train` command, with our plug-in or without it."""

import json
import os
import subprocess
from collections.abc import Iterator
from typing import Any

from spareparts.data.corpus import open_corpus
from spareparts.experiments.context import Context
from spareparts.machine import python_command
from spareparts.models.fairseq.arguments import flags, training_arguments
from spareparts.models.fairseq.binarise import binarise
from spareparts.models.plugin import USER_DIR
from spareparts.records.training import Train

STOCK = "fairseq-train"


def reports(
    training: Train, context: Context, stock: bool, tag: str, **options: Any
) -> Iterator[dict[str, Any]]:
    """Run the command, saving nothing, and yield each of its reports under `tag` as it comes."""
    data = binarise(open_corpus(training.corpus), training.subwords)
    options |= {
        "user_dir": not stock and USER_DIR,
        "cpu": context.device.type == "cpu",
        "fp16": context.device.type == "cuda",
        "fp16_no_flatten_grads": not stock,
        "log_format": "json",
        "no_save": True,
        "save_dir": context.folder,
    }
    arguments = training_arguments(training, data, stock=stock) + flags(options)
    command = [*python_command("fairseq_cli.train:cli_main"), *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=_only_gpu(context.device.index)
    ) as trainer:
        for line in trainer.stdout or ():
            if f"| {tag} | {{" in line:
                yield json.loads(line[line.index("{") :])
    if trainer.returncode:
        raise subprocess.CalledProcessError(trainer.returncode, STOCK)


def _only_gpu(index: int | None) -> dict[str, str] | None:
    """An environment in which this GPU is the first, which a lone `fairseq-train` always takes."""
    if not index:
        return None
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return {
        **os.environ,
        "CUDA_VISIBLE_DEVICES": visible.split(",")[index] if visible else str(index),
    }
