format: jb-book
root: book/index
parts:
  - caption: The study
    chapters:
      - file: notebooks/baselines
      - file: notebooks/heads
      - file: notebooks/groupreduce
      - file: notebooks/layerwise
      - file: notebooks/together
      - file: notebooks/speed
  - caption: About the study
    chapters:
      - file: book/findings
      - file: book/questions
      - file: book/limits
      - file: book/evidence
      - file: book/amendments
      - file: book/compute
      - file: book/citing
      - file: book/glossary
      - file: book/bibliography
  - caption: The guide
    chapters:
      - file: book/guide/installing
      - file: book/guide/tutorial
      - file: book/guide/running
      - file: book/guide/parameters
      - file: book/guide/translating
      - file: book/guide/own-model
      - file: book/guide/export
      - file: book/guide/own-notebook
      - file: book/guide/results
      - file: book/guide/jobs
      - file: book/guide/cluster
      - file: book/guide/data
      - file: book/guide/models
      - file: book/guide/fairseq
      - file: book/guide/heads-library
      - file: book/guide/groupreduce-library
      - file: book/guide/coordinated
      - file: book/guide/reference
      - file: book/guide/formats
      - file: book/guide/developing
