"""The `spareparts` command. Each subcommand imports what it needs, so that help comes at once."""

import atexit
import gc
import os
import sys
import warnings
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from spareparts import __version__
from spareparts.errors import UserError, message_for, require_environment
from spareparts.study import arguments

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


Out = Annotated[Path, Option(metavar="DIR", help="Where the site goes.")]
Device = Annotated[str, Option(metavar="D", help="auto, cpu, cuda or cuda:N.")]
Model = Annotated[
    str, Argument(help="A released or Hugging Face model's name, or any model's folder.")
]
Checkpoint = Annotated[
    Path | None, Option(metavar="FILE", help="A fairseq model's *.pt, if it lies apart.")
]
Dictionaries = Annotated[Path | None, Option(metavar="DIR", help="The folder of its dict.*.txt.")]
Subwords = Annotated[
    Path | None, Option(metavar="FILE", help="Its sentencepiece model or BPE codes.")
]
Languages = Annotated[
    tuple[str, str] | None, Option(metavar="SOURCE TARGET", help="The direction, as in: de en.")
]
Prefix = Annotated[str | None, Option(metavar="TEXT", help="What a T5 reads before each line.")]
Tokenised = Annotated[Literal["none", "moses"] | None, Option(help="How its text was tokenised.")]
Lowercase = Annotated[
    bool | None, Option("--lowercase/--cased", help="Whether its text was lower-cased.")
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"spareparts {__version__}")
        raise typer.Exit


@app.callback()
def spareparts(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Spare Parts: what a translation model can do without."""


@app.command()
def book(
    out: Out = Path("_build/html"),
    draft: Annotated[bool, Option("--draft", help="Show missing results as pending.")] = False,
    readme: Annotated[
        bool, Option("--readme", help="Also refresh the README's findings and picture.")
    ] = False,
) -> None:
    """Build the published book from its stored records. Computes nothing."""
    from spareparts.machine import GARBAGE_THRESHOLD

    gc.set_threshold(GARBAGE_THRESHOLD)
    atexit.register(gc.freeze)
    from spareparts.files import checkout
    from spareparts.study import running
    from spareparts.study.store import Store

    running.book(root := checkout(), Store.published(root), out, draft=draft)
    if readme:
        from spareparts.study.site.readme import refresh

        refresh(root, out)


@app.command()
def run(
    chapters: Annotated[
        list[str] | None,
        Argument(metavar="[CHAPTER or NOTEBOOK]...", help="All the chapters if none is named."),
    ] = None,
    profile: Annotated[
        str | None, Option(metavar="P", help="cpu (the published values), demo or paper.")
    ] = None,
    parameter: Annotated[
        list[str] | None,
        Option("-p", "--parameter", metavar="NAME VALUE", help="Set a parameter. Repeatable."),
    ] = None,
    grid: Annotated[
        list[str] | None,
        Option(metavar="NAME VALUES", help="Run each of these values, and compare. Repeatable."),
    ] = None,
    file: Annotated[
        list[Path] | None, Option("-f", "--file", metavar="FILE", help="A YAML file of parameters.")
    ] = None,
    only: Annotated[
        list[str] | None,
        Option(metavar="EXHIBIT", help="Compute just this figure, table or claim. Repeatable."),
    ] = None,
    include: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A Python file with your own methods. Repeatable."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would be done.")] = False,
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Jobs to run at once.")] = None,
    device: Device = "auto",
    executor: Annotated[Literal["local", "slurm"], Option(help="Where the jobs run.")] = "local",
    sbatch: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="An option for sbatch. Repeatable.")
    ] = None,
    retrain: Annotated[
        bool, Option("--retrain", help="Train a model again if its weights are gone.")
    ] = False,
    retime: Annotated[
        bool, Option("--retime", help="Take your own timings, in place of the published ones.")
    ] = False,
    publish: Annotated[
        Path | None,
        Option(metavar="[DIR]", help="Write the records to a checkout; by default, here."),
    ] = None,
    share: Annotated[
        bool, Option("--share", help="Let your own text and paths leave the workspace.")
    ] = False,
    no_site: Annotated[bool, Option("--no-site", help="Only compute.")] = False,
    out: Out = Path("_build/rerun"),
) -> None:
    """Compute what some chapters, or your notebooks, lack, and build them as a book.

    For example: spareparts run baselines --profile demo -p train_seeds 4,5
    """
    from spareparts.files import checkout
    from spareparts.report.privacy import SHARE
    from spareparts.study import running
    from spareparts.study.store import Store

    if sbatch and executor != "slurm":
        raise UserError("--sbatch needs --executor slurm.")
    if share:
        os.environ[SHARE] = "1"
    arguments.include(include or [])
    axes = arguments.axes(grid or [])
    given = arguments.values(file or [], parameter or [], profile)
    options = arguments.options(
        jobs=jobs,
        device=device,
        executor=executor,
        sbatch=sbatch or (),
        publish=publish,
        retrain=retrain,
        retime=retime,
    )
    store, site = Store(options, root := checkout()), None if no_site else out
    running.run(
        root, store, site, chapters or (), given, grid=axes, only=only or (), dry_run=dry_run
    )


@app.command()
def new(name: Annotated[str, Argument(help="The notebook is NAME.ipynb.")]) -> None:
    """Write a short notebook of your own, to start from."""
    from spareparts.study.starter import write_notebook

    path = write_notebook(name)
    print(f"Wrote {path}. Edit it in JupyterLab, and build it with: spareparts run {path}")


@app.command()
def results(
    kind: Annotated[
        str | None, Option(metavar="K", help="One kind of measurement, such as translate.")
    ] = None,
    mine: Annotated[bool, Option("--mine", help="Leave out the published records.")] = False,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write every column here; - is standard output.")
    ] = None,
) -> None:
    """List the stored measurements, with their scores and intervals. Computes nothing."""
    from spareparts.report.tables import as_csv
    from spareparts.study.results import listing, results

    if csv is None:
        print(listing(kind, published=not mine))
    else:
        write = sys.stdout.buffer.write if csv == Path("-") else csv.write_bytes
        write(as_csv(results(kind, published=not mine)))


@app.command()
def verify(
    chapters: Annotated[
        list[str] | None, Argument(metavar="[CHAPTER]...", help="All of them if none is named.")
    ] = None,
    minutes: Annotated[
        float, Option(min=0, metavar="M", help="The processor time that the sample may take.")
    ] = 5,
    seed: Annotated[int, Option(metavar="N", help="Draws the sample.")] = 0,
    record: Annotated[
        list[str] | None, Option(metavar="KEY", help="Check this record instead. Repeatable.")
    ] = None,
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Jobs to run at once.")] = None,
    device: Device = "auto",
) -> None:
    """Compute a sample of the published records again, and compare."""
    require_environment()
    from spareparts.files import checkout
    from spareparts.study import verifying

    options, keys = arguments.options(jobs=jobs, device=device), record or ()
    verifying.verify(
        checkout(), chapters or (), minutes=minutes, seed=seed, keys=keys, options=options
    )


@app.command()
def translate(
    model: Model,
    beam: Annotated[int, Option(metavar="N", help="The beam's width: 1 (greedy) to 1000.")] = 5,
    length_penalty: Annotated[
        float,
        Option(metavar="X", help="Divide scores by the length to this power: -10 to 10."),
    ] = 1.0,
    mask: Annotated[
        str, Option(metavar="HEADS", help="Heads to silence, as in cross.3.1,enc.1.8.")
    ] = "",
    device: Device = "auto",
    checkpoint: Checkpoint = None,
    dictionaries: Dictionaries = None,
    subwords: Subwords = None,
    languages: Languages = None,
    prefix: Prefix = None,
    tokeniser: Tokenised = None,
    lowercase: Lowercase = None,
) -> None:
    """Translate standard input: one line out for each line in."""
    from spareparts.checks import check_search

    check_search(beam, length_penalty)
    require_environment()
    from spareparts.data.text import read_lines
    from spareparts.heads.gates import masked
    from spareparts.heads.names import parse_heads
    from spareparts.models.folder import open_translator
    from spareparts.models.runtime import keep_freed_memory
    from spareparts.models.streaming import translate_stream

    keep_freed_memory()
    heads = parse_heads(mask)
    translator = open_translator(
        model,
        checkpoint=checkpoint,
        dictionaries=dictionaries,
        subwords=subwords,
        languages=languages,
        tokeniser=tokeniser,
        lowercase=lowercase,
        prefix=prefix,
        device=arguments.options(device=device).device,
    )
    # Detached, since Python aborts if it closes stdin while the reader still waits for a line.
    lines = read_lines(sys.stdin.detach(), keep_trailing_blanks=True)  # type: ignore[union-attr]
    search = partial(translator.translate, beam=beam, length_penalty=length_penalty)
    with masked(translator.model, heads):
        translate_stream(search, lines, sys.stdout.buffer)


@app.command()
def export(
    model: Model,
    to: Annotated[
        Literal["ctranslate2", "huggingface"], Option(help="The library that is to run it.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    quantization: Annotated[
        Literal["int8"] | None, Option(help="For CTranslate2. Without it, weights are float32.")
    ] = None,
    sentences: Annotated[
        Path | None, Option(metavar="FILE", help="Source text to check with, a sentence a line.")
    ] = None,
    device: Annotated[str, Option(metavar="D", help="For the check: cpu, cuda or cuda:N.")] = "cpu",
    checkpoint: Checkpoint = None,
    dictionaries: Dictionaries = None,
    subwords: Subwords = None,
    languages: Languages = None,
    prefix: Prefix = None,
    tokeniser: Tokenised = None,
    lowercase: Lowercase = None,
) -> None:
    """Write a translator as a folder that runs without Spare Parts, and check it.

    For example: spareparts export multi30k-de-en-baseline --to ctranslate2 --out fast
    """
    from spareparts.files import check_vacant

    check_vacant(out)
    require_environment()
    from spareparts.data.text import read_lines
    from spareparts.models.export import exporting
    from spareparts.models.folder import open_translator

    exporting.check_request(to, quantization, device)
    lines = list(islice(filter(None, read_lines(sentences)), 1000)) if sentences else None
    translator = open_translator(
        model,
        checkpoint=checkpoint,
        dictionaries=dictionaries,
        subwords=subwords,
        languages=languages,
        tokeniser=tokeniser,
        lowercase=lowercase,
        prefix=prefix,
        device="cpu",
    )
    print(exporting.export(translator, to, out, quantization, sentences=lines, device=device))


def main(words: list[str] | None = None) -> None:
    """Run a command. A fault that the user can mend is one message, with no traceback."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"Warning: {message}", file=sys.stderr)
            app(arguments.joined(sys.argv[1:] if words is None else words), prog_name="spareparts")
    except Exception as error:
        if message := message_for(error):
            sys.exit(f"Error: {message}")
        raise
    except SystemExit as end:
        if end.code == 130:  # Typer's answer to Ctrl-C
            print("Stopped. No finished record is lost.", file=sys.stderr)
        raise
