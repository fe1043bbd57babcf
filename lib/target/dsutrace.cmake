# SPDX-License-Identifier: MIT
#
# Include this file, and call one of its functions. With -finstrument-functions add
# DSU_FUNCTION_SOURCES to the target's sources, and for <epapi.h> add EPAPI_SOURCES.

option(DSU_TRACE_DISABLE "Compile the soft DSU and every tracepoint away" OFF)

set(DSU_FUNCTION_SOURCES "${CMAKE_CURRENT_LIST_DIR}/dsu_functions.c")
file(GLOB EPAPI_SOURCES "${CMAKE_CURRENT_LIST_DIR}/epapi/*.c")

# Makes the soft DSU a static library. Each target that links it, also through an INTERFACE target,
# is compiled with the port. The library needs the core's flags and the port's include folders, as
# any other does.
function(dsutrace_add_library name port)
	add_library(${name} STATIC)
	dsutrace_add(${name} "${port}")
endfunction()

# Compiles the soft DSU into an executable or a library, with that target's own flags.
function(dsutrace_add target port)
	get_target_property(type ${target} TYPE)
	if(type STREQUAL "INTERFACE_LIBRARY")
		dsutrace_add_library(${target}_dsutrace "${port}")
		target_link_libraries(${target} INTERFACE ${target}_dsutrace)
		return()
	endif()

	get_filename_component(port "${port}" ABSOLUTE)
	target_sources(${target} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/dsu_soft.c")
	target_include_directories(${target} SYSTEM PUBLIC "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include")
	target_compile_definitions(${target} PUBLIC DSU_PORT="${port}")
	if(DSU_TRACE_DISABLE)
		target_compile_definitions(${target} PUBLIC DSU_TRACE_DISABLE)
	endif()
endfunction()
