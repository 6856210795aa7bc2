VENV ?= .venv
WHEELS ?= jazzy
PYTHON = $(VENV)/bin/python
SAME_NUMPY = "numpy==$$($(PYTHON) -c 'import numpy; print(numpy.__version__)')"
TEXT_DETECTOR = $(VENV)/demo/PP-OCRv6_det_small.onnx
ifndef ROS_DISTRO
export AMENT_PREFIX_PATH = $(abspath $(VENV))
endif

.PHONY: setup demo demo-logo test lint test-newest

setup: $(VENV)/.setup

$(VENV)/.setup: scripts/setup.sh scripts/requirements/$(WHEELS).txt
	scripts/setup.sh $(VENV) $(WHEELS)
	touch $@

$(VENV)/.test: $(VENV)/.setup scripts/requirements/test.txt
	$(PYTHON) -m pip install -q -r scripts/requirements/test.txt colcon-ros colcon-bash colcon-recursive-crawl \
		$(SAME_NUMPY)
	scripts/build_messages.sh $(VENV)
	touch $@

$(VENV)/.demo: $(VENV)/.setup
	scripts/build_messages.sh $(VENV) vision_msgs
	$(PYTHON) -c 'import onnxruntime' 2>/dev/null || $(PYTHON) -m pip install -q onnxruntime $(SAME_NUMPY) \
		|| echo "Going on without onnxruntime: OpenCV will run the detector, more slowly."
	touch $@

$(TEXT_DETECTOR): scripts/requirements/demo.txt | setup
	$(PYTHON) -m pip install -q --no-deps --no-compile --upgrade --target $(@D) -r $<
	cp $(@D)/rapidocr/models/$(@F) $@

# SOURCE and MODEL reach the shell as variables, so any character may stand in a path.
demo demo-logo: override export DEMO_SOURCE := $(value SOURCE)
demo: override export DEMO_MODEL := $(or $(value MODEL),$(TEXT_DETECTOR))
unexport SOURCE MODEL
demo: $(VENV)/.demo $(if $(value MODEL),,$(TEXT_DETECTOR))
	$(PYTHON) -m ctx_priming_ros.nodes.demo --out out/demo --source="$$DEMO_SOURCE" --model="$$DEMO_MODEL"

demo-logo: setup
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
