# Builds for the CPU in $RELEASE_CPU against the static libraries in $RELEASE_PREFIX, and no others.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR $ENV{RELEASE_CPU})
set(triplet ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
set(CMAKE_C_COMPILER ${triplet}-gcc)
set(CMAKE_CXX_COMPILER ${triplet}-g++)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

set(CMAKE_FIND_ROOT_PATH $ENV{RELEASE_PREFIX})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_LIBDIR} /nonexistent)

set(GPU_STACK_ARCHIVE_NEEDS "bz2=libbz2-dev;lzma=liblzma-dev;zstd=libzstd-dev" CACHE STRING "")

# Debian keeps OpenSSL's configuration header in a folder for each CPU.
set(flags "-isystem $ENV{RELEASE_PREFIX}/usr/include/${triplet} -ffunction-sections -fdata-sections")
string(APPEND flags " -fstack-protector-strong -D_FORTIFY_SOURCE=2")
set(CMAKE_C_FLAGS_INIT ${flags})
set(CMAKE_CXX_FLAGS_INIT ${flags})

# libgcc stays shared, as every system has it and the static one needs glibc 2.35.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static-libstdc++ -Wl,--gc-sections,--as-needed,-z,relro,-z,now")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # Grace systems run kernels with 64K pages.
  string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT " -Wl,-z,max-page-size=65536,-z,common-page-size=65536")
endif()

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${CMAKE_SYSTEM_PROCESSOR}-static -L /usr/${triplet})
endif()
