# Any 64-bit Arm Linux, with Debian's g++-aarch64-linux-gnu. PIPIT_SYSROOT, a copy of the board's root
# folder, is needed only for the camera samples.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
if(NOT CMAKE_CXX_COMPILER)
  set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
  set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
endif()

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PIPIT_SYSROOT)
if(PIPIT_SYSROOT)
  set(CMAKE_SYSROOT ${PIPIT_SYSROOT})
  set(libraries ${PIPIT_SYSROOT}/usr/lib/aarch64-linux-gnu)
  set(ENV{PKG_CONFIG_SYSROOT_DIR} ${PIPIT_SYSROOT})
  set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig:${PIPIT_SYSROOT}/usr/share/pkgconfig)
  set(ENV{PKG_CONFIG_PATH} "")
  # A distribution's cross compiler would take its own C library before the sysroot's.
  set(CMAKE_EXE_LINKER_FLAGS_INIT "-B${libraries} -L${libraries} -Wl,-rpath-link,${libraries} -Wl,--allow-shlib-undefined")
  set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
  foreach(kind LIBRARY INCLUDE PACKAGE)
    set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
  endforeach()
endif()
