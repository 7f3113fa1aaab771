# Multi-process tests for CTest. find_package(Nabe) includes this; docs/testing.md is the manual.

# nabe_job_test(NAME PROGRAM target [SHAPES ...] [TIME_LIMIT seconds] [ARGS ...] [ENV VAR=value ...])
# Runs any program as a job: a test NAME_SHAPE for each shape, with the label NAME.
function(nabe_job_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROGRAM;TIME_LIMIT" "SHAPES;ARGS;ENV")
  if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES OR NOT TARGET "${arg_PROGRAM}")
    message(FATAL_ERROR "The test ${name} takes PROGRAM with a target, and values after any of "
      "SHAPES, TIME_LIMIT, ARGS and ENV; it was given: ${ARGN}")
  endif()
  if(NOT DEFINED arg_SHAPES)
    set(arg_SHAPES 1 4 2x1 2x2)
  endif()
  if(NOT DEFINED arg_TIME_LIMIT)
    set(arg_TIME_LIMIT 120)
  endif()
  math(EXPR backstop "${arg_TIME_LIMIT} + 30")
  foreach(shape IN LISTS arg_SHAPES)
    set(test "${name}_${shape}")
    add_test(NAME "${test}" COMMAND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/testing/run-shape"
      "$<TARGET_FILE:Nabe::command>" "${shape}" "${arg_TIME_LIMIT}" "$<TARGET_FILE:${arg_PROGRAM}>"
      ${arg_ARGS})
    set_tests_properties("${test}" PROPERTIES LABELS "${name}" TIMEOUT "${backstop}"
      ENVIRONMENT "XML_OUTPUT_FILE=${CMAKE_CURRENT_BINARY_DIR}/${test}.xml;${arg_ENV}")
  endforeach()
endfunction()

# nabe_test(NAME SOURCES ... [LIBRARIES ...] [SHAPES ...] [TIME_LIMIT ...] [ARGS ...] [ENV ...])
# Builds NAME_program from GoogleTest cases, and runs it as nabe_job_test does.
function(nabe_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;SHAPES;TIME_LIMIT;ARGS;ENV")
  if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES OR NOT arg_SOURCES)
    message(FATAL_ERROR "The test ${name} takes SOURCES, and values after any of LIBRARIES, "
      "SHAPES, TIME_LIMIT, ARGS and ENV; it was given: ${ARGN}")
  endif()
  # The main is built here, so that it uses the project's own GoogleTest.
  if(NOT TARGET nabe_test_main)
    if(NOT TARGET GTest::gmock)
      find_package(GTest CONFIG REQUIRED)
    endif()
    set(kit "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/testing")
    add_library(nabe_test_main STATIC "${kit}/main.cc" "${kit}/report.cc")
    target_compile_features(nabe_test_main PUBLIC cxx_std_20)
    target_compile_definitions(nabe_test_main PUBLIC GASNET_PAR)
    target_link_libraries(nabe_test_main PUBLIC Nabe::nabe GTest::gmock GTest::gtest)
  endif()
  add_executable("${name}_program" ${arg_SOURCES})
  target_link_libraries("${name}_program" PRIVATE nabe_test_main ${arg_LIBRARIES})

  set(options)
  foreach(key SHAPES TIME_LIMIT ARGS ENV)
    if(DEFINED arg_${key})
      list(APPEND options ${key} "${arg_${key}}")
    endif()
  endforeach()
  nabe_job_test("${name}" PROGRAM "${name}_program" ${options})
endfunction()
