BIN := .venv/bin
READY := .venv/ready-$(or $(ROS_DISTRO),wheels)

SOURCE ?= scene
export SOURCE
export HF_HUB_DISABLE_TELEMETRY := 1

.PHONY: setup demo test behaviour accuracy check-install soak train

setup: $(READY)
	@$(BIN)/movdet weights mobilenet > /dev/null

$(READY): setup.py tools/setup.sh $(wildcard tools/requirements*.txt)
	@bash tools/setup.sh
	@$(BIN)/python tools/build_messages.py
	@touch $@

demo: setup
	@$(BIN)/movdet demo "$$SOURCE"

test: setup
	$(BIN)/movdet weights
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports --no-cache
	@$(MAKE) --no-print-directory --jobs=2 --output-sync behaviour accuracy

# The nodes' tests mostly wait, and the evaluations use the processor meanwhile.
behaviour:
	$(BIN)/python -m pytest -m "not accuracy"

accuracy:
	nice -n 19 $(BIN)/python -m pytest -m accuracy

check-install:
	bash tools/check_install.sh

soak: setup
	$(BIN)/python -m pytest -s test/soak.py

train: setup
	$(BIN)/python -m training
