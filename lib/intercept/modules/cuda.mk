# SPDX-License-Identifier: MIT
# NVIDIA's installer, conda and Debian each lay the toolkit out in their own way.

CUDA_HOME ?= $(firstword $(wildcard /usr/local/cuda) /usr)
cuda_find = $(firstword $(wildcard $(foreach root,$(CUDA_HOME) $(CUDA_HOME)/extras/CUPTI \
	$(CUDA_HOME)/targets/x86_64-linux,$(addprefix $(root)/,$1))))
CUDA_HEADERS := $(call cuda_find,include/cuda_runtime_api.h) $(call cuda_find,include/cupti.h)
CUPTI_LIBRARY := $(call cuda_find,$(addsuffix /libcupti.so,lib64 lib lib/x86_64-linux-gnu))

ifeq ($(words $(CUDA_HEADERS) $(CUPTI_LIBRARY)),3)
CUDA_CPPFLAGS := $(addprefix -idirafter ,$(dir $(CUDA_HEADERS))) \
	-DDSU_CUPTI_SONAME='"$(shell objdump -p $(CUPTI_LIBRARY) | awk '$$1 == "SONAME" { print $$2 }')"'
cuda_FLAGS := $(CUDA_CPPFLAGS) -Ilib lib/base/demangle.c -liberty -Wl,--exclude-libs,libiberty.a \
	-Wl,-rpath,$(abspath $(dir $(CUPTI_LIBRARY)))
$(MODULE_FOLDER)/libdsutrace-module-cuda.so: $(INTERCEPT)/modules/loaded.h
$(BUILD)/tidy/$(INTERCEPT)/modules/cuda%.ok $(BUILD)/tidy/tests/programs/cuda/%.ok: HOST_CPPFLAGS += $(CUDA_CPPFLAGS)
else
cuda_LACKS := CUDA with CUPTI; set CUDA_HOME and run make again
UNBUILDABLE += $(INTERCEPT)/modules/cuda% tests/programs/cuda/%
endif
