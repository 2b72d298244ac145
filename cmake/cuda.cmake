# Takes CUDA in when the toolkit and cuDNN's headers are there. Nothing of either is linked: the
# kernels are embedded as a fatbin, and the libraries are opened at run time.
if(PIPIT_CUDA OR NOT (DEFINED PIPIT_CUDA OR CMAKE_CROSSCOMPILING))
  # The workstation's toolkit serves any target.
  find_program(PIPIT_NVCC nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin NO_CMAKE_FIND_ROOT_PATH)
  cmake_path(GET PIPIT_NVCC PARENT_PATH toolkit)
  find_path(PIPIT_CUDA_INCLUDE_DIR cublas_v2.h HINTS ${toolkit}/../include ${toolkit}/../targets/x86_64-linux/include
            NO_CMAKE_FIND_ROOT_PATH)
  find_path(PIPIT_CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${PIPIT_CUDA_INCLUDE_DIR} NO_CMAKE_FIND_ROOT_PATH)
endif()
set(has_cuda OFF)
if(PIPIT_NVCC AND PIPIT_CUDA_INCLUDE_DIR AND PIPIT_CUDNN_INCLUDE_DIR)
  set(has_cuda ON)
endif()
option(PIPIT_CUDA "Build the CUDA context and kernels" ${has_cuda})
if(PIPIT_CUDA AND NOT has_cuda)
  message(FATAL_ERROR "CUDA needs nvcc and the headers of cuBLAS and cuDNN: set PIPIT_NVCC and "
                      "PIPIT_CUDNN_INCLUDE_DIR, or turn PIPIT_CUDA off")
endif()
if(NOT PIPIT_CUDA)
  return()
endif()

execute_process(COMMAND ${PIPIT_NVCC} --version OUTPUT_VARIABLE banner)
string(REGEX MATCH "release ([0-9]+)" banner "${banner}")
if(PIPIT_CUDA_MAJOR AND NOT CMAKE_MATCH_1 EQUAL PIPIT_CUDA_MAJOR)
  message(FATAL_ERROR "This target needs CUDA ${PIPIT_CUDA_MAJOR}, and ${PIPIT_NVCC} is of CUDA ${CMAKE_MATCH_1}: "
                      "set PIPIT_NVCC in a fresh build folder")
endif()

add_library(pipit_cuda_headers INTERFACE)
target_include_directories(pipit_cuda_headers SYSTEM INTERFACE ${PIPIT_CUDA_INCLUDE_DIR})
# Last, since it may be the workstation's /usr/include.
target_compile_options(pipit_cuda_headers INTERFACE -idirafter${PIPIT_CUDNN_INCLUDE_DIR})
target_link_libraries(pipit_cuda_headers INTERFACE ${CMAKE_DL_LIBS})

# Orin, H100 and Thor, as far as this nvcc knows them.
execute_process(COMMAND ${PIPIT_NVCC} --list-gpu-code OUTPUT_VARIABLE known)
string(REGEX MATCHALL "(87|90|110)" known "${known}")
set(PIPIT_CUDA_ARCHITECTURES "${known}" CACHE STRING "The GPUs to compile for; others compile the PTX on first use")

# Adds the kernels of `source` to `target`, as the array pipit_cuda_image.
function(pipit_embed_cuda target source)
  set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
  list(TRANSFORM PIPIT_CUDA_ARCHITECTURES PREPEND "sm_" OUTPUT_VARIABLE codes)
  list(JOIN codes "," codes)
  if(CMAKE_COMPILE_WARNING_AS_ERROR)
    set(strict --Werror all-warnings)
  endif()
  if(CMAKE_CROSSCOMPILING)
    # A fatbin has no host code, so nvcc needs none of NVIDIA's packages for the target.
    set(workstation --target-directory ${CMAKE_HOST_SYSTEM_PROCESSOR}-linux)
  endif()
  add_custom_command(
    OUTPUT ${fatbin}
    COMMAND ${PIPIT_NVCC} -fatbin -std=c++20 --expt-relaxed-constexpr --threads 2 ${strict}
            -ccbin ${CMAKE_CXX_COMPILER} ${workstation}
            -arch=compute_80 -code=compute_80,${codes}
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/runtime/include -isystem "$<TARGET_PROPERTY:pipit_flatbuffers_headers,INTERFACE_INCLUDE_DIRECTORIES>"
            -Xfatbin=-compress-all -MD -MF ${fatbin}.d -o ${fatbin} ${source}
    DEPFILE ${fatbin}.d
    COMMENT "Compiling the CUDA kernels for ${codes}"
    VERBATIM)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/image.cpp)
  file(CONFIGURE OUTPUT ${image} @ONLY CONTENT [=[
asm(R"(.pushsection .rodata.pipit_cuda_image, "a"
       .balign 16
       .globl pipit_cuda_image
       .hidden pipit_cuda_image
       pipit_cuda_image: .incbin "@fatbin@"
       .popsection)");
]=])
  set_source_files_properties(${image} PROPERTIES OBJECT_DEPENDS ${fatbin})
  target_sources(${target} PRIVATE ${image})
endfunction()
