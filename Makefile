# `make` builds build/libmlpeek.so. The README lists the other targets.

BUILD := build
CFLAGS ?= -O3 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
# Debian 12's libdwarf has no pkg-config file. For another one, set these two.
DWARF_FLAGS ?= -isystem /usr/include/libdwarf
DWARF_LIBS ?= -ldwarf
# Contraction is safe here (see lib/codec/decoder.h); -ffast-math would not be.
LIBRARY_FLAGS := -std=c11 -D_GNU_SOURCE -Iinclude -Ilib $(WARNINGS) -fPIC -fvisibility=hidden \
                 -pthread -ffp-contract=fast $(DWARF_FLAGS)
LIBRARY_LIBS := $(DWARF_LIBS) -lelf -lpng -lz -lm -pthread

ARCH ?= $(shell uname -m)
ISAS := baseline $(if $(filter x86_64,$(ARCH)),avx2 avx512)
ISA_FLAGS_avx2 := -mavx2 -mfma -mf16c -mbmi2
ISA_FLAGS_avx512 := $(ISA_FLAGS_avx2) -mavx512f -mavx512bw -mavx512dq -mavx512vl

SIMD_SOURCES := $(wildcard lib/*/*.simd.c)
PLAIN_SOURCES := $(filter-out $(SIMD_SOURCES),$(wildcard lib/*.c lib/*/*.c))
OBJECTS := $(PLAIN_SOURCES:%.c=$(BUILD)/%.o) \
           $(foreach isa,$(ISAS),$(SIMD_SOURCES:%.simd.c=$(BUILD)/%.$(isa).o))
LIBRARY := $(BUILD)/libmlpeek.so

.PHONY: all clean
.DELETE_ON_ERROR:
all: $(LIBRARY)

include test/env/env.mk

$(LIBRARY): $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,libmlpeek.so -o $@ $^ $(LIBRARY_LIBS)

$(BUILD)/lib/%.o: lib/%.c | $(AFTER_SETUP)
	@mkdir -p $(@D)
	$(CC) $(LIBRARY_FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

define ISA_RULE
$(BUILD)/lib/%.$(1).o: lib/%.simd.c | $(AFTER_SETUP)
	@mkdir -p $$(@D)
	$$(CC) $$(LIBRARY_FLAGS) $$(CFLAGS) -DISA=$(1) $$(ISA_FLAGS_$(1)) -MMD -MP -c -o $$@ $$<
endef
$(foreach isa,$(ISAS),$(eval $(call ISA_RULE,$(isa))))

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
include test/test.mk
include test/layouts/layouts.mk
