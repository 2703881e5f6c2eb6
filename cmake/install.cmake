# The program and its completions are all there is to install: its data files are inside it.
include(GNUInstallDirs)
set(GPU_STACK_LICENSES "" CACHE PATH "The licences of statically linked libraries, to install with the program")

if(SKBUILD)
  set(programs ${SKBUILD_SCRIPTS_DIR})
  set(licenses ${SKBUILD_METADATA_DIR}/licenses)
  set(shared ${SKBUILD_DATA_DIR}/share)
else()
  set(programs ${CMAKE_INSTALL_BINDIR})
  set(licenses ${CMAKE_INSTALL_DOCDIR}/licenses)
  set(shared ${CMAKE_INSTALL_DATADIR})
endif()

install(TARGETS gpustack DESTINATION ${programs})

# A hard link: a wheel cannot hold a symbolic one, and this name must outlive another project's `gpustack`.
install(CODE "
  cmake_path(APPEND CMAKE_INSTALL_PREFIX \"${programs}\" OUTPUT_VARIABLE folder)
  set(copy \"\$ENV{DESTDIR}\${folder}/gpu-stack\")
  message(STATUS \"Installing: \${copy}\")
  file(CREATE_LINK \"\$ENV{DESTDIR}\${folder}/gpustack\" \"\${copy}\" COPY_ON_ERROR)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${folder}/gpu-stack\")")

# These ask the program at each Tab, so a cross build need not run it. bash and fish look for a command's name.
install(FILES cli/shells/gpustack.zsh DESTINATION ${shared}/zsh/site-functions RENAME _gpustack)
foreach(name gpustack gpu-stack)
  install(FILES cli/shells/gpustack.bash DESTINATION ${shared}/bash-completion/completions RENAME ${name})
  install(FILES cli/shells/gpustack.fish DESTINATION ${shared}/fish/vendor_completions.d RENAME ${name}.fish)
endforeach()

if(GPU_STACK_LICENSES)
  install(DIRECTORY ${GPU_STACK_LICENSES}/ DESTINATION ${licenses})
endif()
