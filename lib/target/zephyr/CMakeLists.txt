# SPDX-License-Identifier: MIT

get_filename_component(kit "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)

if(NOT CONFIG_DSUTRACE)
	# The application's tracepoints compile away, unless it adds the kit by itself and has callbacks of its own.
	if(NOT CONFIG_TRACING_USER)
		zephyr_include_directories("${kit}/include")
		zephyr_compile_definitions(DSU_TRACE_DISABLE)
	endif()
	return()
endif()

if(NOT CONFIG_TRACING_NONE)
	message(FATAL_ERROR "CONFIG_DSUTRACE needs the kernel's tracing hooks for itself, but another format is set. "
		"Remove CONFIG_TRACING_USER, CONFIG_TRACING_CTF, CONFIG_SEGGER_SYSTEMVIEW or the like.")
endif()
if(CONFIG_CMAKE_LINKER_GENERATOR)
	message(FATAL_ERROR "CONFIG_DSUTRACE adds to Zephyr's linker script. Remove CONFIG_CMAKE_LINKER_GENERATOR.")
endif()

# Our <zephyr/tracing/tracing.h> must be found before Zephyr's, which it then includes.
target_include_directories(zephyr_interface BEFORE INTERFACE "${CMAKE_CURRENT_LIST_DIR}/include")
zephyr_include_directories("${kit}/include")
zephyr_compile_definitions(DSU_PORT="dsutrace/zephyr_port.h")
if(CONFIG_DSUTRACE_PORT)
	get_filename_component(port "${CONFIG_DSUTRACE_PORT}" ABSOLUTE BASE_DIR "${APPLICATION_SOURCE_DIR}")
	if(NOT EXISTS "${port}")
		message(FATAL_ERROR "CONFIG_DSUTRACE_PORT names ${port}, which does not exist. "
			"Correct the path, or leave it empty.")
	endif()
	zephyr_compile_definitions(DSU__ZEPHYR_USER_PORT="${port}")
endif()

zephyr_library_named(dsutrace)
zephyr_library_sources("${kit}/dsu_soft.c" interrupts.c objects.c start.c threads.c timers.c)
zephyr_library_sources_ifdef(CONFIG_DSUTRACE_LINK_UART uart.c)
zephyr_linker_sources(SECTIONS sections.ld)

# Where Zephyr has no macro to define, the linker leads its calls of NAME to our __wrap_NAME.
function(dsutrace_wrap name)
	string(TOUPPER "DSU__WRAPS_${name}" macro)
	zephyr_library_compile_definitions(${macro})
	zephyr_link_libraries("-Wl,--wrap=${name}" "-Wl,--undefined=__wrap_${name}")
endfunction()

# Releases differ in what they trace, and vendors' trees differ from releases, so this asks the source.
function(dsutrace_wrap_unless_traced name source hook)
	file(STRINGS "${ZEPHYR_BASE}/${source}" calls REGEX "${hook}")
	if(NOT calls)
		dsutrace_wrap(${name})
	endif()
endfunction()

if(CONFIG_TRACING_ISR)
	if(CONFIG_RISCV OR CONFIG_CPU_CORTEX_M)
		dsutrace_wrap(sys_trace_isr_enter)
		dsutrace_wrap(sys_trace_isr_exit)
	elseif(CONFIG_ARM_CUSTOM_INTERRUPT_CONTROLLER)
		dsutrace_wrap(z_soc_irq_get_active)
		dsutrace_wrap(z_soc_irq_eoi)
	else()
		dsutrace_wrap(arm_gic_get_active)
		dsutrace_wrap(arm_gic_eoi)
	endif()
	if(CONFIG_CORTEX_M_SYSTICK)
		dsutrace_wrap_unless_traced(sys_clock_announce drivers/timer/cortex_m_systick.c sys_trace_isr_enter)
	endif()
endif()
if(CONFIG_TRACING_TIMER)
	dsutrace_wrap_unless_traced(z_add_timeout kernel/timer.c "k_timer, expiry")
endif()

if(CONFIG_DSUTRACE_LINK_UART)
	message(STATUS "dsutrace: events leave through a UART")
else()
	message(STATUS "dsutrace: events lie in memory, at the symbol dsu_zephyr_memory")
endif()
