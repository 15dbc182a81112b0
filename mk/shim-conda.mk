# The shim, as built for Debian's MPIs, under conda-forge's newer ones.

# Each of these loops over $mpis of tests/mpi/mpi.sh, and compiles its programs with mpi_cc.
SHIM_CONDA_TESTS += tests/mpi/conda.t tests/mpi/lifecycle.t tests/mpi/loading.t

HEAVY_TESTS += test-shim-conda

test-shim-conda: all $(BUILD)/tests/mpi/yield.so
	for mpi in mpich openmpi; do \
		home=$$(tools/setup/conda-mpi $$mpi) || exit; \
		[ -n "$$home" ] || { echo "$@: skipped, for lack of micromamba"; exit 0; }; \
		ln -sfn "$$home" $(BUILD)/conda-$$mpi; \
	done; \
	MPIS="conda-mpich conda-openmpi" $(call prove,$(SHIM_CONDA_TESTS))
