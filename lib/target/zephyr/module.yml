# SPDX-License-Identifier: MIT
name: dsutrace
build:
  cmake: zephyr
  kconfig: zephyr/Kconfig
