# SPDX-License-Identifier: MIT
# cmake -S . -B FOLDER -DKIT=/usr/local/share/dsutrace/target && cmake --build FOLDER

cmake_minimum_required(VERSION 3.17)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_C_FLAGS "-mcpu=cortex-m3 -mthumb -O2 -g -Wall -Wextra -ffreestanding -nostdlib")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(mps2 C)

add_executable(firmware.elf board.c ../start.c ../scheduler.c ../firmware.c)
target_link_options(firmware.elf PRIVATE
	"-T${PROJECT_SOURCE_DIR}/memory.ld" "-T${PROJECT_SOURCE_DIR}/../sections.ld")

include(${KIT}/dsutrace.cmake)
dsutrace_add(firmware.elf port.h)
