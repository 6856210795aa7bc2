# STACK says where Python, the libraries and rclpy come from; scripts/setup.sh describes each.
STACK ?= $(if $(ROS_DISTRO),sourced,kilted)
DISTRO = $(subst debian,jazzy,$(STACK))
VENV ?= .venv
PYTHON = $(VENV)/bin/python
INSTALL = $(PYTHON) -m pip install -q "numpy==$$($(PYTHON) -c 'import numpy; print(numpy.__version__)')"
WITH_ROS = $(if $(filter sourced,$(STACK)),,AMENT_PREFIX_PATH=$(abspath $(VENV)) ROS_DISTRO=$(DISTRO))
OCR = $(VENV)/demo/rapidocr/models
# Node tests mostly wait, so there are more workers than cores.
WORKERS ?= $(shell echo $$(($$(nproc) < 6 ? 2 * $$(nproc) : 12)))
PYTEST = PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 \
	$(PYTHON) -m pytest -p xdist -n $(WORKERS) --dist worksteal
# Each node that a test starts would otherwise compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo demo-logo test lint test-debian test-wheel

setup: $(VENV)/.setup-$(STACK)

$(VENV)/.setup-$(STACK): setup.py .python-version scripts/setup.sh $(wildcard scripts/requirements/$(DISTRO).txt)
	scripts/setup.sh $(VENV) $(STACK)
	scripts/build_messages.sh $(VENV) vision_msgs tf2_msgs
	touch $@

$(VENV)/.test: $(VENV)/.setup-$(STACK) scripts/requirements/test.txt
	$(INSTALL) -r scripts/requirements/test.txt colcon-ros colcon-bash colcon-recursive-crawl
	scripts/build_messages.sh $(VENV) $(notdir $(wildcard test/*_msgs))
	touch $@

$(VENV)/.demo: scripts/requirements/demo.txt | setup
	$(PYTHON) -m pip install -q --no-deps --no-compile --upgrade --target $(VENV)/demo -r $<
	touch $@

# SOURCE and MODEL reach the shell as variables, so any character may stand in a path.
demo demo-logo: override export DEMO_SOURCE := $(value SOURCE)
demo: override export DEMO_MODEL := $(or $(value MODEL),$(OCR)/PP-OCRv6_det_small.onnx)
unexport SOURCE MODEL
demo: setup $(if $(value MODEL),,$(VENV)/.demo)
	$(WITH_ROS) $(PYTHON) -m ctx_priming_ros.nodes.demo --out out/demo --source="$$DEMO_SOURCE" --model="$$DEMO_MODEL" \
		$(if $(value MODEL),,--reader=$(OCR)/PP-OCRv6_rec_small.onnx)

demo-logo: setup
	$(WITH_ROS) $(PYTHON) -m ctx_priming_ros.nodes.demo --out out/demo --source="$$DEMO_SOURCE"

test: $(VENV)/.test
	$(WITH_ROS) $(PYTEST) $(TESTS)

lint: setup
	$(INSTALL) -r scripts/requirements/lint.txt
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

# What depends on the distro's libraries: the nodes, video, bags and the backends of models.
test-debian:
	$(MAKE) test STACK=debian VENV=.venv-debian TESTS="test/nodes $(wildcard $(addprefix test/test_,\
		video.py streams.py bags.py encodings.py models.py primer.py))"

# The ROS-free tests, on the installed wheel and the newest Python.
test-wheel: VENV = .venv-wheel
test-wheel:
	python3.15 -m venv --clear $(VENV)
	touch $(VENV)/COLCON_IGNORE
	rm -rf build/lib
	$(PYTHON) -m pip install -q ".[bags]" -r scripts/requirements/test.txt
	$(PYTHON) -m pip install -q supervision
	env -u PYTHONPATH PYTHONSAFEPATH=1 $(PYTEST) --ignore test/nodes $(TESTS)
