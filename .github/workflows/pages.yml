name: Pages

on:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: write
  pages: read

jobs:
  build:
    runs-on: ubuntu-latest
    # A group keeps one waiting run and cancels the others, so only runs of one commit share one.
    concurrency: pages-${{ github.sha }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install .
      - id: pages
        uses: actions/configure-pages@v5
      - name: Build the book among its earlier versions
        run: .github/build-pages "$RUNNER_TEMP/site"
        env:
          BASE_URL: ${{ steps.pages.outputs.base_url }}
