# Each target installs what it lacks, builds, and runs.
SOURCES = $(shell find ir runtime sim verify cli tests bench -name '*.cpp' -o -name '*.h')
TOOLS = build/tools/bin
CORES = $(shell getconf _NPROCESSORS_ONLN)
PLANS ?= cases/reshard

.PHONY: build demo test test-long bench lint format

build:
	@scripts/install-packages
	cmake --preset default
	cmake --build --preset default --parallel $(CORES) --target $(or $(TARGET),all)

demo: TARGET = shardproof
demo: build
	build/shardproof verify cases/reshard/dtensor_rows_to_columns.shard \
	                        cases/reshard/dtensor_flattened_gather.shard

test: build
	ctest --preset default --parallel $(CORES)

test-long: build
	SHARDPROOF_CASES=10000 build/tests/properties_tests
	SHARDPROOF_CASES=10000 build/tests/models_tests '[trains]'

bench: build
	build/bench/verify_bench $(PLANS)

lint: build $(TOOLS)/ruff
	@$(TOOLS)/clang-format --dry-run --Werror $(SOURCES)
	$(TOOLS)/ruff format --check scripts tests
	$(TOOLS)/ruff check scripts tests
	$(TOOLS)/mypy --strict scripts
	@printf '%s\n' $(filter %.cpp,$(SOURCES)) | xargs -P $(CORES) -n 1 $(TOOLS)/clang-tidy -p build --quiet

format: $(TOOLS)/ruff
	@$(TOOLS)/clang-format -i $(SOURCES)
	$(TOOLS)/ruff format scripts tests

$(TOOLS)/ruff: scripts/lint-requirements.txt
	@scripts/install-packages
	/usr/bin/python3 -m venv build/tools
	$(TOOLS)/pip install --quiet -r $<
	touch $@
