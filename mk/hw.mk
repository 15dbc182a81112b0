# The boards: the files to order them with, and their pictures.

HW := $(BUILD)/hw
# Debian's own, since that is the one that sees Debian's numpy.
HW_PYTHON := /usr/bin/python3
KICAD := mk/setup/kicad

.PHONY: hw hw-cables hw-pictures
hw: ## write the files that order the boards, assembled, to build/hw
	mk/setup/install-packages hw
	mkdir -p $(HW)
	for board in box adapter; do $(KICAD) hw/scripts/export $$board $(HW) >/dev/null || exit; done
	$(HW_PYTHON) hw/scripts/bom.py $(HW) >$(HW)/cost.md

needs-hw: hw

hw-cables: ## simulate the cables, and write hw/cables.json again
	mk/setup/install-packages hw
	$(HW_PYTHON) hw/scripts/simulate.py --save

hw-pictures: ## draw the manual's pictures of the boards again
	$(HW_PYTHON) hw/scripts/breadboard.py >docs/images/breadboard.svg
	$(KICAD) kicad-cli pcb render --width 1000 --height 900 --background opaque \
		--output docs/images/box.png hw/box/box.kicad_pcb >/dev/null
	$(KICAD) kicad-cli pcb render --width 700 --height 600 --background opaque \
		--output docs/images/adapter.png hw/adapter/adapter.kicad_pcb >/dev/null
