site_name: canthus
site_dir: build/site
use_directory_urls: false  # so that the site also opens from disk
theme:
  name: material
  font: false  # the theme would fetch its own from a third party
  features: [navigation.sections, content.code.copy]
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions: [pymdownx.superfences, tables, {toc: {permalink: true}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            members_order: source
            filters: ["!^_"]
nav:
  - index.md
  - walkthroughs.md
  - Using it:
      - commands.md
      - python.md
      - review.md
      - corrections.md
      - measuring.md
      - registration.md
      - live.md
      - meg.md
      - refusals.md
  - Looking up:
      - reference.md
      - landmarks.md
      - formats.md
      - glossary.md
      - model-card.md
      - speed.md
  - The paper, and training:
      - paper.md
      - study.md
      - evaluation.md
      - training.md
      - data.md
  - development.md
