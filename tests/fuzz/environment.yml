# libFuzzer needs clang.
name: pipit-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22.1.0
  - compiler-rt=22.1.0
  - llvm-tools=22.1.0  # names the lines in a report
