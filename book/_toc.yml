format: jb-book
root: book/index
chapters:
  - file: book/evidence
  - file: book/guide/running
  - file: book/guide/data
  - file: book/guide/heads-library
