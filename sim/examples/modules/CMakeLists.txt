cmake_minimum_required(VERSION 3.22)
project(example_modules CXX)

find_package(nicasim REQUIRED COMPONENTS testbed)
nicasim_module(shaper shaper.cpp)
nicasim_module(banked_dram banked_dram.cpp)
