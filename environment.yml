# `make environment` creates this in .conda/, and installs the package into it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
  - fairseq=0.12.3  # PyPI's 0.12.2 is no substitute: see book/guide/installing.md
  # MKL, with CUDA if there is a driver. The Makefile drops "*mkl*" on Arm, which has no such build.
  - pytorch=2.10.0=*mkl*
  - transformers=5.9.0
  - safetensors=0.7.0
  - sentencepiece=0.2.1
  - sacrebleu=2.6.0
  - sacremoses=0.0.53
  - submitit=1.5.4

  # Readers' corpora
  - langcodes=3.5.1
  - language-data=1.4.0
  - defusedxml=0.7.1
  - openpyxl=3.1.5
  - fastparquet=2025.12.0

  # The book
  - jupyter-book=1.0.4
  - myst-nb=1.4.0
  - papermill=2.7.0
  - cloudpickle=3.1.2
  - ipykernel=7.3.0
  - jupyterlab=4.6.3
  - ipywidgets=8.1.9
  - numpy=2.2.6
  - scipy=1.15.2
  - pandas=2.3.3
  - matplotlib-base=3.10.9
  - seaborn=0.13.2
  - pydantic=2.13.3
  - pyyaml=6.0.3
  - ruamel.yaml=0.19.1
  - tabulate=0.10.0
  - tqdm=4.70.0
  - typer=0.27.2
  - pooch=1.9.0
  - lazy-loader=0.4
  - filelock=3.32.5
  - platformdirs=4.11.5

  # Installing and testing
  - hatchling=1.32.0
  - editables=0.6
  - pytest=9.1.1
  - hypothesis=6.152.9
  - ruff=0.16.9
  - mypy=1.20.0
  - actionlint=1.7.12
  - types-pyyaml
  - types-tabulate
  - pip
  - pip:
      - ctranslate2==4.9.4
      - sacrebleu[ja,ko]==2.6.0  # its tokenisers for Japanese and Korean
      - playwright==1.66.1  # it drives the system's Chromium
      - plotly==7.3.0  # the site bundles its script
      - protobuf==7.37.1  # transformers reads the tokenisers of mBART-50 and mT5 with it
      - sentencex==1.0.32
      - sphinx-autodoc2==0.5.0
      - sphinx-mathjax-offline==0.0.2
      - subword-nmt==0.3.8
