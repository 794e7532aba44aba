cmake_minimum_required(VERSION 3.18)
project(consumer CXX)

find_package(gamhal 0.1 REQUIRED)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE gamhal::gamhal gamhal::reference)
