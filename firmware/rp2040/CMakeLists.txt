cmake_minimum_required(VERSION 3.13)

set(PAPERS_USB_VID 0x1209 CACHE STRING "USB vendor ID")
set(PAPERS_USB_PID 0x0001 CACHE STRING "USB product ID")
set(PAPERS_USB_E15 1 CACHE STRING "1 to work round erratum E15, which a Pi 4 as USB host needs")
set(PICO_BOARD pico CACHE STRING "Board")
set(PICO_NO_PICOTOOL 1)
set_property(GLOBAL PROPERTY RULE_MESSAGES OFF)

if(NOT PICO_SDK_PATH)
    set(PICO_SDK_PATH $ENV{PICO_SDK_PATH})
endif()
include(${PICO_SDK_PATH}/pico_sdk_init.cmake)
project(papers C CXX ASM)
if(PICO_SDK_VERSION_STRING VERSION_LESS 2.1.1)
    message(FATAL_ERROR "200 MHz needs Pico SDK 2.1.1; this is ${PICO_SDK_VERSION_STRING}")
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
pico_sdk_init()

get_filename_component(top ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
file(GLOB sources CONFIGURE_DEPENDS *.c ${top}/firmware/engine/*.c
    ${top}/firmware/engine/link/*.c)
list(FILTER sources EXCLUDE REGEX "/crc.c$") # sniffer.c does its job
file(GLOB programs CONFIGURE_DEPENDS *.pio)

add_executable(papers ${sources} copy.S)
target_link_options(papers PRIVATE LINKER:--wrap=memcpy LINKER:--wrap=dcd_event_handler)
foreach(program ${programs})
    pico_generate_pio_header(papers ${program})
endforeach()
# Thumb-1 can hardly use the high registers, and GCC loses more moving values through them than it
# does with the stack. The passes that are off keep values alive for longer than it has registers.
set(options -O2 -ffixed-r8 -ffixed-r9 -ffixed-r10 -ffixed-r11 -ffixed-ip -fno-caller-saves
    -fno-tree-ter -fno-tree-pre -fno-ivopts -fno-expensive-optimizations -fno-jump-tables
    -Wall -Wextra -Werror)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${options}")
# What no operation waits for is kept small, for RAM and for the flash's cache.
set(cold membership.c joining.c absentees.c status.c tombstones.c)
list(TRANSFORM cold PREPEND ${top}/firmware/engine/)
set_property(SOURCE ${cold} APPEND PROPERTY COMPILE_OPTIONS -Os)
# TinyUSB copies every packet with a loop over its bytes.
set_property(SOURCE ${PICO_TINYUSB_PATH}/src/portable/raspberrypi/rp2040/rp2040_usb.c
    APPEND PROPERTY COMPILE_OPTIONS -O3 -funroll-loops)
# Or a loop over a few structures becomes newlib's memmove, which takes a byte at a time.
set_property(SOURCE ${top}/firmware/engine/result.c
    APPEND PROPERTY COMPILE_OPTIONS -fno-tree-loop-distribute-patterns)
target_include_directories(papers PRIVATE . ${top} ${top}/include ${top}/firmware)
target_link_libraries(papers pico_runtime pico_bootrom pico_unique_id hardware_dma hardware_pio
    hardware_pwm hardware_timer hardware_watchdog tinyusb_device)
target_compile_definitions(papers PRIVATE
    SYS_CLK_MHZ=200
    ENGINE_SENDS_AT_ONCE
    PICO_HEAP_SIZE=0
    PICO_STACK_SIZE=0x1000
    PICO_TIME_DEFAULT_ALARM_POOL_DISABLED=1
    TUD_OPT_RP2040_USB_DEVICE_UFRAME_FIX=0 # usb_frame.c does its job
    PAPERS_USB_E15=${PAPERS_USB_E15}
    PAPERS_USB_VID=${PAPERS_USB_VID}
    PAPERS_USB_PID=${PAPERS_USB_PID})

# Code in RAM never waits for flash. Leaving the boot ROM's routines alone lets the emulator, which
# has no copy of that ROM, run this very image.
pico_set_binary_type(papers copy_to_ram)
pico_set_float_implementation(papers compiler)
pico_set_double_implementation(papers compiler)
pico_set_mem_ops_implementation(papers compiler)
pico_set_printf_implementation(papers none)
set_target_properties(papers PROPERTIES PICO_TARGET_BIT_OPS_IMPL pico_bit_ops_compiler)
pico_set_program_name(papers PAPERS)
target_compile_definitions(papers PRIVATE PICO_NO_BI_PROGRAM_BUILD_DATE=1 PICO_PANIC_FUNCTION=)

# The SDK's linker script, with cold.ld ahead of the rules that would take its code to RAM.
set(sdk_script ${PICO_LINKER_SCRIPT_PATH}/memmap_copy_to_ram.ld)
file(READ ${sdk_script} script)
file(READ cold.ld cold_section)
set(anchor "    .rodata : {")
if(NOT script MATCHES "${anchor}")
    message(FATAL_ERROR "${sdk_script} has no .rodata section to put cold.ld before")
endif()
string(REPLACE "${anchor}" "${cold_section}${anchor}" script "${script}")
file(GENERATE OUTPUT papers.ld CONTENT "${script}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cold.ld)
set_property(TARGET papers APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/papers.ld)
pico_set_linker_script(papers ${CMAKE_CURRENT_BINARY_DIR}/papers.ld)
pico_add_map_output(papers)
