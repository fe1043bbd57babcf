# SPDX-License-Identifier: MIT
#
# Include this file, and call dsutrace_add(TARGET PORT-HEADER). With -finstrument-functions add
# DSU_FUNCTION_SOURCES to the target's sources, and for <epapi.h> add EPAPI_SOURCES.

set(DSU_FUNCTION_SOURCES "${CMAKE_CURRENT_LIST_DIR}/dsu_functions.c")
file(GLOB EPAPI_SOURCES "${CMAKE_CURRENT_LIST_DIR}/epapi/*.c")

function(dsutrace_add target port)
	get_filename_component(port "${port}" ABSOLUTE)
	target_sources(${target} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/dsu_soft.c")
	target_include_directories(${target} SYSTEM PUBLIC "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include")
	target_compile_definitions(${target} PUBLIC DSU_PORT="${port}")
endfunction()
