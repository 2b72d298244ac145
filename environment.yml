# Everything that building and testing Pipit needs, apart from the system's C++ compiler.
name: pipit
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The library
  - flatbuffers=25.12.19
  - libhwy=1.4.0
  - onednn=3.13.4=threadpool*
  - xxhash=0.8.3
  # The compiler and the command line
  - cli11=2.7.2
  - fmt=12
  - imagemagick=7.1.2_27
  - libprotobuf=7.35.1
  - mimalloc=3.4.1
  - nlohmann_json=3.12.0
  - onnx=1.22.0
  - utfcpp=4.09
  # The camera samples
  - cairo=1
  - ffmpeg=9.0.2=lgpl*
  # Building
  - ccache=4
  - cmake=4
  - ninja=1
  - pkg-config=0.29
  # Tests and the demo
  - doctest=2.5.2
  - huggingface_hub=1
  - onnxruntime=1.26.0=*cpu*
  - pillow=12
  - pytest=9
  - python=3.11
  - safetensors
  # For the demo's photo. Its conda package wants other codec libraries than FFmpeg does.
  - pip
  - pip:
      - scikit-image==0.26.*
