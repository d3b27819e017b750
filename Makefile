SHELL := bash
RUN := source scripts/env.bash &&
LOOPBACK := $(RUN) bash scripts/loopback.bash
VERSIONS := $(basename $(notdir $(wildcard requirements/versions/*.txt)))

# Libraries are installed without bytecode, which Python must then be free to keep.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: build demo test test-with-ros test-versions lint bench clean

build:
	@bash scripts/setup.bash

demo: build
	@$(LOOPBACK) python scripts/demo.py out/demo.png

test:
	@$(MAKE) --no-print-directory --jobs 4 --keep-going test-with-ros test-versions
	@cat $(VERSIONS:%=.build/versions/%/outcome)

# TESTS=test/io runs only those, here and in test-versions.
test-with-ros: lint
	$(LOOPBACK) pytest -n 2 --dist loadfile -m 'not browser' $(TESTS)

test-versions: $(VERSIONS:%=test-on-%)

# With nice, these fill the time in which the set-up and the tests with ROS leave a core idle.
test-on-%: .build/uv/bin/uv
	@nice bash scripts/test_versions.bash $* $(TESTS)

# It installs a set of versions in a fifth of pip's CPU time.
.build/uv/bin/uv:
	@$${PYTHON:-python3} -m venv .build/uv
	@.build/uv/bin/pip install --quiet --disable-pip-version-check uv==0.14.0

lint: build
	$(RUN) ruff check . && ruff format --check . && mypy && lint-imports

# BENCH=speed or BENCH=hdr runs only the benchmarks with that word in their name.
bench: build
	@for script in benchmarks/*_speed.py benchmarks/*_accuracy.py benchmarks/endurance.py; do \
	  [[ $${script##*/} == *"$(BENCH)"* ]] || continue; \
	  ($(LOOPBACK) env PYTHONPATH="scripts:$$PYTHONPATH" python "$$script") || exit; \
	done

clean:
	rm -rf .build
