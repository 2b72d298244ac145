# Every dependency that can be built from source. environment.yml has the same versions.
include(${CMAKE_CURRENT_LIST_DIR}/fetch.cmake)

set(github https://github.com)
pipit_pin(abseil Apache-2.0 ${github}/abseil/abseil-cpp/archive/refs/tags/20260526.0.tar.gz
          6e1aee535473414164bf83e4ebc40240dec71a4701f8a642d906e95bea1aea0c)
pipit_pin(cli11 BSD-3-Clause ${github}/CLIUtils/CLI11/archive/v2.7.2.tar.gz
          46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da)
pipit_pin(doctest MIT ${github}/onqtam/doctest/archive/v2.5.2.zip
          988fd276cd1c2786790776cd8d9715766d21b45718256bff123a30379a6352a7)
pipit_pin(flatbuffers Apache-2.0 ${github}/google/flatbuffers/archive/v25.12.19.tar.gz
          f81c3162b1046fe8b84b9a0dbdd383e24fdbcf88583b9cb6028f90d04d90696a)
pipit_pin(fmt MIT ${github}/fmtlib/fmt/archive/12.2.0.tar.gz
          8b852bb5aa6e7d8564f9e81394055395dd1d1936d38dfd3a17792a02bebd7af0)
pipit_pin(highway "Apache-2.0 OR BSD-3-Clause" ${github}/google/highway/archive/refs/tags/1.4.0.tar.gz
          e72241ac9524bb653ae52ced768b508045d4438726a303f10181a38f764a453c)
pipit_pin(json MIT ${github}/nlohmann/json/archive/v3.12.0.tar.gz
          4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187)
pipit_pin(mimalloc MIT ${github}/microsoft/mimalloc/archive/v3.4.1.tar.gz
          37107a52c16baa80c5f74861dddda7b27bb9949e41a6637691867a94c88ca446)
pipit_pin(onednn Apache-2.0 ${github}/oneapi-src/oneDNN/archive/v3.13.4.tar.gz
          1e9a4d8dbca13260344931540ad6f0f67dad781d6ca5b75d942fbf6fc3397696)
pipit_pin(onnx Apache-2.0 ${github}/onnx/onnx/archive/v1.22.0.tar.gz
          70bb8b25cf31ea9b1d9f94baacfdc8c4fa27a760f9a10f5d93881bc9eede5fbc)
pipit_pin(protobuf BSD-3-Clause ${github}/protocolbuffers/protobuf/archive/refs/tags/v35.1.tar.gz
          22775f9376938295efa2d59a59bde4cd075a42df5a9b4d27aa9b99fa6a413bd2)
pipit_pin(utf8cpp BSL-1.0 ${github}/nemtrif/utfcpp/archive/v4.09.tar.gz
          0902218f606e942ccc10724df8a988fc993c12da4b3adeace28a7f0211970e08)
pipit_pin(xxhash BSD-2-Clause ${github}/Cyan4973/xxHash/archive/v0.8.3.tar.gz
          aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80)

# The generated header is for this very version.
pipit_use_headers(flatbuffers flatbuffers/base.h "^25\\.12\\.19$" include)
pipit_use_headers(xxhash xxhash.h "^0\\.8" .)
if(pipit_has_os)
  # Highway's headers are enough: the context, not Highway's library, picks the instruction set.
  pipit_use_headers(highway hwy/base.h "^1\\.[4-9]" .)
endif()

# oneDNN takes a quarter of an hour to build, so it is fetched only when it is asked for.
set(has_onednn OFF)
if(NOT CMAKE_CROSSCOMPILING AND NOT DEFINED PIPIT_ONEDNN)
  find_package(dnnl 3.13 CONFIG QUIET)
  if(dnnl_FOUND AND DNNL_CPU_THREADING_RUNTIME STREQUAL "THREADPOOL")
    set(has_onednn ON)
  endif()
endif()
option(PIPIT_ONEDNN "Build the oneDNN context and kernels" ${has_onednn})
if(PIPIT_ONEDNN)
  pipit_use_package(onednn DNNL::dnnl FIND dnnl 3.13
    SET DNNL_LIBRARY_TYPE=STATIC DNNL_CPU_RUNTIME=THREADPOOL DNNL_ENABLE_WORKLOAD=INFERENCE
        DNNL_ENABLE_PRIMITIVE=BINARY,CONVOLUTION,DECONVOLUTION,ELTWISE,LAYER_NORMALIZATION,MATMUL,POOLING,REDUCTION,REORDER,SOFTMAX
        ONEDNN_BUILD_GRAPH=OFF DNNL_ENABLE_ITT_TASKS=OFF DNNL_ENABLE_JIT_PROFILING=OFF)
  if(NOT TARGET DNNL::dnnl)
    add_library(DNNL::dnnl ALIAS dnnl)
  endif()
endif()

if(PIPIT_APPS OR PIPIT_CAMERA)
  pipit_use_package(cli11 CLI11::CLI11 FIND CLI11 2.6)
  pipit_use_package(fmt fmt::fmt FIND fmt 11)
  pipit_use_package(json nlohmann_json::nlohmann_json FIND nlohmann_json 3.11)
  pipit_use_package(mimalloc mimalloc FIND mimalloc 3
    SET MI_OVERRIDE=OFF MI_BUILD_SHARED=OFF MI_BUILD_OBJECT=OFF MI_BUILD_TESTS=OFF)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(ImageMagick REQUIRED IMPORTED_TARGET Magick++>=6.9.11)
  # It is ImageMagick's own TIFF codec, and comes with it.
  find_package(TIFF 4.5 REQUIRED)
endif()

if(PIPIT_APPS)
  pipit_use_headers(utf8cpp utf8.h ".*" source)
  pipit_use_package(abseil absl::strings FIND absl SET ABSL_PROPAGATE_CXX_STD=ON)
  # Distributions often install it without a CMake package.
  find_package(Protobuf CONFIG QUIET)
  if(NOT Protobuf_FOUND)
    find_package(Protobuf MODULE QUIET)
  endif()
  pipit_use_package(protobuf protobuf::libprotobuf FIND Protobuf
    SET protobuf_BUILD_TESTS=OFF protobuf_INSTALL=OFF protobuf_WITH_ZLIB=OFF)
  pipit_use_package(onnx ONNX::onnx FIND ONNX 1.22 SET ONNX_INSTALL=OFF ONNX_GEN_PB_TYPE_STUBS=OFF)
  if(NOT TARGET ONNX::onnx)
    add_library(ONNX::onnx ALIAS onnx)
    add_library(ONNX::onnx_proto ALIAS onnx_proto)
  endif()
endif()

if(PIPIT_TESTS)
  pipit_use_package(doctest doctest::doctest FIND doctest 2.4 SET DOCTEST_WITH_MAIN_IN_STATIC_LIB=OFF)
endif()
