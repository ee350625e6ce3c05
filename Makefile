# Each target first creates the environment in .conda/, if it is missing or out of date.

PREFIX := $(CURDIR)/.conda
BIN := .conda/bin
CONDA ?= $(shell for tool in micromamba mamba conda; do command -v $$tool && break; done)
# MKL exists only for x86-64.
BUILD := $(if $(filter x86_64,$(shell uname -m)),,s/=\*mkl\*//)

.PHONY: book demo test lint environment

book: environment
	$(BIN)/spareparts book

demo: environment
	$(BIN)/spareparts run --profile demo --out _build/demo

test: lint
	$(BIN)/python -m pytest

lint: environment
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

environment: .conda/.installed

.conda/.created: environment.yml
	@test -n "$(CONDA)" || { echo "Install micromamba, mamba or conda (Miniforge has the last two), then run make again." >&2; exit 1; }
	rm -rf .conda
	mkdir -p _build
	sed '$(BUILD)' environment.yml > _build/environment.yml
	"$(CONDA)" env create --yes --quiet --prefix "$(PREFIX)" --file _build/environment.yml
	touch $@

.conda/.installed: .conda/.created pyproject.toml
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
