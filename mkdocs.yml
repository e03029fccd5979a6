site_name: augsearch
site_description: Search for an augmentation policy on your own images, and learn whether it is really better.
strict: true
hooks: [tools/site_hooks.py]
# So that site/index.html works without a server.
use_directory_urls: false

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /reproduce/

theme:
  name: material
  # Otherwise each page asks Google for them.
  font: false
  features: [navigation.sections, navigation.footer, navigation.top, content.code.copy, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: teal
      toggle: { icon: material/weather-night, name: Switch to dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal
      toggle: { icon: material/weather-sunny, name: Switch to light }
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The anchors that git hosts give, so that one link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [tools/reference/api.py:Examples]
            members: false
            separate_signature: true
            line_length: 90
            show_bases: false
            show_source: false
            show_root_heading: true
            show_overloads: false
            merge_init_into_class: true
            docstring_section_style: spacy
            docstring_options: { returns_multiple_items: false, returns_named_value: false, warn_unknown_params: false, warn_missing_types: false }

nav:
  - Home: index.md
  - Install: install.md
  - Tutorial: tutorial.md
  - Guides:
      - guides/pretrain.md
      - guides/published-weights.md
      - guides/supervised.md
      - guides/own-pipeline.md
      - guides/few-labels.md
      - guides/video.md
      - guides/cluster.md
  - Using augsearch:
      - data.md
      - splits.md
      - verdict.md
      - report.md
      - export.md
      - python.md
      - runs.md
  - How it works:
      - auto.md
      - dda.md
      - evolve.md
      - training.md
  - Reference:
      - reference/commands.md
      - reference/api.md
      - reference/settings.md
      - reference/operations.md
      - reference/presets.md
      - policy-format.md
      - glossary.md
  - Results:
      - benchmarks.md
      - scale.md
      - papers.md
  - The project:
      - CHANGELOG.md
      - compatibility.md
      - CONTRIBUTING.md
      - architecture.md
