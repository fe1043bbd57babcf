# SPDX-License-Identifier: MIT
BEGIN_MODULE
NAME ioctl
DESC "Requests to devices"
RECORD_ERRNO

# ioctl() is variadic, but the C library passes on one word after the request, whether or not the caller gave one.
int ioctl(int fd, unsigned long request, void *argument)
END_MODULE
