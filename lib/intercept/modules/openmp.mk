# SPDX-License-Identifier: MIT

$(MODULE_FOLDER)/libdsutrace-module-openmp.so: $(INTERCEPT)/modules/loaded.h
