site_name: fairops
theme: {name: readthedocs, highlightjs: false, navigation_depth: 2}
use_directory_urls: false  # so that the built pages also open without a server
extra_css: [site.css]
hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
  measured/
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
markdown_extensions:
  - toc: {permalink: true}

nav:
  - Start: README.md
  - Tutorials:
      - tutorials/benchmark.md
      - tutorials/own-data.md
      - tutorials/regression.md
      - tutorials/audit.md
      - tutorials/pay.md
      - tutorials/explain.md
      - tutorials/alternatives.md
      - tutorials/production.md
      - tutorials/unrecorded.md
      - tutorials/search.md
      - tutorials/synthesize.md
      - tutorials/python.md
  - Guide:
      - guide/decisions.md
      - guide/data.md
      - guide/methods.md
      - guide/analysis.md
      - guide/new-rows.md
      - guide/audits.md
      - guide/certificates.md
      - guide/models.md
      - guide/exports.md
      - guide/runs.md
      - guide/team.md
      - guide/results.md
      - guide/speed.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/metrics.md
      - reference/methods.md
      - reference/suites.md
      - reference/datasets.md
      - reference/limits.md
      - reference/json.md
      - reference/notices.md
      - reference/mlflow.md
      - reference/results.md
      - reference/measurements.md
  - Developing:
      - CONTRIBUTING.md
      - guide/architecture.md
      - guide/adding-a-method.md
      - guide/extending.md
      - CHANGELOG.md
