VENV ?= .venv
WHEELS ?= jazzy
PYTHON = $(VENV)/bin/python
ifndef ROS_DISTRO
export AMENT_PREFIX_PATH = $(abspath $(VENV))
endif

.PHONY: setup demo test lint test-newest

setup: $(VENV)/.setup

$(VENV)/.setup: scripts/setup.sh scripts/requirements/$(WHEELS).txt
	scripts/setup.sh $(VENV) $(WHEELS)
	touch $@

$(VENV)/.test: $(VENV)/.setup scripts/requirements/test.txt
	$(PYTHON) -m pip install -q -r scripts/requirements/test.txt colcon-ros colcon-bash colcon-recursive-crawl \
		"numpy==$$($(PYTHON) -c 'import numpy; print(numpy.__version__)')"
	scripts/build_messages.sh $(VENV)
	touch $@

# SOURCE reaches the shell as a variable, so any character may stand in the path.
demo: override export DEMO_SOURCE := $(value SOURCE)
unexport SOURCE
demo: setup
	$(PYTHON) -m ctx_priming_ros.nodes.demo --out out/demo --source="$$DEMO_SOURCE"

test: $(VENV)/.test
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(PYTHON) -m pytest

lint: $(VENV)/.test
	$(PYTHON) -m pip install -q -r scripts/requirements/lint.txt
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

# The ROS-free tests, on an installed wheel and the newest libraries from PyPI.
test-newest: setup
	/usr/bin/python3 -m venv .venv-newest
	touch .venv-newest/COLCON_IGNORE
	rm -rf build/lib
	.venv-newest/bin/pip install -q --upgrade --upgrade-strategy eager . supervision -r scripts/requirements/test.txt
	env -u PYTHONPATH .venv-newest/bin/pytest --ignore test/nodes
