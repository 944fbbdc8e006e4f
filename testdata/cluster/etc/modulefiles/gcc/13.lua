whatis("Brings the modules that were built with it into view")
prepend_path("MODULEPATH", "/etc/modulefiles-gcc/13")
