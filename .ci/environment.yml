name: pipit-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - mypy=1
  - python=3.11
  - ruff
