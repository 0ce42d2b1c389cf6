PYTHON ?= python3
BIN := .venv/bin
# The commit of the last release, which `make bench` compares with.
RELEASED ?= c3b7c9c

# Programs that are not Python packages, each with its package on conda-forge.
SERVERS ?= etcd:etcd postgres:postgresql weed:seaweedfs
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: demo test lint stubs languages cluster chaos bench servers compiled

demo: .venv/installed
	$(BIN)/agency demo agency-runs/demo-sales.csv
	$(BIN)/agency run "Which three categories grew the fastest in 2024?" \
		-i agency-runs/demo-sales.csv --out agency-runs/demo-answer
	$(BIN)/agency run "And only in the West?" --after last --out agency-runs/demo-follow-up
	$(BIN)/agency run "Find unusual month-on-month and year-on-year swings in sales and write a report with charts" \
		-i agency-runs/demo-sales.csv --out agency-runs/demo

test: .venv/installed-dev servers .tools/lib/node_modules/axe-core compiled
	$(BIN)/pytest -n 4 --dist loadgroup

cluster: .venv/installed-dev servers
	@$(BIN)/python -m cluster $(OPTIONS)

chaos: .venv/installed-dev servers
	$(BIN)/python -m cluster.chaos $(OPTIONS)

bench: .venv/installed-dev servers .peers/installed .peers/released/installed compiled
	@scripts/servers.sh temporal:temporalio-cli
	PATH="$$PATH:/usr/sbin:$(CURDIR)/.peers/node_modules/@restatedev/restate-server-linux-x64/bin" \
		$(BIN)/python bench/publish.py --peers-python $(CURDIR)/.peers/bin/python \
		--released $(CURDIR)/.peers/released/bin/agency $(OPTIONS)

.peers/installed: bench/requirements.txt
	$(PYTHON) -m venv .peers
	.peers/bin/python -m pip install --quiet -r bench/requirements.txt
	npm install --silent --ignore-scripts --prefix .peers @restatedev/restate-server@1.8.1
	@touch $@

.peers/released/installed: | .peers/installed
	$(PYTHON) -m venv .peers/released
	git archive --output .peers/released/source.tar $(RELEASED)
	.peers/released/bin/python -m pip install --quiet .peers/released/source.tar
	@touch $@

# Where Python is told to write no bytecode, each of the many processes would compile it anew.
compiled: .venv/installed-dev
	@$(BIN)/python -m compileall -q sdk kit registry services teams cli cluster

servers:
	@scripts/servers.sh $(SERVERS)

# Without npm, the tests that need it are skipped.
.tools/lib/node_modules/axe-core: | servers
	-npm install --silent --global --ignore-scripts --prefix .tools axe-core@4.14.1

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy -p cluster
	$(BIN)/lint-imports
	$(BIN)/python scripts/stubs.py --check
	$(BIN)/python scripts/api_reference.py --check

stubs: .venv/installed-dev
	$(BIN)/python scripts/stubs.py
	$(BIN)/python scripts/api_reference.py

languages:
	cd examples/typescript && npm install --silent && npm run --silent build
	examples/go/debian.sh

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Agency needs Python 3.11 or newer. Name one with: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	@touch $@ .venv/installed
