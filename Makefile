# Each target installs what it lacks, builds, and runs.
FOLDERS = ir runtime sim launch cuda_backend verify cli tests bench
SOURCES = $(shell find $(FOLDERS) -name '*.cpp' -o -name '*.cu' -o -name '*.h')
TOOLS = build/tools/bin
CORES = $(shell getconf _NPROCESSORS_ONLN)
PLANS ?= cases/reshard

MAKEFLAGS += --no-print-directory

.PHONY: build demo test test-long gpu-bundle gpu-test bench lint format

build:
	@scripts/install-packages
	cmake --preset default
	cmake --build --preset default --parallel $(CORES) --target $(or $(TARGET),all)

demo: TARGET = programs
demo: build
	build/shardproof verify cases/reshard/dtensor_rows_to_columns.shard \
	                        cases/reshard/dtensor_flattened_gather.shard
	build/shardproof parity cases/moe/dropless.shard cases/context_parallel/ring.shard \
	                        --report build/parity.html
	@echo "The parity report is build/parity.html"

test: build
	ctest --preset default --parallel $(CORES)

test-long: build
	SHARDPROOF_CASES=10000 build/tests/properties_tests
	SHARDPROOF_CASES=10000 build/tests/models_tests '[trains]'

gpu-bundle: build
	scripts/gpu_bundle.py build build/gpu-test

# With PREBUILT=FOLDER, it installs and builds nothing.
gpu-test: $(if $(PREBUILT),,gpu-bundle)
	$(or $(PREBUILT),build/gpu-test)/run

bench: build
	build/bench/verify_bench $(PLANS)

# clang-tidy gets the files that this machine builds, as it may lack CUDA or MPI.
lint: build $(TOOLS)/ruff
	@$(TOOLS)/clang-format --dry-run --Werror $(SOURCES)
	$(TOOLS)/ruff format --check scripts tests
	$(TOOLS)/ruff check scripts tests
	$(TOOLS)/mypy --strict scripts
	@printf '%s\n' $(filter %.cpp,$(SOURCES)) | grep -oFf - build/compile_commands.json | sort -u | \
	  xargs -P $(CORES) -n 1 $(TOOLS)/clang-tidy -p build --quiet

format: $(TOOLS)/ruff
	@$(TOOLS)/clang-format -i $(SOURCES)
	$(TOOLS)/ruff format scripts tests

$(TOOLS)/ruff: scripts/lint-requirements.txt
	@scripts/install-packages
	/usr/bin/python3 -m venv build/tools
	$(TOOLS)/pip install --quiet -r $<
	touch $@
