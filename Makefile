BIN := .venv/bin
READY := .venv/ready-$(or $(ROS_DISTRO),wheels)

SOURCE ?= scene
export SOURCE
export HF_HUB_DISABLE_TELEMETRY := 1

.PHONY: setup demo test soak train

setup: $(READY)
	@$(BIN)/movdet weights mobilenet > /dev/null

$(READY): setup.py tools/setup.sh tools/requirements.txt tools/requirements-wheels.txt
	@bash tools/setup.sh
	@touch $@

demo: setup
	@$(BIN)/movdet demo "$$SOURCE"

test: setup
	$(BIN)/movdet weights
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest

soak: setup
	$(BIN)/pytest -s test/soak.py

train: setup
	$(BIN)/python -m training
