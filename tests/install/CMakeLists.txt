# A user's project. -DKIT=ON adds tests that use the testing kit.
cmake_minimum_required(VERSION 4.4)
project(client C CXX)
find_package(Nabe 0.1 REQUIRED)
enable_testing()

add_executable(ring ring.c)
target_link_libraries(ring PRIVATE Nabe::static)
nabe_job_test(ring PROGRAM ring SHAPES 2x2)

add_executable(halo ../../tools/examples/halo.cc)
target_compile_features(halo PRIVATE cxx_std_23)
target_link_libraries(halo PRIVATE Nabe::nabe)
nabe_job_test(halo PROGRAM halo SHAPES 4 2x2)

if(KIT)
  nabe_test(kit SOURCES ../../tools/testing/sample_cases.cc SHAPES 1 4 2x2
    ARGS --gtest_filter=Passing.*)
endif()
