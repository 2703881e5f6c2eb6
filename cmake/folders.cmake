# One static library for each source folder, with the folder's data files embedded in it.

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(settings SYSTEM INTERFACE ${TOML_INCLUDE} ${CLI11_INCLUDE} ${JSON_INCLUDE} ${XXHASH_INCLUDE})
# Designated initializers that leave members at their defaults are the house style.
target_compile_options(settings INTERFACE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                          $<$<BOOL:${GPU_STACK_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # When optimising, it sees overlapping copies in "text" + std::string.
  target_compile_options(settings INTERFACE $<$<CONFIG:Release>:-Wno-restrict>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_UNITY_BUILD)
  # It takes the sources that a unity source includes for headers.
  target_compile_options(settings INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()

# Defines gpustack::<folder>_files(), as base/embedded.h declares it. A file is named by its path
# below the folder, or by its bare name when the build made it.
function(embed_files folder)
  set(assembly "")
  set(declarations "")
  set(rows "")
  set(count 0)
  foreach(path IN LISTS ARGN)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/${folder} ${path})
    if(name MATCHES "^\\.\\./")
      get_filename_component(name ${path} NAME)
    endif()
    set(symbol embedded_${folder}_${count})
    math(EXPR count "${count} + 1")
    string(APPEND assembly ".globl ${symbol}, ${symbol}_end\n.hidden ${symbol}, ${symbol}_end\n"
                           "${symbol}:\n.incbin \"${path}\"\n${symbol}_end:\n")
    string(APPEND declarations "extern \"C\" const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND rows "{\"${name}\", {${symbol}, ${symbol}_end}},\n")
  endforeach()
  set(stem ${PROJECT_BINARY_DIR}/embedded/${folder})
  file(CONFIGURE OUTPUT ${stem}_data.s @ONLY
       CONTENT ".section .rodata\n@assembly@.section .note.GNU-stack,\"\",%progbits\n")
  file(CONFIGURE OUTPUT ${stem}_files.cpp @ONLY CONTENT "#include \"base/embedded.h\"\n@declarations@\
namespace gpustack {\nstd::vector<EmbeddedFile> @folder@_files() { return {\n@rows@}; }\n}\n")
  set_source_files_properties(${stem}_data.s PROPERTIES OBJECT_DEPENDS "${ARGN}")
  target_sources(${folder} PRIVATE ${stem}_data.s ${stem}_files.cpp)
endfunction()

function(add_folder folder)
  cmake_parse_arguments(ARG "" "" "USES;EMBEDS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  file(GLOB_RECURSE data CONFIGURE_DEPENDS ${folder}/*.toml ${folder}/*.py ${folder}/*.bin
       ${folder}/*.bash ${folder}/*.zsh ${folder}/*.fish)
  add_library(${folder} STATIC ${sources})
  target_link_libraries(${folder} PUBLIC settings ${ARG_USES} PRIVATE ${${folder}_LIBRARIES})
  embed_files(${folder} ${data} ${ARG_EMBEDS})
endfunction()
