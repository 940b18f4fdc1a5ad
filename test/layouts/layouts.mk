# `make layouts` regenerates gdb/layouts/ from the source packages of XGBOOST_RELEASES.

LAYOUTS := $(BUILD)/layouts
# The classes behind the handles. Some are defined only in a .cc file, and some only in later releases.
LAYOUT_SOURCES := learner.cc gbm/gbtree.cc gbm/gblinear.cc common/host_device_vector.cc \
                  $(addprefix data/,gradient_index.h simple_dmatrix.h iterative_dmatrix.h \
                    extmem_quantile_dmatrix.h sparse_page_dmatrix.h proxy_dmatrix.h cat_container.h)
# gcc otherwise leaves out each class whose virtual functions are defined elsewhere.
LAYOUT_FLAGS := -std=c++17 -w -fopenmp -g -fno-eliminate-unused-debug-types -femit-class-debug-always \
                -DDMLC_LOG_CUSTOMIZE=1
# The manylinux2014 wheels of these releases have libstdc++'s earlier std::string.
variants_of = plain $(if $(filter 1.% 2.% 3.0.%,$(1)),old-abi)
$(LAYOUTS)/%/old-abi.o: LAYOUT_FLAGS += -D_GLIBCXX_USE_CXX11_ABI=0

define LAYOUTS_OF
$(LAYOUTS)/$(1)/%.o: $(CACHE)/source-xgboost-$(1)/ready
	@mkdir -p $$(@D)
	cd $$(<D) && ls $(LAYOUT_SOURCES:%=src/%) 2>/dev/null | sed 's/.*/#include "&"/' | \
	    $(CXX) $$(LAYOUT_FLAGS) \
	    -I. -Iinclude -Idmlc-core/include -Irabit/include -x c++ -c -o $$(abspath $$@) -

layouts: layouts-$(1)
.PHONY: layouts-$(1)
layouts-$(1): $(foreach variant,$(call variants_of,$(1)),$(LAYOUTS)/$(1)/$(variant).o) $(LIBRARY)
	PYTHONPATH=gdb $(SYSTEM_PYTHON) test/layouts/combine.py gdb/layouts/xgboost-$(basename $(1)).json $$(filter %.o,$$^)
endef
$(foreach release,$(XGBOOST_RELEASES),$(eval $(call LAYOUTS_OF,$(release))))

.PHONY: layouts
