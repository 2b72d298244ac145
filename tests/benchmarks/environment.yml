# What `./dev bench` and `./dev hub-check` add: exporters, and the peers at their newest.
name: pipit-bench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch-cpu
  - torchvision=*=cpu*
  - timm
  - transformers
  - matplotlib-base
  - pip
  - pip:
      - onnx
      - onnxscript
      - onnxruntime
      - openvino
      - ncnn
      - opencv-python-headless
      - pnnx
      - scikit-image
