# cmake -S examples -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(BelvedereExamples C CXX)
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)

find_package(Belvedere 0.1 REQUIRED)

add_executable(level c/level.c)
target_link_libraries(level Belvedere::static)

find_package(Vulkan)
find_package(Threads)
if(Vulkan_FOUND)
  add_executable(shared_device c/shared_device.c)
  target_link_libraries(shared_device Belvedere::shared Vulkan::Vulkan Threads::Threads)
endif()

find_library(IRRLICHT Irrlicht)
if(IRRLICHT)
  add_executable(irrlicht cpp/irrlicht.cpp)
  target_link_libraries(irrlicht Belvedere::shared ${IRRLICHT})
endif()
