# The boards: the files to order them with, and their pictures.

HW := $(BUILD)/hw
# Debian's own, since that is the one that sees Debian's numpy.
HW_PYTHON := /usr/bin/python3
KICAD := mk/setup/kicad

.PHONY: hw hw-pictures
hw: ## write the boards' Gerbers, schematics and bill of materials to build/hw
	mk/setup/install-packages hw
	mkdir -p $(HW)
	for board in box adapter; do $(KICAD) hw/scripts/export $$board $(HW) >/dev/null || exit; done
	$(HW_PYTHON) hw/scripts/bom.py $(HW) >$(HW)/cost.md

needs-hw: hw

hw-pictures: ## draw the manual's pictures of the boards again
	$(HW_PYTHON) hw/scripts/breadboard.py >docs/images/breadboard.svg
	$(KICAD) kicad-cli pcb render --width 1100 --height 880 --zoom 1.08 --background opaque \
		--output docs/images/box.png hw/box/box.kicad_pcb >/dev/null
	$(KICAD) kicad-cli pcb render --width 400 --height 700 --zoom 0.9 --background opaque \
		--output docs/images/adapter.png hw/adapter/adapter.kicad_pcb >/dev/null
