DIR ?= build/kl
PYTHON ?= python3
VENV ?= .venv

BIN := $(VENV)/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --dist worksteal

# Recipes read "$$DIR" from the environment, so that a folder's name is never shell text.
export DIR

.PHONY: all verilog regress report test acceptance lint route help trained simulators

all: report ## Train on the digits, write Verilog, verify it and report (the default)

verilog: trained ## Write DIR/rtl/
	@$(BIN)/shiftpair update "$$DIR" --until verilog

regress: simulators verilog $(VENV)/.dev ## Verify DIR/rtl/ afresh, and run every block's bench
	@$(BIN)/shiftpair verify "$$DIR"
	$(PYTEST) tests/hw tests/sim --junit-xml build/regress.xml

report: simulators trained ## Write DIR/report.html, verifying first if need be
	@$(BIN)/shiftpair update "$$DIR" --until report

test: simulators $(VENV)/.dev ## Run the tests
	$(PYTEST)

acceptance: simulators $(VENV)/.dev ## Install the wheel elsewhere, and hold full builds to their targets
	$(BIN)/pytest -m full_size

lint: $(VENV)/.dev ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

route: verilog $(VENV)/.synth ## Place and route DIR/rtl/ on an ECP5
	@$(BIN)/python bench/route_ecp5.py "$$DIR"

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-11s %s\n", $$1, $$2 }' Makefile
	@echo "DIR=folder picks the project (now $$DIR). One with no model yet is trained on the digits."

trained: $(VENV)/.base
	@test -e "$$DIR/network.npz" || $(BIN)/shiftpair train kl digits -o "$$DIR" >/dev/null

simulators: $(VENV)/.base
	@sh scripts/install-simulators.sh $(BIN)/python

$(VENV)/.base: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("shiftpair needs Python 3.11 or later: make PYTHON=python3.12")'
	@echo "Installing shiftpair into $(VENV)"
	@$(PYTHON) -m venv $(VENV)
	@$(PIP) --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.synth: $(VENV)/.%: $(VENV)/.base
	@echo "Installing the $* extra into $(VENV)"
	@$(PIP) --editable '.[$*]'
	@touch $@
