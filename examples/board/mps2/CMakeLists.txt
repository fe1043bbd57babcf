# SPDX-License-Identifier: MIT
# cmake -S . -B FOLDER -DKIT=/usr/local/share/dsutrace/target && cmake --build FOLDER

cmake_minimum_required(VERSION 3.17)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_C_FLAGS "-mcpu=cortex-m3 -mthumb -O2 -g -Wall -Wextra -ffreestanding -nostdlib")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(mps2 C)

add_link_options("-T${PROJECT_SOURCE_DIR}/memory.ld" "-T${PROJECT_SOURCE_DIR}/../sections.ld")
set(sources board.c ../start.c ../scheduler.c ../firmware.c)
include(${KIT}/dsutrace.cmake)

# The host reads this one's events from the memory.
dsutrace_add_library(dsutrace port.h)
add_executable(firmware.elf ${sources})
target_link_libraries(firmware.elf PRIVATE dsutrace)

# This one sends them through the serial port.
dsutrace_add_library(dsutrace_serial serial_port.h)
add_executable(serial.elf ${sources})
target_link_libraries(serial.elf PRIVATE dsutrace_serial)

# This is the tutorial's. It is built only on request.
add_executable(deadline.elf EXCLUDE_FROM_ALL board.c ../start.c ../scheduler.c ../sync.c ../deadline.c)
target_link_libraries(deadline.elf PRIVATE dsutrace)
