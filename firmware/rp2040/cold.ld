/*
 * What stays in flash, where a miss in the cache stalls the processor; the rest is copied to RAM.
 * No operation on an open group may come here. CMakeLists.txt puts this into the SDK's script.
 */
.cold : {
    /* Jobs and groups beginning and ending, and questions about them */
    */engine/joining.c.o*(.text* .rodata*)
    */engine/membership.c.o*(.text* .rodata*)
    */engine/tombstones.c.o*(.text* .rodata*)
    */engine/absentees.c.o*(.text* .rodata*)
    */engine/status.c.o*(.text.engine_status)

    /* USB enumeration and control requests */
    */usb_descriptors.c.o*(.text* .rodata*)
    */usbd_control.c.o*(.text* .rodata*)
    */usb_class.c.o*(.text.on_open .text.on_reset .text.on_control .text.on_box_request*)
    *(.text.tud_task_ext .text.dcd_edpt_open .text.usbd_open_edpt_pair .text.tu_edpt_validate .text.*edpt*_stall)

    /* Start-up: any function whose name ends in _init, and these parts of the SDK */
    *(.text.*_init)
    */hardware_claim/*(.text*)
    */hardware_clocks/*(.text*)
    */hardware_dma/*(.text.*claim*)
    */hardware_flash/*(.text*)
    */hardware_gpio/*(.text*)
    */hardware_irq/irq.c.o*(.text.irq_add_* .text.irq_set_exclusive_handler)
    */hardware_pio/*(.text.*claim* .text.*program* .text.*pindirs*)
    */hardware_vreg/*(.text*)
    */hardware_watchdog/*(.text.watchdog_enable .text.watchdog_reboot)
    */pico_runtime*/*(.text*)
    */pico_unique_id/*(.text*)
    . = ALIGN(4);
} > FLASH
