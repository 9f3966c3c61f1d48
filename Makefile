PYTHON ?= python3
BIN := .venv/bin
# Modules are compiled when first imported, and kept. Compiling them all doubles the set-up.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
QUICK := tests/core tests/owner/test_ledger.py tests/test_layers.py \
	$(addprefix tests/audit/test_,echo.py styles.py verify.py)
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo quick test lint docs pins

demo: .venv/demo.done
	$(BIN)/python examples/demo.py

quick: .venv/test.done
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 -m 'not models' $(QUICK)

test: .venv/test.done
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: .venv/test.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/test.done
	$(BIN)/mkdocs build

# Pins whatever a fresh environment resolves to.
pins:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/pip install --quiet --upgrade pip
	build/pins/bin/pip install --quiet $$(grep '^torch==' constraints.txt) -e '.[all]' --group test
	build/pins/bin/pip freeze --all --exclude-editable | sed 's/+cpu$$//' > constraints.txt

.venv/pip.done: constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --upgrade pip
	touch $@

.venv/demo.done: .venv/pip.done pyproject.toml
	$(INSTALL) --editable '.[local,langchain,llamaindex]' --group demo
	touch $@

.venv/test.done: .venv/pip.done pyproject.toml
	$(INSTALL) --editable '.[all]' --group test
	touch $@ .venv/demo.done
