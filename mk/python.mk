# The Python package. `pip install .` runs `make python`, by way of wheel_backend.py, and packs it.

PYTHON ?= /usr/bin/python3
PYTHON_ROOT := $(BUILD)/python
PYTHON_PACKAGE := $(PYTHON_ROOT)/papers
PYTHON_MPI := $(if $(SHIMS),$(LOADER)) $(SHIMS) $(MPIBOX_PLUGINS)
PYTHON_CORE := $(BUILD)/obj/libpapers/python/_core.abi3.so
PYTHON_OBJECTS := $(call objects,$(wildcard libpapers/python/*.c))
PYTHON_CFLAGS = -isystem "$$("$(PYTHON)" -c 'import sysconfig; print(sysconfig.get_path("include"))')"

TIDY_FLAGS += $(PYTHON_CFLAGS)

$(PYTHON_OBJECTS): PART_CFLAGS = $(PYTHON_CFLAGS) -fvisibility=hidden -fno-plt

# An RPATH, unlike a RUNPATH, comes before another release's libpapers in $LD_LIBRARY_PATH.
$(call both_ways,$(PYTHON_CORE)): $(PYTHON_OBJECTS) $(SHARED_LIB)
	$(LINK_OBJECTS) -shared -Wl,--disable-new-dtags $(call rpath,/lib) $(SHARED_LIB)

.PHONY: python bench-python needs-python lint-python-package
# Its bin/ and lib/ are laid out as an installation's, so each program finds the others.
python: $(PYTHON_CORE) $(COMMAND) $(PYTHON_MPI) $(BENCH_PLUGINS) ## build the Python package, into build/python
	rm -rf $(PYTHON_PACKAGE)
	install -D -m 644 -t $(PYTHON_PACKAGE) \
		$(wildcard $(addprefix libpapers/python/papers/,*.py *.pyi py.typed)) $(PYTHON_CORE)
	install -D -t $(PYTHON_PACKAGE)/bin $(COMMAND)
	install -D -t $(PYTHON_PACKAGE)/lib/papers $(BROKER) $(TRACE_WRITER) $(BENCH_PLUGINS)
	install -m 644 -t $(PYTHON_PACKAGE)/lib $(BUILD)/lib/$(SONAME) $(PYTHON_MPI)
	! ls $(EMULATOR) >/dev/null 2>&1 || install -m 644 -t $(PYTHON_PACKAGE)/lib/papers $(EMULATOR)

needs-quick needs-python: python
# The package takes the emulator only if that is built by then.
python: $(if $(filter needs-%,$(MAKECMDGOALS)),emulator)
test-python: ## install the Python package with pip, from the tree, a wheel and an sdist

# The package is checked as it is installed, and the stub against the extension itself.
lint-python: lint-python-package
lint-python-package: python
	MYPYPATH=$(BUILD)/python $(PYTHON) -m mypy --strict --no-error-summary \
		--cache-dir $(BUILD)/mypy-package -p papers
	MYPYPATH=$(BUILD)/python $(PYTHON) -m mypy --strict --no-error-summary \
		--cache-dir $(BUILD)/mypy-package libpapers/python/*.py tests/libpapers/python/*.py \
		bench/beside_mpi4py.py
	cd $(BUILD)/python && $(PYTHON) -B -m mypy.stubtest --concise papers._core

bench-python: python ## a barrier and a sum in Python, beside mpi4py's in the same processes
	. tests/driver/mpi/launchers.sh && PYTHONPATH=$(BUILD)/python \
		$$openmpi 2 --bind-to core $(PYTHON) bench/beside_mpi4py.py
