setenv MODULEPATH /etc/modulefiles
source /usr/share/lmod/lmod/init/tcsh
