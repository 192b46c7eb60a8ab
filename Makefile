# `make demo` and `make test` set up .venv on first use.
PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev
BIN := $(VENV)/bin
TORCH := torch==2.13.0
RLGRADE_TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: demo test test-slow test-ci test-thorough lint template bench

demo: $(VENV)/.installed
	@$(BIN)/python docs/demo.py

test: $(VENV)/.installed
	$(BIN)/pytest -q -n 2 --dist loadgroup -m 'not slow and not thorough'

test-slow: $(VENV)/.installed
	$(BIN)/pytest -q -n 2 --dist loadgroup -m 'slow and not thorough'

# Both of the above in one run, so that they share their assignments and judges.
test-ci: $(VENV)/.installed
	$(BIN)/pytest -q -n 2 --dist loadgroup -m 'not thorough'

test-thorough: $(VENV)/.installed
	$(BIN)/pytest -q -n 2 --dist loadgroup -m thorough

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

template: $(VENV)/.installed
	$(BIN)/python -m grader.authoring.generating.student_template

# The peers get an environment of their own, since Jupyter slows down every import beside it.
bench:
	@$(MAKE) --no-print-directory VENV=.venv-bench EXTRAS=bench .venv-bench/.installed
	.venv-bench/bin/python -m benchmarks $(ONLY)

# On Linux, torch's CPU build: from your own index if that has it, and otherwise from PyTorch's.
$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	[ "$$(uname)" != Linux ] \
		|| $(BIN)/pip install -q --no-deps '$(TORCH)+cpu' 2>/dev/null \
		|| $(BIN)/pip install -q --no-deps --index-url $(RLGRADE_TORCH_INDEX) '$(TORCH)'
	$(BIN)/pip install -q '$(TORCH)' -e '.[$(EXTRAS)]'
	touch $@
