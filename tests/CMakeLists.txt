add_subdirectory(fuzz)

# Optimising the tests themselves would double the time to build them.
add_compile_options(-O0)

# One test program for each source folder that has C++ tests: tests/specs/ becomes specs_test.
add_custom_target(unit_tests)
foreach(folder base system specs platforms resolver wheels indexes recipes runtime project uv workflows)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(sources)
    add_executable(${folder}_test ${sources})
    target_link_libraries(${folder}_test PRIVATE ${folder} GTest::gtest_main)
    target_compile_definitions(${folder}_test PRIVATE SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
    add_dependencies(unit_tests ${folder}_test)
    add_test(NAME ${folder} COMMAND ${folder}_test)
  endif()
endforeach()

add_executable(specs_answers specs/answers.cpp)
target_link_libraries(specs_answers PRIVATE platforms)
