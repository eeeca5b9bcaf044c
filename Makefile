# `make` writes build/bundle and installs nothing. `make help` lists the other targets.
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
FUZZ_SECONDS ?= 60
# .ci/run sets WERROR=-Werror; a new compiler's new warning should not stop a user's build.
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral $(WERROR)
LIBRARIES := libarchive libcurl libcrypto libsolv tomlplusplus jansson yajl libelf libdeflate \
	libisal libzstd libsquashfs1 yaml-0.1
PROJECT_FLAGS := -D_GNU_SOURCE -Ibundler -pthread \
	$(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null)
PROJECT_LIBS := $(shell pkg-config --libs $(LIBRARIES) 2>/dev/null) -lm -pthread
SITE_LIBS := -larchive -lsquashfs -lcrypto -ljansson -ldeflate -lzstd -lz -llzma -llz4 -lm -pthread

SITE_SOURCES := $(wildcard bundler/site/*.c)
SOURCES := $(filter-out $(SITE_SOURCES) bundler/portable/%, \
	$(sort $(shell find bundler -name '*.c' -o -name '*.cc')))
OBJECTS := $(SOURCES:%=$(BUILD)/obj/%.o) $(BUILD)/obj/embedded.o
MAIN := $(BUILD)/obj/bundler/cli/main.c.o
UNITS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))

# Building

# From the objects, not the library, which would let two functions of one name pass.
$(BUILD)/bundle: $(OBJECTS)
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ $(PROJECT_LIBS)

# The library gives it only what its own table of commands reaches. For --wrap, see standalone.c.
$(BUILD)/bundle-site: $(MAIN) $(SITE_SOURCES:%=$(BUILD)/obj/%.o) $(BUILD)/libbundle.a
	$(CC) $(CFLAGS) -static -s -Wl,--wrap=dlopen,--wrap=getaddrinfo,--wrap=gethostbyname \
		$(WERROR:%=-Wl,--fatal-warnings) $(LDFLAGS) -o $@ $^ $(SITE_LIBS)

# For --wrap, see host.c.
$(BUILD)/portable/bundle: $(OBJECTS) $(BUILD)/obj/bundler/portable/host.c.o
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -Wl,--wrap=newlocale $(LDFLAGS) -o $@ $^ $(PROJECT_LIBS)

$(BUILD)/portable/launcher: $(BUILD)/obj/bundler/portable/launcher.c.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -static $(LDFLAGS) -o $@ $^

$(BUILD)/libbundle.a: $(filter-out $(MAIN),$(OBJECTS))
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/obj/%.c.o: %.c | prerequisites
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WARNINGS) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.cc.o: %.cc | prerequisites
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(WARNINGS) $(PROJECT_FLAGS) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/embedded.o: scripts/embed.sh $(shell find bundler kernels rootfs ! -name '*.pyc') \
		| prerequisites
	@mkdir -p $(@D)
	scripts/embed.sh > $(BUILD)/embedded.c
	$(CC) -std=c11 -Ibundler -c -o $@ $(BUILD)/embedded.c

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.c.o $(BUILD)/libbundle.a
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ $(PROJECT_LIBS) -lcmocka

$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.c.o $(BUILD)/libbundle.a
	$(CXX) $(CXXFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(PROJECT_LIBS)

# The self-test's supervisor, for the tests. Images get one from their own compiler.
SUPERVISOR := $(shell find rootfs/selftest/supervisor rootfs/selftest/common -name '*.c')
SUPERVISOR_HEADERS := $(shell find rootfs/selftest -name '*.h')
SUPERVISOR_CC = $(CC) -std=c11 -D_GNU_SOURCE -Wall -Wextra -Werror -Irootfs/selftest $(CFLAGS)

$(BUILD)/supervisor/%.o: %.c $(SUPERVISOR_HEADERS)
	@mkdir -p $(@D)
	$(SUPERVISOR_CC) -c -o $@ $<

$(BUILD)/bundle-selftest: $(SUPERVISOR:%.c=$(BUILD)/supervisor/%.o) tests/selftest/doubles/sanitizer_options.c
	$(SUPERVISOR_CC) $(LDFLAGS) -o $@ $^ -ldl -lm -pthread

# The fuzzer includes rendezvous.c. For the renamed functions, see allocations.c.
$(BUILD)/fuzz_supervisor: tests/fuzz/fuzz_supervisor.c $(BUILD)/supervisor/tests/fuzz/allocations.o \
		$(SUPERVISOR) $(SUPERVISOR_HEADERS)
	$(SUPERVISOR_CC) -fsanitize=fuzzer $(LDFLAGS) -o $@ \
		$(foreach name,calloc realloc strdup vasprintf free,-D$(name)=tracked_$(name)) \
		$< $(word 2,$^) $(filter-out %/main.c %/rendezvous.c,$(SUPERVISOR)) -ldl -lm -pthread

units: $(UNITS) $(BUILD)/bundle-selftest
fuzzers: $(FUZZERS)

prerequisites:
	@scripts/prerequisites.sh '$(firstword $(CC))' '$(firstword $(CXX))' $(LIBRARIES)

# Installing

INSTALLED = $(DESTDIR)$(PREFIX)

$(BUILD)/share/%: $(BUILD)/bundle
	@mkdir -p $(@D)
	$< generate $* > $@

install: $(BUILD)/bundle $(BUILD)/share/man $(BUILD)/share/bash $(BUILD)/share/zsh ## into PREFIX, under DESTDIR
	install -D -m 755 $(BUILD)/bundle "$(INSTALLED)/bin/bundle"
	install -D -m 644 $(BUILD)/share/man "$(INSTALLED)/share/man/man1/bundle.1"
	install -D -m 644 $(BUILD)/share/bash "$(INSTALLED)/share/bash-completion/completions/bundle"
	install -D -m 644 $(BUILD)/share/zsh "$(INSTALLED)/share/zsh/site-functions/_bundle"
	install -D -m 644 -t "$(INSTALLED)/share/doc/bundle" LICENSE $(wildcard README.md docs/*.*)

uninstall: ## undo `make install`
	rm -f "$(INSTALLED)/bin/bundle" "$(INSTALLED)/share/man/man1/bundle.1" \
		"$(INSTALLED)/share/bash-completion/completions/bundle" \
		"$(INSTALLED)/share/zsh/site-functions/_bundle"
	rm -rf "$(INSTALLED)/share/doc/bundle"

deb: $(BUILD)/bundle ## write a Debian package into build/
	rm -rf $(BUILD)/deb
	$(SUBMAKE) install DESTDIR=$(BUILD)/deb PREFIX=/usr
	scripts/deb.sh $(BUILD)/deb $(BUILD)

# These first install the system packages that they lack, and then build in a make of their own,
# which sees what was installed.

NEED := scripts/packages.sh install build
SUBMAKE = +$(MAKE) --no-print-directory -s $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
PYTEST = BUNDLE_BINARY=$(BUILD)/bundle build/venv/bin/pytest $(PYTEST_FLAGS)
EVERYDAY := not engines and not frameworks and not slurm and not portable
# More workers than CI's two cores, since many tests wait for a time-out or a download.
WORKERS := -n 4 --dist worksteal
# Optimising triples the time to compile, and the tests' short runs gain nothing from it.
SANITIZE := -O0 -gline-tables-only -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all -fno-pie
# But these loop over every byte.
build/sanitize/obj/bundler/image/compress/%: override CFLAGS += -O2
build/sanitize/obj/bundler/compile/includes.c.o: override CFLAGS += -O2
# The tests start these programs thousands of times, so they get little to load and relocate.
CLANG_BUILD = BUILD=build/$(1) CC=clang CXX=clang++ CPPFLAGS=-DBUNDLE_SANITIZE \
	LDFLAGS='-fuse-ld=lld -no-pie -Wl,--as-needed' \
	CFLAGS='$(SANITIZE) $(2)' CXXFLAGS='$(SANITIZE) $(2)'

demo: ## build manifests/default.toml and run its self-test
	@$(NEED)
	$(SUBMAKE) $(BUILD)/bundle
	scripts/demo.sh $(BUILD)

site: ## write build/bundle-site, one static file for the far side of an air gap
	@$(NEED) site
	$(SUBMAKE) $(BUILD)/bundle-site

portable: ## write an archive of bundle into build/ that runs on RHEL 8 and any newer Linux
	@$(NEED)
	rm -rf $(BUILD)/portable/root
	$(SUBMAKE) $(BUILD)/portable/bundle $(BUILD)/portable/launcher install \
		DESTDIR=$(BUILD)/portable/root PREFIX=
	scripts/portable.sh $(addprefix $(BUILD)/portable/,root launcher bundle) $(BUILD)

test: ## the tests, but for the groups with targets of their own
	@$(NEED) site python test
	$(SUBMAKE) $(BUILD)/bundle $(BUILD)/bundle-site units build/venv.done
	$(PYTEST) $(WORKERS) -m '$(EVERYDAY)$(if $(ONLY), and ($(ONLY)))'

test-engines: ## load and run an image in Docker, Podman and Apptainer
	@$(NEED) site python test engines
	$(SUBMAKE) $(BUILD)/bundle $(BUILD)/bundle-site build/venv.done
	$(PYTEST) -n 2 --dist loadfile tests/engines

test-slurm: ## run the example job under Slurm, on two nodes in network namespaces
	@$(NEED) python test slurm
	$(SUBMAKE) $(BUILD)/bundle $(BUILD)/bundle-selftest build/venv.done
	$(PYTEST) tests/slurm

test-portable: portable ## run that archive in a root with only glibc 2.28
	@$(NEED) python test portable
	$(SUBMAKE) build/venv.done
	$(PYTEST) tests/portable

test-frameworks: ## build the PyTorch, DeepSpeed and Paddle images (tens of GB)
	@$(NEED) python test
	$(SUBMAKE) $(BUILD)/bundle build/venv.done
	$(PYTEST) tests/frameworks/test_images.py

test-gallery: ## build the gallery's manifests one at a time, and run their checks
	@$(NEED) python test
	$(SUBMAKE) $(BUILD)/bundle build/venv.done
	$(PYTEST) tests/frameworks/test_gallery.py

# A finding aborts, because the sanitizers' usual exit status, 1, is one that tests expect.
test-sanitize: export ASAN_OPTIONS := abort_on_error=1:malloc_context_size=10
test-sanitize: export UBSAN_OPTIONS := abort_on_error=1:print_stacktrace=1
test-sanitize: ## the tests that need no real packages, under ASan and UBSan
	@$(NEED) python test clang
	$(SUBMAKE) $(call CLANG_BUILD,sanitize) build/sanitize/bundle units build/venv.done
	BUNDLE_BINARY=build/sanitize/bundle build/venv/bin/pytest $(PYTEST_FLAGS) $(WORKERS) \
		-m '$(EVERYDAY) and sanitized'

fuzz-replay: ## run each fuzzer's seeds and corpus once, in the build of test-sanitize
	@$(NEED) clang
	$(SUBMAKE) $(call CLANG_BUILD,sanitize) fuzzers
	@scripts/fuzz.sh build/sanitize replay

fuzz: ## search with each fuzzer for FUZZ_SECONDS
	@$(NEED) clang
	$(SUBMAKE) $(call CLANG_BUILD,fuzz,-O1 -fsanitize=fuzzer-no-link) fuzzers
	@scripts/fuzz.sh build/fuzz $(FUZZ_SECONDS)

fuzz-save: fuzz ## the same, then keep the inputs that reach new code in tests/fuzz/corpus
	@scripts/fuzz.sh build/fuzz save

bench: ## measure builds and locks beside micromamba and buildah
	@$(NEED) python bench
	$(SUBMAKE) $(BUILD)/bundle build/venv.done
	BUNDLE_BINARY=$(BUILD)/bundle build/venv/bin/python tests/bench/main.py $(BENCH_FLAGS)

lint: ## clang-format, clang-tidy, shellcheck, ruff and mypy
	@$(NEED) python lint
	$(SUBMAKE) build/venv.done build/cuda-headers.done
	$(SUBMAKE) -k --output-sync lint-format lint-shell lint-python $(TIDY_CHECKS)

# Once for all, because two package managers cannot run side by side. Compiling goes on meanwhile.
check-tools: ## install and build what .ci/run's checks share
	@$(NEED) site python
	$(SUBMAKE) check-packages build/tests-compiled.done $(BUILD)/bundle $(BUILD)/bundle-site
	$(SUBMAKE) units

check-packages:
	@$(NEED) test engines clang lint

# The parts of lint. `make tidy/bundler/cli/main.c` checks one file.

CODE = $(shell find bundler kernels rootfs tests scripts .ci -type f -name '$(1)')
TIDY_FOLDERS := $(addprefix tidy/,$(sort $(dir $(call CODE,*.c))))
TIDY_FILES := $(addprefix tidy/,$(call CODE,*.c) $(call CODE,*.cc))
TIDY_CHECKS := $(TIDY_FOLDERS) $(filter %.cc,$(TIDY_FILES))
TIDY_FLAGS = $(if $(filter %.cc,$@),-std=c++17,-std=c11) $(WARNINGS) -Werror $(PROJECT_FLAGS) \
	-fno-caret-diagnostics -Ikernels -Ikernels/include -Irootfs/selftest -isystem build/cuda-headers

# A folder at a time, since clang-tidy takes longer to start than to check a file.
$(TIDY_FOLDERS):
	clang-tidy --quiet $(wildcard $(@:tidy/%=%)*.c) -- $(TIDY_FLAGS)

$(TIDY_FILES): tidy/%:
	clang-tidy --quiet $* -- $(TIDY_FLAGS)

lint-format:
	clang-format --dry-run --Werror $(foreach suffix,c cc h cu cuh,$(call CODE,*.$(suffix)))

lint-shell:
	shellcheck .ci/run $(call CODE,*.sh)

lint-python:
	build/venv/bin/ruff check --quiet .
	build/venv/bin/ruff format --quiet --check .
	build/venv/bin/mypy --no-error-summary $(filter-out tests/%,$(call CODE,*.py))

build/venv.done: scripts/requirements.txt
	test -x build/venv/bin/pip || python3 -m venv build/venv
	build/venv/bin/pip install --quiet --no-compile --disable-pip-version-check -r $<
	touch $@

# Otherwise each of pytest's workers spends seconds on rewriting the tests' assertions.
build/tests-compiled.done: build/venv.done
	-PYTHONDONTWRITEBYTECODE= build/venv/bin/pytest --collect-only --quiet >/dev/null
	touch $@

build/cuda-headers.done: scripts/cuda_headers.py | build/venv.done
	build/venv/bin/python $< build/cuda-headers
	touch $@

clean: ## remove what was built, but for the Python tools and the tests' downloads
	rm -rf $(filter-out %/venv %/test-cache,$(wildcard $(BUILD)/*))

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 18

.PHONY: portable test-portable check-tools check-packages
.PHONY: units fuzzers prerequisites install uninstall deb demo site test test-engines test-slurm test-frameworks \
	test-gallery test-sanitize fuzz-replay fuzz fuzz-save bench lint lint-format lint-shell lint-python clean help
.PHONY: $(TIDY_FOLDERS) $(TIDY_FILES)
.PRECIOUS: $(BUILD)/obj/%.c.o
.DELETE_ON_ERROR:
# Otherwise make would try to link the folder image/oci from a file oci.c.
.SUFFIXES:
-include $(wildcard $(BUILD)/obj/*/*/*.d $(BUILD)/obj/*/*/*/*.d $(BUILD)/obj/*/*/*/*/*.d)
