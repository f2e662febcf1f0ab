PYTHON ?= python3
VERSION := $(shell cat .python-version)
UV := .uv/bin/uv
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.uv/bin:$(PATH)

.PHONY: install demo test test-slow lint templates models platforms

install: .venv/installed

# Any Python can install uv. It starts outside the clone, where pyenv does not ask for .python-version.
$(UV):
	cd / && $(PYTHON) -m venv "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet uv

# uv finds the Python that .python-version names, or downloads it.
.venv/installed: pyproject.toml constraints.txt .python-version | $(UV)
	@$(UV) venv --quiet --clear --seed --python $(VERSION) .venv 2>.uv/venv.log || { echo \
		"uv could not get Python $(VERSION) (see .uv/venv.log): install it from python.org, then run make again." \
		>&2; exit 1; }
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraint constraints.txt --editable '.[dev,beam,heic,video]'
	touch $@

demo: install
	$(BIN)/keras-mdf data demo --out demo/scenes
	$(BIN)/keras-mdf fit demo/scenes --out demo/model --init shipped \
		--epochs 1 --outline-epochs 1 --overwrite
	$(BIN)/keras-mdf predict demo/scenes/test/images --model demo/model \
		--format overlay --out demo/overlays
	$(BIN)/keras-mdf evaluate demo/scenes --model demo/model --report demo/report
	$(BIN)/keras-mdf export demo/model --format onnx --out demo/bundle --overwrite
	@echo "Look at demo/overlays and demo/report/contact_sheet.png"

# Each worker has one core, on which BLAS's idle threads would spin.
PYTEST = OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test: install
	$(PYTEST) -m "not slow"

test-slow: install
	$(PYTEST) -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run after any change to the network's code or the shipped models' layers: see docs/speed.md.
templates: install
	$(BIN)/python -m keras_mdf.runtime.make_templates

# Makes the shipped models, in models/: see docs/model-card.md. A finished step is kept, and an
# interrupted one resumes, also on another machine that is given that folder.
DUTS ?= DUTS-TR
FIT = KERAS_MDF_CACHE=models/cache $(BIN)/keras-mdf fit $(DUTS) --init $< --out $@ --no-keep-better
ARITHMETIC = $(BIN)/python -m keras_mdf.store.arithmetic $@ $<
models: models/fast models/accurate

models/start-%: | install
	mkdir -p $@.part
	git archive b80688e:keras_mdf/store/shipped/$* | tar -x -C $@.part
	mv $@.part $@

models/adapted: models/start-fast
	$(FIT) --box-input --limit 5900 --adapt-epochs 1 --outline-epochs 0 \
		--learning-rate 4e-4 --composites 0.35 $(FIT_FLAGS)

models/averaged: models/adapted models/start-fast
	$(ARITHMETIC) change $^ 0.4

models/annealed: models/averaged
	$(FIT) --limit 1900 --adapt-epochs 1 --outline-epochs 0 \
		--learning-rate 1.3e-4 --composites 0.2 --second-look auto $(FIT_FLAGS)

models/matting: models/annealed
	$(FIT) --matting --limit 3300 --adapt-epochs 0 --outline-epochs 13 \
		--learning-rate 4e-4 --batch-size 2 $(FIT_FLAGS)

models/soup: models/matting models/start-accurate
	$(ARITHMETIC) change $^ 0.4

models/small-subjects: models/soup
	$(FIT) --max-object-share 0.25 --adapt-epochs 1 --outline-epochs 0 \
		--learning-rate 2e-4 --composites 0.2 $(FIT_FLAGS)

models/fast: models/small-subjects
	$(ARITHMETIC) bias -0.6

models/accurate-soup: models/small-subjects models/start-fast models/start-accurate
	$(ARITHMETIC) change models/start-fast models/start-accurate 0.6

models/detailed: models/accurate-soup
	$(FIT) --max-object-share 0.25 --limit 2300 --adapt-epochs 1 --outline-epochs 0 \
		--detail 28 --second-look finer --learning-rate 1.5e-4 --composites 0.3 $(FIT_FLAGS)

models/accurate: models/detailed
	$(ARITHMETIC) bias -0.6

# Resolves every extra, from wheels, for each supported system. `promise` is pure Python, with no wheel.
platforms: | $(UV)
	for platform in x86_64-manylinux_2_28 aarch64-manylinux_2_28 aarch64-apple-darwin \
		x86_64-pc-windows-msvc; do \
		MACOSX_DEPLOYMENT_TARGET=15.0 $(UV) pip compile pyproject.toml --quiet \
			--extra gpu --extra beam --extra heic --extra video \
			--python-version $(VERSION) --python-platform $$platform \
			--only-binary :all: --no-binary promise >/dev/null || exit; \
		echo "Python $(VERSION) on $$platform resolves"; \
	done
