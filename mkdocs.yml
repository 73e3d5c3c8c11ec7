site_name: amuse-py
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from the network.
markdown_extensions:
  - toc:
      permalink: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: reference/*.md
nav:
  - README.md
  - Tutorials:
      - tutorials/first-model.md
      - tutorials/playlist.md
      - tutorials/paper.md
  - Guides:
      - guides/tasks.md
      - guides/datasets.md
      - guides/published-data.md
      - guides/mixtures.md
      - guides/library.md
      - guides/workbench.md
      - guides/degradations.md
      - guides/separation.md
      - guides/features.md
      - guides/pretrained.md
      - guides/processing.md
      - guides/targets.md
      - guides/classifiers.md
      - guides/optimization.md
      - guides/validation.md
      - guides/comparison.md
      - guides/explanation.md
      - guides/report.md
      - guides/predictions.md
      - guides/catalogue.md
      - guides/timelines.md
      - guides/batch.md
      - guides/python.md
      - guides/plugins.md
      - guides/java-amuse.md
  - Reference:
      - Steps and plugins: reference/README.md
      - glossary.md
      - appendix/formats.md
      - appendix/results.md
      - appendix/intervals.md
      - appendix/synat.md
      - appendix/toolbox.md
      - appendix/java-ids.md
      - appendix/credits.md
      - architecture.md
  - Evidence:
      - evidence/accuracy.md
      - evidence/speed.md
      - evidence/studies.md
