BUILD ?= build
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Werror
LIBRARIES := libarchive libcurl libcrypto libsolv tomlplusplus jansson yajl libelf libdeflate \
	libzstd libsquashfs1
PROJECT_FLAGS = -D_GNU_SOURCE -Ibundler -pthread $(shell pkg-config --cflags $(LIBRARIES))
PROJECT_LIBS = $(shell pkg-config --libs $(LIBRARIES)) -lstdc++ -lm -pthread

SOURCES := $(wildcard bundler/*/*.c bundler/*/*.cc)
OBJECTS := $(SOURCES:%=$(BUILD)/obj/%.o) $(BUILD)/obj/embedded.o
MAIN := $(BUILD)/obj/bundler/cli/main.c.o

$(BUILD)/bundle: $(MAIN) $(BUILD)/libbundle.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(PROJECT_LIBS)

$(BUILD)/libbundle.a: $(filter-out $(MAIN),$(OBJECTS))
	rm -f $@
	$(AR) rcsT $@ $^

$(BUILD)/obj/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WARNINGS) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.cc.o: %.cc
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(WARNINGS) $(PROJECT_FLAGS) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/embedded.o: scripts/embed.sh $(shell find bundler kernels rootfs ! -name '*.pyc')
	@mkdir -p $(@D)
	scripts/embed.sh > $(BUILD)/embedded.c
	$(CC) -std=c11 -Ibundler -c -o $@ $(BUILD)/embedded.c

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.c.o $(BUILD)/libbundle.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(PROJECT_LIBS) -lcmocka

UNITS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))

units: $(UNITS)

test: $(BUILD)/bundle units
	BUNDLE_BINARY=$(BUILD)/bundle build/venv/bin/pytest -n 2 -m 'not engines and not frameworks'

.PHONY: units test
.SECONDARY:
-include $(wildcard $(BUILD)/obj/*/*/*.d)
