site_name: wasserlearn
strict: true
use_directory_urls: false  # so that it also opens from disk
theme:
  name: readthedocs
  highlightjs: false  # it would come from another host
hooks: [scripts/manual_pages.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: null
            heading_level: 2
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_if_no_docstring: false
            inherited_members: true
            merge_init_into_class: true
            filters: ["!^_", "!_state$"]
            extensions: [scripts/manual_pages.py]
nav:
  - index.md
  - Tutorials: [cohorts.md, compare.md, shapes.md, networks.md]
  - ideas.md
  - Using it: [own-data.md, files.md, api.md, configuration.md, clusters.md]
  - Evidence: [methods.md, results.md, performance.md, theory.md]
  - Reference: [commands.md, reference.md]
  - contributing.md
