SHELL := bash
RUN := source scripts/env.bash &&
LOOPBACK := $(RUN) bash scripts/loopback.bash

.PHONY: build demo test test-versions lint bench clean

build:
	@bash scripts/setup.bash

demo: build
	@$(LOOPBACK) python scripts/demo.py out/demo.png

test: lint
	$(LOOPBACK) pytest -n 2 --dist loadfile

# TESTS=test/io runs only those.
test-versions: $(patsubst requirements/versions/%.txt,test-on-%,$(wildcard requirements/versions/*))

test-on-%: build
	@bash scripts/test_versions.bash $* $(TESTS)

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
