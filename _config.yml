# `spareparts book` and `spareparts run` copy this file, the prose and the executed notebooks to a
# temporary folder, and build the site there. Paths are from the top of that folder.
title: Spare Parts
author: The Spare Parts authors
copyright: "2026–2027"
only_build_toc_files: true

bibtex_bibfiles: [book/references.bib]

execute:
  execute_notebooks: "off"  # papermill has run them

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

html:
  baseurl: ""  # the site's address, for citations; SPAREPARTS_BASE_URL takes its place
  use_multitoc_numbering: false
  extra_footer: Figures and prose are under CC BY 4.0, and the code under the MIT licence.

latex:
  use_jupyterbook_latex: false

sphinx:
  extra_extensions:
    - sphinx-mathjax-offline
    - spareparts.report.library
    - spareparts.report.pages
    - spareparts.report.quoting
    - spareparts.report.reference
    - spareparts.report.sources
    - spareparts.report.spellings
    - spareparts.report.verdicts
  recursive_update: true
  config:
    add_module_names: false
    autodoc2_class_docstring: both  # or each class has an empty heading for its constructor
    autodoc2_docstring_parser_regexes: [[.*, spareparts.report.library]]
    autodoc2_docstrings: direct
    autodoc2_hidden_objects: [dunder, private]
    # `{library}` reads each module that it shows, so only the top of the package is read beforehand.
    autodoc2_packages: [{path: lib/spareparts/__init__.py, module: spareparts, auto_mode: false}]
    autodoc2_render_plugin: spareparts.report.library.Renderer
    bibtex_reference_style: author_year
    html_context: {default_mode: auto}  # without it the theme logs an error
    html_css_files: [book.css]
    html_extra_path: [_exhibits/downloads]
    html_js_files: [book.js]
    html_static_path: [book/_static]
    html_theme_options:
      navbar_persistent: []  # newer themes would add a second search box
    myst_heading_anchors: 3
    # An exhibit is put out as HTML for Jupyter, and as a MyST directive for the site.
    nb_mime_priority_overrides: [[html, text/markdown, 0]]
    nb_render_markdown_format: myst
    suppress_warnings: [myst.domains]
    toc_object_entries: false
