! SPDX-License-Identifier: MIT
! Two ranks swap their numbers, through the binding that F08, MODULE or neither chooses.
program exchange
#if defined(F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
  type(MPI_Comm) :: copy
#else
#if defined(MODULE)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: requests(2), copy
#endif
  integer :: rank, error, total
  integer, asynchronous :: mine(3), theirs(3)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
  mine = rank + 1
  call MPI_Irecv(theirs, 3, MPI_INTEGER, MPI_ANY_SOURCE, 5, copy, requests(1), error)
  call MPI_Isend(mine, 3, MPI_INTEGER, 1 - rank, 5, copy, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  total = theirs(3)
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, copy, error)
  if (total /= 3) error stop
  call MPI_Finalize(error)
end program exchange
