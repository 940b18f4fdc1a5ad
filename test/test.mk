# The demo, the tests, the linters and the benchmark.

FIXTURES := $(BUILD)/fixtures
TEST_FLAGS := -D_GNU_SOURCE -Iinclude -Wall -Wextra -Werror
TEST_HEADERS := $(wildcard include/mlpeek/*.h test/*/*.h)
linked_to = -isystem $(1)/include -L$(2) -Wl,-rpath,$(abspath $(2)) -Wl,--no-as-needed \
            $$(cd $(2) && ls libggml.so libggml-base.so libggml-cpu.so libggml-rpc.so libllama.so 2>/dev/null | sed 's/^/-l:/')

# Test programs. Each folder under build/fixtures is one way that people build ggml.

compile = $(if $(filter %.cpp,$<),$(CXX),$(CC)) $(TEST_FLAGS) $(DEFINES) -o $@ $<

# $(1): the folder's name. $(2): the package. $(3): defines. NAME-stripped gets stripped copies.
define BUILDS_OF
$(FIXTURES)/$(1)/% $(FIXTURES)/$(1)-stripped/%: DEFINES := $(3)
$(FIXTURES)/$(1)-stripped/lib/ready: $(2)/ready
	@mkdir -p $$(@D) && cp -P $(2)/lib/libggml*.so* $(2)/lib/libllama.so* $$(@D)
	find $$(@D) -type f -name '*.so*' -exec strip {} + && touch $$@
$(foreach suffix,c cpp,
$(FIXTURES)/$(1)/%: test/fixtures/%.$(suffix) $(TEST_HEADERS) $(2)/ready
	@mkdir -p $$(@D)
	$$(compile) $(if $(filter conda,$(1)),,-g) $$(call linked_to,$(2),$(2)/lib) -lm
$(FIXTURES)/$(1)-stripped/%: test/fixtures/%.$(suffix) $(TEST_HEADERS) $(FIXTURES)/$(1)-stripped/lib/ready
	$$(compile) -s $$(call linked_to,$(2),$$(@D)/lib) -lm
)
endef
$(eval $(call BUILDS_OF,current,$(LLAMA),-DWITH_RPC))
$(eval $(call BUILDS_OF,old,$(LLAMA_OLD),-DFLASH_ATTENTION_IS_BOOL))
$(eval $(call BUILDS_OF,wide,$(LLAMA_WIDE),-DFLASH_ATTENTION_IS_BOOL -DGGML_MAX_NAME=128))
$(eval $(call BUILDS_OF,plain,$(LLAMA_PLAIN),))
$(eval $(call BUILDS_OF,conda,$(CONDA_LLAMA),))

STATIC_GGML := -isystem $(LLAMA)/include $(LLAMA)/lib/libggml-static.a -fopenmp -lstdc++ -lm

# Static, stripped and at a fixed address: no symbol is left to go by.
$(FIXTURES)/static/%: test/fixtures/%.c* $(TEST_HEADERS) $(LLAMA)/ready
	@mkdir -p $(@D)
	$(compile) -s -no-pie $(STATIC_GGML)

# Static and position-independent, with its symbols.
$(FIXTURES)/static-symbols/%: test/fixtures/%.c $(TEST_HEADERS) $(LLAMA)/ready
	@mkdir -p $(@D)
	$(compile) $(STATIC_GGML)

$(FIXTURES)/static-symbols/plugin.so: test/fixtures/plugin.map $(LLAMA)/ready
	@mkdir -p $(@D)
	$(CC) -shared -s -o $@ -Wl,--version-script=$< -Wl,-u,ggml_graph_compute_with_ctx $(STATIC_GGML)

# $(1): the folder's name. $(2): the package that holds tvm_ffi.
with_ffi = -std=c++17 -isystem $(1)/tvm_ffi/include
define FFI_BUILD
$(FIXTURES)/$(1)/tvm_locals: test/fixtures/tvm_locals.cpp $(2)/ready
	@mkdir -p $$(@D)
	$$(compile) -g -O1 $(call with_ffi,$(2)) -L$(2)/tvm_ffi/lib -Wl,-rpath,$(2)/tvm_ffi/lib -ltvm_ffi
endef
$(eval $(call FFI_BUILD,ffi,$(TVM)))
$(eval $(call FFI_BUILD,ffi-old,$(TVM_OLD)))
$(eval $(call FFI_BUILD,ffi-first,$(FFI_FIRST)))

with_relay = -std=c++17 -D_GLIBCXX_USE_CXX11_ABI=0 \
             $(addprefix -isystem $(RELAY)/tvm/,include dlpack/include dmlc-core/include)
$(FIXTURES)/relay-clang/relay_locals: CXX := clang++ -O2
$(FIXTURES)/relay/relay_locals $(FIXTURES)/relay-clang/relay_locals: test/fixtures/relay_locals.cpp $(RELAY)/ready
	@mkdir -p $(@D)
	$(compile) -g $(with_relay) -L$(RELAY)/tvm -Wl,-rpath,$(RELAY)/tvm -ltvm

$(FIXTURES)/current/buffers: TEST_FLAGS += -std=c++20
$(BUILD)/tidy/test/fixtures/buffers.cpp.ok: TEST_FLAGS += -std=c++20

$(FIXTURES)/xgboost/boosting: test/fixtures/boosting.c | $(AFTER_SETUP)
	@mkdir -p $(@D)
	$(compile) -g -lm

$(FIXTURES)/xgboost/xgboost_locals: test/fixtures/xgboost_locals.cpp | $(AFTER_SETUP)
	@mkdir -p $(@D)
	$(compile) -g -lxgboost -ldmlc

programs = $(foreach build,$(1),$(addprefix $(FIXTURES)/$(build)/,$(2)))
EVERYWHERE := types objects generate faults
CHECK_FIXTURES := $(call programs,current current-stripped,$(EVERYWHERE) backends) \
                  $(call programs,static,types objects faults) \
                  $(call programs,static-symbols,faults plugin.so) $(call programs,current,large server corners buffers arena) \
                  $(call programs,relay,relay_locals) \
                  $(call programs,ffi,tvm_locals) $(call programs,xgboost,boosting xgboost_locals)
MATRIX_FIXTURES := $(call programs,conda old old-stripped wide wide-stripped,$(EVERYWHERE)) \
                   $(call programs,ffi-old ffi-first,tvm_locals) $(call programs,relay-clang,relay_locals) \
                   $(call programs,plain,generate)

# C tests.

UNIT_SOURCES := $(wildcard test/unit/*.c)
WITH_LIBRARY = -L$(BUILD) -Wl,-rpath,$(abspath $(BUILD)) -lmlpeek \
               $(call linked_to,$(LLAMA),$(LLAMA)/lib) -lelf -lm

$(BUILD)/unit-tests: $(UNIT_SOURCES) $(TEST_HEADERS) $(LIBRARY) $(LLAMA)/ready
	$(CC) $(TEST_FLAGS) $(CFLAGS) -o $@ $(UNIT_SOURCES) $(WITH_LIBRARY) -lcheck_pic -lsubunit

.PHONY: check check-all check-unit check-sanitized check-gdb check-matrix lint format bench demo
check: lint check-unit check-sanitized check-gdb
check-all: check check-matrix check-libdwarf-2

check-unit: $(BUILD)/unit-tests
	$<

check-sanitized: $(LLAMA)/ready
	$(MAKE) BUILD=$(BUILD)/sanitized check-unit \
	    CFLAGS='-O2 -g -Werror -fsanitize=address,undefined -fno-sanitize-recover=all'

# Tests that drive gdb.

PACKAGES := MLPEEK_LLAMA=$(LLAMA) MLPEEK_CONDA_LLAMA=$(CONDA_LLAMA) MLPEEK_CACHE=$(CACHE) \
            MLPEEK_TVM=$(TVM) MLPEEK_TVM_OLD=$(TVM_OLD) MLPEEK_XGBOOST=$(XGBOOST) \
            MLPEEK_RELAY=$(RELAY) MLPEEK_RELAY_FIRST=$(RELAY_FIRST) MLPEEK_RELAY_LAST=$(RELAY_LAST) \
            MLPEEK_TVM_BETWEEN=$(TVM_BETWEEN) \
            MLPEEK_XGBOOST_DEBUG=$(XGBOOST_DEBUG) MLPEEK_XGBOOST_MATRIX='$(XGBOOST_MATRIX)'
# Each of the many gdbs would otherwise compile all of the Python again.
unexport PYTHONDONTWRITEBYTECODE
PYTEST = $(PACKAGES) $(VENV)/bin/pytest test/gdb $(PYTEST_FLAGS)

check-gdb: $(LIBRARY) $(CHECK_FIXTURES) $(TVM)/ready $(RELAY)/ready $(XGBOOST)/ready $(VENV)/ready
	$(PYTEST) -m 'not matrix'

check-matrix: $(LIBRARY) $(CHECK_FIXTURES) $(MATRIX_FIXTURES) $(CONDA_GDB)/ready $(VENV)/ready \
              $(TVM)/ready $(TVM_OLD)/ready $(XGBOOST_MATRIX:%=%/ready) $(XGBOOST_DEBUG)/ready \
              $(addsuffix /ready,$(RELAY) $(RELAY_FIRST) $(RELAY_LAST) $(TVM_BETWEEN))
	$(PYTEST) -m matrix
	MLPEEK_GDB=$(CONDA_GDB)/bin/gdb $(PYTEST)

# The Python finds the library by its own path, so this runs in a copy.
.PHONY: check-libdwarf-2
check-libdwarf-2: COPY := $(BUILD)/libdwarf-2
check-libdwarf-2: $(CONDA_LIBDWARF)/ready $(LLAMA)/ready $(TVM)/ready $(VENV)/ready
	$(MAKE) BUILD=$(COPY)/build CFLAGS='-O1 -Werror' DWARF_FLAGS='-isystem $(CONDA_LIBDWARF)/include' \
	    DWARF_LIBS='$(CONDA_LIBDWARF)/lib/libdwarf.so -Wl,-rpath,$(CONDA_LIBDWARF)/lib'
	rm -rf $(COPY)/gdb $(COPY)/test && cp -r gdb test $(COPY)
	cd $(COPY) && $(PYTEST) -m 'not matrix' -k test_doctor

# Linters.

C_FILES := $(wildcard include/mlpeek/*.h lib/*.[ch] lib/*/*.[ch] test/*/*.[ch] test/*/*.cpp)
PYTHON_FILES := gdb test $(wildcard gdb/bin/*)
TIDY = $(VENV)/bin/clang-tidy --quiet

# A stamp for each file lets them run side by side, and only when something has changed.
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c %.cpp,$(C_FILES)))
$(BUILD)/tidy/lib/%: TIDY_FLAGS = $(LIBRARY_FLAGS)
$(BUILD)/tidy/test/%: TIDY_FLAGS = $(TEST_FLAGS) -DWITH_RPC -isystem $(LLAMA)/include \
                                   -isystem $(TVM)/tvm_ffi/include
$(BUILD)/tidy/test/fixtures/relay_locals.cpp.ok: TIDY_FLAGS = $(TEST_FLAGS) $(with_relay)
TIDY_NEEDS := .clang-tidy $(filter %.h,$(C_FILES)) $(VENV)/ready

$(BUILD)/tidy/%.simd.c.ok: %.simd.c $(TIDY_NEEDS)
	$(foreach isa,$(ISAS),$(TIDY) $< -- $(TIDY_FLAGS) -DISA=$(isa) $(ISA_FLAGS_$(isa)) &&) true
	@mkdir -p $(@D) && touch $@

$(BUILD)/tidy/%.ok: % $(TIDY_NEEDS) | $(LLAMA)/ready $(TVM)/ready $(RELAY)/ready
	$(TIDY) $< -- $(TIDY_FLAGS)
	@mkdir -p $(@D) && touch $@

lint: $(VENV)/ready $(TIDY_STAMPS)
	$(VENV)/bin/ruff check $(PYTHON_FILES)
	$(VENV)/bin/ruff format --check $(PYTHON_FILES)
	$(VENV)/bin/mypy
	$(VENV)/bin/clang-format --dry-run --Werror $(C_FILES)

format: $(VENV)/ready
	$(VENV)/bin/ruff format $(PYTHON_FILES)
	$(VENV)/bin/ruff check --fix $(PYTHON_FILES)
	$(VENV)/bin/clang-format -i $(C_FILES)

# The benchmark and the demo.

$(BUILD)/bench-decode: test/bench/decode.c test/unit/oracle.c $(TEST_HEADERS) $(LIBRARY) $(LLAMA)/ready
	$(CC) $(TEST_FLAGS) $(CFLAGS) -o $@ $(filter %.c,$^) $(WITH_LIBRARY)

bench: $(BUILD)/bench-decode $(call programs,current,large) \
       $(call programs,current current-stripped conda,generate) $(VENV)/ready $(TVM)/ready \
       $(call programs,xgboost,boosting) $(XGBOOST)/ready $(RELAY)/ready
	$(BUILD)/bench-decode
	PYTHONPATH=test/gdb $(PACKAGES) $(VENV)/bin/python test/bench/inspecting.py
	PYTHONPATH=test/gdb $(PACKAGES) $(VENV)/bin/python test/bench/comparing.py
	PYTHONPATH=test/gdb $(PACKAGES) $(VENV)/bin/python test/bench/hunt.py
	PYTHONPATH=test/gdb $(PACKAGES) $(VENV)/bin/python test/bench/ir.py
	PYTHONPATH=test/gdb $(PACKAGES) $(VENV)/bin/python test/bench/relay.py
	PYTHONPATH=test/gdb $(PACKAGES) $(VENV)/bin/python test/bench/trees.py
	PYTHONPATH=test/gdb $(VENV)/bin/python test/bench/doctor.py

demo: $(LIBRARY) $(FIXTURES)/current/generate $(VENV)/ready
	@PYTHONPATH=test/gdb $(VENV)/bin/python test/demo.py
