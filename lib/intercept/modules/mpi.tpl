# SPDX-License-Identifier: MIT
# The other calls are in mpi_*.c: each has two names, and most keep track of something.
BEGIN_MODULE
NAME mpi
DESC "MPI's messages, collectives and communicators, from C and Fortran"

int MPI_Pcontrol(int level, ...)
END_MODULE
