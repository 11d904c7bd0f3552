BIN := .venv/bin
READY := .venv/ready-$(or $(ROS_DISTRO),wheels)

SOURCE ?= scene
export SOURCE
export HF_HUB_DISABLE_TELEMETRY := 1

.PHONY: setup messages compiled demo test lint nodes behaviour accuracy check-install soak train shipped-weights

setup: $(READY)
	@$(MAKE) --no-print-directory --jobs=2 messages compiled

messages:
	@$(BIN)/python tools/build_messages.py

compiled:
	@$(BIN)/movdet weights mobilenet > /dev/null
	@$(BIN)/python tools/compile.py

$(READY): setup.py tools/setup.sh tools/add_torchvision.sh $(wildcard tools/requirements*.txt)
	@bash tools/setup.sh
	@touch $@

demo: setup
	@$(BIN)/movdet demo "$$SOURCE"

test: setup
	$(BIN)/movdet weights
	@$(MAKE) --no-print-directory --jobs=4 --output-sync lint nodes behaviour accuracy

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports --no-cache

# The nodes' tests mostly wait, and the others use the processor meanwhile.
nodes:
	$(BIN)/python -m pytest -m "not accuracy" test/nodes

behaviour:
	nice -n 10 $(BIN)/python -m pytest -m "not accuracy" --ignore test/nodes

accuracy:
	nice -n 19 $(BIN)/python -m pytest -m accuracy

check-install:
	bash tools/check_install.sh

soak: setup
	$(BIN)/python -m pytest -s test/soak.py

train: setup
	$(BIN)/python -m training

# The recipe of the package's own weights, which this overwrites. The first stage wants a GPU.
shipped-weights: setup
	$(BIN)/python -m training --presets default accurate --shards 380 --steps 16000 --until 13000 --batch 64 --ship
	$(BIN)/python -m training --presets default --shards 55 --steps 400 --batch 32 --rate 0.12 --ship --init movdet_ros/detection/weights.default.safetensors
	$(BIN)/python -m training --presets default --seed 1 --shards 120 --steps 4500 --batch 32 --rate 0.2 --hard 0.4 --keep 0.5 --ship --init movdet_ros/detection/weights.default.safetensors
	$(BIN)/python -m training --presets default --seed 2 --shards 100 --steps 3500 --batch 32 --rate 0.15 --hard 0.55 --keep 0.5 --ship --init movdet_ros/detection/weights.default.safetensors
