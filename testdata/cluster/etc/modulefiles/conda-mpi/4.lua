whatis("Python with mpi4py and ipykernel, and an Open MPI 4 that srun cannot launch")
prepend_path("PATH", "@CACHE@/mpi/bin")
