whatis("Hidden until gcc is loaded")
