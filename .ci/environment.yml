name: pipit-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22.1.0  # for the headers that clang-tidy parses with
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - mypy=1
  - python=3.11
  - ruff
