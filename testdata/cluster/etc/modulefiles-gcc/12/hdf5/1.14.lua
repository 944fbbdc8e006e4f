whatis("Hidden until gcc/12 is loaded, and then needs fftw")
prereq("fftw")
