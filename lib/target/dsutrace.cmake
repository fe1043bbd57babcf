# SPDX-License-Identifier: MIT
#
# Include this file, and call dsutrace_add(TARGET PORT-HEADER).

function(dsutrace_add target port)
	get_filename_component(port "${port}" ABSOLUTE)
	target_sources(${target} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/dsu_soft.c")
	target_include_directories(${target} SYSTEM PUBLIC "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include")
	target_compile_definitions(${target} PUBLIC DSU_PORT="${port}")
endfunction()
