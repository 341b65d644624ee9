# The targets for trying, testing and measuring gpufind. Each installs what it lacks.
JOBS  ?= $(shell getconf _NPROCESSORS_ONLN)
AGAIN  = $(MAKE) --no-print-directory -j$(JOBS)
CHECKED = HARDENING=-fPIE CFLAGS='-O1 -g1 -fno-omit-frame-pointer'
ASAN   = $(AGAIN) $(CHECKED) BUILD=$(BUILD)/asan SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'
TSAN   = $(AGAIN) $(CHECKED) BUILD=$(BUILD)/tsan SANITIZE=-fsanitize=thread

UNIT       ?= $(patsubst tests/unit/%_test.c,%,$(wildcard tests/unit/*_test.c))
FUZZ       ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 300

# UNIT=base and E2E=run choose files, and ONLY='words' the tests with that in their name.
E2E ?= tests/e2e
E2E_FILES = $(foreach name,$(E2E),$(if $(findstring /,$(name)),$(name),tests/e2e/$(name:.bats=).bats))
export ONLY
BATS_FILTER = $(if $(value ONLY),--filter "$$ONLY")
# $(call check_only,START_OF_A_TEST,FILES): a misspelt name would otherwise run nothing, and pass.
check_only = [ -z "$$ONLY" ] || grep -qrE "$(1).*($$ONLY)" $(2) || \
             { echo "No test in these files has '$$ONLY' in its name." >&2; exit 1; }

.PHONY: demo test test-unit test-e2e test-threads test-browser test-torch test-gpu e2e-programs run-unit-tests lint format \
        demo-programs picture test-packages bench fuzz lint-format lint-shell lint-layers lint-manual lint-js lint-python lint-gcc lint-clang

demo:
	@tests/packages demo
	@$(AGAIN) demo-programs >/dev/null
	@tests/sim/demo $(BUILD)/gpufind $(ARGS)

# Only a make that starts after tests/packages knows whether the server's libraries are there.
demo-programs: all $(if $(HAS_SERVER),$(BUILD)/made-up-history)

picture:
	@tests/packages picture
	@$(AGAIN) all >/dev/null
	tests/sim/picture.py $(BUILD)/gpufind docs/watch.png

test:
	@$(MAKE) --no-print-directory -j1 test-unit test-e2e test-threads

test-packages:
	@tests/packages test

test-unit: test-packages
	@$(call check_only,cmocka_unit_test,$(UNIT:%=tests/unit/%_test.c))
	@$(ASAN) -k --output-sync run-unit-tests

test-e2e: test-packages
	@$(call check_only,^@test ,$(E2E_FILES))
	@$(ASAN) e2e-programs
	PROGRAMS=$(abspath $(BUILD)/asan) CORPUS=$(abspath $(CORPUS)) tests/run-bats $(BATS_FILTER) $(E2E_FILES)

test-threads: test-packages
	@$(TSAN) all $(BUILD)/tsan/slow_dns.so
	PROGRAMS=$(abspath $(BUILD)/tsan) tests/run-bats --filter-tags threads $(BATS_FILTER) $(E2E_FILES)

test-browser:
	@tests/packages browser
	@$(ASAN) all $(BUILD)/asan/made-up-history
	PROGRAMS=$(abspath $(BUILD)/asan) SHOTS=$(abspath $(BUILD))/screenshots tests/run-bats $(BATS_FILTER) tests/browser

# PyTorch is a large download, so this is no part of `make test`. TORCH may name an environment that has it,
# with Lightning and Accelerate.
TORCH ?= $(BUILD)/torch
test-torch: test-packages
	@$(AGAIN) all $(TORCH)/bin/accelerate
	PROGRAMS=$(abspath $(BUILD)) TORCH=$(abspath $(TORCH)) bats tests/torch

$(TORCH)/bin/accelerate:
	@command -v micromamba >/dev/null || { echo 'Install micromamba, or set TORCH to an environment with the launchers.' >&2; exit 1; }
	micromamba create -q -y -p $(abspath $(TORCH)) -c conda-forge pytorch-cpu lightning accelerate

# This needs a real NVIDIA GPU, so it is no part of CI. It installs nothing, as such a machine may have no network.
test-gpu:
	@$(AGAIN) $(BUILD)/gpufind $(BUILD)/gpu-holder
	python3 -B tests/gpu/check.py $(BUILD)/gpufind $(BUILD)/gpu-holder

$(BUILD)/gpu-holder: tests/gpu/holder.c
	@mkdir -p $(@D)
	@$(CC) -Wall -Wextra -o $@ $< -ldl

e2e-programs: demo-programs $(BUILD)/slow_dns.so

# The fuzzers' kept inputs are replayed with the whole set of unit tests.
REPLAYED = $(if $(value ONLY)$(filter-out file,$(origin UNIT)),,$(FUZZ))

.PHONY: $(UNIT:%=run-unit-%)
$(UNIT:%=run-unit-%): run-unit-%: $(BUILD)/unit/%_test
	@CORPUS=$(realpath $(CORPUS)) $<

run-unit-tests: $(UNIT:%=run-unit-%) $(REPLAYED:%=$(BUILD)/replay/%)
	@set -e; for name in $(REPLAYED); do $(BUILD)/replay/$$name tests/fuzz/inputs/$$name/*; done

# The tests that run on the fake fleet.
$(BUILD)/unit/claim_test $(BUILD)/unit/batch_test $(BUILD)/unit/line_test $(BUILD)/unit/stored_test: $(wildcard tests/unit/fake_*.c)

$(BUILD)/unit/%: tests/unit/%.c $(wildcard tests/unit/*.h) $(CORE)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -Wall -Wextra -Wno-missing-field-initializers $(LDFLAGS) -o $@ $(filter %.c,$^) $(CORE) $(LIBS) $(call module_libs,cmocka)

$(BUILD)/replay/%: tests/fuzz/%_fuzz.c tests/fuzz/replay.c tests/fuzz/fuzz.h $(CORE)
	@mkdir -p $(@D)
	@$(COMPILE) $(LDFLAGS) -o $@ $< tests/fuzz/replay.c $(CORE) $(LIBS)

# The reader of the page's query is one of the server's objects.
QUERY = $(call objects_of,src/serve/query.c)
$(BUILD)/replay/query $(BUILD)/query_fuzz: $(QUERY)
$(BUILD)/replay/query $(BUILD)/query_fuzz: private LIBS := $(QUERY) $(CORE) $(LIBS)

# A release, from git history, to record what it writes.
.PRECIOUS: $(BUILD)/releases/%/gpufind
$(BUILD)/releases/%/gpufind: tests/compat/%/commit
	rm -rf $(@D) && mkdir -p $(@D)/source
	git archive "$$(cat $<)" | tar -x -C $(@D)/source
	$(MAKE) -C $(@D)/source BUILD=.. CFLAGS=-O0 HARDENING=-fPIE SANITIZE= WERROR= all >/dev/null

record-%: $(BUILD)/releases/%/gpufind test-packages
	PROGRAMS=$(abspath $(<D)) bats $(if $(value ONLY),--filter "$$ONLY|nothing of this machine") tests/compat/record.bats

fuzz:
	@tests/packages fuzz
	@$(AGAIN) -k $(CHECKED) BUILD=$(BUILD)/fuzz CC=clang \
	    SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' $(FUZZ:%=fuzz-%)

.PRECIOUS: $(BUILD)/%_fuzz
$(BUILD)/%_fuzz: tests/fuzz/%_fuzz.c tests/fuzz/fuzz.h $(CORE)
	@$(COMPILE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $< $(CORE) $(LIBS)

fuzz-%: $(BUILD)/%_fuzz
	@mkdir -p $(BUILD)/grown/$*
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$(BUILD)/$*- $(BUILD)/grown/$* \
	    tests/fuzz/inputs/$* >$(BUILD)/$*.log 2>&1 || { tail -n 40 $(BUILD)/$*.log; exit 1; }
	@echo "$*: $$(tail -n 1 $(BUILD)/$*.log)"

$(BUILD)/slow_dns.so: tests/sim/slow_dns.c
	@mkdir -p $(@D)
	@$(CC) -D_GNU_SOURCE -shared -fPIC -o $@ $< -ldl

# $(call files_that,FIND_TESTS): the project's code, without the data that tests read.
files_that = $(sort $(shell find .ci include packaging src tests \( -path tests/fuzz/inputs -o -path 'tests/compat/*/*' \) \
                 -prune -o -type f \( $(1) \) -print))
script_of  = -perm -100 -exec awk '{ exit !/^\043!.*[ \/]($(1))( |$$)/ }' {} \;
C_FILES      = $(call files_that,-name '*.[ch]')
SHELL_FILES  = $(call files_that,-name '*.sh' -o -name '*.bash' -o -name '*.bats' -o $(call script_of,sh|bash))
PYTHON_FILES = $(call files_that,-name '*.py' -o $(call script_of,python3))
JS_FILES     = $(call files_that,-name '*.js')

lint:
	@tests/packages lint
	@$(AGAIN) -s -k --output-sync lint-format lint-shell lint-layers lint-manual lint-js lint-python \
	    $(patsubst %,$(BUILD)/lint/tidy/%.ok,$(filter %.c,$(C_FILES))) lint-gcc lint-clang
	@echo "The linters found nothing."

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	shellcheck -x $(SHELL_FILES)
	zsh -n src/cli/complete.zsh && fish --no-config -n src/cli/complete.fish

lint-layers:
	tests/layers

lint-manual:
	mandoc -Tlint -Wwarning man/*

lint-js:
	NODE_PATH=/usr/share/nodejs eslint -f unix $(JS_FILES)

lint-python:
	flake8 --max-line-length 100 $(PYTHON_FILES)
	mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy $(PYTHON_FILES)

# Some of gcc's warnings come only from its optimiser. Those of clang need none.
lint-gcc:
	@$(MAKE) BUILD=$(BUILD)/lint/gcc CC=gcc CFLAGS=-O2 WERROR=-Werror all >/dev/null

lint-clang:
	@$(MAKE) BUILD=$(BUILD)/lint/clang CC=clang CFLAGS=-O0 HARDENING=-fPIE WERROR=-Werror all >/dev/null

# The static analyser's budget for each function. At its default of 225000, it takes half of lint's time.
ANALYSER_NODES ?= 75000
ANALYSER = -Xclang -analyzer-config -Xclang max-nodes=$(ANALYSER_NODES)

$(BUILD)/lint/tidy/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(LANGUAGE) $(ANALYSER) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@mv $@.log $@

-include $(shell find $(BUILD)/lint/tidy -name '*.d' 2>/dev/null)

format:
	clang-format -i $(C_FILES)

$(BUILD)/replay-day: tests/bench/replay_day.c $(wildcard tests/bench/memory_fleet.*) $(CORE)
	@echo "CC $<"
	@$(COMPILE) -Wall -Wextra -Wno-missing-field-initializers $(LDFLAGS) -o $@ $(filter %.c,$^) $(CORE) $(LIBS)

bench:
	@tests/packages bench
	@$(AGAIN) demo-programs $(BUILD)/replay-day >/dev/null
	@tests/bench/run $(abspath $(BUILD)) $(BENCH)
